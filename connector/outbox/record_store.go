package outbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A recordStore locks, reads and rewrites the records of one Target's plans.
type recordStore[S any] struct {
	location *location
	targetID string
	now      func() time.Time
}

// withPlan locks a plan and calls use with its record. It fails with connector.ErrNotFound
// if this Target has no such plan.
func (rs *recordStore[S]) withPlan(ctx context.Context, id string, mode lockMode, use func(store, *record[S]) error) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	s, err := rs.location.open()
	if errors.Is(err, fs.ErrNotExist) {
		return plans.NotFound(id)
	} else if err != nil {
		return err
	}
	// Close waits while the kernel frees the staged files that were removed, and the caller need not.
	defer func() { go s.Close() }()

	lock, err := s.lockPlan(ctx, id, mode)
	if errors.Is(err, fs.ErrNotExist) {
		return plans.NotFound(id)
	} else if err != nil {
		return err
	}
	defer lock.Close()

	r, err := rs.readRecord(s, id)
	if err != nil {
		return err
	}
	return use(s, r)
}

// readRecord fails with connector.ErrNotFound if this Target has no such plan.
func (rs *recordStore[S]) readRecord(s store, id string) (*record[S], error) {
	r, err := rs.readUnfinishedRecord(s, id)
	if r != nil || err != nil {
		return r, err
	}
	outcomes, err := s.readOutcomeFiles(id)
	if err != nil {
		return nil, err
	}
	r = new(record[S])
	for i, stored := range outcomes {
		if stored.Entry == nil || stored.Entry.Number != i+1 {
			return nil, connector.Errorf(connector.ErrInvalid, "%s, in the folder for plans, is damaged: an outcome is missing", planDir(id))
		}
		r.header, r.Entries = stored.Entry.Header, append(r.Entries, withoutValues[S](stored.Entry))
	}
	if len(r.Entries) == 0 || r.TargetID != rs.targetID {
		return nil, plans.NotFound(id)
	}
	return r, nil
}

// readUnfinishedRecord is like readRecord, but returns nil and no error if the record's file is empty.
func (rs *recordStore[S]) readUnfinishedRecord(s store, id string) (*record[S], error) {
	if !plans.IsID(id) {
		return nil, plans.NotFound(id)
	}
	r, err := readIfOwned[record[S]](s, recordFile(id), rs.targetID)
	if errors.Is(err, errEmptyFile) {
		return nil, nil
	}
	if r == nil {
		return nil, cmp.Or(err, plans.NotFound(id))
	}
	for _, e := range r.Entries {
		e.Header = r.header
	}
	return r, nil
}

// reduceRecord erases from a plan's record the states and the values of its finished items. Its callers
// may ignore an error, because the next Apply, Reconcile or Discard of the plan tries again.
func (rs *recordStore[S]) reduceRecord(ctx context.Context, s store, id string) error {
	return rs.editRecord(ctx, s, id, func(r *record[S]) error { return r.reduce(s, id) })
}

// editRecord calls edit with the record of a plan, and keeps other writers of that file out. It does nothing
// if the plan is gone or its record is empty.
func (rs *recordStore[S]) editRecord(ctx context.Context, s store, id string, edit func(*record[S]) error) error {
	lock, err := s.lockRecordFile(context.WithoutCancel(ctx), id)
	if err != nil {
		return err
	}
	defer lock.Close()
	r, err := rs.readUnfinishedRecord(s, id)
	if r == nil {
		return ignore(err, connector.ErrNotFound)
	}
	return edit(r)
}

// acceptPlan returns the entry for each item of plan. It refuses a plan that was edited or has expired.
func (rs *recordStore[S]) acceptPlan(s store, r *record[S], plan *effects.Plan) ([]*entry[S], error) {
	loadPlan := func() (*effects.Plan, error) {
		stored, _, err := r.plan(s, plan.ID)
		return stored, err
	}
	entries, err := plans.Match(plan, r.HeaderDigest, r.Entries, func(e *entry[S]) string { return e.Digest }, loadPlan)
	if err != nil {
		return nil, err
	}
	return entries, plans.CheckExpiry(plan.ID, r.Expires, rs.now(), func() (bool, error) { return allApplied(s, entries) })
}

func allApplied[S any](s store, entries []*entry[S]) (bool, error) {
	for _, e := range entries {
		if last, err := e.lastOutcome(s); !last.isApplied() {
			return false, err
		}
	}
	return true, nil
}
