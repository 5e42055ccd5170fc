package parquet

import (
	"cmp"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A typeMapping is an Arrow type and how Parquet stores it.
type typeMapping struct {
	arrowType  arrow.DataType
	physical   meta.Type
	typeLength int32
	logical    meta.LogicalType
}

// typeMappings has the types without parameters. In both directions the first match counts.
var typeMappings = func() []typeMapping {
	integer := func(bits int8, signed bool) meta.LogicalType {
		return meta.LogicalType{Integer: &meta.IntType{BitWidth: bits, IsSigned: signed}}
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
		{arrow.PrimitiveTypes.Int8, meta.Int32, 0, integer(8, true)},
		{arrow.PrimitiveTypes.Int16, meta.Int32, 0, integer(16, true)},
		{arrow.PrimitiveTypes.Int32, meta.Int32, 0, integer(32, true)},
		{arrow.PrimitiveTypes.Int64, meta.Int64, 0, integer(64, true)},
		{arrow.PrimitiveTypes.Uint8, meta.Int32, 0, integer(8, false)},
		{arrow.PrimitiveTypes.Uint16, meta.Int32, 0, integer(16, false)},
		{arrow.PrimitiveTypes.Uint32, meta.Int32, 0, integer(32, false)},
		{arrow.PrimitiveTypes.Uint64, meta.Int64, 0, integer(64, false)},
		{arrow.FixedWidthTypes.Float16, meta.FixedLenByteArray, 2, meta.LogicalType{Float16: meta.Present}},
		{extensions.NewUUIDType(), meta.FixedLenByteArray, 16, meta.LogicalType{UUID: meta.Present}},
		{arrow.Null, meta.Int32, 0, meta.LogicalType{Null: meta.Present}},
	}
	for i, unit := range []meta.TimeUnit{{Millis: meta.Present}, {Micros: meta.Present}, {Nanos: meta.Present}} {
		clock, physical, digits := connector.Time.WithDigits(3*i+3).Arrow(), meta.Int64, 3*i+3
		if clock.ID() == arrow.TIME32 {
			physical = meta.Int32
		}
		local, utc := &meta.TimeType{Unit: unit}, &meta.TimeType{IsAdjustedToUTC: true, Unit: unit}
		all = append(all,
			typeMapping{connector.Datetime.WithDigits(digits).Arrow(), meta.Int64, 0, meta.LogicalType{Timestamp: local}},
			typeMapping{connector.Timestamp.WithDigits(digits).Arrow(), meta.Int64, 0, meta.LogicalType{Timestamp: utc}},
			typeMapping{clock, physical, 0, meta.LogicalType{Time: local}},
			typeMapping{clock, physical, 0, meta.LogicalType{Time: utc}})
	}
	return all
}()

// physicalWidths are those of decoded values. A boolean takes a byte until it is packed.
var physicalWidths = [...]int{meta.Boolean: 1, meta.Int32: 4, meta.Int64: 8, meta.Int96: 12, meta.Float: 4, meta.Double: 8, meta.FixedLenByteArray: 0}

// setType types l as e says. An annotation that is unknown, or that does not fit
// the physical type, is ignored.
func (l *leafColumn) setType(e *meta.SchemaElement, int96 *arrow.TimestampType) (err error) {
	if e.Type == nil || *e.Type < 0 || int(*e.Type) >= len(physicalWidths) {
		return errMalformedSchema
	}
	l.physical, l.width = *e.Type, physicalWidths[*e.Type]
	if l.physical == meta.FixedLenByteArray {
		if l.width = int(e.TypeLength); l.width <= 0 {
			return errMalformedSchema
		}
		l.arrowType = &arrow.FixedSizeBinaryType{ByteWidth: l.width}
	}
	switch meaning := e.Annotation(); {
	case meaning.Null != nil:
		l.arrowType = arrow.Null
	case meaning.Decimal != nil:
		l.arrowType, err = l.decimalType(*meaning.Decimal)
	case l.physical == meta.Int96:
		l.arrowType = cmp.Or(int96, &arrow.TimestampType{})
	default:
		if !l.pair(meaning) {
			l.hasUnknownAnnotation = meaning != meta.LogicalType{}
			l.pair(meta.LogicalType{})
		}
		l.hasUnknownAnnotation = l.hasUnknownAnnotation || meaning == meta.LogicalType{} && (e.LogicalType != nil || e.ConvertedType != nil)
	}
	return err
}

func (l *leafColumn) pair(meaning meta.LogicalType) bool {
	for _, p := range typeMappings {
		if p.physical == l.physical && (p.typeLength == 0 || int(p.typeLength) == l.width) && reflect.DeepEqual(p.logical, meaning) {
			l.arrowType = p.arrowType
			return true
		}
	}
	return false
}

func (l *leafColumn) decimalType(d meta.DecimalType) (arrow.DataType, error) {
	if d.Precision < 1 || d.Scale < 0 || d.Scale > d.Precision || !l.isInteger() && !l.isByteArray() {
		return nil, corruptf("column %q is a malformed decimal(%d,%d)", l.name(), d.Precision, d.Scale)
	}
	if d.Precision > maxPrecision {
		return nil, connector.Errorf(connector.ErrUnsupported, "column %q is a decimal of more than %d digits", l.name(), maxPrecision)
	}
	return connector.Decimal(int(d.Precision), int(d.Scale)).Arrow(), nil
}

func (l *leafColumn) isInteger() bool { return l.physical == meta.Int32 || l.physical == meta.Int64 }

func (l *leafColumn) isByteArray() bool {
	return l.physical == meta.ByteArray || l.physical == meta.FixedLenByteArray
}

func (l *leafColumn) isText() bool { return storageType(l.arrowType).ID() == arrow.STRING }

func (l *leafColumn) isInt96() bool { return l.physical == meta.Int96 }

func storageType(dt arrow.DataType) arrow.DataType {
	if ext, ok := dt.(arrow.ExtensionType); ok {
		return ext.StorageType()
	}
	return dt
}
