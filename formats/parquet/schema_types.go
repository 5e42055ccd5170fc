package parquet

import (
	"cmp"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A typeMapping relates an Arrow type to the physical and logical type that store it.
type typeMapping struct {
	arrowType  arrow.DataType
	physical   meta.Type
	typeLength int32
	logical    meta.LogicalType
}

// typeMappings lists the types that need no special handling. Reading and writing both use the
// first entry that matches.
var typeMappings = func() []typeMapping {
	const signed, unsigned = true, false
	integer := func(bits int8, isSigned bool) meta.LogicalType {
		return meta.LogicalType{Integer: &meta.IntType{BitWidth: bits, IsSigned: isSigned}}
	}
	all := []typeMapping{
		{arrow.FixedWidthTypes.Boolean, meta.Boolean, 0, meta.LogicalType{}},
		{arrow.PrimitiveTypes.Int32, meta.Int32, 0, meta.LogicalType{}},
		{arrow.PrimitiveTypes.Int64, meta.Int64, 0, meta.LogicalType{}},
		{arrow.PrimitiveTypes.Float32, meta.Float, 0, meta.LogicalType{}},
		{arrow.PrimitiveTypes.Float64, meta.Double, 0, meta.LogicalType{}},
		{arrow.BinaryTypes.Binary, meta.ByteArray, 0, meta.LogicalType{}},
		{arrow.BinaryTypes.String, meta.ByteArray, 0, meta.LogicalType{String: meta.Present}},
		{arrow.BinaryTypes.String, meta.ByteArray, 0, meta.LogicalType{Enum: meta.Present}},
		{connector.JSON.Arrow(), meta.ByteArray, 0, meta.LogicalType{JSON: meta.Present}},
		{arrow.FixedWidthTypes.Date32, meta.Int32, 0, meta.LogicalType{Date: meta.Present}},
		{arrow.PrimitiveTypes.Int8, meta.Int32, 0, integer(8, signed)},
		{arrow.PrimitiveTypes.Int16, meta.Int32, 0, integer(16, signed)},
		{arrow.PrimitiveTypes.Int32, meta.Int32, 0, integer(32, signed)},
		{arrow.PrimitiveTypes.Int64, meta.Int64, 0, integer(64, signed)},
		{arrow.PrimitiveTypes.Uint8, meta.Int32, 0, integer(8, unsigned)},
		{arrow.PrimitiveTypes.Uint16, meta.Int32, 0, integer(16, unsigned)},
		{arrow.PrimitiveTypes.Uint32, meta.Int32, 0, integer(32, unsigned)},
		{arrow.PrimitiveTypes.Uint64, meta.Int64, 0, integer(64, unsigned)},
		{arrow.FixedWidthTypes.Float16, meta.FixedLenByteArray, 2, meta.LogicalType{Float16: meta.Present}},
		{extensions.NewUUIDType(), meta.FixedLenByteArray, 16, meta.LogicalType{UUID: meta.Present}},
		{arrow.Null, meta.Int32, 0, meta.LogicalType{Null: meta.Present}},
	}
	for i, unit := range []meta.TimeUnit{{Millis: meta.Present}, {Micros: meta.Present}, {Nanos: meta.Present}} {
		digits := 3 * (i + 1)
		timeOfDay, physical := connector.Time.WithDigits(digits).Arrow(), meta.Int64
		if timeOfDay.ID() == arrow.TIME32 {
			physical = meta.Int32
		}
		local, utc := &meta.TimeType{Unit: unit}, &meta.TimeType{IsAdjustedToUTC: true, Unit: unit}
		all = append(all,
			typeMapping{connector.Datetime.WithDigits(digits).Arrow(), meta.Int64, 0, meta.LogicalType{Timestamp: local}},
			typeMapping{connector.Timestamp.WithDigits(digits).Arrow(), meta.Int64, 0, meta.LogicalType{Timestamp: utc}},
			typeMapping{timeOfDay, physical, 0, meta.LogicalType{Time: local}},
			typeMapping{timeOfDay, physical, 0, meta.LogicalType{Time: utc}})
	}
	return all
}()

// physicalWidths has the bytes of a decoded value of each physical type. A boolean takes a whole
// byte until it is packed into a bitmap.
var physicalWidths = [...]int{meta.Boolean: 1, meta.Int32: 4, meta.Int64: 8, meta.Int96: 12, meta.Float: 4, meta.Double: 8, meta.FixedLenByteArray: 0}

// setType sets the physical and Arrow types of l from its schema element. An annotation that is
// unknown, or that does not fit the physical type, is ignored.
func (l *leafColumn) setType(e *meta.SchemaElement, int96Type *arrow.TimestampType) (err error) {
	if e.Type == nil || *e.Type < 0 || int(*e.Type) >= len(physicalWidths) {
		return errMalformedSchema
	}
	l.physical, l.width = *e.Type, physicalWidths[*e.Type]
	if l.physical == meta.FixedLenByteArray {
		if l.width = int(e.TypeLength); l.width <= 0 {
			return errMalformedSchema
		}
	}
	switch logical := e.Annotation(); {
	case logical.Null != nil:
		l.arrowType = arrow.Null
	case logical.Decimal != nil:
		l.arrowType, err = l.decimalType(*logical.Decimal)
	case l.isInt96():
		l.arrowType = cmp.Or(int96Type, &arrow.TimestampType{})
	case logical == meta.LogicalType{}:
		l.arrowType = arrowTypeFor(l.physical, l.width, logical)
		l.hasUnknownAnnotation = e.LogicalType != nil || e.ConvertedType != nil
	default:
		if l.arrowType = arrowTypeFor(l.physical, l.width, logical); l.arrowType == nil {
			l.arrowType = arrowTypeFor(l.physical, l.width, meta.LogicalType{})
			l.hasUnknownAnnotation = true
		}
	}
	return err
}

// arrowTypeFor returns the Arrow type of a physical type with an annotation, or nil if the
// annotation does not apply to that physical type.
func arrowTypeFor(physical meta.Type, width int, logical meta.LogicalType) arrow.DataType {
	if physical == meta.FixedLenByteArray && logical == (meta.LogicalType{}) {
		return &arrow.FixedSizeBinaryType{ByteWidth: width}
	}
	for _, m := range typeMappings {
		widthFits := m.typeLength == 0 || int(m.typeLength) == width
		if m.physical == physical && widthFits && reflect.DeepEqual(m.logical, logical) {
			return m.arrowType
		}
	}
	return nil
}

func (l *leafColumn) decimalType(d meta.DecimalType) (arrow.DataType, error) {
	canStoreDecimal := l.isInteger() || l.isByteArray()
	if d.Precision < 1 || d.Scale < 0 || d.Scale > d.Precision || !canStoreDecimal {
		return nil, corruptf("column %q is a malformed decimal(%d,%d)", l.name(), d.Precision, d.Scale)
	}
	if d.Precision > maxPrecision {
		return nil, connector.Errorf(connector.ErrUnsupported, "column %q is a decimal of more than %d digits", l.name(), maxPrecision)
	}
	return connector.Decimal(int(d.Precision), int(d.Scale)).Arrow(), nil
}

// storageType returns the type that underlies an extension type, and any other type as it is.
func storageType(dt arrow.DataType) arrow.DataType {
	if ext, ok := dt.(arrow.ExtensionType); ok {
		return ext.StorageType()
	}
	return dt
}

// arrowWidth returns the bytes of a value of an Arrow type: 1 for a boolean, and 0 if values
// vary in length.
func arrowWidth(dt arrow.DataType) int {
	if fixed, ok := dt.(arrow.FixedWidthDataType); ok {
		return (fixed.BitWidth() + 7) / 8
	}
	return 0
}
