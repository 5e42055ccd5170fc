package journal

import (
	"context"
	"maps"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/transient"
)

// Finish saves the plan and returns it. connection becomes the plan's Connection, and may be empty.
// If Finish succeeds, the plan is durable, and any process of the same user can apply it.
// The audit in ctx becomes the plan's Request. Finish may also spend a moment on removing
// plans that have expired, were abandoned, or can never be applied.
func (b *PlanBuilder) Finish(ctx context.Context, connection string) (*effects.Plan, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	request, err := plans.AuditFrom(ctx)
	if err != nil {
		return nil, err
	}
	if b.hasher != nil {
		if err := b.hasher.finish(ctx); err != nil {
			return nil, err
		}
	}
	r, scope := new(b.record), transient.ScopeFrom(ctx)
	r.Transient = scope != nil
	plan := &effects.Plan{ID: r.ID, Connection: connection, Expires: r.Expires, Request: request, Items: make([]effects.Item, len(b.planItems))}
	for i, planItem := range b.planItems {
		plan.Items[i] = *planItem
	}
	if err := r.describe(plan); err != nil {
		return nil, err
	}
	if err := b.createPlanDir(); err != nil {
		return nil, err
	}
	if err := b.journal.log.storePolicy(); err != nil {
		return nil, err
	}
	if err := b.journal.store.saveNewRecord(r); err != nil {
		return nil, err
	}
	b.saved = true
	b.journal.logger.Previewed(ctx, plan)

	if isLarge(b.itemCount) {
		b.journal.store.cache.put(r, plan)
	}
	b.journal.sweeper.sweepExpired(ctx, b.sweepBudget)
	b.root.staleSweeper.sweepSome(ctx, b.sweepBudget)
	b.root.sweeper.sweepAbandoned(ctx) // A purge relies on this, since their staged files may hold copies of its rows.
	b.root.store.handOver(b.draft.PassOn(), r.ID, scope)
	return plan, nil
}

// describe stores in r the text of plan, the digests by which Apply detects an edit, and what outcomes repeat.
func (r *record) describe(plan *effects.Plan) error {
	encoding, err := plans.Encode(plan)
	if err != nil {
		return err
	}
	for i, it := range r.Items {
		it.Digest = encoding.Items[i].Digest
	}
	r.HeaderDigest, r.HasText, r.text = encoding.Header.Digest, true, encoding.Text()
	r.Connection, r.Request, r.Summaries = plan.Connection, plan.Request, summarize(plan.Items)
	r.Request.Labels = maps.Clone(r.Request.Labels) // The caller may change those of the plan.
	return nil
}
