package outbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// The record holds the plan's text and the Target's states, and so values of rows. The outcome file of a
// finished item repeats its entry without them. Once every item is finished, an empty file can therefore
// take the record's place, and that needs no fsync.

// Plans implements [effects.PlanStore]. It takes no lock, and does not contact the Target.
func (o *Outbox[S]) Plans(ctx context.Context) ([]*effects.Plan, error) {
	s, err := o.location.open()
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	defer s.Close()
	return s.plans().Pending(ctx, o.now(), func(id string) (*effects.Plan, error) {
		r, err := o.records.readUnfinishedRecord(s, id)
		if r == nil || r.Transient || o.now().After(r.Expires) {
			return nil, err
		}
		plan, isPending, err := r.plan(s, id)
		if !isPending {
			return nil, err
		}
		return plan, err
	})
}

// Plan implements [effects.PlanStore]. It does not contact the Target.
func (o *Outbox[S]) Plan(ctx context.Context, id string) (plan *effects.Plan, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	err = o.records.withPlan(ctx, id, shared, func(s store, r *record[S]) (err error) {
		if o.now().After(r.Expires) {
			return plans.NotFound(id)
		}
		plan, _, err = r.plan(s, id)
		return err
	})
	return plan, err
}

// plan returns the plan without the values of its finished items, and reports whether it has another item.
func (r *record[S]) plan(s store, id string) (_ *effects.Plan, isPending bool, _ error) {
	if !r.HasText {
		return nil, false, plans.NoText(id)
	}
	plan := &effects.Plan{ID: id, Connection: r.Connection, Expires: r.Expires, Request: r.Request, Items: make([]effects.Item, len(r.Entries))}
	for i, e := range r.Entries {
		last, err := e.lastOutcome(s)
		if err != nil {
			return nil, false, err
		}
		if last.isFinished() {
			plan.Items[i] = plans.WithoutValues(e.Item)
		} else {
			plan.Items[i], isPending = e.Item, true
		}
	}
	return plan, isPending, nil
}

// write replaces the record's file durably. It stores the header only once.
func (r *record[S]) write(s store, id string) error {
	stored := record[S]{header: r.header}
	for _, e := range r.Entries {
		withoutHeader := *e
		withoutHeader.Header = header{}
		stored.Entries = append(stored.Entries, &withoutHeader)
	}
	return writeJSON(s, id, recordFile(id), stored)
}

func (r *record[S]) reduce(s store, id string) error {
	changed, repeatedCount := false, 0
	for i, e := range r.Entries {
		last, err := e.lastOutcome(s)
		if err != nil {
			return err
		}
		if !last.isFinished() {
			continue
		}
		// Until the intent is gone, the outcome may not be durable.
		if _, attempt, err := e.storedIntents(s); err != nil {
			return err
		} else if attempt != nil {
			continue
		}
		if last.Entry != nil && last.Entry.Header.HeaderDigest != "" {
			repeatedCount++
		}
		if !e.Reduced {
			r.Entries[i], changed = withoutValues[S](e), true
		}
	}
	switch {
	case repeatedCount > 0 && repeatedCount == len(r.Entries):
		return s.emptyRecordFile(id)
	case changed:
		return r.write(s, id)
	}
	return nil
}

func (s store) emptyRecordFile(id string) error {
	empty := planDir(id) + "/" + rand.Text() + ".tmp"
	w, err := s.Create(empty)
	if err != nil {
		return err
	}
	w.Close() // The file is empty, so an error here loses nothing.
	return s.Rename(empty, recordFile(id), vfs.Replace)
}

// readOutcomeFiles returns the stored outcomes of a plan, in the order of its items.
func (s store) readOutcomeFiles(id string) (outcomes []*storedOutcome, _ error) {
	names, err := s.list(planDir(id))
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !isOutcomeFile(name) })
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) }) // 9 comes before 10.
	for _, name := range names {
		stored, err := readJSON[storedOutcome](s, planDir(id)+"/"+name)
		if err != nil {
			return nil, err
		}
		if stored != nil {
			outcomes = append(outcomes, stored)
		}
	}
	return outcomes, nil
}
