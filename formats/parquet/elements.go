package parquet

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// schemaElements returns the Parquet schema that stores an Arrow one.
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

func appendField(elements []meta.SchemaElement, f arrow.Field) ([]meta.SchemaElement, error) {
	e, typ := meta.SchemaElement{Name: f.Name, RepetitionType: new(meta.Required)}, storableType(f.Type)
	if f.Nullable || typ.ID() == arrow.NULL {
		e.RepetitionType = new(meta.Optional)
	}
	// arrow-go marks a field without an ID as -1.
	if text, ok := f.Metadata.GetValue(FieldIDKey); ok && text != "-1" {
		id, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "column %q has the field ID %q", f.Name, text)
		}
		e.FieldID = new(int32(id))
	}
	collection := func(meaning meta.LogicalType, name string, fields ...arrow.Field) ([]meta.SchemaElement, error) {
		e.NumChildren = 1
		e.Annotate(meaning)
		inner := meta.SchemaElement{Name: name, RepetitionType: new(meta.Repeated), NumChildren: int32(len(fields))}
		return appendFields(append(elements, e, inner), fields...)
	}
	switch dt := typ.(type) {
	case *arrow.MapType:
		key, item := dt.KeyField(), dt.ItemField()
		key.Name, key.Nullable, item.Name = "key", false, "value"
		return collection(meta.LogicalType{Map: meta.Present}, "key_value", key, item)
	case arrow.ListLikeType:
		elem := dt.ElemField()
		elem.Name = "element"
		return collection(meta.LogicalType{List: meta.Present}, "list", elem)
	case *arrow.StructType:
		if e.NumChildren = int32(dt.NumFields()); e.NumChildren > 0 {
			return appendFields(append(elements, e), dt.Fields()...)
		}
	}
	if opaque, ok := f.Type.(*extensions.OpaqueType); ok && opaque.VendorName == "pandas" { // Its numbers would lose their unit.
		return nil, connector.Errorf(connector.ErrUnsupported,
			"column %q: Parquet cannot store the type %s; declare it as string in the columns of its source to write it as text", f.Name, opaque.TypeName)
	}
	p, ok := typeMappingFor(typ)
	if !ok {
		return nil, connector.Errorf(connector.ErrUnsupported, "column %q: Parquet cannot store the type %s", f.Name, f.Type)
	}
	e.Type, e.TypeLength = &p.physical, p.typeLength
	e.Annotate(p.logical)
	return append(elements, e), nil
}

func typeMappingFor(typ arrow.DataType) (typeMapping, bool) {
	switch dt := typ.(type) {
	case arrow.DecimalType:
		fits := decimalMapping(dt).typeLength <= int32(dt.BitWidth()/8) && (dt.BitWidth() > 128 || dt.GetPrecision() <= 38)
		return decimalMapping(dt), fits && connector.Decimal(int(dt.GetPrecision()), int(dt.GetScale())).Validate() == nil
	case *arrow.DurationType: // Its unit goes into the stored Arrow schema.
		return typeMapping{physical: meta.Int64}, true
	case *arrow.FixedSizeBinaryType:
		return typeMapping{physical: meta.FixedLenByteArray, typeLength: int32(dt.ByteWidth)}, dt.ByteWidth > 0
	}
	for _, p := range typeMappings {
		if arrow.TypeEqual(p.arrowType, typ) {
			return p, true
		}
	}
	return typeMapping{}, false
}

// storableType returns the nearest type that Parquet has a notation for.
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
		t, _ := connector.TypeOf(dt) // It knows all of these.
		return t.Arrow()
	}
	return typ
}
