package nested

import "github.com/berthdata/berth/connector"

// FieldType returns the type of a field of a struct, or the zero Type if t has no such field.
func FieldType(t connector.Type, name string) connector.Type {
	for _, field := range t.Fields() {
		if field.Name == name {
			return field.Type
		}
	}
	return connector.Type{}
}

// FractionsAsText returns t with a string in place of each float or decimal that wanted has as a
// string. Those are the only fields of an inferred struct that may not keep their text, as 1.10
// becomes 1.1. If wanted is itself a string, it stands for every field.
func FractionsAsText(t, wanted connector.Type) connector.Type {
	switch t.Kind() {
	case connector.KindFloat64, connector.KindDecimal:
		if wanted == connector.String {
			return connector.String
		}
	case connector.KindArray:
		if wanted.Kind() == connector.KindArray {
			wanted = wanted.Elem()
		}
		return connector.Array(FractionsAsText(t.Elem(), wanted))
	case connector.KindStruct:
		fields := t.Fields()
		for i, field := range fields {
			wantedField := wanted
			if wanted.Kind() == connector.KindMap {
				wantedField = FieldType(wanted, "value")
			} else if wanted != connector.String {
				wantedField = FieldType(wanted, field.Name)
			}
			fields[i].Type = FractionsAsText(field.Type, wantedField)
		}
		return connector.Struct(fields...)
	}
	return t
}

// HasFractions tells whether t is a float or a decimal, or has one in its structs and arrays.
func HasFractions(t connector.Type) bool { return FractionsAsText(t, connector.String) != t }
