package ingest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/feed"
)

// A rejectsTable is the table of the load's bad rows. The readers put those rows in its spool, and
// each commit writes the rejects of its files just before it is applied.
type rejectsTable struct {
	name string
	to   destination
	run  *runID

	spool   rejectSpool
	lastSeq int64 // the Seq of the last reject that this run has written
}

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
	Seq        int64 // its position among the rejects of its run, from 1
}

// rejectColumnsV1 is how many columns the table had before it got seq.
const rejectColumnsV1 = 8

const (
	// rejectsPerWrite bounds a transaction, since a server's connector holds its primary keys in memory.
	rejectsPerWrite = 240_000

	// A batch of rejects ends at this many rows, or at about this many bytes of text.
	rejectsPerBatch     = 4096 // which is the size of a batch of connector.FromSlice
	rejectBytesPerBatch = 4 << 20
)

// write stores the rejects of files whose rows are about to be committed. If the run ends before that
// commit, the next run removes them again.
func (r *rejectsTable) write(ctx context.Context, files []*file) error {
	batches := &rejectBatches{table: r, files: files}
	var remaining int64
	for _, f := range files {
		remaining += f.Rejected
	}
	for ; remaining > 0; remaining -= rejectsPerWrite {
		if r.spool.size() > spoolMemory {
			debug.FreeOSMemory() // The Go runtime would otherwise keep freed memory just when an embedded database needs memory of its own.
		}
		batches.wanted = min(remaining, rejectsPerWrite)
		if err := r.replaceRows(ctx, nil, batches); err != nil {
			return err
		}
	}
	return nil
}

// rejectBatches streams the rejects of some files from the spool.
type rejectBatches struct {
	table  *rejectsTable
	files  []*file // the first is the one that is being read
	wanted int64   // how many more rejects the current write takes

	spool *spoolReader // of the first file
	taken int64        // how many rejects of that file have been read
	rows  []reject
}

// next returns a batch, or [io.EOF] once the write has all that it wants.
func (b *rejectBatches) next() (arrow.RecordBatch, error) {
	b.rows = b.rows[:0]
	for size := 0; b.wanted > 0 && len(b.rows) < rejectsPerBatch && size < rejectBytesPerBatch; b.wanted-- {
		for b.taken == b.files[0].Rejected {
			b.files, b.spool, b.taken = b.files[1:], nil, 0
		}
		f := b.files[0]
		if b.spool == nil {
			b.spool = b.table.spool.open(f)
		}
		r, err := b.spool.next()
		if err != nil { // An EOF is not wrapped, since it would pass for the end of the rows.
			return nil, fmt.Errorf("reading the rejected rows of %s from a temporary file: %s", f.Path, err.Error())
		}
		b.taken++
		b.table.lastSeq++
		b.rows = append(b.rows, reject{
			Run: b.table.run.id, Seq: b.table.lastSeq, TableName: f.Table, File: f.Path,
			Line: r.Line, ColumnName: r.Column, Cell: r.Cell, Reason: r.Reason, Record: r.Record,
		})
		size += len(r.Cell) + len(r.Reason) + len(r.Record)
	}
	encoded := connector.FromSlice(b.rows)
	defer encoded.Release()
	if !encoded.Next() {
		return nil, cmp.Or(encoded.Err(), io.EOF)
	}
	encoded.RecordBatch().Retain()
	return encoded.RecordBatch(), nil
}

// remove deletes the rejects that a run wrote for files whose rows were not committed.
func (r *rejectsTable) remove(ctx context.Context, table, run string, files []string) error {
	where := connector.And(connector.Eq("table_name", table), connector.Eq("run", run), connector.In("file", files...))
	return r.replaceRows(ctx, where, nil)
}

// replaceRows deletes the rejects that match where, and adds the rejects that add streams. Either may be nil. It creates
// the table only if there is something to add.
func (r *rejectsTable) replaceRows(ctx context.Context, where connector.Filter, add *rejectBatches) error {
	state, err := readSideCheckpoint[reject](ctx, r.to, r.name, new(checkpointHeader))
	if err != nil {
		return err
	}
	if tableExists := state.Columns != nil; !tableExists && add == nil {
		return nil
	}
	rows := connector.FromSlice([]reject{})
	if add != nil {
		rows = feed.Reader(rows.Schema(), add.next, nil)
	}
	defer rows.Release()
	change := effects.ReplaceRows{Table: r.name, Where: where, Rows: rows, IfVersion: state.Version}
	if state.Columns == nil {
		change.PrimaryKey = []string{"run", "seq"}
	} else { // A table from before the column seq gains it. Its old rows are NULL there, so it can have no key.
		change.Evolve = !slices.Contains(state.Columns.Names(), "seq")
	}
	return replaceRows(ctx, r.to, change, checkpointHeader{checkpointFormat})
}
