package disk

import (
	"context"
	"iter"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// ListWithIdentities is List with versions of the identity kind. It ends only once any
// further write to those files would change them.
func (s *Store) ListWithIdentities(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		var latest vfs.Info
		for f, err := range s.Walk(ctx, glob) {
			if err != nil {
				yield(connector.Entry{}, err)
				return
			}
			if f.Changed > latest.Changed {
				latest = *f.Info
			}
			if !yield(f.entry(f.IdentityVersion()), nil) {
				return
			}
		}
		if err := settle(ctx, latest); err != nil {
			yield(connector.Entry{}, err)
		}
	}
}

func (f *File) entry(version string) connector.Entry {
	return connector.Entry{Resource: f.Path, Version: version, Path: f.Path, Size: f.Size, Modified: time.Unix(0, f.Modified).UTC()}
}

// HasFolder tells whether there is a folder at a path.
func (s *Store) HasFolder(path string) bool {
	g, err := s.parseGlob(path)
	return err == nil && g.pattern == "**"
}
