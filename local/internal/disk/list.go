package disk

import (
	"context"
	"iter"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// List implements [connector.Store].
func (s *Store) List(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		for f, err := range s.Walk(ctx, glob) {
			var entry connector.Entry
			if err == nil {
				entry, err = s.entry(ctx, f)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// ListWithIdentities is [Store.List] with [vfs.Info.IdentityVersion] as each file's version. Before
// the listing ends, it waits until any further write to those files would change their versions.
func (s *Store) ListWithIdentities(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		var lastChanged vfs.Info
		for f, err := range s.Walk(ctx, glob) {
			if err != nil {
				yield(connector.Entry{}, err)
				return
			}
			if f.Changed > lastChanged.Changed {
				lastChanged = *f.Info
			}
			if !yield(f.entry(f.IdentityVersion()), nil) {
				return
			}
		}
		if err := waitUntilStable(ctx, lastChanged); err != nil {
			yield(connector.Entry{}, err)
		}
	}
}

func (f *File) entry(version string) connector.Entry {
	return connector.Entry{Resource: f.Path, Version: version, Path: f.Path, Size: f.Size, Modified: time.Unix(0, f.Modified).UTC()}
}

// HasFolder reports whether there is a folder at a path.
func (s *Store) HasFolder(path string) bool {
	g, err := s.parseGlob(path)
	return err == nil && g.pattern == matchAll
}
