package iceberg

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// Partition values and bounds are ice.Literals. A nil literal is a NULL partition value, or a
// bound that is not known.

// decodeLiteral decodes the specification's binary single-value serialization, or a cell (see
// cellReader). It returns nil if the bytes are not a value of the type.
//
// ice.LiteralFromBytes alone is not enough. It refuses a bound that was written before its column
// was promoted, and it pads, accepts or panics on some values of the wrong length.
func decodeLiteral(t ice.Type, data []byte) ice.Literal {
	switch t := t.(type) {
	case ice.Int32Type, ice.DateType:
		if len(data) == 8 {
			if n := cellInt(data); n != int64(int32(n)) {
				return nil
			}
			data = data[:4]
		}
	case ice.Int64Type:
		if len(data) == 4 {
			return ice.Int64Literal(int32(binary.LittleEndian.Uint32(data)))
		}
	case ice.Float32Type:
		if len(data) == 8 {
			return ice.Float32Literal(math.Float64frombits(binary.LittleEndian.Uint64(data)))
		}
	case ice.Float64Type:
		if len(data) == 4 {
			return ice.Float64Literal(math.Float32frombits(binary.LittleEndian.Uint32(data)))
		}
	case ice.DecimalType:
		if data = trimSignBytes(data); len(data) == 0 || len(data) > decimalBytes {
			return nil
		}
		return ice.DecimalLiteral{Val: cellDecimal(data), Scale: t.Scale()}
	case ice.FixedType:
		if len(data) != t.Len() {
			return nil
		}
	case ice.GeometryType, ice.GeographyType: // Their bounds are the corners of a box, and not values.
		return nil
	}
	literal, err := ice.LiteralFromBytes(t, data)
	if err != nil {
		return nil
	}
	return literal
}

// encodeLiteral returns the binary single-value serialization. The result is nil only for a nil literal.
func encodeLiteral(literal ice.Literal) []byte {
	if literal == nil {
		return nil
	}
	data, _ := literal.MarshalBinary() // It cannot fail for a primitive.
	if data == nil {
		return []byte{}
	}
	return data
}

// convertLiteral converts between a type and its promotion, in either direction. An old snapshot
// needs this, because partition values have the types of the current schema. The result is nil if
// the value does not fit.
func convertLiteral(literal ice.Literal, from, to ice.Type) ice.Literal {
	if from.Equals(to) {
		return literal
	}
	return decodeLiteral(to, encodeLiteral(literal))
}

// integerValue returns the number in a literal of an integer, date, time or timestamp type.
func integerValue(literal ice.Literal) (_ int64, ok bool) {
	switch v := literal.(type) {
	case ice.Int32Literal:
		return int64(v), true
	case ice.Int64Literal:
		return int64(v), true
	case ice.DateLiteral:
		return int64(v), true
	case ice.TimeLiteral:
		return int64(v), true
	case ice.TimestampLiteral:
		return int64(v), true
	case ice.TimestampNsLiteral:
		return int64(v), true
	}
	return 0, false
}

// integerLiteral is the reverse of integerValue. It returns nil if n does not fit the type.
func integerLiteral(t ice.Type, n int64) ice.Literal { return decodeLiteral(t, appendIntCell(nil, n)) }

func floatValue(literal ice.Literal) (_ float64, ok bool) {
	switch v := literal.(type) {
	case ice.Float32Literal:
		return float64(v), true
	case ice.Float64Literal:
		return float64(v), true
	}
	return 0, false
}

func isNaN(literal ice.Literal) bool {
	f, _ := floatValue(literal)
	return math.IsNaN(f)
}

// compareLiterals orders two literals of one type that are neither nil nor NaN. As the
// specification requires of bounds, it puts -0 before 0, which the comparators of iceberg-go do not.
func compareLiterals(a, b ice.Literal) int {
	if x, ok := integerValue(a); ok {
		y, _ := integerValue(b)
		return cmp.Compare(x, y)
	}
	if x, ok := floatValue(a); ok {
		y, _ := floatValue(b)
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(math.Copysign(1, x), math.Copysign(1, y)))
	}
	if x, ok := a.(ice.DecimalLiteral); ok {
		return x.Comparator()(x.Value(), b.(ice.DecimalLiteral).Value())
	}
	return bytes.Compare(encodeLiteral(a), encodeLiteral(b))
}

// isUUIDRange reports whether two bounds are different UUIDs. Engines disagree on what lies between
// those, because Java compares UUIDs as signed numbers and the others compare them as bytes.
func isUUIDRange(lower, upper ice.Literal) bool {
	lowerUUID, lowerIsUUID := lower.(ice.UUIDLiteral)
	upperUUID, upperIsUUID := upper.(ice.UUIDLiteral)
	return lowerIsUUID != upperIsUUID || lowerUUID != upperUUID
}

// literalArray returns literals of a primitive type as an array, which need not be released.
func literalArray(t ice.Type, literals ...ice.Literal) arrow.Array {
	builder := array.NewBuilder(memory.DefaultAllocator, arrowType(t))
	defer builder.Release()
	builder.Reserve(len(literals))
	for _, literal := range literals {
		switch v := literal.(type) {
		case ice.BoolLiteral:
			builder.(*array.BooleanBuilder).Append(bool(v))
		case ice.Int32Literal:
			builder.(*array.Int32Builder).Append(int32(v))
		case ice.Int64Literal:
			builder.(*array.Int64Builder).Append(int64(v))
		case ice.Float32Literal:
			builder.(*array.Float32Builder).Append(float32(v))
		case ice.Float64Literal:
			builder.(*array.Float64Builder).Append(float64(v))
		case ice.DateLiteral:
			builder.(*array.Date32Builder).Append(arrow.Date32(v))
		case ice.TimeLiteral:
			builder.(*array.Time64Builder).Append(arrow.Time64(v))
		case ice.TimestampLiteral:
			builder.(*array.TimestampBuilder).Append(arrow.Timestamp(v))
		case ice.TimestampNsLiteral:
			builder.(*array.TimestampBuilder).Append(arrow.Timestamp(v))
		case ice.DecimalLiteral:
			builder.(*array.Decimal128Builder).Append(v.Val)
		case ice.StringLiteral:
			builder.(*array.StringBuilder).Append(string(v))
		case ice.BinaryLiteral:
			builder.(*array.BinaryBuilder).Append(v)
		case ice.FixedLiteral:
			builder.(*array.FixedSizeBinaryBuilder).Append(v)
		case ice.UUIDLiteral:
			builder.(*extensions.UUIDBuilder).Append(uuid.UUID(v))
		default:
			builder.AppendNull()
		}
	}
	return builder.NewArray()
}
