package journal

import (
	"context"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Finish saves the plan and returns it. connection becomes the plan's Connection, and may be empty.
// If Finish succeeds, the plan is durable, and any process of the same user can apply it.
// Finish may also spend a moment on discarding expired plans.
func (b *PlanBuilder) Finish(ctx context.Context, connection string) (*effects.Plan, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if b.hasher != nil {
		if err := b.hasher.finish(ctx); err != nil {
			return nil, err
		}
	}
	r := new(b.record)
	plan := &effects.Plan{ID: r.ID, Connection: connection, Expires: r.Expires, Items: make([]effects.Item, len(b.planItems))}
	for i, planItem := range b.planItems {
		plan.Items[i] = *planItem
	}
	if err := r.setDigests(plan); err != nil {
		return nil, err
	}
	if err := b.createPlanDir(); err != nil {
		return nil, err
	}
	if err := b.journal.store.saveNewRecord(r); err != nil {
		return nil, err
	}
	b.saved = true

	hasPurge := slices.ContainsFunc(r.Items, func(it *item) bool { return it.Purge })
	if isLarge(len(r.Items)) {
		b.journal.store.cache.put(r, plan)
	}
	b.journal.sweepExpired(ctx, b.sweepBudget)
	if hasPurge {
		b.journal.sweepAbandoned(ctx) // Their staged files may hold copies of the purged rows.
	}
	return plan, nil
}

// setDigests stores in r what Apply needs to detect an edit of plan.
func (r *record) setDigests(plan *effects.Plan) error {
	digests, err := plans.ItemDigests(plan.Items)
	if err != nil {
		return err
	}
	for i, it := range r.Items {
		it.Digest = digests[i]
	}
	r.HeaderDigest, err = plans.HeaderDigest(*plan)
	return err
}
