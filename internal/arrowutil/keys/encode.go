package keys

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// An encodeFunc appends the key of a row to dst. Two keys have the same bytes only if they are equal.
type encodeFunc func(dst []byte, row int) []byte

// widthOf returns the length of every encoded key, or 0 if lengths differ.
func widthOf(fields []arrow.Field) (width int) {
	for _, f := range fields {
		fixed, ok := f.Type.(arrow.FixedWidthDataType)
		if !ok {
			return 0
		}
		width += (fixed.BitWidth() + 7) / 8
	}
	return width
}

// encoder returns the encodeFunc for a key that is made of some columns.
func encoder(columns []arrow.Array) encodeFunc {
	first := cellEncoder(columns[0], len(columns) == 1)
	if len(columns) == 1 {
		return first
	}
	rest := encoder(columns[1:])
	return func(dst []byte, row int) []byte { return rest(first(dst, row), row) }
}

// cellEncoder returns the encodeFunc for one column of a key. It writes the length before a string that is
// not the last column, or else "a","bc" would equal "ab","c".
func cellEncoder(arr arrow.Array, last bool) encodeFunc {
	switch arr := arr.(type) {
	case *array.String:
		return blobEncoder(arr.Value, last)
	case *array.Binary:
		return blobEncoder(arr.ValueString, last)
	case *array.Boolean:
		return func(dst []byte, row int) []byte {
			if arr.Value(row) {
				return append(dst, 1)
			}
			return append(dst, 0)
		}
	case *array.Float64:
		return func(dst []byte, row int) []byte {
			v := arr.Value(row)
			if v == 0 { // Give -0 the bits of 0, and every NaN the same bits.
				v = 0
			} else if math.IsNaN(v) {
				v = math.NaN()
			}
			return binary.NativeEndian.AppendUint64(dst, math.Float64bits(v))
		}
	}
	data, width := arr.Data(), arr.DataType().(arrow.FixedWidthDataType).Bytes()
	if data.Len() == 0 {
		return nil // It may have no buffer, and has no row to encode.
	}
	values := data.Buffers()[1].Bytes()[data.Offset()*width:]
	return func(dst []byte, row int) []byte { return append(dst, values[row*width:][:width]...) }
}

func blobEncoder(value func(row int) string, last bool) encodeFunc {
	return func(dst []byte, row int) []byte {
		v := value(row)
		if !last {
			dst = binary.AppendUvarint(dst, uint64(len(v)))
		}
		return append(dst, v...)
	}
}
