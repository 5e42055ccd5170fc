package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

var _ formats.ColumnEditor = (*table)(nil)

// EditColumns implements [formats.ColumnEditor]. The file keeps its row groups. Only the added and the
// widened columns are encoded. The chunks of the others are copied, with their page indexes and bloom filters.
func (t *table) EditColumns(ctx context.Context, out io.Writer, edit formats.ColumnEdit) (_ formats.Options, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if t.footer.CreatedBy == "parquet-mr" {
		return formats.Options{}, connector.Errorf(connector.ErrUnsupported,
			"%s: its writer understated the sizes of its columns, so they cannot be copied; store the table again first", t.input.Name)
	}
	edited, err := newEditedSchema(t, edit)
	if err != nil {
		return formats.Options{}, err
	}
	e := &columnEditor{ctx: ctx, table: t, edited: edited}
	if err := e.prepareEncoder(); err != nil {
		return formats.Options{}, err
	}
	jobs := func(yield func(rowGroupJob) bool) {
		for index, group := range t.footer.RowGroups {
			if group.NumRows > 0 && !yield(func() (*outputRowGroup, error) { return e.editRowGroup(index) }) {
				return
			}
		}
	}
	return t.input.Options, newFileWriter(ctx, out, edited.footer).writeAll(0, jobs)
}

// A columnEditor makes the row groups of a file whose columns are edited.
type columnEditor struct {
	ctx    context.Context
	table  *table
	edited *editedSchema

	encoded []editedField   // the fields that are added or widened
	schema  *arrow.Schema   // of those fields
	encoder rowGroupEncoder // for those fields, as if they were a file of their own
	widened formats.Request // reads the old values of the widened ones
}

func (e *columnEditor) prepareEncoder() error {
	e.widened.Allocator = pool.Allocator
	var fields []arrow.Field
	for _, f := range e.edited.fields {
		if !f.isEncoded {
			continue
		}
		e.encoded, fields = append(e.encoded, f), append(fields, f.node.field)
		if f.old != nil {
			e.widened.Fields = append(e.widened.Fields, slices.Index(e.table.schema.fields, f.old))
		}
	}
	if len(fields) == 0 {
		return nil
	}
	e.schema = arrow.NewSchema(fields, nil)
	encodedSchema, err := parseSchema(joinElements(meta.SchemaElement{}, e.encoded), e.table.input.Limits, nil)
	if err != nil {
		return err
	}
	encodedSchema.markLegacyCalendar(&e.edited.footer)
	e.encoder = newRowGroupEncoder(encodedSchema)

	// A widened column is written like the one that it replaces, and an added one like the file's first.
	existing := e.table.matchingEncoder().properties
	for i, f := range e.encoded {
		like := existing[0]
		if f.old != nil {
			like = existing[f.old.leaves[0].index]
		}
		for k, leaf := range encodedSchema.fields[i].leaves {
			like.writeBounds = hasReliableOrder(&e.edited.footer, f.node.leaves[k], len(e.edited.schema.leaves))
			e.encoder.properties[leaf.index] = like
		}
	}
	return e.encoder.setCompression(e.table.input.Options.Compression)
}

// editRowGroup returns the new form of a row group that has rows.
func (e *columnEditor) editRowGroup(index int) (_ *outputRowGroup, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	old := &e.table.footer.RowGroups[index]
	copied, err := copyJob(e.table.input, old)()
	if err != nil {
		return nil, err
	}
	encoded, err := e.encodeRowGroup(index)
	if err != nil {
		return nil, err
	}

	out := &outputRowGroup{RowGroup: *old, source: e.table.input}
	out.Columns, out.TotalByteSize, out.TotalCompressedSize = nil, 0, 0
	add := func(from *outputRowGroup, column int, data []byte) {
		chunk := from.Columns[column]
		chunk.MetaData.PathInSchema = e.edited.schema.leaves[len(out.Columns)].path
		out.Columns, out.indexes, out.data = append(out.Columns, chunk), append(out.indexes, from.indexes[column]), append(out.data, data)
		out.TotalByteSize += chunk.MetaData.TotalUncompressedSize
		out.TotalCompressedSize += chunk.MetaData.TotalCompressedSize
	}
	nextEncoded := 0
	for _, f := range e.edited.fields {
		for k := range f.node.leaves {
			if f.isEncoded {
				add(encoded, nextEncoded, encoded.data[nextEncoded])
				nextEncoded++
			} else {
				add(copied, f.old.leaves[k].index, nil)
			}
		}
	}
	out.SortingColumns = e.edited.sortingColumns(old.SortingColumns)
	return out, nil
}

// maxEncodedGroupRows bounds the memory for the levels of one encoded column, which no limit on the file's bytes does.
const maxEncodedGroupRows = 1 << 27

// encodeRowGroup encodes the added and the widened columns of a row group. It returns nil if there are none.
func (e *columnEditor) encodeRowGroup(index int) (*outputRowGroup, error) {
	if len(e.encoded) == 0 {
		return nil, nil
	}
	numRows := e.table.footer.RowGroups[index].NumRows
	if numRows > maxEncodedGroupRows {
		return nil, connector.Errorf(connector.ErrLimit, "%s: a row group has %d rows, which is too many to add a column to; store the table again first", e.table.input.Name, numRows)
	}
	var batches []arrow.RecordBatch
	firstRow := e.table.firstRows[index]
	reader := rewriter{ctx: e.ctx, table: e.table}
	for old, err := range reader.readRowGroup(index, e.widened) {
		var batch arrow.RecordBatch
		if err == nil {
			batch, err = e.newValues(old, firstRow)
		}
		if err != nil {
			releaseBatches(batches)
			return nil, err
		}
		batches, firstRow = append(batches, batch), firstRow+batch.NumRows()
	}
	return e.encoder.newBuilder(batches, nil).finish()
}

// newValues returns a batch of the encoded fields, given the old values of the widened ones.
func (e *columnEditor) newValues(old arrow.RecordBatch, firstRow int64) (_ arrow.RecordBatch, err error) {
	arrays := make([]arrow.Array, len(e.encoded))
	defer column.Release(arrays)
	for i, f := range e.encoded { // The widened fields come first.
		if f.old == nil {
			arrays[i] = column.Nulls(pool.Allocator, f.node.field.Type, int(old.NumRows()))
			continue
		}
		if arrays[i], err = column.Convert(pool.Allocator, old.Column(i), f.node.field.Type); err != nil {
			if bad, ok := errors.AsType[*column.ValueError](err); ok {
				bad.Row, bad.Column = bad.Row+firstRow, f.old.field.Name
			}
			return nil, fmt.Errorf("%s: %w; choose a type that holds every value", e.table.input.Name, err)
		}
	}
	return array.NewRecordBatch(e.schema, arrays, old.NumRows()), nil
}
