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

// A backgroundHasher hashes the files that a large plan removes or moves, on other cores, while
// the caller goes on adding items.
type backgroundHasher struct {
	disk    disk
	ctx     context.Context
	cancel  context.CancelCauseFunc
	workers errgroup.Group
	files   []*unhashedFile
}

// An unhashedFile is a file as Preview saw it. Its checksum is needed in state, which the record
// stores, and in planFile, which the plan shows.
type unhashedFile struct {
	name     string
	info     vfs.Info
	state    *fileState
	planFile *effects.File
}

// startBackgroundHasher returns a hasher that runs until it is stopped. Canceling ctx does not
// stop it, because ctx belongs to the call that added one item.
func startBackgroundHasher(ctx context.Context, d disk) *backgroundHasher {
	h := &backgroundHasher{disk: d}
	h.ctx, h.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	h.workers.SetLimit(hashWorkersPerCore * runtime.GOMAXPROCS(0))
	return h
}

// add queues a file, and hands each full chunk to a worker. It never waits, since a wait here
// could not be canceled. If every worker is busy, the chunk is left for finish.
func (h *backgroundHasher) add(f *unhashedFile) {
	h.files = append(h.files, f)
	if len(h.files)%chunkSize == 0 {
		chunk := h.files[len(h.files)-chunkSize:]
		h.workers.TryGo(func() error { return h.hashMissing(chunk) })
	}
}

func (h *backgroundHasher) hashMissing(files []*unhashedFile) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	for _, f := range files {
		if f.state.Sum != "" {
			continue
		}
		if f.state.Sum, err = h.disk.checksum(h.ctx, f.name, f.info, hashSHA256); err != nil {
			return err
		}
	}
	return nil
}

// finish hashes the remaining files, and copies every checksum into the plan's items.
func (h *backgroundHasher) finish(ctx context.Context) error {
	stopWatching := context.AfterFunc(ctx, func() { h.cancel(context.Cause(ctx)) })
	defer stopWatching()
	if err := h.workers.Wait(); err != nil {
		return err
	}
	if err := inParallelChunks(h.files, func(_ int, chunk []*unhashedFile) error { return h.hashMissing(chunk) }); err != nil {
		return err
	}
	for _, f := range h.files {
		f.planFile.Checksum = f.state.Sum
	}
	h.files = nil
	return nil
}

// stop cancels the workers and waits for them.
func (h *backgroundHasher) stop() {
	h.cancel(nil)
	_ = h.workers.Wait()
}
