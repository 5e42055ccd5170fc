package journal

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
)

// A backlog hashes the sources of a large plan on other cores, while the draft
// goes on to the next items.
type backlog struct {
	j       *Journal
	ctx     context.Context
	cancel  context.CancelCauseFunc
	workers errgroup.Group
	files   []*unhashed
}

// An unhashed is a file as Preview saw it, and the places that await its sum.
type unhashed struct {
	name  string
	info  vfs.Info
	file  *file
	shown *effects.File
}

// startBacklog returns one that works until it is stopped, whatever becomes of ctx.
func startBacklog(ctx context.Context, j *Journal) *backlog {
	b := &backlog{j: j}
	b.ctx, b.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	b.workers.SetLimit(4 * runtime.GOMAXPROCS(0))
	return b
}

func (b *backlog) add(f unhashed) {
	if b.files = append(b.files, &f); len(b.files)%bulk == 0 {
		// With every worker busy the run is left to finish, which heeds its caller's context.
		run := b.files[len(b.files)-bulk:]
		b.workers.TryGo(func() error { return b.hash(0, run) })
	}
}

func (b *backlog) hash(_ int, files []*unhashed) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	for _, f := range files {
		if f.file.Sum == "" && err == nil {
			f.file.Sum, err = b.j.sum(b.ctx, f.name, f.info, vfs.ChecksumPrefix)
		}
	}
	return err
}

// finish hashes what is left, and shows every sum. A nil backlog has none.
func (b *backlog) finish(ctx context.Context) error {
	if b == nil {
		return nil
	}
	defer context.AfterFunc(ctx, func() { b.cancel(context.Cause(ctx)) })()
	err := b.workers.Wait()
	if err == nil {
		err = inChunks(b.files, b.hash)
	}
	for _, f := range b.files {
		f.shown.Checksum = f.file.Sum
	}
	return err
}

func (b *backlog) stop() {
	b.cancel(nil)
	_ = b.workers.Wait()
}
