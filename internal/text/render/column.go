package render

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/text/jsontext"
)

// A Column is an array that is prepared for [RecordTemplate.Append]. The template supplies the text of its NULLs.
type Column struct {
	Cell Func

	valid validity
	bulk  bulkFunc // a faster way to the same text; may be nil
	wrap  wrap     // the quotes or brackets around what bulk formats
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
	c.bulk = bulkOf(arr)
	switch arr := arr.(type) {
	case *array.Date32, *array.Timestamp:
		c.wrap = inQuotes
	case *array.String:
		c.wrap = inQuotes
		if c.bulk != nil && !jsontext.IsPlain(arr.ValueBytes()) {
			c.bulk = nil // The bulk formatter does not escape.
		}
	}
	return c, err
}

// Columns prepares each column of batch.
func Columns(batch arrow.RecordBatch, prepare func(arrow.Array) (Column, error)) (columns []Column, err error) {
	columns = make([]Column, batch.NumCols())
	for i, arr := range batch.Columns() {
		prefetch(arr)
		if columns[i], err = prepare(arr); err != nil {
			return nil, fmt.Errorf("column %q: %w", batch.ColumnName(i), err)
		}
	}
	return columns, nil
}

// prefetch pulls the values of a fixed-width array, or the offsets of strings, into the cache, by reading
// one byte of each cache line. The processor overlaps these reads, whereas a tile would wait for each line in
// turn. The result and the directive below only keep the compiler from removing the reads.
//
//go:noinline
func prefetch(arr arrow.Array) (sum byte) {
	if layout := arr.DataType().Layout().Buffers; len(layout) > 1 && layout[1].ByteWidth > 0 && arr.NullN() < arr.Len() {
		width := layout[1].ByteWidth
		values := arr.Data().Buffers()[1].Bytes()[arr.Data().Offset()*width:][:arr.Len()*width]
		for i := 0; i < len(values); i += 64 {
			sum += values[i]
		}
	}
	return sum
}
