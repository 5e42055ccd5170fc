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

// A heldFile reads through a descriptor, which outlives the file's name but not
// a write in place.
//
// Only the change time shows a write whose modification time was put back, and
// a rename or a delete moves it too. So a new change time is accepted only if
// the file has left its name, and every span read so far still hashes the same.
type heldFile struct {
	disk *Disk
	path string
	file vfs.Reader

	mu    sync.RWMutex // reads share it; accepting a new info excludes them
	info  vfs.Info
	spans sync.Map // from each span that has been read to its hash
}

type span struct {
	off int64
	n   int
}

// newHeldFile reads both ends of the file, so that there is something to compare
// even if it is rewritten and moved before the first read.
func newHeldFile(d *Disk, path string, file vfs.Reader, info vfs.Info) (*heldFile, error) {
	f := &heldFile{disk: d, path: path, file: file, info: info}
	end := pool.Get(int(min(info.Size, 4<<10)))
	defer pool.Put(end)
	_, _, err := f.read(end, 0)
	if err == nil {
		_, _, err = f.read(end, info.Size-int64(len(end)))
	}
	return f, err
}

func (f *heldFile) ReadAt(p []byte, off int64) (int, error) {
	for range attempts {
		n, info, err := f.read(p, off)
		if !errors.Is(err, connector.ErrChanged) {
			return n, err
		}
		if err := f.acceptMove(info); err != nil {
			return 0, err
		}
	}
	return 0, changed(f.path)
}

// read also returns the state that it expected of the file.
func (f *heldFile) read(p []byte, off int64) (int, vfs.Info, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	n, err := readUnchanged(f.file, f.path, f.info, p, off)
	if _, known := f.spans.Load(span{off, n}); !known && n > 0 {
		f.spans.Store(span{off, n}, xxh3.Hash(p[:n]))
	}
	return n, f.info, err
}

// acceptMove takes the file's present state in place of stale, or fails if the
// difference could be a write.
func (f *heldFile) acceptMove(stale vfs.Info) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.info != stale {
		return nil // Another read has done it.
	}
	now, err := f.file.Stat()
	if err != nil {
		return err
	}
	if now.Size != stale.Size || now.Modified != stale.Modified {
		return changed(f.path)
	}
	if err := settle(context.Background(), now); err != nil { // This also lets a rename finish.
		return err
	}
	if named, err := f.disk.fs.Stat(f.path); err == nil && named.Device == now.Device && named.Inode == now.Inode {
		return changed(f.path)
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
		return changed(f.path)
	}
	return nil
}
