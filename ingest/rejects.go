package ingest

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A reject is a row of [Load.RejectsTable].
type reject struct {
	Run        string
	TableName  string
	File       string
	Line       int64
	ColumnName string
	Cell       string
	Reason     string
	Record     string
}

// onBadRow returns what keeps the bad rows of a file, up to the stated number.
func (j *job) onBadRow(f *file) func(connector.BadRow) error {
	if f.rejects, f.Rejected = nil, 0; j.MaxRejects == 0 {
		return nil
	}
	return func(bad connector.BadRow) error {
		advise(&bad.ParseError)
		if len(f.rejects) == j.MaxRejects {
			return connector.Errorf(connector.ErrParse, "more than %d rows are bad (max_rejects); this one: %v", j.MaxRejects, &bad.ParseError)
		}
		f.rejects = append(f.rejects, reject{
			j.id, f.Table, f.Path, bad.Line, storable(bad.Column), storable(bad.Cell), storable(bad.Reason), storable(bad.Text),
		})
		f.Rejected++
		return nil
	}
}

// keepRejects writes those of files whose rows are about to commit.
func (j *job) keepRejects(ctx context.Context, files []*file) error {
	var all []reject
	for _, f := range files {
		all = append(all, f.rejects...)
	}
	if len(all) == 0 {
		return nil
	}
	return j.changeRejects(ctx, nil, all)
}

// dropRejects removes those that a run wrote for rows that did not commit.
func (j *job) dropRejects(ctx context.Context, table, run string) error {
	return j.changeRejects(ctx, connector.And(connector.Eq("table_name", table), connector.Eq("run", run)), nil)
}

func (j *job) changeRejects(ctx context.Context, where connector.Filter, add []reject) error {
	state, err := sideTable[reject](ctx, j.to, j.RejectsTable(), new(header))
	if err != nil || state.Columns == nil && add == nil {
		return err
	}
	change := effects.ReplaceRows{Table: j.RejectsTable(), Where: where, Rows: connector.FromSlice(add), IfVersion: state.Version}
	return replaceRows(ctx, j.to, change, header{checkpointFormat})
}
