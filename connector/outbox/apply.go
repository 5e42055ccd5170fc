package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Apply carries out a plan, as [effects.Applier] describes.
func (o *Outbox[S]) Apply(ctx context.Context, plan *effects.Plan) (outcomes []effects.Outcome, err error) {
	if plan == nil {
		return nil, plans.ErrNoPlan
	}
	err = o.withPlan(ctx, plan.ID, true, func(f folder, r *record[S]) error {
		entries, err := r.match(plan)
		if err = cmp.Or(err, o.checkExpiry(f, r, entries), context.Cause(ctx)); err != nil {
			return err
		}
		outcomes = make([]effects.Outcome, len(entries))
		causes := make([]error, len(entries))
		var group errgroup.Group
		group.SetLimit(max(o.opts.Parallel, 1))
		for i, e := range entries {
			group.Go(func() error {
				outcomes[i], causes[i] = o.apply(ctx, f, e)
				return nil
			})
		}
		_ = group.Wait()
		return plans.Summary(outcomes, func(i int) error { return causes[i] })
	})
	return outcomes, err
}

// withPlan calls use with a plan's record, and keeps the plan from being discarded.
func (o *Outbox[S]) withPlan(ctx context.Context, id string, shared bool, use func(folder, *record[S]) error) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	f, err := o.opts.openFolder()
	if errors.Is(err, fs.ErrNotExist) {
		return noPlan(id)
	} else if err != nil {
		return err
	}
	defer func() { go f.Close() }() // It waits while the kernel frees what was staged.
	lock, err := f.lockPlan(ctx, id, shared)
	if errors.Is(err, fs.ErrNotExist) {
		return noPlan(id)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	r, err := o.load(f, id)
	if err != nil {
		return err
	}
	return use(f, r)
}

// checkExpiry spares a plan that is all applied, since its advice would have that done twice.
func (o *Outbox[S]) checkExpiry(f folder, r *record[S], entries []*entry[S]) error {
	if !o.now().After(r.Expires) {
		return nil
	}
	for _, e := range entries {
		if last, err := e.lastOutcome(f); err != nil {
			return err
		} else if last == nil || last.Status != effects.Applied {
			return connector.Errorf(connector.ErrInvalid, "plan %s has expired; reconcile it, and preview again only the items that are not applied", e.Plan)
		}
	}
	return nil
}

// apply takes one item through the protocol. The error is why it is not applied.
func (o *Outbox[S]) apply(ctx context.Context, f folder, e *entry[S]) (effects.Outcome, error) {
	lock, err := f.lockDestination(ctx, e.intentFile())
	if err != nil { // Another process may be applying this very item.
		return e.outcome(effects.Unknown, err.Error()), err
	}
	defer lock.Close()
	open, unsettled := o.settle(ctx, f, e.intentFile())
	last, err := e.lastOutcome(f)
	switch {
	case last != nil && last.Status == effects.Applied:
		return *last, nil
	case err != nil || unsettled != nil && (open == nil || open.identity() == e.identity()):
		err = cmp.Or(err, unsettled)
		return e.outcome(effects.Unknown, err.Error()), err
	case unsettled != nil:
		return o.fail(f, e, connector.Errorf(connector.ErrConflict, "item %q of the earlier plan %s has an unknown outcome on %q; reconcile or resolve it first: %v",
			open.Item.ID, open.Plan, e.destination(), unsettled))
	}
	err = e.withStaged(f, func(staged *io.SectionReader) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := write(f, e.Plan, e.intentFile(), e); err != nil {
			return err
		}
		return o.commit(ctx, e, staged)
	})
	if _, inDoubt := errors.AsType[doubt](err); inDoubt {
		outcome := e.outcome(effects.Unknown, err.Error())
		_ = o.record(f, e, &outcome) // The intent says as much.
		return outcome, err
	} else if err != nil {
		return o.fail(f, e, err)
	}
	outcome := e.outcome(effects.Applied, "")
	_ = o.record(f, e, &outcome) // The Target has made it durable, and if the intent stays, will say so.
	return outcome, nil
}

func (o *Outbox[S]) commit(ctx context.Context, e *entry[S], staged *io.SectionReader) (err error) {
	returned := false
	defer func() {
		if !returned {
			err = InDoubt(err)
		}
	}()
	defer fault.Recover(connector.ErrInvalid, &err)
	job := e.job()
	job.Staged = staged
	err = o.target.Commit(ctx, job)
	returned = true
	return err
}

func (o *Outbox[S]) fail(f folder, e *entry[S], cause error) (effects.Outcome, error) {
	outcome := e.outcome(effects.Failed, cause.Error())
	outcome.Conflict = errors.Is(cause, connector.ErrConflict)
	if err := o.record(f, e, &outcome); err != nil {
		cause = fmt.Errorf("%w; recording that: %v", cause, err) //nolint:errorlint // An error has one kind.
	}
	return outcome, cause
}
