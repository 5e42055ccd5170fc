package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// commit loads the files in hand. The first attempt trusts a quick survey, and parses
// each file once. If anything goes wrong with that, the files are surveyed in full
// and checked one by one, and the next attempt has only the good ones.
func (t *table) commit(ctx context.Context) error {
	for thorough, first := false, true; ; thorough, first = true, false {
		if err := t.holdDependents(ctx); err != nil {
			return err
		}
		files, deleted, err := t.inHand()
		if err != nil || len(files)+len(deleted) == 0 && !t.isToBeEmptied() {
			return err
		}
		if first {
			t.meter.expect(files)
		}
		sh, unsure, err := t.surveyAfterCuts(ctx, files, thorough)
		if unsure && !thorough {
			continue
		} else if err != nil {
			return err
		}
		if len(sh.Columns) == 0 { // The files are bad, or empty and wait for one that tells the columns.
			return (&reader{opener: t.opener(sh)}).read(ctx, files, drain, func(e *fileError) error { e.file.fail(e.error); return nil })
		}
		r, err := t.reader(sh)
		if err != nil {
			return err
		}
		if thorough {
			if sound, err := r.check(ctx, files); err != nil {
				return err
			} else if !sound {
				continue
			}
		}
		if cleared, err := r.clearCutValues(ctx, files); err != nil {
			return err
		} else if !cleared {
			continue
		}
		if done, err := r.tryCommit(ctx, files, deleted, thorough); done || err != nil {
			return err
		}
	}
}

// tryCommit commits files. If some stand in the way, it fails them or asks for a
// thorough attempt, and returns false.
func (r *reader) tryCommit(ctx context.Context, files, deleted []*file, thorough bool) (done bool, _ error) {
	err := r.commitFiles(ctx, files, deleted)
	if err == nil {
		return true, nil
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		err = r.isolate(ctx, files, deleted, refused)
	}
	if bad, ok := errors.AsType[*fileError](err); ok {
		if thorough {
			bad.file.fail(bad.error)
		}
		return false, nil
	}
	return false, err
}

// commitFiles previews one commit and applies it.
func (r *reader) commitFiles(ctx context.Context, files, deleted []*file) error {
	d, err := r.draft(ctx, files, deleted)
	if err != nil {
		return err
	}
	if r.Mode == Replace && !r.AllowEmpty && !slices.ContainsFunc(files, func(f *file) bool { return f.Rows > 0 }) {
		d.discard(ctx, r.to)
		return connector.Errorf(connector.ErrNotFound, "the files have no rows, and the table %s is left as it was%s", r.name, orAllowEmpty)
	}
	if err := r.checkLosses(ctx, d); err != nil {
		d.discard(ctx, r.to)
		return err
	}
	return r.publish(ctx, d, files, deleted)
}

// isToBeEmptied tells whether a full refresh has no files, and may go ahead.
func (t *table) isToBeEmptied() bool {
	return t.opts.FullRefresh && t.own && len(t.files) == 0 && t.AllowEmpty
}

// reader returns a reader of rows that have the load's own columns, and no others.
func (t *table) reader(sh shape) (*reader, error) {
	columns, err := t.columnsOf(sh)
	if err != nil {
		return nil, err
	}
	return &reader{t.opener(sh), columns.Schema()}, nil
}

// publish applies a draft, between the two writes of the log that [logbook] explains.
func (r *reader) publish(ctx context.Context, d draft, files, deleted []*file) error {
	var started []int
	for _, f := range slices.Concat(deleted, files) {
		started = append(started, r.log.add(r.entry(f, Started)))
	}
	changes := r.alterations()
	r.logChanges(changes, started)
	if d.plan != nil {
		r.freeKeys(files)
		if err := r.flush(ctx, logNote{Plan: d.plan.ID}); err != nil {
			d.discard(ctx, r.to)
			return errors.Join(err, r.conclude(ctx, started))
		}
		rejectsBefore := r.rejectCount
		if err := r.keepRejects(ctx, files); err != nil {
			d.discard(ctx, r.to)
			return err
		}
		if outcomes, err := apply(ctx, r.to, d.plan); len(outcomes) > 0 && outcomes[0].Status == effects.Failed {
			if failure := r.conclude(ctx, started); failure != nil || !errors.Is(err, connector.ErrInvalid) || r.isAllOrNothing() {
				return errors.Join(err, failure)
			}
			// The files are about to be tried again, and the log is to have only what becomes of them.
			r.log.removeLast(len(started))
			r.rejectCount = rejectsBefore
			return &refusal{err, refusedByApply}
		} else if err != nil {
			return err
		}
	}
	r.state, r.changes = d.state, append(r.changes, changes...)
	r.columns = r.columnsAfter(changes)
	r.notes.add("", r.typing)
	for _, f := range files {
		f.Status = Loaded
	}
	for _, f := range deleted {
		f.Status = Gone
	}
	return r.conclude(ctx, started)
}

// columnsAfter returns all the columns of the table once the commit has made some changes.
func (r *reader) columnsAfter(changes []effects.ColumnChange) connector.Columns {
	own, _ := connector.ColumnsOf(r.schema) // It was made of them.
	var all connector.Columns
	for _, c := range r.checkpoint.Columns {
		if i := r.indexOf(c.Name); i >= 0 {
			all = append(all, own[i])
		} else if !slices.ContainsFunc(changes, func(dropped effects.ColumnChange) bool { return dropped.Name == c.Name }) {
			all = append(all, c)
		}
	}
	return append(all, slices.DeleteFunc(own, func(c connector.Column) bool { return r.hasColumn(c.Name) })...)
}
