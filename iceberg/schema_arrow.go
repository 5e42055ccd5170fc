package iceberg

import (
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet"
)

// This file converts between Iceberg types and Arrow types. The conversions of iceberg-go are in
// its table package, which is too slow to import.

var arrowUUID = extensions.NewUUIDType()

// simpleTypes are the primitive types that have no parameters.
var simpleTypes = []struct {
	iceberg ice.Type
	arrow   arrow.DataType
}{
	{ice.BooleanType{}, arrow.FixedWidthTypes.Boolean},
	{ice.Int32Type{}, arrow.PrimitiveTypes.Int32},
	{ice.Int64Type{}, arrow.PrimitiveTypes.Int64},
	{ice.Float32Type{}, arrow.PrimitiveTypes.Float32},
	{ice.Float64Type{}, arrow.PrimitiveTypes.Float64},
	{ice.DateType{}, arrow.FixedWidthTypes.Date32},
	{ice.TimeType{}, connector.Time.Arrow()},
	{ice.TimestampType{}, connector.Datetime.Arrow()},
	{ice.TimestampTzType{}, connector.Timestamp.Arrow()},
	{ice.TimestampNsType{}, connector.Datetime.WithDigits(9).Arrow()},
	{ice.TimestampTzNsType{}, connector.Timestamp.WithDigits(9).Arrow()},
	{ice.StringType{}, arrow.BinaryTypes.String},
	{ice.UUIDType{}, arrowUUID},
	{ice.BinaryType{}, arrow.BinaryTypes.Binary},
}

// arrowType returns the type that values are read as. It returns arrow.Null for the type unknown,
// which has only NULLs, and for the types that cannot be read.
func arrowType(t ice.Type) arrow.DataType {
	switch t := t.(type) {
	case *ice.StructType:
		return arrow.StructOf(arrowFields(t.FieldList)...)
	case *ice.ListType:
		return arrow.ListOfField(arrowField(t.ElementField()))
	case *ice.MapType:
		return arrow.MapOfFields(arrowField(t.KeyField()), arrowField(t.ValueField()))
	case ice.DecimalType:
		return connector.Decimal(t.Precision(), t.Scale()).Arrow()
	case ice.FixedType:
		if t.Len() > 0 {
			return &arrow.FixedSizeBinaryType{ByteWidth: t.Len()}
		}
	case ice.GeometryType, ice.GeographyType:
		return arrow.BinaryTypes.Binary // They are stored as well-known binary.
	}
	for _, simple := range simpleTypes {
		if simple.iceberg == t {
			return simple.arrow
		}
	}
	return arrow.Null
}

// arrowField keeps the field ID in the metadata, where the Parquet writer looks for it.
func arrowField(f field) arrow.Field {
	id := arrow.NewMetadata([]string{parquet.FieldIDKey}, []string{strconv.Itoa(f.ID)})
	return arrow.Field{Name: f.Name, Type: arrowType(f.Type), Nullable: !f.Required, Metadata: id}
}

func arrowFields(fields []field) []arrow.Field {
	converted := make([]arrow.Field, len(fields))
	for i, f := range fields {
		converted[i] = arrowField(f)
	}
	return converted
}

func arrowSchema(fields []field) *arrow.Schema { return arrow.NewSchema(arrowFields(fields), nil) }

// hasValues reports whether t is a primitive type whose values can be read.
func hasValues(t ice.Type) bool { return !isNested(t) && arrowType(t).ID() != arrow.NULL }

// checkReadable refuses fields that have, at any depth, a type that cannot be read, such as variant.
func checkReadable(fields []field) error {
	for _, f := range fields {
		if !isNested(f.Type) && !hasValues(f.Type) && f.Type != ice.PrimitiveTypes.Unknown {
			return connector.Errorf(connector.ErrUnsupported, "column %q has the type %q, which cannot be read; leave it out", f.Name, f.Type.Type())
		}
		if err := checkReadable(childrenOf(f.Type)); err != nil {
			return err
		}
	}
	return nil
}

