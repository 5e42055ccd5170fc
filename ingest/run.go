package ingest

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// Run brings the tables of a load up to date with its files.
//
// The Report is never nil. If some files fail, the others are loaded all the same,
// and the error wraps the first of [Report.Failures]. If the load is already running, in any
// process, the error is [connector.ErrConflict].
func (o Options) Run(ctx context.Context, from connector.Connector, to effects.Checkpointer, load Load) (*Report, error) {
	ctx, end := effects.WithTransient(ctx) // The plans of a load are not for anyone to approve.
	defer end()
	j := newJob(from, destination{to, load.LogTable()}, o.now())
	err := j.execute(ctx, load, o)
	report := j.report()
	return report, cmp.Or(err, report.failure())
}

// Run is [Options.Run] with no options.
func Run(ctx context.Context, from connector.Connector, to effects.Checkpointer, load Load) (*Report, error) {
	return Options{}.Run(ctx, from, to, load)
}

// Match lists the files that a run would look at, and their tables. It does not read the files, so their
// Class and Status are empty.
func (o Options) Match(ctx context.Context, from connector.Connector, load Load) ([]File, error) {
	s, err := load.spec()
	if err != nil {
		return nil, err
	}
	source, err := openSource(ctx, from, &runConfig{s, o})
	if err != nil {
		return nil, err
	}
	defer source.Close()
	found, err := source.list(ctx)
	if err == nil && found.empty() {
		err = source.checkFolder()
	}
	return appendFiles(nil, found.files), err
}
