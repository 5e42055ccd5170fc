package outbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// Reconcile settles plans, as [effects.Applier] describes. With IDs it reports
// every item of those plans, and with none the items that were unsettled, which
// needs no contact with the Target if there are none.
func (o *Outbox[S]) Reconcile(ctx context.Context, planIDs ...string) (outcomes []effects.Outcome, err error) {
	var open []*entry[S]
	if len(planIDs) == 0 {
		open, err = o.intents()
		for _, e := range open {
			planIDs = append(planIDs, e.Plan)
		}
		planIDs = slices.Compact(planIDs)
	}
	for _, id := range planIDs {
		err = cmp.Or(err, o.withPlan(ctx, id, true, func(f folder, r *record[S]) (err error) {
			for _, e := range r.Entries {
				if open == nil || slices.ContainsFunc(open, func(x *entry[S]) bool { return x.Plan == id && x.Number == e.Number }) {
					outcome, failure := o.reconcile(ctx, f, &e)
					outcomes, err = append(outcomes, outcome), cmp.Or(err, failure)
				}
			}
			return err
		}))
	}
	return outcomes, err
}

// intents lists the unsettled items, oldest first.
func (o *Outbox[S]) intents() (open []*entry[S], err error) {
	f, err := o.opts.openFolder()
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	defer f.Close()
	names, err := f.names(openDir)
	for _, name := range names {
		e, failure := readOwn[entry[S]](f, openDir+"/"+name, o.opts.Place)
		if e != nil {
			open = append(open, e)
		}
		err = cmp.Or(err, failure)
	}
	slices.SortFunc(open, func(a, b *entry[S]) int { return cmp.Or(cmp.Compare(a.Plan, b.Plan), cmp.Compare(a.Number, b.Number)) })
	return open, err
}

// reconcile returns the outcome of an item. It is an error only that the Target cannot be asked.
func (o *Outbox[S]) reconcile(ctx context.Context, f folder, e *entry[S]) (outcome effects.Outcome, err error) {
	defer func() {
		if err != nil {
			outcome = e.outcome(effects.Unknown, err.Error())
		}
	}()
	lock, err := f.lockDestination(ctx, e.intentFile())
	if err != nil {
		return outcome, err
	}
	defer lock.Close()
	open, err := e.isOpen(f)
	if open {
		_, err = o.settle(ctx, f, e.intentFile())
	}
	if _, answered := errors.AsType[undecided](err); err != nil && !answered {
		return outcome, err
	}
	last, err := e.lastOutcome(f)
	if last == nil {
		return e.outcome(effects.Failed, "not applied: it was never attempted"), err
	}
	return *last, nil
}

// Resolve records a person's word that an unknown item is applied or failed,
// which frees its destination for other plans.
func (o *Outbox[S]) Resolve(ctx context.Context, planID, itemID string, status effects.Status) (outcome effects.Outcome, err error) {
	if status != effects.Applied && status != effects.Failed {
		return outcome, connector.Errorf(connector.ErrInvalid, "an item is resolved as applied or as failed")
	}
	err = o.withPlan(ctx, planID, false, func(f folder, r *record[S]) error {
		i := slices.IndexFunc(r.Entries, func(e entry[S]) bool { return e.Item.ID == itemID })
		if i < 0 {
			return connector.Errorf(connector.ErrNotFound, "plan %s has no item %q", planID, itemID)
		}
		e := &r.Entries[i]
		lock, err := f.lockDestination(ctx, e.intentFile())
		if err != nil {
			return err
		}
		defer lock.Close()
		if open, err := e.isOpen(f); !open {
			return cmp.Or(err, connector.Errorf(connector.ErrInvalid, "item %q is settled, and only an unknown one can be resolved", itemID))
		}
		outcome = e.outcome(status, "resolved by a person")
		return o.record(f, e, &outcome)
	})
	return outcome, err
}
