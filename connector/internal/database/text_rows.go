package database

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A batch that is built row by row ends when it reaches either of these limits.
const batchRows, batchBytes = 8192, 4 << 20

// TextRows are the [Rows] of a server that sends cells as text.
type TextRows struct {
	Query Query

	// Row returns the cells of the next row, or [io.EOF]. They are valid until the next call. A NULL is nil, a
	// binary value is its raw bytes, and an array is a JSON array of strings.
	Row func() ([][]byte, error)
	End func()

	ended bool
}

// Close calls End.
func (r *TextRows) Close() { r.End() }

// Next parses a batch. A value that its column's type does not hold is an error.
func (r *TextRows) Next() (arrow.RecordBatch, error) {
	builders := make([]*array.BinaryBuilder, r.Query.Schema.NumFields())
	for i := range builders {
		builders[i] = array.NewBinaryBuilder(pool.Zeroed(r.Query.Mem), arrow.BinaryTypes.Binary)
		defer builders[i].Release()
	}
	rows := 0
	for size := 0; !r.ended && rows < batchRows && size < batchBytes; rows++ {
		cells, err := r.Row()
		if r.ended = err == io.EOF; r.ended { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			break
		} else if err != nil {
			return nil, err
		}
		for i, b := range builders {
			if size += len(cells[i]) + 4; cells[i] == nil {
				b.AppendNull()
			} else {
				b.Append(cells[i])
			}
		}
	}
	if rows == 0 {
		return nil, io.EOF
	}
	columns := make([]arrow.Array, len(builders))
	defer column.Release(columns)
	for i, f := range r.Query.Schema.Fields() {
		var err error
		columns[i], err = parse(r.Query.Mem, builders[i].NewArray(), f.Type)
		if badValue, ok := errors.AsType[*column.ValueError](err); ok {
			return nil, connector.Errorf(connector.ErrUnsupported, "column %q holds %.80q: %s", f.Name, badValue.Value, badValue.Reason)
		} else if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return array.NewRecordBatch(r.Query.Schema, columns, int64(rows)), nil
}

// parse converts an array of text cells to the given type. It releases cells.
func parse(mem memory.Allocator, cells arrow.Array, to arrow.DataType) (arrow.Array, error) {
	defer cells.Release()
	if to.ID() == arrow.BINARY {
		return column.Convert(mem, cells, to)
	}
	texts, err := column.Convert(mem, cells, arrow.BinaryTypes.String)
	if err != nil {
		return nil, err
	}
	defer texts.Release()
	switch to := to.(type) {
	case *arrow.Float64Type:
		return parseFloats(mem, texts.(*array.String))
	case *arrow.ListType:
		return parseLists(mem, texts, to)
	}
	return column.Convert(mem, texts, to)
}

// parseFloats rounds to the nearest float. An exact conversion would be too strict, since servers print floats
// with different numbers of digits.
func parseFloats(mem memory.Allocator, texts *array.String) (arrow.Array, error) {
	b := array.NewFloat64Builder(pool.Zeroed(mem))
	defer b.Release()
	b.Reserve(texts.Len())
	for row := range texts.Len() {
		if texts.IsNull(row) {
			b.AppendNull()
		} else if f, err := strconv.ParseFloat(texts.Value(row), 64); err == nil {
			b.Append(f)
		} else {
			return nil, connector.Errorf(connector.ErrParse, "%v", err)
		}
	}
	return b.NewArray(), nil
}

func parseLists(mem memory.Allocator, texts arrow.Array, to *arrow.ListType) (arrow.Array, error) {
	lists, err := column.Convert(mem, texts, arrow.ListOf(arrow.BinaryTypes.String))
	if err != nil {
		return nil, err
	}
	defer lists.Release()
	elements, err := parse(mem, array.MakeFromData(lists.Data().Children()[0]), to.Elem())
	if err != nil {
		return nil, err
	}
	defer elements.Release()
	data := array.NewData(to, lists.Len(), lists.Data().Buffers(), []arrow.ArrayData{elements.Data()}, lists.NullN(), lists.Data().Offset())
	defer data.Release()
	return array.MakeFromData(data), nil
}
