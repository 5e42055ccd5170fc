package parquet

import (
	"context"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A rewriter decides, row group by row group, what to copy and what to encode.
type rewriter struct {
	edit      formats.Edit
	ctx       context.Context
	table     *table
	allFields formats.Request // for every field
	schema    *arrow.Schema
	encoder   rowGroupEncoder
	sampler   sampler
}

// Rewrite implements [formats.Editor]. Matching, encoding and copying overlap.
//
// The footer keeps its writer's name and its column orders, by which readers
// judge the statistics of copied groups and the zone of INT96 times.
func (t *table) Rewrite(ctx context.Context, out io.Writer, edit formats.Edit) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if edit.Allocator == nil {
		edit.Allocator = pool.Allocator
	}
	// Before it stated its version, this writer understated the sizes of chunks.
	edit.Purge = edit.Purge || t.footer.CreatedBy == "parquet-mr"
	r := &rewriter{edit: edit, ctx: ctx, table: t, schema: t.Layout().Schema, encoder: t.encoder()}
	if err := r.encoder.setCompression(t.Options.Compression); err != nil {
		return err
	}
	r.allFields.Allocator, r.sampler = edit.Allocator, sampler{mem: edit.Allocator, show: edit.Sample}
	for i := range t.schema.fields {
		r.allFields.Fields = append(r.allFields.Fields, i)
	}
	defer r.sampler.release()
	footer := t.footer
	footer.KeyValueMetadata = withoutGeoSummaries(footer.KeyValueMetadata)
	if err := newFileWriter(ctx, out, footer).writeAll(0, r.jobs); err != nil {
		return err
	}
	return r.sampler.flush()
}

// encoder encodes each column as the last row group has it.
func (t *table) encoder() rowGroupEncoder {
	e := newRowGroupEncoder(t.schema)
	for i, l := range t.schema.leaves {
		s := &e.properties[i]
		s.writeBounds = t.usesOrderOfType(l)
		if n := len(t.footer.RowGroups); n > 0 {
			// Some readers fail on a file in which only some chunks have an index.
			chunk := t.footer.RowGroups[n-1].Columns[i]
			s.codec, s.writePageIndex = chunk.MetaData.Codec, chunk.OffsetIndexOffset != 0
		}
	}
	return e
}

// jobs yields the row groups of the new file. The last group of the old one is
// held back, since appended rows may join it.
func (r *rewriter) jobs(yield func(rowGroupJob) bool) {
	var last rowGroupChanges
	defer func() { last.release() }()
	for v, err := range r.findChanges {
		previous := last
		last = v
		more := err == nil && r.emitRowGroup(previous, yield)
		if previous.release(); err != nil {
			yield(failedJob(err))
		}
		if !more {
			return
		}
	}
	if r.edit.Append == nil {
		r.emitRowGroup(last, yield)
		return
	}
	rows, err := r.edit.Append()
	if err != nil {
		yield(failedJob(err))
		return
	}
	defer rows.Release()
	r.emitWithAppended(last, rows, yield)
}

// emitRowGroup yields what becomes of one row group, and reports whether to go on.
func (r *rewriter) emitRowGroup(v rowGroupChanges, yield func(rowGroupJob) bool) bool {
	switch {
	case v.group == nil:
		return true
	case len(v.changes) == 0 && !r.edit.Purge:
		return yield(r.table.copyJob(v.group))
	case v.hasUpdates():
		return r.emitEncoded(r.editedBatches(v), nil, yield)
	}
	return r.emitEncoded(r.editedBatches(v), v.group.SortingColumns, yield)
}

// emitWithAppended yields the last row group and the appended rows. They are encoded
// together if the group is small, or has to be encoded anyway.
func (r *rewriter) emitWithAppended(last rowGroupChanges, rows array.RecordReader, yield func(rowGroupJob) bool) {
	found := false
	for !found && rows.Next() {
		found = rows.RecordBatch().NumRows() > 0
	}
	g := last.group
	merge := found && g != nil && (g.NumRows < maxRowGroupRows/2 && g.TotalByteSize < maxRowGroupBytes/4 || len(last.changes) > 0)
	if !merge && !r.emitRowGroup(last, yield) {
		return
	}
	r.emitEncoded(func(yield func(arrow.RecordBatch, error) bool) {
		if merge {
			for batch, err := range r.editedBatches(last) {
				if !yield(batch, err) {
					return
				}
			}
		}
		for ; found; found = rows.Next() {
			if rows.RecordBatch().Retain(); !yield(rows.RecordBatch(), nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}, nil, yield)
}

// emitEncoded takes the batches over, and reports whether to go on.
func (r *rewriter) emitEncoded(batches iter.Seq2[arrow.RecordBatch, error], sorting []meta.SortingColumn, yield func(rowGroupJob) bool) bool {
	c := rowGroupSplitter{rows: array.ReaderFromIter(r.schema, batches), schema: r.schema}
	defer c.rows.Release()
	for job := range r.encoder.jobs(&c, sorting) {
		if !yield(job) {
			return false
		}
	}
	return c.ended
}
