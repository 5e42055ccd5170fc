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

// A remoteFile is one version of a file. It is opened when it is read, and again
// if its Run has had to let go of it.
type remoteFile struct {
	at        *remote
	entry     connector.Entry
	mediaType atomic.Pointer[string]

	mu   sync.Mutex
	open *handle
}

func (f *remoteFile) Size() int64 { return f.entry.Size }

// Distant marks the file for formats.IsDistant.
func (*remoteFile) Distant() bool { return true }

func (f *remoteFile) ReadAt(p []byte, off int64) (int, error) {
	ctx := f.at.run.demand.context()
	h, err := f.use(ctx)
	if err != nil {
		return 0, err
	}
	defer h.release()
	defer context.AfterFunc(ctx, func() { h.stopped.Store(true); h.close() })()
	n, err := h.ReadAt(p, off)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return n, err
}

// use returns the file's handle, which the caller releases.
func (f *remoteFile) use(ctx context.Context) (*handle, error) {
	h, fresh, err := f.acquire(ctx)
	if fresh {
		f.at.run.fetched.keep(h)
	}
	return h, err
}

func (f *remoteFile) acquire(ctx context.Context) (_ *handle, fresh bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() != nil {
		return nil, false, context.Cause(ctx)
	}
	if fresh = f.open == nil || f.open.stopped.Load(); fresh {
		if f.open, err = f.fetch(ctx); err != nil {
			return nil, false, err
		}
		f.open.users.Add(1)
	}
	f.open.users.Add(1)
	return f.open, fresh, nil
}

func (f *remoteFile) fetch(ctx context.Context) (*handle, error) {
	object, err := f.at.store.Open(ctx, f.entry.Path, f.entry.Version)
	if err != nil {
		return nil, err
	}
	h := &handle{ReaderAt: object, file: f, close: sync.OnceFunc(func() { object.Close() })}
	if f.Size() > smallFile {
		return h, nil
	}
	defer h.close()
	defer context.AfterFunc(ctx, h.close)()
	content := make([]byte, f.Size())
	if _, err := io.ReadFull(io.NewSectionReader(object, 0, f.Size()), content); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	h.ReaderAt = bytes.NewReader(content)
	return h, nil
}
