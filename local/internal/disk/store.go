package disk

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A Disk holds what the Stores of one root folder share: the budget of open descriptors, and
// a cache of checksums.
type Disk struct {
	fs               vfs.FS
	versionByContent bool
	descriptors      *budget
	checksums        *checksumCache
}

// New returns the Disk of fsys. If versionByContent is set, the version of a listed file is its
// checksum. Otherwise it is made from its size and modification time.
func New(fsys vfs.FS, versionByContent bool) *Disk {
	d := &Disk{fs: fsys, versionByContent: versionByContent, descriptors: new(budget), checksums: new(checksumCache)}
	d.descriptors.Store(maxDescriptors)
	return d
}

// On returns a Disk that reads another view of the same root, and shares d's budget and cache.
func (d *Disk) On(fsys vfs.FS) *Disk {
	view := *d
	view.fs = fsys
	return &view
}

// A Store is one Run's view of a [Disk]. Each folder stays as it was when the Store first
// listed it. A Store is safe for concurrent use.
type Store struct {
	*Disk
	memory  budget   // the bytes that files pinned in memory may still take
	folders sync.Map // from the path of a folder to a func() ([]*File, error) that lists it once
	bases   sync.Map // from the text of a glob to its base folder

	skip func(folder string) bool // reports whether walks must skip a folder of this name; may be nil
}

var _ connector.Store = (*Store)(nil)

// NewStore returns a Store that has listed nothing yet.
func (d *Disk) NewStore() *Store {
	s := &Store{Disk: d}
	s.memory.Store(maxInMemoryTotal)
	return s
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

// Open implements [connector.Store]. It accepts every kind of version that this package gives out.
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

// classify gives an error from looking up path its kind, such as [connector.ErrNotFound].
func classify(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return connector.Errorf(connector.ErrNotFound, "%s does not exist", path)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENAMETOOLONG) {
		return connector.Errorf(connector.ErrInvalid, "%w", err)
	}
	return err
}

// A budget counts how much of a resource is left.
type budget struct{ atomic.Int64 }

// take reserves n units, or returns false if fewer are left.
func (b *budget) take(n int64) bool {
	if b.Add(-n) >= 0 {
		return true
	}
	b.giveBack(n)
	return false
}

// giveBack returns n units that were taken.
func (b *budget) giveBack(n int64) { b.Add(n) }
