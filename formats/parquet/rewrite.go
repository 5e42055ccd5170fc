package parquet

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A rewriter applies an edit to a file. For each row group, it decides whether to copy its bytes or
// to decode, change and encode it.
type rewriter struct {
	ctx       context.Context
	table     *table
	edit      formats.Edit
	allFields formats.Request // reads every field
	schema    *arrow.Schema
	encoder   rowGroupEncoder
	sampler   sampler
}

// Rewrite implements [formats.Editor]. Matching, encoding and copying run concurrently.
//
// The new footer keeps the original writer's name and column orders. Readers use those to decide
// whether to trust the statistics of the copied row groups, and which time zone INT96 values are in.
func (t *table) Rewrite(ctx context.Context, out io.Writer, edit formats.Edit) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if edit.Allocator == nil {
		edit.Allocator = pool.Allocator
	}
	if t.footer.CreatedBy == "parquet-mr" {
		// The releases that stated no version understated the sizes of chunks, so no chunk can be
		// copied. A purge encodes every row group anew.
		edit.Purge = true
	}
	r := &rewriter{
		ctx:       ctx,
		table:     t,
		edit:      edit,
		allFields: formats.Request{BatchRows: edit.BatchRows, Allocator: edit.Allocator},
		schema:    t.Layout().Schema,
		encoder:   t.matchingEncoder(),
		sampler:   sampler{mem: edit.Allocator, show: edit.Sample},
	}
	defer r.sampler.release()
	if err := r.encoder.setCompression(t.input.Options.Compression); err != nil {
		return err
	}
	for i := range t.schema.fields {
		r.allFields.Fields = append(r.allFields.Fields, i)
	}
	footer := t.footer
	footer.KeyValueMetadata = withoutGeoSummaries(footer.KeyValueMetadata)
	if err := newFileWriter(ctx, out, footer).writeAll(0, r.jobs); err != nil {
		return err
	}
	return r.sampler.flush()
}

// matchingEncoder returns an encoder that writes each column as the file's last row group has it.
func (t *table) matchingEncoder() rowGroupEncoder {
	encoder := newRowGroupEncoder(t.schema)
	for i, column := range t.schema.leaves {
		properties := &encoder.properties[i]
		properties.writeBounds = hasReliableOrder(&t.footer, column, len(t.schema.leaves))
		if n := len(t.footer.RowGroups); n > 0 {
			chunk := t.footer.RowGroups[n-1].Columns[i]
			properties.codec = chunk.MetaData.Codec
			// Some readers fail on a file in which only some chunks have a page index.
			properties.writePageIndex = chunk.OffsetIndexOffset != 0
		}
	}
	return encoder
}

// jobs yields the jobs for the row groups of the new file. It runs one row group behind the
// matching, because appended rows may be merged into the last one.
func (r *rewriter) jobs(yield func(rowGroupJob) bool) {
	var last rowGroupChanges
	defer func() { last.release() }()
	for current, err := range r.findChanges {
		previous := last
		last = current
		more := err == nil && r.emitRowGroup(previous, yield)
		previous.release()
		if err != nil {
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
	appended, err := r.edit.Append()
	if err != nil {
		yield(failedJob(err))
		return
	}
	defer appended.Release()
	r.emitWithAppended(last, appended, yield)
}

// emitRowGroup yields the jobs that copy or re-encode one row group, and reports whether to continue.
func (r *rewriter) emitRowGroup(changed rowGroupChanges, yield func(rowGroupJob) bool) bool {
	switch {
	case changed.group == nil:
		return true
	case len(changed.changes) == 0 && !r.edit.Purge:
		return yield(copyJob(r.table.input, changed.group))
	case changed.hasUpdates(): // An update may break the sort order, whereas a delete keeps it.
		return r.emitEncoded(r.editedBatches(changed), nil, yield)
	}
	return r.emitEncoded(r.editedBatches(changed), changed.group.SortingColumns, yield)
}

// emitWithAppended yields the jobs for the last row group and the appended rows. The two are encoded
// together if that row group is small, or has to be encoded anyway.
func (r *rewriter) emitWithAppended(last rowGroupChanges, appended array.RecordReader, yield func(rowGroupJob) bool) {
	hasBatch := false
	for !hasBatch && appended.Next() {
		hasBatch = appended.RecordBatch().NumRows() > 0
	}
	merge := false
	if group := last.group; hasBatch && group != nil {
		isSmall := group.NumRows < maxRowGroupRows/2 && group.TotalByteSize < maxRowGroupBytes/4
		merge = isSmall || len(last.changes) > 0
	}
	if !merge && !r.emitRowGroup(last, yield) {
		return
	}
	batches := func(yield func(arrow.RecordBatch, error) bool) {
		if merge {
			for batch, err := range r.editedBatches(last) {
				if !yield(batch, err) {
					return
				}
			}
		}
		for ; hasBatch; hasBatch = appended.Next() {
			batch := appended.RecordBatch()
			batch.Retain()
			if !yield(batch, nil) {
				return
			}
		}
		if err := appended.Err(); err != nil {
			yield(nil, err)
		}
	}
	r.emitEncoded(batches, nil, yield)
}

// emitEncoded yields the jobs that encode batches, and reports whether to continue. It takes
// ownership of the batches.
func (r *rewriter) emitEncoded(batches iter.Seq2[arrow.RecordBatch, error], sorting []meta.SortingColumn, yield func(rowGroupJob) bool) bool {
	splitter := rowGroupSplitter{rows: array.ReaderFromIter(r.schema, batches), schema: r.schema}
	defer splitter.rows.Release()
	for job := range r.encoder.jobs(&splitter, sorting) {
		if !yield(job) {
			return false
		}
	}
	return splitter.ended
}

// withoutGeoSummaries returns key-value metadata that stays true however the rows change. GeoParquet
// records the bounding box and the geometry types of the rows there, and readers skip a file by
// them. No other known convention summarizes rows in this metadata.
func withoutGeoSummaries(pairs []meta.KeyValue) []meta.KeyValue {
	i := slices.IndexFunc(pairs, func(p meta.KeyValue) bool { return p.Key == "geo" && p.Value != nil })
	var geo map[string]json.RawMessage
	var columns map[string]map[string]json.RawMessage
	if i < 0 || json.Unmarshal([]byte(*pairs[i].Value), &geo) != nil || json.Unmarshal(geo["columns"], &columns) != nil {
		return pairs
	}
	for _, column := range columns {
		delete(column, "bbox")
		if column["geometry_types"] != nil {
			column["geometry_types"] = json.RawMessage("[]") // An empty list means that the types are unknown.
		}
	}
	geo["columns"], _ = json.Marshal(columns) // What was just decoded can be encoded.
	value, _ := json.Marshal(geo)
	pairs = slices.Clone(pairs)
	pairs[i].Value = new(string(value))
	return pairs
}
