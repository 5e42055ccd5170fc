package filescan

import (
	"context"
	"iter"

	"github.com/berthdata/berth/connector"
)

// Entries lists the files of a glob by path, and reads none. Whatever versions the
// connection gives otherwise, on a disk these differ after any write, also one that
// keeps the size and the modification time.
func (r *Run) Entries(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	place, err := r.placeOf(glob)
	if err != nil {
		return func(yield func(connector.Entry, error) bool) { yield(connector.Entry{}, err) }
	}
	return place.Entries(ctx, glob)
}

// HasFolder is false if there is known to be no folder at a path. A
// [connector.Remote] does not tell an empty folder from none.
func (r *Run) HasFolder(path string) bool {
	place, err := r.placeOf(path)
	return err == nil && place.HasFolder(path)
}

// RefuseManaged fails if one of some listed files, whose paths begin with base, is
// part of an Iceberg or Delta table.
func (r *Run) RefuseManaged(ctx context.Context, base string, paths []string) error {
	place, err := r.placeOf(base)
	if err != nil {
		return err
	}
	check := place.Guard(ctx, base)
	for _, path := range paths {
		if err := check(path); err != nil {
			return err
		}
	}
	return nil
}

func (m *remote) Entries(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		for f, err := range (remoteLister{m}).Walk(ctx, glob) {
			if err != nil {
				yield(connector.Entry{}, err)
				return
			}
			entry := f.entry
			entry.Path = m.root + entry.Path
			if entry.Resource = entry.Path; !yield(entry, nil) {
				return
			}
		}
	}
}

func (*remote) HasFolder(string) bool { return true }
