package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// checkEmptyListing decides whether a run that has listed no file is an error. An empty listing far
// more often means a wrong path or a missing mount than that all the data is gone.
func (j *job) checkEmptyListing() error {
	hasErrorOrArchivedFiles := func(t *tableLoader) bool {
		rereadsArchive := t.table.startsOver() && len(t.files.all) > 0
		return t.err != nil || rereadsArchive
	}
	if j.cfg.AllowEmpty || slices.ContainsFunc(j.tables, hasErrorOrArchivedFiles) {
		return nil
	}
	if err := j.source.checkFolder(); err != nil {
		return err
	}
	loaded := false
	for _, t := range j.tables {
		loaded = loaded || !t.table.startsOver()
		if len(t.state.deletedFiles(t.files.all)) > 0 {
			return connector.Errorf(connector.ErrNotFound, "every file that was loaded from %s is gone%s", j.cfg.Path, orAllowEmpty)
		}
	}
	if !loaded {
		return connector.Errorf(connector.ErrNotFound, "no file matches %s%s", j.cfg.Path, orAllowEmpty)
	}
	return nil
}

// waitUntilStable waits until the files that are to be read have had the quiet period to change, and
// then lists them again. Files that changed in the meantime are left for the next run. It uses the real
// clock and not [Options.Now], because the modification times of files come from the real clock.
func (j *job) waitUntilStable(ctx context.Context) error {
	quiet := j.cfg.quietPeriod()
	var wait time.Duration
	uncertain := map[string]*file{}
	for _, t := range j.tables {
		for _, f := range t.files.all {
			if t.err != nil || !f.isPending() || f.isArchived() || f.previous.isSameVersion(f) {
				continue
			}
			uncertain[f.Path] = f
			if j.source.isRemote { // A server's clock may be behind, so the age of its files proves nothing.
				wait = quiet
			}
			remaining := min(quiet, quiet-time.Since(f.Modified)) // The min guards against a time in the future.
			wait = max(wait, remaining)
		}
	}
	if wait == 0 {
		return nil
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	relisted, err := openSource(ctx, j.from, j.cfg)
	if err != nil {
		return err
	}
	defer relisted.Close()
	for entry, err := range relisted.Entries(ctx, j.cfg.pattern.Glob) {
		if err != nil {
			return err
		} else if f := uncertain[entry.Path]; f != nil && f.version == entry.Version {
			delete(uncertain, entry.Path)
		}
	}
	for _, f := range uncertain {
		f.Status = Waiting
	}
	return nil
}
