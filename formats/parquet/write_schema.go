package parquet

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// schemaElements returns the Parquet schema that stores an Arrow schema, in depth-first order.
func schemaElements(s *arrow.Schema) ([]meta.SchemaElement, error) {
	if s.NumFields() == 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "a Parquet file needs at least one column")
	}
	return appendFields([]meta.SchemaElement{{Name: "schema", NumChildren: int32(s.NumFields())}}, s.Fields()...)
}

func appendFields(elements []meta.SchemaElement, fields ...arrow.Field) (_ []meta.SchemaElement, err error) {
	for _, f := range fields {
		if elements, err = appendField(elements, f); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// appendField appends the elements of one field. Lists and maps get the standard three-level form.
func appendField(elements []meta.SchemaElement, f arrow.Field) ([]meta.SchemaElement, error) {
	e, typ := meta.SchemaElement{Name: f.Name, RepetitionType: new(meta.Required)}, storableType(f.Type)
	if f.Nullable || typ.ID() == arrow.NULL {
		e.RepetitionType = new(meta.Optional)
	}
	// arrow-go marks a field without an ID as -1.
	if text, ok := f.Metadata.GetValue(FieldIDKey); ok && text != "-1" {
		id, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "column %q has the field ID %q, which is not a 32-bit integer", f.Name, text)
		}
		e.FieldID = new(int32(id))
	}
	appendListOrMap := func(logical meta.LogicalType, name string, fields ...arrow.Field) ([]meta.SchemaElement, error) {
		e.NumChildren = 1
		e.Annotate(logical)
		repeated := meta.SchemaElement{Name: name, RepetitionType: new(meta.Repeated), NumChildren: int32(len(fields))}
		return appendFields(append(elements, e, repeated), fields...)
	}
	switch dt := typ.(type) {
	case *arrow.MapType:
		key, item := dt.KeyField(), dt.ItemField()
		key.Name, key.Nullable, item.Name = "key", false, "value"
		return appendListOrMap(meta.LogicalType{Map: meta.Present}, "key_value", key, item)
	case arrow.ListLikeType:
		elem := dt.ElemField()
		elem.Name = "element"
		return appendListOrMap(meta.LogicalType{List: meta.Present}, "list", elem)
	case *arrow.StructType:
		if e.NumChildren = int32(dt.NumFields()); e.NumChildren > 0 {
			return appendFields(append(elements, e), dt.Fields()...)
		}
	}
	if opaque, ok := f.Type.(*extensions.OpaqueType); ok && opaque.VendorName == "pandas" { // Stored as bare numbers, its values would lose their unit.
		return nil, connector.Errorf(connector.ErrUnsupported,
			"column %q: Parquet cannot store the type %s; declare it as string in the columns of its source to write it as text", f.Name, opaque.TypeName)
	}
	mapping, ok := typeMappingFor(typ)
	if !ok {
		return nil, connector.Errorf(connector.ErrUnsupported, "column %q: Parquet cannot store the type %s", f.Name, f.Type)
	}
	e.Type, e.TypeLength = &mapping.physical, mapping.typeLength
	e.Annotate(mapping.logical)
	return append(elements, e), nil
}

// typeMappingFor returns how Parquet stores a primitive Arrow type, and whether it can.
func typeMappingFor(typ arrow.DataType) (typeMapping, bool) {
	switch dt := typ.(type) {
	case arrow.DecimalType:
		mapping := decimalMapping(dt)
		fits := mapping.typeLength <= int32(dt.BitWidth()/8) && (dt.BitWidth() > 128 || dt.GetPrecision() <= maxInt128Digits)
		isValid := connector.Decimal(int(dt.GetPrecision()), int(dt.GetScale())).Validate() == nil
		return mapping, fits && isValid
	case *arrow.DurationType: // Its unit goes into the stored Arrow schema.
		return typeMapping{physical: meta.Int64}, true
	case *arrow.FixedSizeBinaryType:
		return typeMapping{physical: meta.FixedLenByteArray, typeLength: int32(dt.ByteWidth)}, dt.ByteWidth > 0
	}
	for _, mapping := range typeMappings {
		if arrow.TypeEqual(mapping.arrowType, typ) {
			return mapping, true
		}
	}
	return typeMapping{}, false
}

// storableType returns the closest type to typ that Parquet can express.
func storableType(typ arrow.DataType) arrow.DataType {
	switch dt := typ.(type) {
	case *arrow.DictionaryType:
		return storableType(dt.ValueType)
	case arrow.ExtensionType:
		switch dt.ExtensionName() {
		case "arrow.json":
			return connector.JSON.Arrow()
		case "arrow.uuid":
			return dt
		}
		return storableType(dt.StorageType())
	case *arrow.LargeStringType, *arrow.StringViewType:
		return arrow.BinaryTypes.String
	case *arrow.LargeBinaryType, *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary
	case *arrow.Date64Type, *arrow.Time32Type, *arrow.TimestampType:
		t, _ := connector.TypeOf(dt) // It cannot fail for these types.
		return t.Arrow()
	}
	return typ
}
