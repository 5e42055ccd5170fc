package local

import (
	"context"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/journal"
)

// A runner starts the Runs of a connection.
type runner struct {
	root    *rootDir
	catalog *catalog
	journal *journal.Journal
	options optionStore
	runs    *filescan.RunGroup
}

// begin starts a run, and pins the sources that opts names. If opts.Sources is nil, every table is pinned.
func (rn *runner) begin(ctx context.Context, opts connector.RunOptions) (_ *run, err error) {
	r := &run{root: rn.root, catalog: rn.catalog, journal: rn.journal, options: rn.options, store: rn.root.disk.NewStore()}
	if r.Run, err = rn.runs.Begin(opts, diskStorage{r}); err != nil {
		return nil, err
	}
	names := opts.Sources
	if names == nil {
		names = slices.Sorted(maps.Keys(rn.catalog.allConfigured()))
	}
	if err := r.pinSources(ctx, names); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// do calls task in a run of its own, so that [Conn.Close] cancels the task and waits for it.
// The run starts with nothing pinned, and releases what the task pins when the task returns.
// A panic in the task becomes an error.
func (rn *runner) do(ctx context.Context, task func(context.Context, *run) error) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	noSources := []string{} // A nil list would pin every table.
	r, err := rn.begin(ctx, connector.RunOptions{Sources: noSources})
	if err != nil {
		return err
	}
	defer r.Close()
	ctx, finishTask, err := r.StartTask(ctx)
	if err != nil {
		return err
	}
	defer finishTask()
	return classifyRefusal(task(ctx, r))
}

// inRun is [runner.do] for a task that has a result.
func inRun[T any](ctx context.Context, rn *runner, task func(context.Context, *run) (T, error)) (result T, _ error) {
	err := rn.do(ctx, func(ctx context.Context, r *run) (err error) {
		result, err = task(ctx, r)
		return err
	})
	return result, err
}
