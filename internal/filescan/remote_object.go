package filescan

import (
	"cmp"
	"context"
	"sync"

	"github.com/berthdata/berth/connector"
)

// A cancelableObject closes itself when its context is canceled. That interrupts a read that is
// waiting for a server.
type cancelableObject struct {
	connector.Object
	ctx          context.Context
	closeOnce    func() error
	stopWatching func() bool // stops ctx from calling closeOnce
}

// openCancelable opens a file of a store. The file stays open until it is closed or ctx is canceled.
func openCancelable(ctx context.Context, store connector.Store, key, version string) (connector.Object, error) {
	object, err := store.Open(ctx, key, version)
	if err != nil {
		return nil, err
	}
	o := &cancelableObject{Object: object, ctx: ctx, closeOnce: sync.OnceValue(object.Close)}
	o.stopWatching = context.AfterFunc(ctx, func() { _ = o.closeOnce() })
	return o, nil
}

func (o *cancelableObject) ReadAt(p []byte, off int64) (int, error) {
	n, err := o.Object.ReadAt(p, off)
	if err != nil {
		err = cmp.Or(context.Cause(o.ctx), err)
	}
	return n, err
}

// IsRemote implements [formats.RemoteFile].
func (*cancelableObject) IsRemote() bool { return true }

func (o *cancelableObject) Close() error {
	o.stopWatching()
	return o.closeOnce()
}
