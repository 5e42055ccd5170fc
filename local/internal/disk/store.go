// Package disk is the [connector.Store] of a folder. It confines paths to the
// root, pins files and listings, and never writes.
package disk

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A Disk is what the Stores of one folder share.
type Disk struct {
	fs          vfs.FS
	byContent   bool
	descriptors budget
	sums        sumCache
}

// New returns the Disk of fsys. If byContent is set, the version of an entry is
// its checksum in place of its size and modification time.
func New(fsys vfs.FS, byContent bool) *Disk {
	d := &Disk{fs: fsys, byContent: byContent}
	d.descriptors.Store(maxDescriptors)
	return d
}

// A Store is one Run's view of a [Disk]: each folder stays as it was when the
// Store first listed it. It is safe for concurrent use.
type Store struct {
	*Disk
	memory  budget   // for captured files
	folders sync.Map // from a path to a func() ([]*File, error)
	bases   sync.Map // from a glob to its base

	skip func(folder string) bool // if set, names the folders that no walk enters
}

var _ connector.Store = (*Store)(nil)

// NewStore returns a Store that has seen nothing yet.
func (d *Disk) NewStore() *Store {
	s := &Store{Disk: d}
	s.memory.Store(maxCapturedTotal)
	return s
}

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

// Stat implements [connector.Store].
func (s *Store) Stat(ctx context.Context, path string) (connector.Entry, error) {
	path, err := Clean(path)
	if err != nil {
		return connector.Entry{}, err
	}
	file, info, err := s.open(path)
	if err != nil {
		return connector.Entry{}, err
	}
	file.Close()
	return s.entry(ctx, &File{Path: path, Info: &info})
}

// Open implements [connector.Store]. It takes a version of any kind.
func (s *Store) Open(ctx context.Context, path, version string) (connector.Object, error) {
	object, err := s.Pin(ctx, path)
	if version != "" && errors.Is(err, connector.ErrNotFound) {
		return nil, connector.Errorf(connector.ErrChanged, "%s no longer exists", path)
	} else if err != nil {
		return nil, err
	}
	current := version
	switch {
	case strings.HasPrefix(version, vfs.StatPrefix):
		current = object.info.StatVersion()
	case strings.HasPrefix(version, vfs.IdentityPrefix):
		current = object.info.IdentityVersion()
	case strings.HasPrefix(version, vfs.ChecksumPrefix):
		current, err = s.checksum(ctx, object)
	case version != "":
		err = connector.Errorf(connector.ErrInvalid, "%q is not a version of a local file", version)
	}
	if err == nil && current != version {
		err = connector.Errorf(connector.ErrChanged, "%s is no longer at version %s", path, version)
	}
	if err != nil {
		object.Close()
		return nil, err
	}
	return object, nil
}

// open opens the regular file at a clean path.
func (d *Disk) open(path string) (vfs.Reader, vfs.Info, error) {
	resolved, err := d.resolve(path)
	if err != nil {
		return nil, vfs.Info{}, err
	}
	file, err := d.fs.Open(resolved)
	if err != nil {
		return nil, vfs.Info{}, classify(path, err)
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, vfs.Info{}, err
	}
	return file, info, nil
}

// classify gives its kind to an error from looking up path.
func classify(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return connector.Errorf(connector.ErrNotFound, "%s does not exist", path)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENAMETOOLONG) {
		return connector.Errorf(connector.ErrInvalid, "%w", err)
	}
	return err
}

// A budget is how much of something is left.
type budget struct{ atomic.Int64 }

func (b *budget) take(n int64) bool {
	if b.Add(-n) >= 0 {
		return true
	}
	b.Add(n)
	return false
}
