package filescan

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Open implements [connector.Run]. A reference without a version means the current version, and
// one without a connection means this connection.
func (r *Run) Open(ctx context.Context, ref connector.ContentRef) (_ io.ReadSeekCloser, err error) {
	taskCtx, finish, err := r.StartTask(ctx)
	if err != nil {
		return nil, err
	}
	defer finish()
	defer fault.Recover(connector.ErrInvalid, &err)
	if name := r.group.Name; ref.Connection != "" && ref.Connection != name {
		return nil, connector.Errorf(connector.ErrInvalid, "%s belongs to the connection %q, not %q", ref.Resource, ref.Connection, name)
	}
	object, err := r.OpenObject(taskCtx, ref.Resource, ref.Version)
	if err != nil {
		return nil, err
	}
	if limit := r.Options.Limits.WithDefaults().Bytes; object.Size() > limit {
		defer object.Close()
		return nil, connector.Errorf(connector.ErrLimit, "%s has %d bytes, and the limit is %d", ref.Resource, object.Size(), limit)
	}

	reader := &contentReader{ctx: ctx, ReadSeeker: io.NewSectionReader(object, 0, object.Size())}
	reader.closeOnce, err = r.resources.add(func() {
		reader.closed.Store(true)
		object.Close()
	})
	if err != nil {
		object.Close()
		return nil, err
	}
	// Closing the object is what interrupts a read that is waiting for a server.
	reader.stopWatching = context.AfterFunc(ctx, reader.closeOnce)
	return reader, nil
}

// A contentReader reads one version of a file. It stops when it is closed, when its run is
// closed, or when its context is canceled.
type contentReader struct {
	io.ReadSeeker
	ctx          context.Context
	closeOnce    func()
	stopWatching func() bool // stops ctx from calling closeOnce
	closed       atomic.Bool
}

func (c *contentReader) Read(p []byte) (int, error) {
	if err := c.stopReason(); err != nil {
		return 0, err
	}
	n, err := c.ReadSeeker.Read(p)
	if err != nil {
		err = cmp.Or(c.stopReason(), err)
	}
	return n, err
}

// stopReason returns why the reader has stopped, or nil if it has not.
func (c *contentReader) stopReason() error {
	if c.closed.Load() && c.ctx.Err() == nil {
		return connector.Errorf(connector.ErrInvalid, "the content or its Run is closed")
	}
	return context.Cause(c.ctx)
}

func (c *contentReader) Close() error {
	c.stopWatching()
	c.closeOnce()
	return nil
}
