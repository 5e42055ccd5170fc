package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A job is one run of a load.
type job struct {
	*source
	opts     Options
	from     connector.Connector
	archiver *archiver // nil unless files are to be moved
	to       destination
	log      *logbook

	id      string // which is its time, in runLayout
	time    time.Time
	tables  []*table
	outside map[string]bool // the paths that it leaves alone: those not in its window, and archived ones
	notes   notes
	meter   meter

	rejects     rejectSpool
	rejectCount int64 // how many have been numbered for the rejects table
}

const runLayout = "20060102T150405.000000Z"

// open lists the files, and meanwhile reads the checkpoints that it knows it needs.
func (j *job) open(ctx context.Context) (found listing, _ error) {
	var group errgroup.Group
	start := func(work func() error) {
		group.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			return work()
		})
	}
	start(func() (err error) {
		found, err = j.list(ctx)
		return err
	})
	start(func() (err error) {
		if j.log, err = openLog(ctx, j.to); err != nil || j.TablePerFile {
			return err
		}
		return j.openTable(ctx, j.Table, nil)
	})
	if err := group.Wait(); err != nil {
		return found, err
	}
	j.notes.add("", found.notes)
	if j.outside = found.outside; j.TablePerFile {
		return found, j.openTables(ctx, found.files)
	}
	j.tables[0].files = found.files
	return found, nil
}

func (j *job) tidy(ctx context.Context) error {
	if j.archiver != nil {
		if err := tidy(ctx, j.archiver, j.to.item()); err != nil {
			return err
		}
	}
	return tidy(ctx, j.to, j.to.item())
}

// work does all that needs the log. One table's trouble does not stop the others.
func (j *job) work(ctx context.Context, empty bool) error {
	if err := j.recall(ctx); err != nil {
		return err
	}
	j.eachTable(ctx, (*table).resume)
	j.eachTable(ctx, (*table).follow)
	if err := j.findArchived(ctx); err != nil {
		return err
	}
	j.eachTable(ctx, (*table).watchArchive)
	if empty {
		if err := j.checkEmpty(); err != nil {
			return errors.Join(err, j.flush(ctx, logNote{}))
		}
	}
	if err := j.settle(ctx); err != nil {
		return err
	}
	j.eachTable(ctx, (*table).load)
	err := j.flush(ctx, logNote{Digest: j.digest()})
	for _, t := range j.tables {
		if t.err != nil {
			return t.err
		}
	}
	return err
}

func (j *job) eachTable(ctx context.Context, step func(*table, context.Context) error) {
	for _, t := range j.tables {
		if t.err == nil {
			t.err = cmp.Or(context.Cause(ctx), step(t, ctx))
		}
	}
}

func (j *job) flush(ctx context.Context, note logNote) error {
	if j.opts.DryRun {
		return nil
	}
	return j.log.flush(ctx, note)
}
