package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Apply carries out a plan, as [effects.Applier] describes.
func (j *Journal) Apply(ctx context.Context, plan *effects.Plan) (outcomes []effects.Outcome, err error) {
	if plan == nil {
		return nil, plans.ErrNoPlan
	}
	for {
		var unfinished []string
		err = j.withSettled(ctx, plan.ID, func(r *record) error {
			items, err := j.match(r, plan)
			if err != nil {
				return err
			}
			unapplied := without(items, applied)
			var blocked map[*item]error
			if unfinished, blocked, err = j.rivals(r, unapplied); err != nil || unfinished != nil {
				return err
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			j.attempt(ctx, r, unapplied, blocked)
			outcomes = r.outcomes(items)
			err = plans.Summary(outcomes, func(i int) error { return cmp.Or(items[i].cause, conflict("%s", items[i].Reason)) })
			return cmp.Or(err, r.unfinishedPurge())
		})
		if unfinished == nil {
			return outcomes, err
		}
		// Settling another plan takes its locks, so ours had to be let go.
		for _, id := range unfinished {
			if _, err := j.Reconcile(ctx, id); ignore(err, connector.ErrNotFound) != nil {
				return nil, fmt.Errorf("settling the earlier plan %s: %w", id, err)
			}
		}
	}
}

// match returns the items of r that plan shows, unless it was edited or has expired.
func (j *Journal) match(r *record, plan *effects.Plan) ([]*item, error) {
	edited := connector.Errorf(connector.ErrInvalid, "plan %s was edited after its preview", r.ID)
	if header, err := plans.HeaderDigest(*plan); err != nil || header != r.Header {
		return nil, edited
	}
	byDigest := make(map[string]*item, len(r.Items))
	for _, it := range r.Items {
		byDigest[it.Shown] = it
	}
	items := make([]*item, len(plan.Items))
	err := inChunks(plan.Items, func(first int, chunk []effects.Item) error {
		for i := range chunk {
			shown, err := plans.Digest(&chunk[i])
			if items[first+i] = byDigest[shown]; err != nil {
				return err
			}
		}
		return nil
	})
	for _, it := range items {
		if err != nil || it == nil || byDigest[it.Shown] == nil {
			return nil, edited
		}
		delete(byDigest, it.Shown)
	}
	if j.now().After(r.Expires) && len(without(items, applied)) > 0 { // Otherwise the advice would have it done twice.
		return nil, connector.Errorf(connector.ErrInvalid, "plan %s has expired; reconcile it, and preview again only the items that are not applied", r.ID)
	}
	return items, nil
}

// attempt takes items through the protocol, and leaves in each what may be
// reported of it. An item that stays intended is reported as unknown.
func (j *Journal) attempt(ctx context.Context, r *record, items []*item, blocked map[*item]error) {
	items = slices.DeleteFunc(items, func(it *item) bool { return it.State == unknown && !it.halfway })
	if len(items) == 0 {
		return
	}
	names := j.resolver()
	for _, it := range items {
		it.set(intended, nil)
		if err := cmp.Or(blocked[it], checkNames(it, names)); err != nil {
			it.giveUp(err)
		}
	}
	err := j.each(only(items, intended), func(j *Journal, it *item) {
		if err := j.checkCondition(ctx, it); err != nil {
			it.giveUp(err)
		}
	})
	if err == nil {
		err = j.intend(r, only(items, intended))
	}
	if err != nil {
		for _, it := range only(items, intended) {
			it.giveUp(err)
		}
		return
	}
	if items = only(items, intended); len(items) == 0 {
		j.tidy(ctx, r)
		return
	}
	if err = j.publish(ctx, items); err == nil {
		err = j.commit(ctx, r, items)
	}
	if err != nil {
		for _, it := range only(items, applied) {
			it.set(intended, fmt.Errorf("it was published, but may not survive a power cut: %w", err))
		}
	}
}

// giveUp records that an attempt has changed nothing.
func (it *item) giveUp(cause error) {
	if it.halfway {
		it.set(unknown, cause)
	} else {
		it.set(failed, cause)
	}
}

var errInterrupted = errors.New("not applied: it was interrupted before anything changed")
