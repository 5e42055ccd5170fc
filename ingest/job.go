package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A job is one run of a load. It holds what the load's tables share, and takes all of them
// through each step of the run before it starts the next step.
type job struct {
	run   *runID
	from  connector.Connector
	to    destination
	notes *notes

	// These are set as the run proceeds.
	cfg     *runConfig
	meter   *progressMeter
	rejects *rejectsTable
	mover   *fileMover // nil unless this run archives files
	source  *source
	log     *loadLog
	tables  []*tableLoader
}

func newJob(from connector.Connector, to destination, start time.Time) *job {
	j := &job{run: new(runID), from: from, to: to, notes: new(notes)}
	j.run.setTime(start)
	return j
}

// execute carries out the run. It returns the error that ended the run or the work on a table.
// The error of a single file stays in that file.
func (j *job) execute(ctx context.Context, load Load, opts Options) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	s, err := load.spec()
	if err != nil {
		return err
	}
	j.cfg = &runConfig{s, opts}
	j.meter = &progressMeter{callback: opts.Progress}
	j.rejects = &rejectsTable{name: s.RejectsTable(), to: j.to, run: j.run}
	defer j.rejects.spool.close()

	// A dry run moves no files, but does report that the connection could not move them.
	mover, err := newFileMover(ctx, j.from, s, j.to.effectIDPrefix())
	if err != nil {
		return err
	}
	if !opts.DryRun {
		j.mover = mover
		claim, err := j.to.Claim(ctx, j.to.logTable)
		if errors.Is(err, connector.ErrConflict) {
			return connector.Errorf(connector.ErrConflict, "the load %s is already running", s.Name)
		} else if err != nil {
			return err
		}
		defer claim.Close()
		if err := j.recoverPlans(ctx); err != nil {
			return err
		}
	}

	if j.source, err = openSource(ctx, j.from, j.cfg); err != nil {
		return err
	}
	defer j.source.Close()
	found, err := j.open(ctx)
	if err != nil {
		return err
	}
	if skipped := j.skipIfUnchanged(); skipped {
		return nil
	}
	err = j.loadTables(ctx, found.empty())
	if !opts.DryRun {
		upkeep := maintenance{cfg: j.cfg, to: j.to, notes: j.notes}
		upkeep.run(ctx, j.committedTables())
	}
	return err
}

// open lists the files and opens their tables. To save a round trip, it reads the checkpoints of the log
// and of a table with a fixed name while the listing runs.
func (j *job) open(ctx context.Context) (found listing, _ error) {
	var group errgroup.Group
	start := func(work func() error) {
		group.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			return work()
		})
	}
	start(func() (err error) {
		found, err = j.source.list(ctx)
		return err
	})
	start(func() (err error) {
		if j.log, err = openLog(ctx, j.to); err != nil {
			return err
		}
		j.log.dryRun = j.cfg.opts.DryRun
		if j.cfg.TablePerFile { // Only the listing tells which tables there are.
			return nil
		}
		return j.openTable(ctx, j.cfg.Table, nil)
	})
	if err := group.Wait(); err != nil {
		return found, err
	}
	j.notes.add("", found.notes...)
	j.source.ignored = found.outsideWindow
	if j.cfg.TablePerFile {
		return found, j.openTables(ctx, found.files)
	}
	j.tables[0].files.all = found.files
	return found, nil
}

// recoverPlans cleans up after a killed run, on both connections.
func (j *job) recoverPlans(ctx context.Context) error {
	if j.mover != nil {
		if err := recoverPlans(ctx, j.mover, j.to.effectIDPrefix()); err != nil {
			return err
		}
	}
	return recoverPlans(ctx, j.to, j.to.effectIDPrefix())
}

// loadTables runs the steps that need the log. An error in one table does not stop the others.
func (j *job) loadTables(ctx context.Context, listedNothing bool) error {
	if err := j.readLog(ctx); err != nil {
		return err
	}
	j.eachTable(ctx, (*tableLoader).resume)
	j.eachTable(ctx, (*tableLoader).followRenames)
	if err := j.findArchived(ctx); err != nil {
		return err
	}
	j.eachTable(ctx, (*tableLoader).addGrownArchivedFiles)
	if listedNothing {
		if err := j.checkEmptyListing(); err != nil {
			return errors.Join(err, j.log.flush(ctx, logCheckpoint{}))
		}
	}
	if err := j.waitUntilStable(ctx); err != nil {
		return err
	}
	j.eachTable(ctx, (*tableLoader).load)
	err := j.log.flush(ctx, logCheckpoint{Digest: j.digest()})
	for _, t := range j.tables {
		if t.err != nil {
			return t.err
		}
	}
	return err
}

// eachTable runs a step for each table that has had no error.
func (j *job) eachTable(ctx context.Context, step func(*tableLoader, context.Context) error) {
	for _, t := range j.tables {
		if t.err == nil {
			t.err = cmp.Or(context.Cause(ctx), step(t, ctx)) // A cancellation before the step explains the step's error.
		}
	}
}

// openTables opens the table of each file. The files must be sorted by table.
func (j *job) openTables(ctx context.Context, files []*file) error {
	for len(files) > 0 {
		n := slices.IndexFunc(files, func(f *file) bool { return f.Table != files[0].Table })
		if n < 0 {
			n = len(files)
		}
		if err := j.openTable(ctx, files[0].Table, files[:n:n]); err != nil {
			return err
		}
		files = files[n:]
	}
	return nil
}

// openTable reads the checkpoint of a table, and adds a loader for it to the job.
func (j *job) openTable(ctx context.Context, name string, files []*file) error {
	table, err := openTargetTable(ctx, j.cfg, j.to, name)
	loader := newTableLoader(j, table, files)
	j.tables = append(j.tables, loader) // The report has the table even if it cannot be opened.
	if err == nil {
		loader.report.Columns = table.checkpoint.Columns
	}
	return err
}

// committedTables returns the names of the tables to which this run has committed without an error.
func (j *job) committedTables() (names []string) {
	for _, t := range j.tables {
		if t.err == nil && t.table.saved.Run == j.run.id {
			names = append(names, t.table.name)
		}
	}
	return names
}

func (j *job) report() *Report {
	r := &Report{Run: j.run.id, Notes: j.notes.texts}
	for _, t := range j.tables {
		r.Tables = append(r.Tables, *t.report)
		for _, f := range t.files.all {
			if f.isPending() {
				f.Status = Waiting
			}
		}
		r.Files = appendFiles(r.Files, t.files.all)
	}
	return r
}
