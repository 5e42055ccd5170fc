package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// checkEmpty is for a run that has listed no file. That is far more often a wrong
// path or a missing mount than the end of all the data.
func (j *job) checkEmpty() error {
	if j.AllowEmpty || slices.ContainsFunc(j.tables, func(t *table) bool { return t.err != nil || t.fresh() && len(t.files) > 0 }) {
		return nil
	}
	if err := j.checkFolder(); err != nil {
		return err
	}
	loaded := false
	for _, t := range j.tables {
		if loaded = loaded || !t.fresh(); len(t.missing()) > 0 {
			return connector.Errorf(connector.ErrNotFound, "every file that was loaded from %s is gone%s", j.Path, orAllowEmpty)
		}
	}
	if !loaded {
		return connector.Errorf(connector.ErrNotFound, "no file matches %s%s", j.Path, orAllowEmpty)
	}
	return nil
}

// quietPeriod returns how long a file must stay as it is before it is loaded.
func (s *spec) quietPeriod() time.Duration {
	if s.Settle == nil {
		return time.Second
	}
	return time.Duration(*s.Settle)
}

// settle waits until the files that are to be read have been still for long enough,
// and leaves Waiting those that have not. It goes by the real clock, as they do.
func (j *job) settle(ctx context.Context) error {
	quiet, distant := j.quietPeriod(), j.isRemote() // A server's clock may be behind.
	var wait time.Duration
	unsure := map[string]*file{}
	for _, t := range j.tables {
		for _, f := range t.files {
			if t.err != nil || f.Status != "" || f.Path != f.origin || f.earlier.is(f) {
				continue
			}
			if unsure[f.Path] = f; distant {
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
	later, err := j.opts.openSource(ctx, j.from, j.spec)
	if err != nil {
		return err
	}
	defer later.Close()
	for entry, err := range later.Entries(ctx, j.pattern.Glob) {
		if err != nil {
			return err
		} else if f := unsure[entry.Path]; f != nil && f.version == entry.Version {
			delete(unsure, entry.Path)
		}
	}
	for _, f := range unsure {
		f.Status = Waiting
	}
	return nil
}
