package ingest

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/effects"
)

// recall reads the log, and gives each table its entries.
func (j *job) recall(ctx context.Context) error {
	if err := j.log.read(ctx); err != nil {
		return err
	}
	if err := j.adoptLog(ctx); err != nil {
		return err
	}
	if id := j.log.note.Plan; id != "" && !j.opts.DryRun {
		discard(ctx, j.to, &effects.Plan{ID: id})
	}
	named := map[string]*table{}
	for _, t := range j.tables {
		named[t.name] = t
	}
	for i, e := range j.log.entries {
		if !j.time.After(e.Time) {
			j.setTime(e.Time.Add(time.Microsecond))
		}
		if named[e.Table] == nil && j.TablePerFile {
			if err := j.openTable(ctx, e.Table, nil); err != nil {
				return err
			}
			named[e.Table] = j.tables[len(j.tables)-1]
		}
		if t := named[e.Table]; t != nil {
			t.logged = append(t.logged, i)
		}
	}
	if j.TablePerFile { // A table that has no files left may have been given up.
		j.tables = slices.DeleteFunc(j.tables, func(t *table) bool {
			return t.files == nil && t.checkpoint.Columns != nil && t.state.Load != j.Name && (!t.own || !j.opts.Adopt)
		})
	}
	slices.SortFunc(j.tables, func(a, b *table) int { return strings.Compare(a.name, b.name) })
	return nil
}

// resume finds out what the table holds, and finishes what a killed run began.
func (t *table) resume(ctx context.Context) error {
	if err := cmp.Or(t.checkOwner(ctx), t.checkNotReplaced(), t.checkHistoryKey(), t.checkOverlap()); err != nil {
		return err
	}
	// A commit that was slow to arrive may follow the run that took it for interrupted.
	open := slices.DeleteFunc(slices.Clone(t.logged), func(i int) bool {
		e := &t.log.entries[i]
		return e.Status != Started && (e.Status != Interrupted || e.Run != t.state.Run)
	})
	if err := t.conclude(ctx, open); err != nil {
		return err
	}
	if err := t.replay(); err != nil {
		return err
	}
	if err := t.adopt(ctx); err != nil {
		return err
	}
	for _, f := range t.files {
		f.earlier, f.loadedAt = t.deliveries[f.Path], t.time
	}
	return t.resumeArchiving(ctx)
}

// conclude revises Started entries by the table's checkpoint.
func (t *table) conclude(ctx context.Context, entries []int) error {
	withRejects := map[string][]string{} // the files that did not commit, by run
	for _, i := range entries {
		if e := t.log.entries[i]; !t.state.hasCommitted(e) && e.Rejected > 0 && !t.opts.DryRun {
			withRejects[e.Run] = append(withRejects[e.Run], e.File)
		}
	}
	for run, files := range withRejects {
		if err := t.dropRejects(ctx, t.name, run, files); err != nil {
			return err
		}
	}
	for _, i := range entries {
		t.log.conclude(i, t.state.hasCommitted(t.log.entries[i]))
	}
	return nil
}

// hasCommitted tells whether the rows of an entry of the latest run are in the table.
func (s *tableState) hasCommitted(e Entry) bool {
	return e.Run == s.Run && (s.LastEntry == 0 || e.Seq <= s.LastEntry)
}
