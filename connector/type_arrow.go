package connector

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
)

var (
	jsonType, _ = extensions.NewJSONType(arrow.BinaryTypes.String) // It cannot fail for a string.

	contentRefType = arrow.StructOf(
		arrow.Field{Name: "connection", Type: arrow.BinaryTypes.String, Nullable: true},
		arrow.Field{Name: "resource", Type: arrow.BinaryTypes.String, Nullable: true},
		arrow.Field{Name: "version", Type: arrow.BinaryTypes.String, Nullable: true},
	)
)

// Arrow returns the Arrow type in which a column of type t is delivered. An open time unit becomes
// microseconds. JSON is the arrow.json extension type over a string, and [Content] is a struct of
// the three strings of a [ContentRef].
func (t Type) Arrow() arrow.DataType {
	unit := arrow.TimeUnit(cmp.Or(t.scale, 6) / 3) // Arrow numbers its units from seconds, in steps of 3 digits.
	switch t.Kind() {
	case KindString:
		return arrow.BinaryTypes.String
	case KindInt64:
		return arrow.PrimitiveTypes.Int64
	case KindFloat64:
		return arrow.PrimitiveTypes.Float64
	case KindDecimal:
		if t.precision > decimal128.MaxPrecision {
			return &arrow.Decimal256Type{Precision: int32(t.precision), Scale: int32(t.scale)}
		}
		return &arrow.Decimal128Type{Precision: int32(t.precision), Scale: int32(t.scale)}
	case KindBool:
		return arrow.FixedWidthTypes.Boolean
	case KindDate:
		return arrow.FixedWidthTypes.Date32
	case KindTime:
		if unit == arrow.Millisecond {
			return arrow.FixedWidthTypes.Time32ms
		}
		return &arrow.Time64Type{Unit: unit}
	case KindTimestamp:
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	case KindDatetime:
		return &arrow.TimestampType{Unit: unit}
	case KindBytes:
		return arrow.BinaryTypes.Binary
	case KindJSON:
		return jsonType
	case KindArray:
		return arrow.ListOf(t.Elem().Arrow())
	case KindContentRef:
		return contentRefType
	case KindStruct, KindMap:
		return t.nestedArrow()
	}
	return arrow.Null
}

// TypeOf returns the Type that holds every value of an Arrow type without loss.
// It fails with [ErrUnsupported] where there is none, as for an interval.
func TypeOf(dt arrow.DataType) (Type, error) {
	switch dt := dt.(type) {
	case *arrow.StringType, *arrow.LargeStringType, *arrow.StringViewType, *arrow.NullType, *extensions.UUIDType:
		return String, nil
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type,
		*arrow.Uint8Type, *arrow.Uint16Type, *arrow.Uint32Type:
		return Int64, nil
	case *arrow.Uint64Type:
		return Decimal(20, 0), nil
	case *arrow.Float16Type, *arrow.Float32Type, *arrow.Float64Type:
		return Float64, nil
	case arrow.DecimalType:
		if t := Decimal(int(dt.GetPrecision()), int(dt.GetScale())); t.Validate() == nil {
			return t, nil
		}
	case *arrow.BooleanType:
		return Bool, nil
	case *arrow.Date32Type, *arrow.Date64Type:
		return Date, nil
	case *arrow.Time32Type:
		return Time.WithDigits(3), nil
	case *arrow.Time64Type:
		return Time.WithDigits(unitDigits(dt.Unit)), nil
	case *arrow.TimestampType:
		if dt.TimeZone == "" {
			return Datetime.WithDigits(unitDigits(dt.Unit)), nil
		}
		return Timestamp.WithDigits(unitDigits(dt.Unit)), nil
	case *arrow.BinaryType, *arrow.LargeBinaryType, *arrow.BinaryViewType, *arrow.FixedSizeBinaryType:
		return Bytes, nil
	case *extensions.JSONType, *arrow.MapType:
		return JSON, nil
	case *arrow.StructType:
		if isContentRef(dt) {
			return Content, nil
		}
		return JSON, nil
	case *arrow.DurationType, *extensions.OpaqueType: // As plain numbers, these would lose their unit.
		return Type{}, errOnlyAsText(dt, String)
	case arrow.ExtensionType:
		return TypeOf(dt.StorageType())
	case arrow.ListLikeType:
		elem, err := TypeOf(dt.Elem())
		if text, ok := textTypeOf(dt); err != nil && ok {
			err = errOnlyAsText(dt, text)
		}
		return Array(elem), err
	case *arrow.DictionaryType:
		return TypeOf(dt.ValueType)
	}
	return Type{}, Errorf(ErrUnsupported, "no column type holds the Arrow type %s", dt)
}

// textTypeOf returns the type that a user can declare in order to read dt as text. Only a number
// with a unit, or a list of those, has one.
func textTypeOf(dt arrow.DataType) (Type, bool) {
	switch dt := dt.(type) {
	case *arrow.DurationType, *extensions.OpaqueType:
		return String, true
	case arrow.ListLikeType:
		elem, ok := textTypeOf(dt.Elem())
		return Array(elem), ok
	}
	return Type{}, false
}

func errOnlyAsText(dt arrow.DataType, text Type) error {
	return Errorf(ErrUnsupported, "no column type holds the Arrow type %s; declare it as %s in columns to read it as text", dt, text)
}

// unitDigits returns the digits of a second that hold a unit. Whole seconds become milliseconds.
func unitDigits(unit arrow.TimeUnit) int { return max(3*int(unit), 3) }

func isContentRef(dt *arrow.StructType) bool {
	if dt.NumFields() != contentRefType.NumFields() {
		return false
	}
	for i, f := range dt.Fields() {
		if f.Name != contentRefType.Field(i).Name || f.Type.ID() != arrow.STRING {
			return false
		}
	}
	return true
}
