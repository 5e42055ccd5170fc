package filescan

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
)

// maxSmallFile is the size up to which a file is downloaded whole, in one request.
const maxSmallFile = 256 << 10

// A remoteFile is one pinned version of a file on a server. It is opened by its first read, and
// again whenever its handle has been evicted from the run's [handleCache].
type remoteFile struct {
	storage   *remoteStorage
	entry     connector.Entry        // its Path is the key in the store
	mediaType atomic.Pointer[string] // nil until it has been detected

	mu     sync.Mutex
	handle *fileHandle // nil if the file is not open
}

func (f *remoteFile) fullPath() string { return f.storage.rootURL + f.entry.Path }

func (f *remoteFile) isSmall() bool { return f.Size() <= maxSmallFile }

func (f *remoteFile) Size() int64 { return f.entry.Size }

// IsRemote implements [formats.RemoteFile].
func (*remoteFile) IsRemote() bool { return true }

func (f *remoteFile) ReadAt(p []byte, off int64) (int, error) {
	ctx := f.storage.run.readCtx.current()
	handle, err := f.acquireHandle(ctx)
	if err != nil {
		return 0, err
	}
	defer handle.release()
	stopWatching := context.AfterFunc(ctx, handle.abort)
	defer stopWatching()
	n, err := handle.ReadAt(p, off)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return n, err
}

// acquireHandle returns the file's handle, and opens the file if need be. The caller releases the handle.
func (f *remoteFile) acquireHandle(ctx context.Context) (*fileHandle, error) {
	handle, isNew, err := f.retainOrOpen(ctx)
	if isNew {
		// Adding a handle may evict others, which locks their files, so f.mu must not be held.
		f.storage.run.handles.add(handle)
	}
	return handle, err
}

// retainOrOpen returns the file's handle with a reference for the caller. A new handle has a
// second reference, for the cache.
func (f *remoteFile) retainOrOpen(ctx context.Context) (_ *fileHandle, isNew bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() != nil {
		return nil, false, context.Cause(ctx)
	}
	if f.handle != nil && !f.handle.aborted.Load() {
		f.handle.refs.Add(1)
		return f.handle, false, nil
	}
	if f.handle, err = f.open(ctx); err != nil {
		return nil, false, err
	}
	f.handle.refs.Store(2) // One reference is the caller's, and one is the cache's.
	return f.handle, true, nil
}

// open opens the pinned version of the file. It downloads a small file, and closes its object at once.
func (f *remoteFile) open(ctx context.Context) (*fileHandle, error) {
	object, err := f.storage.store.Open(ctx, f.entry.Path, f.entry.Version)
	if err != nil {
		return nil, err
	}
	handle := &fileHandle{ReaderAt: object, file: f, closeOnce: sync.OnceFunc(func() { object.Close() })}
	if !f.isSmall() {
		return handle, nil
	}
	defer handle.closeOnce()
	stopWatching := context.AfterFunc(ctx, handle.closeOnce)
	defer stopWatching()
	content := make([]byte, f.Size())
	if _, err := io.ReadFull(io.NewSectionReader(object, 0, f.Size()), content); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	handle.ReaderAt = bytes.NewReader(content)
	return handle, nil
}

// forgetHandle stops new reads from using a handle that has been evicted.
func (f *remoteFile) forgetHandle(evicted *fileHandle) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.handle == evicted {
		f.handle = nil
	}
}

// A fileHandle reads a [remoteFile]: a small one from memory, and a large one through its open object.
type fileHandle struct {
	io.ReaderAt
	file      *remoteFile
	refs      atomic.Int64 // one for each read in progress, and one while the handle is in the cache
	closeOnce func()       // closes the object
	aborted   atomic.Bool
}

func (h *fileHandle) release() {
	if h.refs.Add(-1) == 0 {
		h.closeOnce()
	}
}

// abort interrupts a read that is waiting for the server, by closing the object. The next read
// opens the file again.
func (h *fileHandle) abort() {
	h.aborted.Store(true)
	h.closeOnce()
}
