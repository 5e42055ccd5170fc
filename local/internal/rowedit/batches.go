package rowedit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// allCores, as the number of threads for [parallel.Start], starts one goroutine for each core.
const allCores = 0

// mapBatches returns a reader that passes each batch of rows through transform. The result takes
// over the caller's reference to rows, and owns the batches that transform returns.
func mapBatches(rows array.RecordReader, schema *arrow.Schema, transform func(arrow.RecordBatch) (arrow.RecordBatch, error)) array.RecordReader {
	return feed.Reader(schema, func() (arrow.RecordBatch, error) {
		if !rows.Next() {
			return nil, cmp.Or(rows.Err(), io.EOF)
		}
		return transform(rows.RecordBatch())
	}, sync.OnceFunc(rows.Release))
}

// observeBatches is [mapBatches] for a function that looks at each batch and leaves it as it is.
func observeBatches(rows array.RecordReader, schema *arrow.Schema, observe func(arrow.RecordBatch) error) array.RecordReader {
	return mapBatches(rows, schema, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		if err := observe(batch); err != nil {
			return nil, err
		}
		batch.Retain()
		return batch, nil
	})
}

// readAll reads rows to their end, and returns them as one batch.
func readAll(rows array.RecordReader) (arrow.RecordBatch, error) {
	schema := rows.Schema()
	chunks := make([][]arrow.Array, schema.NumFields()) // by column
	columns := make([]arrow.Array, schema.NumFields())
	defer func() {
		column.Release(slices.Concat(chunks...))
		column.Release(columns)
	}()
	var total int64
	for rows.Next() {
		for i, chunk := range rows.RecordBatch().Columns() {
			chunk.Retain()
			chunks[i] = append(chunks[i], chunk)
		}
		total += rows.RecordBatch().NumRows()
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	for i, field := range schema.Fields() {
		var err error
		if total == 0 {
			columns[i] = column.Nulls(pool.Allocator, field.Type, 0)
		} else if columns[i], err = array.Concatenate(chunks[i], memory.DefaultAllocator); err != nil {
			return nil, connector.Errorf(connector.ErrLimit, "column %q is too large for one item: %v", field.Name, err)
		}
	}
	return array.NewRecordBatch(schema, columns, total), nil
}

// convertBatch is [column.ConvertBatch] for a caller that has no use for the rows before a bad value.
func convertBatch(batch arrow.RecordBatch, schema *arrow.Schema) (arrow.RecordBatch, error) {
	converted, err := column.ConvertBatch(pool.Allocator, batch, schema)
	if err != nil && converted != nil {
		converted.Release()
		return nil, err
	}
	return converted, err
}

// asValueError returns nil unless err is about a value that does not fit a type.
func asValueError(err error) *column.ValueError {
	bad, _ := errors.AsType[*column.ValueError](err)
	return bad
}

// forEachConvertible calls use for the rows of batch in order, and leaves out those for which use returns
// a [*column.ValueError]. To find them, it splits a part that fails in half, and tries each half.
// use is told the number of the part's first row, given that of the batch.
func forEachConvertible(batch arrow.RecordBatch, firstRow int, use func(part arrow.RecordBatch, firstRow int) error) error {
	if err := use(batch, firstRow); asValueError(err) == nil {
		return err
	}
	n := batch.NumRows()
	if n <= 1 {
		return nil
	}
	low, high := batch.NewSlice(0, n/2), batch.NewSlice(n/2, n)
	defer low.Release()
	defer high.Release()
	if err := forEachConvertible(low, firstRow, use); err != nil {
		return err
	}
	return forEachConvertible(high, firstRow+int(n/2), use)
}

// SelectColumns returns the columns of batch for whose names keep is true. They share
// their memory with batch. The caller releases the result.
func SelectColumns(batch arrow.RecordBatch, keep func(name string) bool) arrow.RecordBatch {
	var fields []arrow.Field
	var columns []arrow.Array
	for i, field := range batch.Schema().Fields() {
		if keep(field.Name) {
			fields = append(fields, field)
			columns = append(columns, batch.Column(i))
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}

// reorderColumns returns the columns of batch that order names, in that order and with the
// types that they have in batch. batch must have all of them.
func reorderColumns(batch arrow.RecordBatch, order *arrow.Schema) arrow.RecordBatch {
	fields := order.Fields()
	columns := make([]arrow.Array, len(fields))
	for i := range fields {
		columns[i] = columnNamed(batch, fields[i].Name)
		fields[i].Type = columns[i].DataType()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}

// columnNamed returns a column that batch is known to have.
func columnNamed(batch arrow.RecordBatch, name string) arrow.Array {
	return batch.Column(batch.Schema().FieldIndices(name)[0])
}

// rowNumbers returns 0, 1, …, n-1.
func rowNumbers(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// countNonNull counts the given rows in which values is not NULL.
func countNonNull(values arrow.Array, rows []int32) (count int64) {
	if values.NullN() == values.Len() {
		return 0
	}
	for _, row := range rows {
		if values.IsValid(int(row)) {
			count++
		}
	}
	return count
}

// An orderedScan decodes the requested parts of a table on all cores, and returns them in the table's order.
type orderedScan struct {
	cursor  formats.Cursor
	batches *parallel.Stream[arrow.RecordBatch]
}

// startScan returns a scan that the caller must close.
func startScan(ctx context.Context, table formats.Table, request formats.Request) (*orderedScan, error) {
	cursor, err := table.Scan(ctx, request)
	if err != nil {
		return nil, err
	}
	nextJob := func() (func() (arrow.RecordBatch, error), error) { return cursor.Next() }
	return &orderedScan{cursor: cursor, batches: parallel.Start(ctx, allCores, nextJob, releaseIfAny)}, nil
}

// next returns the next batch, which the caller releases, or nil after the last one.
func (s *orderedScan) next() (arrow.RecordBatch, error) {
	for {
		batch, err := s.batches.Next()
		switch {
		case err == io.EOF: //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return nil, nil
		case err != nil:
			releaseIfAny(batch)
			return nil, err
		case batch != nil:
			return batch, nil
		}
	}
}

func (s *orderedScan) close() {
	s.batches.Close()
	s.cursor.Close()
}

// scanInOrder calls use for each batch of an [orderedScan]. A batch is valid only during that call.
func scanInOrder(ctx context.Context, table formats.Table, request formats.Request, use func(arrow.RecordBatch) error) error {
	scan, err := startScan(ctx, table, request)
	if err != nil {
		return err
	}
	defer scan.close()
	for {
		batch, err := scan.next()
		if batch == nil {
			return err
		}
		err = use(batch)
		batch.Release()
		if err != nil {
			return err
		}
	}
}

func releaseIfAny(batch arrow.RecordBatch) {
	if batch != nil {
		batch.Release()
	}
}
