package outbox

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// errStopped ends a Diff whose caller has left the loop.
var errStopped = errors.New("the caller stopped")

// Diff implements [effects.Differ]. It calls [DiffTarget.Diff] for each item that is not yet applied,
// and fails with connector.ErrUnsupported if the Target has no such method. It holds no lock while
// it yields, so a slow reader delays nobody.
func (o *Outbox[S]) Diff(ctx context.Context, plan *effects.Plan) iter.Seq2[effects.TableDiff, error] {
	return func(yield func(effects.TableDiff, error) bool) {
		if err := o.diff(ctx, plan, yield); err != nil && !errors.Is(err, errStopped) {
			yield(effects.TableDiff{}, err)
		}
	}
}

func (o *Outbox[S]) diff(ctx context.Context, plan *effects.Plan, yield func(effects.TableDiff, error) bool) error {
	target, ok := o.target.(DiffTarget[S])
	if !ok {
		return connector.Errorf(connector.ErrUnsupported, "the connection %q cannot show every row that a plan changes", o.opts.Connection)
	}
	entries, err := o.unappliedEntries(ctx, plan)
	if err != nil {
		return err
	}
	s, err := o.location.open()
	if err != nil {
		return err
	}
	defer s.Close()
	for _, e := range entries {
		err := e.withStaged(s, func(staged *io.SectionReader) error {
			job := e.job()
			job.Staged = staged
			for diff, err := range target.Diff(ctx, job) {
				if err != nil {
					return err
				}
				diff.Item = e.Item.ID
				if !yield(diff, nil) {
					return errStopped
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// unappliedEntries returns the entries of the items of plan that are not applied. It refuses
// the plans that Apply refuses.
func (o *Outbox[S]) unappliedEntries(ctx context.Context, plan *effects.Plan) (unapplied []*entry[S], err error) {
	if plan == nil {
		return nil, plans.ErrNilPlan
	}
	err = o.records.withPlan(ctx, plan.ID, shared, func(s store, r *record[S]) error {
		entries, err := o.records.acceptPlan(s, r, plan)
		if err != nil {
			return err
		}
		for _, e := range entries {
			last, err := e.lastOutcome(s)
			if err != nil {
				return err
			}
			if last.isFinished() && !last.isApplied() {
				return connector.Errorf(connector.ErrConflict, "item %q can no longer be applied: %s", e.Item.ID, last.Reason)
			}
			if !last.isApplied() {
				unapplied = append(unapplied, e)
			}
		}
		return nil
	})
	return unapplied, err
}
