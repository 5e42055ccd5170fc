package disk

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

const (
	maxInMemoryFile  = 1 << 20  // the largest file that is pinned in memory
	maxInMemoryTotal = 32 << 20 // the bytes that one Store pins in memory
	maxDescriptors   = 512      // the files that one Disk keeps open
	maxAttempts      = 4        // how often to try a file that is being changed
)

// An Object is a pinned file. Reading it gives the content that the file had when it was pinned,
// or fails with [connector.ErrChanged].
type Object struct {
	io.ReaderAt
	info    vfs.Info
	version string
	release func()
	once    sync.Once
}

// Size returns the length of the content.
func (o *Object) Size() int64 { return o.info.Size }

// Info describes the file as it was when pinned.
func (o *Object) Info() vfs.Info { return o.info }

// Version changes whenever the content does. It is the file's [vfs.Info.IdentityVersion], or a
// checksum if the file was written too recently for its timestamps to be trusted.
func (o *Object) Version() string { return o.version }

// Close releases the memory or the descriptor. It may be called more than once.
func (o *Object) Close() error {
	o.once.Do(o.release)
	return nil
}

// Pin pins the current content of the file at path. The caller closes the result.
func (s *Store) Pin(ctx context.Context, path string) (*Object, error) {
	path, err := Clean(path)
	if err != nil {
		return nil, err
	}
	for range maxAttempts {
		if object, err := s.tryPin(ctx, path); !errors.Is(err, connector.ErrChanged) {
			return object, err
		}
	}
	return nil, connector.Errorf(connector.ErrChanged, "%s keeps changing: something is writing to it", path)
}

func (s *Store) tryPin(ctx context.Context, path string) (*Object, error) {
	file, info, err := s.open(path)
	if err != nil {
		return nil, err
	}
	object := &Object{info: info, version: info.IdentityVersion()}
	switch {
	case info.Size <= maxInMemoryFile && s.memory.take(info.Size):
		defer file.Close()
		object.release = func() { s.memory.giveBack(info.Size) }
		err = object.load(file, path)
	case s.descriptors.take(1):
		object.release = func() {
			file.Close()
			s.descriptors.giveBack(1)
		}
		if err = waitUntilStable(ctx, info); err == nil {
			object.ReaderAt, err = newHeldFile(s.Disk, path, file, info)
		}
	default:
		file.Close()
		object.ReaderAt, object.release = reopenedFile{disk: s.Disk, path: path, info: info}, func() {}
		err = waitUntilStable(ctx, info)
	}
	if err != nil {
		object.Close()
		return nil, err
	}
	return object, nil
}

// load copies the content into memory. If the file was written very recently, its timestamps
// would not show another write during the copy. Such a file is read twice and compared.
func (o *Object) load(file vfs.Reader, path string) error {
	isStable := unstableFor(o.info) <= 0
	data := make([]byte, o.info.Size)
	if _, err := readUnchanged(file, path, o.info, data, 0); err != nil {
		return err
	}
	o.ReaderAt = bytes.NewReader(data)
	if isStable {
		return nil
	}
	secondCopy := make([]byte, len(data))
	if _, err := readUnchanged(file, path, o.info, secondCopy, 0); err != nil {
		return err
	}
	if !bytes.Equal(data, secondCopy) {
		return changedError(path)
	}
	sum := sha256.Sum256(data)
	o.version = vfs.ChecksumVersion(sum[:])
	return nil
}

// A reopenedFile opens its file again for each read. The read fails if the file at its path has
// been changed or replaced.
type reopenedFile struct {
	disk *Disk
	path string
	info vfs.Info
}

func (f reopenedFile) ReadAt(p []byte, off int64) (int, error) {
	file, _, err := f.disk.open(f.path)
	if errors.Is(err, connector.ErrNotFound) {
		return 0, changedError(f.path)
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	return readUnchanged(file, f.path, f.info, p, off)
}
