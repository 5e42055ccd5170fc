package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/internal/text/scalar"
)

// numberFunc renders an array of numbers, and returns nil for any other.
func numberFunc(arr arrow.Array) Func {
	if dt, ok := arr.DataType().(arrow.DecimalType); ok && dt.GetScale() >= 0 {
		return decimalFunc(arr, int(dt.GetScale()))
	}
	switch arr := arr.(type) {
	case *array.Int8:
		return integerFunc(arr.Values())
	case *array.Int16:
		return integerFunc(arr.Values())
	case *array.Int32:
		return integerFunc(arr.Values())
	case *array.Int64:
		return integerFunc(arr.Values())
	case *array.Uint8:
		return integerFunc(arr.Values())
	case *array.Uint16:
		return integerFunc(arr.Values())
	case *array.Uint32:
		return integerFunc(arr.Values())
	case *array.Uint64:
		return func(dst []byte, row int) []byte { return scalar.AppendUint(dst, arr.Value(row)) }
	case *array.Float16:
		return func(dst []byte, row int) []byte { return scalar.AppendFloat(dst, float64(arr.Value(row).Float32())) }
	case *array.Float32:
		return func(dst []byte, row int) []byte { return scalar.AppendFloat(dst, float64(arr.Value(row))) }
	case *array.Float64:
		values := arr.Values()
		return func(dst []byte, row int) []byte { return scalar.AppendFloat(dst, values[row]) }
	}
	return nil
}

func integerFunc[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](values []T) Func {
	return func(dst []byte, row int) []byte { return scalar.AppendInt(dst, int64(values[row])) }
}

func decimalFunc(arr arrow.Array, scale int) Func {
	switch arr := arr.(type) {
	case *array.Decimal32:
		return narrowDecimalFunc(arr.Values(), scale)
	case *array.Decimal64:
		return narrowDecimalFunc(arr.Values(), scale)
	case *array.Decimal128:
		values := arr.Values()
		return func(dst []byte, row int) []byte { return scalar.AppendDecimal(dst, values[row], scale) }
	case *array.Decimal256:
		return func(dst []byte, row int) []byte { return scalar.AppendBigDecimal(dst, arr.Value(row).BigInt(), scale) }
	}
	return nil
}

func narrowDecimalFunc[T ~int32 | ~int64](values []T, scale int) Func {
	return func(dst []byte, row int) []byte {
		return scalar.AppendDecimal(dst, decimal128.FromI64(int64(values[row])), scale)
	}
}
