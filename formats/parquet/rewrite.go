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
	formats.Edit
	ctx     context.Context
	table   *table
	whole   formats.Request // for every field
	schema  *arrow.Schema
	encoder encoder
	sampler sampler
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
	r := &rewriter{Edit: edit, ctx: ctx, table: t, schema: t.Layout().Schema, encoder: t.encoder()}
	if err := r.encoder.setCompression(t.Options.Compression); err != nil {
		return err
	}
	r.whole.Allocator, r.sampler = edit.Allocator, sampler{mem: edit.Allocator, show: edit.Sample}
	for i := range t.fields {
		r.whole.Fields = append(r.whole.Fields, i)
	}
	defer r.sampler.release()
	footer := t.footer
	footer.Metadata = withoutExtents(footer.Metadata)
	if err := newFileWriter(ctx, out, footer).writeAll(0, r.jobs); err != nil {
		return err
	}
	return r.sampler.flush()
}

// encoder encodes each column as the last row group has it.
func (t *table) encoder() encoder {
	e := newEncoder(t.schema)
	for i, l := range t.leaves {
		s := &e.styles[i]
		s.bounded = t.usesOrderOfType(l)
		if n := len(t.footer.Groups); n > 0 {
			// Some readers fail on a file in which only some chunks have an index.
			chunk := t.footer.Groups[n-1].Chunks[i]
			s.codec, s.indexed = chunk.Column.Codec, chunk.OffsetIndexAt != 0
		}
	}
	return e
}

// jobs yields the row groups of the new file. The last group of the old one is
// held back, since appended rows may join it.
func (r *rewriter) jobs(yield func(groupJob) bool) {
	var last verdict
	defer func() { last.release() }()
	for v, err := range r.verdicts {
		previous := last
		last = v
		more := err == nil && r.carry(previous, yield)
		if previous.release(); err != nil {
			yield(failed(err))
		}
		if !more {
			return
		}
	}
	if r.Append == nil {
		r.carry(last, yield)
		return
	}
	rows, err := r.Append()
	if err != nil {
		yield(failed(err))
		return
	}
	defer rows.Release()
	r.extend(last, rows, yield)
}

// carry yields what becomes of one row group, and reports whether to go on.
func (r *rewriter) carry(v verdict, yield func(groupJob) bool) bool {
	switch {
	case v.group == nil:
		return true
	case len(v.changes) == 0 && !r.Purge:
		return yield(r.table.copyJob(v.group))
	case v.updates():
		return r.encode(r.edited(v), nil, yield)
	}
	return r.encode(r.edited(v), v.group.Sorting, yield)
}

// extend yields the last row group and the appended rows. They are encoded
// together if the group is small, or has to be encoded anyway.
func (r *rewriter) extend(last verdict, rows array.RecordReader, yield func(groupJob) bool) {
	found := false
	for !found && rows.Next() {
		found = rows.RecordBatch().NumRows() > 0
	}
	g := last.group
	merge := found && g != nil && (g.Rows < groupRows/2 && g.Bytes < groupBytes/4 || len(last.changes) > 0)
	if !merge && !r.carry(last, yield) {
		return
	}
	r.encode(func(yield func(arrow.RecordBatch, error) bool) {
		if merge {
			for batch, err := range r.edited(last) {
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

// encode takes the batches over, and reports whether to go on.
func (r *rewriter) encode(batches iter.Seq2[arrow.RecordBatch, error], sorting []meta.Sorting, yield func(groupJob) bool) bool {
	c := cutter{rows: array.ReaderFromIter(r.schema, batches), schema: r.schema}
	defer c.rows.Release()
	for job := range r.encoder.jobs(&c, sorting) {
		if !yield(job) {
			return false
		}
	}
	return c.ended
}
