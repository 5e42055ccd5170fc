package iceberg

import (
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A fileReader reads one open Parquet file as batches that have the table's columns and no deleted rows.
type fileReader struct {
	task     *scanTask
	selected *selection
	deletes  *deleteFilter

	input  *inputFile
	cursor formats.Cursor
	refs   atomic.Int32 // one for the owner, and one for each job that has not finished

	// projections make the selected columns, followed by the key columns of the equality deletes.
	projections []projection
}

// A fileBatch is some of the live rows of a data file.
type fileBatch struct {
	rows arrow.RecordBatch // may be nil or empty
	task *scanTask

	start   int64   // the position in the file of the first row, before deleted rows were left out
	offsets []int32 // how far each row is from start; nil if the file has no deletes
}

// position returns the position of a row in its file. The selection must have withPositions set.
func (b fileBatch) position(row int32) int64 {
	if b.offsets != nil {
		row = b.offsets[row]
	}
	return b.start + int64(row)
}

// parquetRequest translates the selection into a request for the file's own fields. It also
// renumbers the inputs of r.projections, to count the columns that this request yields.
func (r *fileReader) parquetRequest(fileSchema *arrow.Schema) formats.Request {
	selected := r.selected
	byFileField := slices.Clone(r.projections)
	req := formats.Request{Fields: compactInputs(r.projections), Limit: selected.Limit, BatchRows: selected.BatchRows, Allocator: selected.Allocator}
	if selected.MayMatch == nil {
		return req
	}
	req.MayMatch = func(parts int, fileBounds func(int) formats.Bounds) []bool {
		return selected.MayMatch(parts, func(tableField int) formats.Bounds {
			i, found := slices.BinarySearch(selected.Fields, tableField)
			if !found || byFileField[i].input == notInFile {
				return formats.Bounds{}
			}
			fileField := byFileField[i].input
			if !column.KeepsOrder(fileSchema.Field(fileField).Type, selected.schema.Field(i).Type) {
				return formats.Bounds{}
			}
			return fileBounds(fileField)
		})
	}

	var tested []projection
	for _, tableField := range selected.FilterFields {
		i, _ := slices.BinarySearch(selected.Fields, tableField)
		tested = append(tested, byFileField[i])
	}
	req.FilterFields = compactInputs(tested)
	if selected.Select != nil && req.FilterFields != nil {
		req.Select = func(decoded []arrow.Array, n int) []int32 {
			columns, err := applyProjections(selected.Allocator, tested, decoded, n)
			defer column.Release(columns)
			if err != nil { // With every row selected, the job gets the same error and reports it.
				return sequence[int32](n)
			}
			return selected.Select(columns, n)
		}
	}
	return req
}

// next returns the job for the next batch, or errNoMoreJobs.
func (r *fileReader) next() (batchJob, error) {
	decode, err := r.cursor.Next()
	if err == io.EOF { //nolint:errorlint // Only the bare EOF is the end.
		return nil, errNoMoreJobs
	} else if err != nil {
		return nil, err
	}
	b := fileBatch{task: r.task}
	if numbered, ok := r.cursor.(*parquet.PositionCursor); ok {
		b.start = numbered.FirstRow()
	}
	r.refs.Add(1)
	return func() (fileBatch, error) {
		defer r.release()
		decoded, err := decode()
		defer releaseBatch(decoded)
		if decoded == nil || err != nil {
			return b, err
		}
		return r.fill(b, decoded)
	}, nil
}

// fill gives b the live rows of a decoded batch, in the table's columns.
func (r *fileReader) fill(b fileBatch, decoded arrow.RecordBatch) (fileBatch, error) {
	n, mem := int(decoded.NumRows()), r.selected.Allocator
	columns, err := applyProjections(mem, r.projections, decoded.Columns(), n)
	defer column.Release(columns)
	if _, refused := errors.AsType[conversionError](err); refused {
		return b, err
	} else if err != nil {
		return b, errDamaged(r.input.name, "a value does not have the table's type: %v", err)
	}
	selectedColumns, keyColumns := columns[:len(r.selected.columns)], columns[len(r.selected.columns):]
	b.rows = array.NewRecordBatch(r.selected.schema, selectedColumns, int64(n))
	if r.deletes.isEmpty() {
		return b, nil
	}
	b.offsets = r.deletes.liveRows(b.start, n, keyColumns)
	if len(b.offsets) < n {
		defer b.rows.Release()
		b.rows = column.TakeBatch(mem, b.rows, b.offsets)
	}
	return b, nil
}

// release drops one reference, and closes the file with the last. r may be nil.
func (r *fileReader) release() {
	if r != nil && r.refs.Add(-1) == 0 {
		r.cursor.Close()
		r.input.Close()
	}
}
