package parquet

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// elementsOf returns the Parquet schema that stores an Arrow one.
func elementsOf(s *arrow.Schema) ([]meta.Element, error) {
	if s.NumFields() == 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "a Parquet file needs at least one column")
	}
	return appendFields([]meta.Element{{Name: "schema", Children: int32(s.NumFields())}}, s.Fields()...)
}

func appendFields(elements []meta.Element, fields ...arrow.Field) (_ []meta.Element, err error) {
	for _, f := range fields {
		if elements, err = appendField(elements, f); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

func appendField(elements []meta.Element, f arrow.Field) ([]meta.Element, error) {
	e, typ := meta.Element{Name: f.Name, Repetition: new(meta.Required)}, storedType(f.Type)
	if f.Nullable || typ.ID() == arrow.NULL {
		e.Repetition = new(meta.Optional)
	}
	// arrow-go marks a field without an ID as -1.
	if text, ok := f.Metadata.GetValue(FieldIDKey); ok && text != "-1" {
		id, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "column %q has the field ID %q", f.Name, text)
		}
		e.ID = new(int32(id))
	}
	collection := func(meaning meta.Logical, name string, fields ...arrow.Field) ([]meta.Element, error) {
		e.Children = 1
		e.Annotate(meaning)
		inner := meta.Element{Name: name, Repetition: new(meta.Repeated), Children: int32(len(fields))}
		return appendFields(append(elements, e, inner), fields...)
	}
	switch dt := typ.(type) {
	case *arrow.MapType:
		key, item := dt.KeyField(), dt.ItemField()
		key.Name, key.Nullable, item.Name = "key", false, "value"
		return collection(meta.Logical{Map: meta.Set}, "key_value", key, item)
	case arrow.ListLikeType:
		elem := dt.ElemField()
		elem.Name = "element"
		return collection(meta.Logical{List: meta.Set}, "list", elem)
	case *arrow.StructType:
		if e.Children = int32(dt.NumFields()); e.Children > 0 {
			return appendFields(append(elements, e), dt.Fields()...)
		}
	}
	if opaque, ok := f.Type.(*extensions.OpaqueType); ok && opaque.VendorName == "pandas" { // Its numbers would lose their unit.
		return nil, connector.Errorf(connector.ErrUnsupported,
			"column %q: Parquet cannot store the type %s; declare it as string in the columns of its source to write it as text", f.Name, opaque.TypeName)
	}
	p, ok := pairingOf(typ)
	if !ok {
		return nil, connector.Errorf(connector.ErrUnsupported, "column %q: Parquet cannot store the type %s", f.Name, f.Type)
	}
	e.Type, e.Length = &p.physical, p.length
	e.Annotate(p.logical)
	return append(elements, e), nil
}

func pairingOf(typ arrow.DataType) (pairing, bool) {
	switch dt := typ.(type) {
	case arrow.DecimalType:
		fits := decimalPairing(dt).length <= int32(dt.BitWidth()/8) && (dt.BitWidth() > 128 || dt.GetPrecision() <= 38)
		return decimalPairing(dt), fits && connector.Decimal(int(dt.GetPrecision()), int(dt.GetScale())).Validate() == nil
	case *arrow.DurationType: // Its unit goes into the stored Arrow schema.
		return pairing{physical: meta.Int64}, true
	case *arrow.FixedSizeBinaryType:
		return pairing{physical: meta.FixedLenByteArray, length: int32(dt.ByteWidth)}, dt.ByteWidth > 0
	}
	for _, p := range pairings {
		if arrow.TypeEqual(p.arrow, typ) {
			return p, true
		}
	}
	return pairing{}, false
}

// storedType returns the nearest type that Parquet has a notation for.
func storedType(typ arrow.DataType) arrow.DataType {
	switch dt := typ.(type) {
	case *arrow.DictionaryType:
		return storedType(dt.ValueType)
	case arrow.ExtensionType:
		switch dt.ExtensionName() {
		case "arrow.json":
			return connector.JSON.Arrow()
		case "arrow.uuid":
			return dt
		}
		return storedType(dt.StorageType())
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
