package disk

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

// A heldFile reads through an open descriptor. Its content survives a rename or a delete of the
// file, but not a write in place.
//
// If a writer puts the modification time back, only the change time (ctime) shows the write. But
// a rename or a delete updates the change time too. So a new change time is accepted only if the
// file is no longer at its path, and every span that was read so far still has the same hash.
type heldFile struct {
	disk *Disk
	path string
	file vfs.Reader

	location string // path, unless a transaction has committed the file and has yet to rename it there

	mu    sync.RWMutex // Reads hold it shared, and acceptMove holds it exclusively.
	info  vfs.Info
	spans sync.Map // from each span that has been read to its hash
}

// A span is a range of bytes in a file.
type span struct {
	off int64
	n   int
}

// newHeldFile reads both ends of the file. That gives it hashes to compare, even if the file is
// rewritten and moved before the first real read.
func newHeldFile(d *Disk, path string, file vfs.Reader, info vfs.Info) (*heldFile, error) {
	f := &heldFile{disk: d, path: path, file: file, location: vfs.Locate(d.fs, path), info: info}
	const endBytes = 4 << 10 // how much is read at each end
	buf := pool.Get(int(min(info.Size, endBytes)))
	defer pool.Put(buf)
	_, _, err := f.read(buf, 0)
	if err == nil {
		_, _, err = f.read(buf, info.Size-int64(len(buf)))
	}
	return f, err
}

func (f *heldFile) ReadAt(p []byte, off int64) (int, error) {
	for range maxAttempts {
		n, info, err := f.read(p, off)
		if !errors.Is(err, connector.ErrChanged) {
			return n, err
		}
		if err := f.acceptMove(info); err != nil {
			return 0, err
		}
	}
	return 0, changedError(f.path)
}

// read reads once, and records the hash of what it read. It also returns the state that it
// expected the file to have.
func (f *heldFile) read(p []byte, off int64) (int, vfs.Info, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	n, err := readUnchanged(f.file, f.path, f.info, p, off)
	if _, known := f.spans.Load(span{off, n}); !known && n > 0 {
		f.spans.Store(span{off, n}, xxh3.Hash(p[:n]))
	}
	return n, f.info, err
}

// acceptMove records the file's current state in place of stale, if the file was only renamed or
// deleted. It fails with [connector.ErrChanged] if the difference could be due to a write.
func (f *heldFile) acceptMove(stale vfs.Info) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.info != stale {
		return nil // Another read has already accepted the move.
	}
	now, err := f.file.Stat()
	if err != nil {
		return err
	}
	if now.Size != stale.Size || now.Modified != stale.Modified {
		return changedError(f.path)
	}
	if err := waitUntilStable(context.Background(), now); err != nil { // The wait also lets a rename finish.
		return err
	}
	atPath, err := f.disk.fs.Stat(f.location)
	isStillAtPath := err == nil && atPath.Device == now.Device && atPath.Inode == now.Inode
	if isStillAtPath {
		return changedError(f.path) // It has not moved, so something else updated its change time.
	}
	for at, hash := range f.spans.Range {
		if err := f.verify(at.(span), hash.(uint64)); err != nil {
			return err
		}
	}
	f.info = now
	return nil
}

func (f *heldFile) verify(at span, hash uint64) error {
	buf := pool.Get(at.n)
	defer pool.Put(buf)
	n, err := f.file.ReadAt(buf, at.off)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if xxh3.Hash(buf[:n]) != hash {
		return changedError(f.path)
	}
	return nil
}
