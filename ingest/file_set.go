package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A fileSet is the files of one table in one run, in the order in which their rows are loaded.
// It starts as the listed files, and gains the deleted and archived files as they are found.
type fileSet struct {
	cfg   *runConfig
	notes *notes
	table string
	all   []*file
}

// pending returns the files that the next commit has to read, and those that it has to treat as deleted.
// If a required file has failed or is not ready, there must be no commit, and it returns no files.
func (s *fileSet) pending() (files, deleted []*file, err error) {
	for _, f := range s.all {
		switch {
		case f.isPending() && f.Class == Deleted:
			deleted = append(deleted, f)
		case f.isPending():
			files = append(files, f)
		case !f.required: // The commit can go ahead without this file.
		case f.Err != nil:
			return nil, nil, fmt.Errorf("the table %s is left as it was: %w", s.table, f.Err)
		case s.cfg.opts.FullRefresh:
			return nil, nil, connector.Errorf(connector.ErrChanged, "the table %s is left as it was: %s is still changing", s.table, f.Path)
		default:
			return nil, nil, nil
		}
	}
	return files, deleted, nil
}

// waitFor postpones a pending file, because another file is not ready.
func (s *fileSet) waitFor(f, other *file) {
	if f.isPending() {
		f.postpone()
		s.notes.add(f.Path, "waits for "+other.Path+", which may have some of the same rows and cannot be loaded yet")
	}
}

// separateStamps puts a microsecond between the files that arrived at the same path, so that
// each has a [stamp] of its own.
func (s *fileSet) separateStamps(runTime time.Time) {
	earlier := map[string]time.Duration{}
	for _, f := range s.all {
		f.loadedAt = runTime.Add(earlier[f.arrivalPath])
		earlier[f.arrivalPath] += time.Microsecond
	}
}

// forEachFile runs a task for several files at once, and fails each file whose task returns an error.
func forEachFile(ctx context.Context, files []*file, task func(*file) error) error {
	return parallel.InOrder(ctx, files, func(f *file) (struct{}, error) {
		if err := task(f); err != nil {
			f.fail(err)
		}
		return struct{}{}, nil
	}, nil, nil)
}
