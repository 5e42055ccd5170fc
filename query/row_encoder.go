package query

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/text/render"
)

// A rowEncoder appends some cells of one row to dst. Two rows give the same bytes only if
// those cells are the same, where NULL is the same as NULL.
type rowEncoder func(dst []byte, row int) []byte

// These are the values of the argument foldNaNs. An effect takes any NaN to equal any other, whereas
// DuckDB can show the sign of one. Both tell -0 from 0.
const (
	asEffectsMatch = true
	bitForBit      = false
)

// newRowEncoder returns the encoder for the named columns of a batch.
func newRowEncoder(batch arrow.RecordBatch, names []string, foldNaNs bool) (_ rowEncoder, err error) {
	columns, cells := make([]arrow.Array, len(names)), make([]rowEncoder, len(names))
	for i, name := range names {
		columns[i] = columnNamed(batch, name)
		if cells[i], err = newCellEncoder(columns[i], foldNaNs); err != nil {
			return nil, withColumn(err, name)
		}
	}
	return func(dst []byte, row int) []byte {
		for i, cell := range cells {
			if columns[i].IsNull(row) {
				dst = append(dst, 0)
			} else {
				dst = cell(append(dst, 1), row)
			}
		}
		return dst
	}, nil
}

// newCellEncoder returns the encoder for the values of one column that are not NULL.
func newCellEncoder(values arrow.Array, foldNaNs bool) (rowEncoder, error) {
	switch values := values.(type) {
	case *array.Int64:
		return func(dst []byte, row int) []byte { return binary.AppendVarint(dst, values.Value(row)) }, nil
	case *array.Float64:
		return func(dst []byte, row int) []byte {
			f := values.Value(row)
			if foldNaNs && math.IsNaN(f) {
				f = math.NaN()
			}
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
		}, nil
	}
	format, err := render.Text(values)
	if extension, ok := values.(array.ExtensionArray); ok { // JSON is compared exactly as it is written.
		format, err = render.Text(extension.Storage())
	}
	return func(dst []byte, row int) []byte {
		const lengthBytes = 4
		start := len(dst)
		dst = format(append(dst, make([]byte, lengthBytes)...), row)
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start))
		return dst
	}, err
}
