package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// checkEmpty is for a run that has listed no file. That is far more often a wrong
// path or a missing mount than the end of all the data.
func (j *job) checkEmptyListing() error {
	if j.cfg.AllowEmpty || slices.ContainsFunc(j.tables, func(t *tableLoader) bool { return t.err != nil || t.table.startsOver() && len(t.files.all) > 0 }) {
		return nil
	}
	if err := j.source.checkFolder(); err != nil {
		return err
	}
	loaded := false
	for _, t := range j.tables {
		if loaded = loaded || !t.table.startsOver(); len(t.state.deletedFiles(t.files.all)) > 0 {
			return connector.Errorf(connector.ErrNotFound, "every file that was loaded from %s is gone%s", j.cfg.Path, orAllowEmpty)
		}
	}
	if !loaded {
		return connector.Errorf(connector.ErrNotFound, "no file matches %s%s", j.cfg.Path, orAllowEmpty)
	}
	return nil
}

// settle waits until the files that are to be read have been still for long enough,
// and leaves Waiting those that have not. It goes by the real clock, as they do.
func (j *job) waitUntilStable(ctx context.Context) error {
	quiet, distant := j.cfg.quietPeriod(), j.source.isRemote // A server's clock may be behind.
	var wait time.Duration
	uncertain := map[string]*file{}
	for _, t := range j.tables {
		for _, f := range t.files.all {
			if t.err != nil || !f.isPending() || f.isArchived() || f.previous.isSameVersion(f) {
				continue
			}
			if uncertain[f.Path] = f; distant {
				wait = quiet
			}
			wait = max(wait, min(quiet, quiet-time.Since(f.Modified)))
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
	later, err := openSource(ctx, j.from, j.cfg)
	if err != nil {
		return err
	}
	defer later.Close()
	for entry, err := range later.Entries(ctx, j.cfg.pattern.Glob) {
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
