package duck

import (
	"github.com/apache/arrow-go/v18/arrow"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
)

// maxDigits is the precision of DuckDB's widest decimal.
const maxDigits = 38

// sameLayoutTypes are the types whose values have the same bytes in DuckDB and in Arrow.
var sameLayoutTypes = map[api.Type]arrow.DataType{
	api.TypeTinyInt: arrow.PrimitiveTypes.Int8, api.TypeUTinyInt: arrow.PrimitiveTypes.Uint8,
	api.TypeSmallInt: arrow.PrimitiveTypes.Int16, api.TypeUSmallInt: arrow.PrimitiveTypes.Uint16,
	api.TypeInteger: arrow.PrimitiveTypes.Int32, api.TypeUInteger: arrow.PrimitiveTypes.Uint32,
	api.TypeBigInt: arrow.PrimitiveTypes.Int64, api.TypeUBigInt: arrow.PrimitiveTypes.Uint64,
	api.TypeFloat: arrow.PrimitiveTypes.Float32, api.TypeDouble: arrow.PrimitiveTypes.Float64,
	api.TypeDate: arrow.FixedWidthTypes.Date32,
	api.TypeTime: arrow.FixedWidthTypes.Time64us, api.TypeTimeNS: arrow.FixedWidthTypes.Time64ns,
	api.TypeTimestampS: &arrow.TimestampType{Unit: arrow.Second}, api.TypeTimestampMS: &arrow.TimestampType{Unit: arrow.Millisecond},
	api.TypeTimestamp: &arrow.TimestampType{Unit: arrow.Microsecond}, api.TypeTimestampNS: &arrow.TimestampType{Unit: arrow.Nanosecond},
	api.TypeTimestampTZ: arrow.FixedWidthTypes.Timestamp_us, api.TypeTimestampTZNS: arrow.FixedWidthTypes.Timestamp_ns,
}

// CheckColumn refuses a column that DuckDB has no type for. A table may have one,
// as long as no query reads it.
func CheckColumn(c connector.Column) error {
	t := c.Type
	for t.Kind() == connector.KindArray {
		t = t.Elem()
	}
	if t.Kind() == connector.KindDecimal && t.Precision() > maxDigits {
		return connector.Errorf(connector.ErrUnsupported, "column %q is %s, and a decimal in SQL has at most %d digits", c.Name, c.Type, maxDigits)
	}
	return nil
}

// Carrier returns the carrier type of a column: the Arrow type to which its values are converted
// before they are copied into DuckDB. Times have at least microseconds there.
func Carrier(t connector.Type) arrow.DataType {
	switch t.Kind() {
	case connector.KindArray:
		return arrow.ListOf(Carrier(t.Elem()))
	case connector.KindStruct:
		var fields []arrow.Field
		for _, field := range t.Fields() {
			fields = append(fields, arrow.Field{Name: field.Name, Type: Carrier(field.Type), Nullable: true})
		}
		return arrow.StructOf(fields...)
	case connector.KindMap:
		entry := t.Fields()
		return arrow.MapOf(Carrier(entry[0].Type), Carrier(entry[1].Type))
	case connector.KindTime, connector.KindTimestamp, connector.KindDatetime:
		return t.WithDigits(max(t.Scale(), 6)).Arrow()
	case connector.KindDecimal:
		if t.Precision() > maxDigits { // It only has to bind: CheckColumn refuses to read it.
			return connector.Decimal(maxDigits, 0).Arrow()
		}
	}
	return t.Arrow()
}

// carrierOf is like [Carrier] for an Arrow type. It keeps lists, structs and maps as they are,
// and converts their elements.
func carrierOf(dt arrow.DataType) (arrow.DataType, error) {
	if list, ok := dt.(*arrow.ListType); ok {
		elem, err := carrierOf(list.Elem())
		if err != nil {
			return nil, err
		}
		return arrow.ListOf(elem), nil
	}
	if entries, ok := dt.(*arrow.MapType); ok {
		entry, err := carrierOf(entries.Elem())
		if err != nil {
			return nil, err
		}
		fields := entry.(*arrow.StructType).Fields()
		return arrow.MapOf(fields[0].Type, fields[1].Type), nil
	}
	record, ok := dt.(*arrow.StructType)
	if !ok {
		t, err := connector.TypeOf(dt)
		return Carrier(t), err
	}
	fields := record.Fields()
	for i, f := range fields {
		var err error
		if fields[i].Type, err = carrierOf(f.Type); err != nil {
			return nil, err
		}
	}
	return arrow.StructOf(fields...), nil
}

// logicalTypeOf returns DuckDB's type for a carrier type. The caller destroys it.
func logicalTypeOf(dt arrow.DataType) api.LogicalType {
	switch dt := dt.(type) {
	case *arrow.BooleanType:
		return api.CreateLogicalType(api.TypeBoolean)
	case *arrow.StringType:
		return api.CreateLogicalType(api.TypeVarchar)
	case *arrow.BinaryType:
		return api.CreateLogicalType(api.TypeBlob)
	case arrow.ExtensionType:
		json := api.CreateLogicalType(api.TypeVarchar)
		api.LogicalTypeSetAlias(json, "JSON")
		return json
	case *arrow.Decimal128Type:
		return api.CreateDecimalType(uint8(dt.Precision), uint8(dt.Scale))
	case *arrow.ListType:
		elem := logicalTypeOf(dt.Elem())
		defer api.DestroyLogicalType(&elem)
		return api.CreateListType(elem)
	case *arrow.MapType:
		key, value := logicalTypeOf(dt.KeyType()), logicalTypeOf(dt.ItemType())
		defer api.DestroyLogicalType(&key)
		defer api.DestroyLogicalType(&value)
		return api.CreateMapType(key, value)
	case *arrow.StructType:
		types, names := make([]api.LogicalType, dt.NumFields()), make([]string, dt.NumFields())
		for i, f := range dt.Fields() {
			types[i], names[i] = logicalTypeOf(f.Type), f.Name
			defer api.DestroyLogicalType(&types[i])
		}
		return api.CreateStructType(types, names)
	}
	for id, arrowType := range sameLayoutTypes {
		if arrow.TypeEqual(dt, arrowType) {
			return api.CreateLogicalType(id)
		}
	}
	panic("DuckDB has no type for " + dt.String())
}