// readAlike reports whether two types are read as the same Berth type, as int and long are.
func readAlike(a, b ice.Type) bool {
	typeOfA, _ := connector.NestedTypeOf(arrowType(a))
	typeOfB, _ := connector.NestedTypeOf(arrowType(b))
	return typeOfA == typeOfB
}

// fieldsFromArrow converts Arrow fields to optional Iceberg fields with new IDs. Like Iceberg's
// Java library, it numbers all the fields of one level before their children.
func (ids *fieldIDs) fieldsFromArrow(from ...arrow.Field) (_ []field, err error) {
	if len(from) == 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "an Iceberg table or struct needs at least one column")
	}
	fields, seen := make([]field, len(from)), map[string]bool{}
	for i, f := range from {
		if f.Name == "" || seen[f.Name] {
			return nil, connector.Errorf(connector.ErrInvalid, "the column name %q is empty or repeated", f.Name)
		}
		seen[f.Name] = true
		fields[i] = field{ID: ids.next(), Name: f.Name}
	}
	for i, f := range from {
		if fields[i].Type, err = ids.typeFromArrow(f.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return fields, nil
}

// typeFromArrow returns the nearest type of format version 2. A value that the type cannot hold,
// such as a timestamp with nanoseconds, is refused when it is written.
func (ids *fieldIDs) typeFromArrow(dt arrow.DataType) (ice.Type, error) {
	var kind ice.Type
	var children []arrow.Field
	switch dt := dt.(type) {
	case *arrow.DictionaryType:
		return ids.typeFromArrow(dt.ValueType)
	case *arrow.StructType:
		kind, children = new(ice.StructType), dt.Fields()
	case *arrow.MapType:
		kind, children = new(ice.MapType), []arrow.Field{{Name: "key", Type: dt.KeyType()}, {Name: "value", Type: dt.ItemType()}}
	case arrow.ListLikeType:
		kind, children = new(ice.ListType), []arrow.Field{{Name: "element", Type: dt.Elem()}}
	default:
		return primitiveFromArrow(dt)
	}
	fields, err := ids.fieldsFromArrow(children...)
	if err != nil {
		return nil, err
	}
	return withChildren(kind, fields), nil
}

const maxDecimalPrecision = 38

func primitiveFromArrow(dt arrow.DataType) (ice.Type, error) {
	switch dt.ID() {
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.UINT8, arrow.UINT16:
		return ice.Int32Type{}, nil
	case arrow.FLOAT16, arrow.FLOAT32:
		return ice.Float32Type{}, nil
	case arrow.FIXED_SIZE_BINARY:
		return ice.FixedTypeOf(dt.(*arrow.FixedSizeBinaryType).ByteWidth), nil
	}
	if arrow.TypeEqual(dt, arrowUUID) {
		return ice.UUIDType{}, nil
	}
	t, err := connector.TypeOf(dt)
	if err != nil {
		return nil, err
	}
	switch t.Kind() {
	case connector.KindString, connector.KindJSON:
		return ice.StringType{}, nil
	case connector.KindInt64:
		return ice.Int64Type{}, nil
	case connector.KindFloat64:
		return ice.Float64Type{}, nil
	case connector.KindBool:
		return ice.BooleanType{}, nil
	case connector.KindDate:
		return ice.DateType{}, nil
	case connector.KindTime:
		return ice.TimeType{}, nil
	case connector.KindBytes:
		return ice.BinaryType{}, nil
	case connector.KindTimestamp:
		return ice.TimestampTzType{}, nil
	case connector.KindDatetime:
		return ice.TimestampType{}, nil
	case connector.KindDecimal:
		if t.Precision() <= maxDecimalPrecision && t.Validate() == nil {
			return ice.DecimalTypeOf(t.Precision(), t.Scale()), nil
		}
	}
	return nil, connector.Errorf(connector.ErrUnsupported, "Iceberg has no type for %s", t)
}
