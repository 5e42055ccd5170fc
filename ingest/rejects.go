package ingest

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"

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
	Seq        int64 // its place among the rejects of its run, from 1
}

// rejectColumnsV1 is how many columns the table had before it got seq.
const rejectColumnsV1 = 8

// Rejects are written in transactions of at most so many rows, or about so many bytes of
// text, so that neither the load nor the destination holds many of them at once.
const (
	rejectsPerWrite     = 50_000
	rejectBytesPerWrite = 8 << 20
)

// onBadRow returns what keeps the bad rows of a file, up to the stated number.
func (r *reader) onBadRow(f *file) func(connector.BadRow) error {
	f.Rejected = 0
	if r.MaxRejects == 0 {
		return nil
	}
	r.rejects.restart(f)
	var lastColumn, lastReason, advised string // Most bad rows of a file have the same reason.
	return func(bad connector.BadRow) error {
		if r.shape.sampledOnly && r.evolves() && canWiden(r.columnFor(bad.Column)) {
			return &bad.ParseError // Only a thorough survey tells whether a wider type would hold the cell.
		}
		if bad.Column != lastColumn || bad.Reason != lastReason {
			lastColumn, lastReason = bad.Column, bad.Reason
			r.advise(&bad.ParseError)
			advised = storable(bad.Reason)
		}
		if f.Rejected == int64(r.MaxRejects) {
			cause := bad.ParseError
			cause.Reason = advised
			return fmt.Errorf("more than %d rows are bad (max_rejects); this one: %w", r.MaxRejects, &cause)
		}
		f.Rejected++
		if r.opts.DryRun {
			return nil
		}
		return r.rejects.add(f, spooledReject{
			Line: bad.Line, Column: storable(bad.Column), Cell: storable(bad.Cell), Record: storable(bad.Text), Reason: advised,
		})
	}
}

// keepRejects writes those of files whose rows are about to commit. If the run ends before
// that commit, the next one removes whatever was written.
func (j *job) keepRejects(ctx context.Context, files []*file) error {
	if j.rejects.size() > spoolMemory {
		debug.FreeOSMemory() // Go would keep what the parser used, while an embedded database asks for its own.
	}
	var pending []reject
	size := 0
	for _, f := range files {
		if f.Rejected == 0 { // The spool may have those of an earlier reading.
			continue
		}
		for r, err := range j.rejects.rejectsOf(f) {
			if err != nil {
				return fmt.Errorf("reading the rejected rows of %s from a temporary file: %w", f.Path, err)
			}
			j.rejectCount++
			pending = append(pending, reject{j.id, f.Table, f.Path, r.Line, r.Column, r.Cell, r.Reason, r.Record, j.rejectCount})
			size += len(f.Path) + len(r.Cell) + len(r.Reason) + len(r.Record)
			if len(pending) < rejectsPerWrite && size < rejectBytesPerWrite {
				continue
			}
			if err := j.changeRejects(ctx, nil, pending); err != nil {
				return err
			}
			pending, size = pending[:0], 0
		}
	}
	if len(pending) == 0 {
		return nil
	}
	return j.changeRejects(ctx, nil, pending)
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
	if state.Columns == nil {
		change.PrimaryKey = []string{"run", "seq"}
	} else { // A table from before the column seq gains it. Its old rows are NULL there, so it can have no key.
		change.Evolve = !slices.Contains(state.Columns.Names(), "seq")
	}
	return replaceRows(ctx, j.to, change, header{checkpointFormat})
}
