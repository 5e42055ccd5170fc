package filescan

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Open takes a reference with no version to mean the current one, and with no
// connection to mean this one.
func (r *Run) Open(ctx context.Context, ref connector.ContentRef) (_ io.ReadSeekCloser, err error) {
	work, leave, err := r.Enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	defer fault.Recover(connector.ErrInvalid, &err)
	if name := r.runs.Name; ref.Connection != "" && ref.Connection != name {
		return nil, connector.Errorf(connector.ErrInvalid, "%s belongs to the connection %q, not %q", ref.Resource, ref.Connection, name)
	}
	object, err := r.OpenObject(work, ref.Resource, ref.Version)
	if err != nil {
		return nil, err
	}
	c := &content{ctx: ctx, ReadSeeker: io.NewSectionReader(object, 0, object.Size())}
	if limit := r.Options.Limits.WithDefaults().Bytes; object.Size() > limit {
		err = connector.Errorf(connector.ErrLimit, "%s has %d bytes, and the limit is %d", ref.Resource, object.Size(), limit)
	} else {
		c.close, err = r.objects.add(func() { c.closed.Store(true); object.Close() })
	}
	if err != nil {
		object.Close()
		return nil, err
	}
	c.forget = context.AfterFunc(ctx, c.close) // It ends a read that waits for a server.
	return c, nil
}

// OpenObject opens a version of the file at a path or a URL. The caller closes it.
func (r *Run) OpenObject(ctx context.Context, path, version string) (connector.Object, error) {
	place, err := r.placeOf(path)
	if err != nil {
		return nil, err
	}
	return place.OpenObject(ctx, path, version)
}

// A content reads one version of a file, until it or its Run is closed.
type content struct {
	ctx context.Context
	io.ReadSeeker
	close  func()
	forget func() bool
	closed atomic.Bool
}

func (c *content) Read(p []byte) (n int, err error) {
	if err = c.ended(); err != nil {
		return 0, err
	}
	if n, err = c.ReadSeeker.Read(p); err != nil {
		err = cmp.Or(c.ended(), err)
	}
	return n, err
}

func (c *content) ended() error {
	if c.closed.Load() && c.ctx.Err() == nil {
		return connector.Errorf(connector.ErrInvalid, "the content or its Run is closed")
	}
	return context.Cause(c.ctx)
}

func (c *content) Close() error {
	c.forget()
	c.close()
	return nil
}
