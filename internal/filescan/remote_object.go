package filescan

import (
	"cmp"
	"context"
	"sync"

	"github.com/berthdata/berth/connector"
)

// A bound object ends with a context, which so stops a read that waits for a server.
type bound struct {
	connector.Object
	ctx    context.Context
	close  func() error
	forget func() bool
}

// openBound opens a file of a store for as long as ctx lasts.
func openBound(ctx context.Context, store connector.Store, path, version string) (connector.Object, error) {
	object, err := store.Open(ctx, path, version)
	if err != nil {
		return nil, err
	}
	b := &bound{Object: object, ctx: ctx, close: sync.OnceValue(object.Close)}
	b.forget = context.AfterFunc(ctx, func() { _ = b.close() })
	return b, nil
}

func (b *bound) ReadAt(p []byte, off int64) (int, error) {
	n, err := b.Object.ReadAt(p, off)
	if err != nil {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

// Distant marks the file for formats.IsDistant.
func (*bound) Distant() bool { return true }

func (b *bound) Close() error {
	b.forget()
	return b.close()
}
