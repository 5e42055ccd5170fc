package filescan

import (
	"context"
	"sync"

	"github.com/berthdata/berth/connector"
)

// A Run is a [connector.Run] over files. It is safe for concurrent use.
type Run struct {
	Options connector.RunOptions

	group     *RunGroup
	root      RootStorage
	closeOnce func() // calls shutDown, and removes the run from its group

	tasks     closerSet // the calls and reads in progress
	resources closerSet // pinned files, and the readers that Open has returned

	// These serve the reads of remote files.
	readCtx    sharedContext
	handles    handleCache
	prefetches sync.WaitGroup

	// These make the run see the same thing each time.
	remotes   Memo[string, remoteStorage] // by root URL
	sources   Memo[sourceKey, ScanSource]
	snapshots Memo[snapshotKey, snapshotPin]
}

// StartTask starts a task, which is one call or one read in the run.
// Closing the run cancels the returned context, and then waits
// for the task to call finish. StartTask fails if the run is already closed.
func (r *Run) StartTask(ctx context.Context) (_ context.Context, finish func(), err error) {
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	finished := make(chan struct{})
	removeTask, err := r.tasks.add(func() {
		cancel(errClosed)
		<-finished
	})
	if err != nil {
		cancel(err)
		return nil, nil, err
	}
	releaseReadCtx := r.readCtx.retain(ctx)
	return ctx, sync.OnceFunc(func() {
		close(finished)
		removeTask()
		releaseReadCtx()
	}), nil
}

// OnClose arranges for release to be called when the run is closed, after its tasks have finished.
// If the run is already closed, OnClose fails and does not call release.
func (r *Run) OnClose(release func()) error {
	_, err := r.resources.add(release)
	return err
}

// Close implements [connector.Run].
func (r *Run) Close() error {
	r.closeOnce()
	return nil
}

// shutDown stops everything that could be reading a file before it closes the files.
func (r *Run) shutDown() {
	r.tasks.closeAll()
	r.prefetches.Wait()
	r.resources.closeAll()
	r.handles.clear()
}
