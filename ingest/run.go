package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Run brings the tables of a load up to date with its files.
//
// The Report is never nil. If some files fail, the others are loaded all the same,
// and the error wraps the first of [Report.Failures]. If the load is already running, in any
// process, the error is [connector.ErrConflict].
func (o Options) Run(ctx context.Context, from connector.Connector, to effects.Checkpointer, load Load) (*Report, error) {
	j := &job{opts: o, from: from, to: destination{to, load.LogTable()}, meter: meter{tell: o.Progress}}
	j.setTime(o.now())
	defer j.rejects.close()
	err := j.run(ctx, load)
	report := j.report()
	return report, cmp.Or(err, report.failure())
}

func (j *job) setTime(t time.Time) {
	j.time = t.UTC().Truncate(time.Microsecond)
	j.id = j.time.Format(runLayout)
}

func (j *job) run(ctx context.Context, load Load) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	s, err := load.spec()
	if err != nil {
		return err
	}
	if j.archiver, err = newArchiver(ctx, j.from, s, j.to.item()); err != nil {
		return err
	}
	if j.opts.DryRun {
		j.archiver = nil
	} else {
		claim, err := j.to.Claim(ctx, j.to.log)
		if errors.Is(err, connector.ErrConflict) {
			return connector.Errorf(connector.ErrConflict, "the load %s is already running", s.Name)
		} else if err != nil {
			return err
		}
		defer claim.Close()
		if err := j.tidy(ctx); err != nil {
			return err
		}
	}
	if j.source, err = j.opts.openSource(ctx, j.from, s); err != nil {
		return err
	}
	defer j.Close()
	found, err := j.open(ctx)
	if err != nil || j.skipAll() {
		return err
	}
	err = j.work(ctx, found.empty())
	j.maintain(ctx)
	return err
}

func (j *job) report() *Report {
	r := &Report{Run: j.id, Notes: j.notes.texts}
	for _, t := range j.tables {
		r.Tables = append(r.Tables, Table{Name: t.name, Columns: t.columns, Changes: t.changes, Losses: t.losses})
		for _, f := range t.files {
			f.Status = cmp.Or(f.Status, Waiting)
		}
		r.Files = appendFiles(r.Files, t.files)
	}
	return r
}
