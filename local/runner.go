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

// projected returns a runner whose runs see the root as p shows it.
func (rn *runner) projected(p *journal.Projection) *runner {
	root := rn.root.on(p.FS())
	root.staged = p
	options := optionStore{fs: p.FS(), journal: p.Journal()}
	return &runner{root: root, catalog: rn.catalog.on(root, p.Journal()), journal: p.Journal(), options: options, runs: rn.runs}
}

// begin starts a run, and pins the sources that opts names. If opts.Sources is nil, every table is pinned.
func (rn *runner) begin(ctx context.Context, opts connector.RunOptions) (r *run, err error) {
	names, createdNames := opts.Sources, []string(nil)
	if names == nil {
		names, createdNames = slices.Sorted(maps.Keys(rn.catalog.allConfigured())), rn.catalog.createdNames()
	}
	// One configured table is pinned consistently by itself. A created table has its declaration too.
	needsLock := len(names) > 1 || len(createdNames) > 0
	if len(names) == 1 {
		_, isConfigured := rn.catalog.findConfigured(names[0])
		needsLock = needsLock || !isConfigured
	}
	reader := rn.journal.NewReader()
	var remoteTables []filescan.TableConfig
	hasStarted := false
	start := func() (err error) {
		if hasStarted { // Hold has called again, and what was pinned may be out of date.
			r.Close()
			if r, err = rn.newRun(opts, reader); err != nil {
				return err
			}
		}
		hasStarted = true
		r.guard.isHeld = needsLock
		remoteTables, err = r.pinLocalSources(ctx, names, createdNames)
		r.guard.isHeld = false
		return err
	}
	if r, err = rn.newRun(opts, reader); err != nil {
		return nil, err
	}
	if needsLock {
		err = reader.Hold(ctx, start)
	} else {
		err = start()
	}
	if err == nil && len(remoteTables) > 0 {
		err = r.pinRemoteTables(ctx, remoteTables)
	}
	if err != nil && r != nil {
		r.Close()
		r = nil
	}
	return r, err
}

// newRun starts a run that reads the root through reader, and has pinned nothing.
func (rn *runner) newRun(opts connector.RunOptions, reader *journal.Reader) (_ *run, err error) {
	root := rn.root.on(reader.FS())
	r := &run{
		runner:  rn,
		root:    root,
		catalog: rn.catalog,
		options: optionStore{fs: root.fs, journal: reader.Journal()},
		store:   root.disk.NewStore(),
		guard:   pinGuard{reader: reader},
	}
	if r.Run, err = rn.runs.Begin(opts, diskStorage{r}); err != nil {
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
