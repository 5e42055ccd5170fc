package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A conversion fills out with the values of in, in another layout.
type conversion func(out []byte, in *encoding.Values) error

// toArrow builds an array of the given length from decoded values. The values go to the slots
// whose bit is set in valid, and the other slots are NULL. It may modify values.
func (l *leafColumn) toArrow(mem memory.Allocator, values *encoding.Values, valid *memory.Buffer, length int) (*array.Data, error) {
	nulls := length - values.Len
	if l.arrowType.ID() == arrow.NULL {
		if values.Len > 0 {
			return nil, corruptf("a column of the NULL type has a value")
		}
		return array.NewData(l.arrowType, length, []*memory.Buffer{nil}, nil, nulls, 0), nil
	}
	if width, convert := l.arrowConversion(); convert != nil {
		converted := encoding.NewValues(mem, width)
		defer converted.Release()
		converted.Reserve(length, 0)
		if err := convert(converted.Extend(values.Len), values); err != nil {
			return nil, err
		}
		values = converted
	}
	if err := l.checkCalendar(values); err != nil {
		return nil, err
	}
	if nulls > 0 {
		values.Spread(valid.Bytes(), length)
	} else {
		valid = nil
	}
	buffers := []*memory.Buffer{valid, values.Data}
	switch {
	case values.Width == 0:
		buffers = []*memory.Buffer{valid, values.OffsetBuffer, values.Data}
	case l.arrowType.ID() == arrow.BOOL:
		buf, bitmap := pool.Buffer[byte](mem, (length+7)/8)
		defer buf.Release()
		encoding.PackBits(bitmap, values.Data.Bytes())
		buffers[1] = buf
	}
	return array.NewData(l.arrowType, length, buffers, nil, nulls, 0), nil
}

// arrowConversion returns the conversion from physical values to Arrow's layout, and the width of
// a value in that layout. It returns nil if the two layouts are the same.
func (l *leafColumn) arrowConversion() (width int, convert conversion) {
	switch dt := l.arrowType.(type) {
	case *arrow.Int8Type:
		return 1, narrowInt32[int8]
	case *arrow.Uint8Type:
		return 1, narrowInt32[uint8]
	case *arrow.Int16Type:
		return 2, narrowInt32[int16]
	case *arrow.Uint16Type:
		return 2, narrowInt32[uint16]
	case arrow.DecimalType:
		return dt.BitWidth() / 8, newDecimalConverter(l).toArrow
	case *arrow.TimestampType:
		if l.isInt96() {
			if l.truncateInt96 {
				return 8, readTruncatedInt96
			}
			return 8, func(out []byte, in *encoding.Values) error { return readInt96(out, in, dt.Unit) }
		}
	}
	return 0, nil
}

func narrowInt32[T int8 | uint8 | int16 | uint16](out []byte, in *encoding.Values) error {
	narrowed := encoding.Cast[T](out)
	for i, n := range encoding.Cast[int32](in.Data.Bytes()) {
		if narrowed[i] = T(n); int32(T(n)) != n {
			return corruptf("%d is out of the range of the column's type", n)
		}
	}
	return nil
}
