package render

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/text/jsontext"
)

// A Column is an array that is ready for a [Form], which renders its NULLs.
type Column struct {
	Cell Func

	valid validity
	bulk  bulk // a faster way to the same text; may be nil
	wrap  wrap // the quotes or brackets around what bulk formats
}

// CustomColumn returns a Column whose cells are formatted by cell.
func CustomColumn(arr arrow.Array, cell Func) Column {
	return Column{Cell: cell, valid: validityOf(arr)}
}

// TextColumn renders cells as [Text] does.
func TextColumn(arr arrow.Array) (Column, error) {
	cell, err := Text(arr)
	c := CustomColumn(arr, cell)
	c.bulk = bulkOf(arr)
	return c, err
}

// JSONColumn renders cells as [JSON] does.
func JSONColumn(arr arrow.Array) (Column, error) {
	cell, err := JSON(arr)
	c := CustomColumn(arr, cell)
	switch c.bulk = bulkOf(arr); arr := arr.(type) {
	case *array.Date32, *array.Timestamp:
		c.wrap = inQuotes
	case *array.String:
		if c.wrap = inQuotes; c.bulk != nil && !jsontext.IsPlain(arr.ValueBytes()) {
			c.bulk = nil
		}
	}
	return c, err
}

// Columns prepares each column of batch.
func Columns(batch arrow.RecordBatch, prepare func(arrow.Array) (Column, error)) (columns []Column, err error) {
	columns = make([]Column, batch.NumCols())
	for i, arr := range batch.Columns() {
		warm(arr)
		if columns[i], err = prepare(arr); err != nil {
			return nil, fmt.Errorf("column %q: %w", batch.ColumnName(i), err)
		}
	}
	return columns, nil
}

// warm reads a byte of each cache line of the values of an array of fixed width,
// or of the offsets of strings. Such reads overlap, whereas a tile would wait for
// its lines one by one.
//
//go:noinline
func warm(arr arrow.Array) (sum byte) {
	if layout := arr.DataType().Layout().Buffers; len(layout) > 1 && layout[1].ByteWidth > 0 && arr.NullN() < arr.Len() {
		width := layout[1].ByteWidth
		values := arr.Data().Buffers()[1].Bytes()[arr.Data().Offset()*width:][:arr.Len()*width]
		for i := 0; i < len(values); i += 64 {
			sum += values[i]
		}
	}
	return sum
}
