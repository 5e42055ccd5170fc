package ingest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// load brings the table up to date in one commit, and logs and archives its files.
func (t *table) load(ctx context.Context) error {
	if err := t.classify(ctx); err != nil {
		return err
	}
	t.choose()
	t.orderRotatedLogs()
	if err := t.recallArrivals(ctx); err != nil {
		return err
	}
	err := t.commit(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var delivered []*file
	for _, f := range t.files {
		if f.Status == "" { // The commit was given up.
			if f.Status, f.Rows, f.Rejected = Waiting, 0, 0; f.Class == Unchanged {
				f.Status = Skipped
			}
		}
		if t.record(f) && err == nil {
			delivered = append(delivered, f)
		}
	}
	if err != nil {
		return err
	}
	return t.archive(ctx, delivered)
}

// choose takes out of hand the files that need no commit.
func (t *table) choose() {
	differs := slices.ContainsFunc(t.files, func(f *file) bool { return f.Class != Unchanged })
	for _, f := range t.files {
		switch {
		case t.Mode == Replace && differs && f.Class != Deleted && f.Archive == "":
			if f.required = true; f.Status == Skipped && f.Err == nil {
				f.Status = ""
			}
		case f.Status != "":
		case f.Class == Unchanged:
			f.Status = Skipped
		case f.Class == Deleted && t.Mode != Mirror && t.Mode != Replace:
			f.Status = Gone
			t.log.add(t.entry(f, Gone))
		case !t.fresh() && f.copyOf == nil && t.moment(f).Before(t.state.Newest):
			f.fail(invalid("%s is older than a file in the history, which keeps only changes; a full refresh puts it in its place", f.Path))
		}
	}
}

// moment returns the time of all the rows of a file, if History goes by that.
func (t *table) moment(f *file) time.Time {
	switch {
	case t.Mode == History && t.LatestBy == FileDateColumn:
		return f.Date
	case t.Mode == History && t.LatestBy == FileModifiedColumn:
		return f.Modified
	}
	return time.Time{}
}

// record logs what the commit has not, and tells whether the file is yet to be archived.
func (t *table) record(f *file) (delivered bool) {
	switch {
	case f.Status == Failed:
		t.log.add(t.entry(f, Failed))
	case f.Status == Loaded:
		f.earlier = deliver(t.entry(f, Loaded), f.progress(), f.continues)
		return f.earlier.Archive != ""
	case f.Status == Skipped && f.Archive == "" && f.Err == nil:
		if f.reread || !f.earlier.is(f) || t.ArchiveTo != "" && f.earlier.Archive == "" {
			f.loadedAt = time.UnixMicro(f.earlier.last.loadedAt).UTC()
			f.earlier.Entry = t.entry(f, Skipped)
			t.log.add(f.earlier.Entry)
		}
		return f.earlier.Archive != ""
	}
	return false
}

// inHand returns the files that the commit is to read, and those that it is to take
// for deleted. It has none if a required one is not ready.
func (t *table) inHand() (files, deleted []*file, err error) {
	for _, f := range t.files {
		switch {
		case f.Status == "" && f.Class == Deleted:
			deleted = append(deleted, f)
		case f.Status == "":
			files = append(files, f)
		case !f.required:
		case f.Err != nil:
			return nil, nil, fmt.Errorf("the table %s is left as it was: %w", t.name, f.Err)
		case t.opts.FullRefresh:
			return nil, nil, connector.Errorf(connector.ErrChanged, "the table %s is left as it was: %s is still changing", t.name, f.Path)
		default:
			return nil, nil, nil
		}
	}
	return files, deleted, nil
}
