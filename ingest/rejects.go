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
	Seq        int64 // its place among the rejects of its run, from 1
}

// rejectColumnsV1 is how many columns the table had before it got seq.
const rejectColumnsV1 = 8

const (
	// rejectsPerWrite bounds a transaction, since a server's connector holds its primary keys in memory.
	rejectsPerWrite = 240_000

	// A batch of rejects ends at so many rows, or at about so many bytes of text.
	rejectsPerBatch     = 4096 // which is the size of a batch of connector.FromSlice
	rejectBytesPerBatch = 4 << 20
)

// keepRejects writes those of files whose rows are about to commit. If the run ends before
// that commit, the next one removes whatever was written.
func (r *rejectsTable) write(ctx context.Context, files []*file) error {
	batches := &rejectBatches{table: r, files: files}
	var remaining int64
	for _, f := range files {
		remaining += f.Rejected
	}
	for ; remaining > 0; remaining -= rejectsPerWrite {
		if r.spool.size() > spoolMemory {
			debug.FreeOSMemory() // Go would keep what it has used so far, while an embedded database asks for its own.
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
	files  []*file // from the one that is being read
	wanted int64   // how many more rejects the current write takes

	spool *spoolReader // of the first file
	taken int64        // from that file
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
		b.rows = append(b.rows, reject{b.table.run.id, f.Table, f.Path, r.Line, r.Column, r.Cell, r.Reason, r.Record, b.table.lastSeq})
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

// dropRejects removes those that a run wrote for files whose rows did not commit.
func (r *rejectsTable) remove(ctx context.Context, table, run string, files []string) error {
	return r.replaceRows(ctx, connector.And(connector.Eq("table_name", table), connector.Eq("run", run), connector.In("file", files...)), nil)
}

func (r *rejectsTable) replaceRows(ctx context.Context, where connector.Filter, add *rejectBatches) error {
	state, err := readSideCheckpoint[reject](ctx, r.to, r.name, new(checkpointHeader))
	if err != nil || state.Columns == nil && add == nil {
		return err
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
