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

// Retype returns t with the type that wanted has in the place of each scalar for which replace
// is true. Fields are matched by name. If wanted is a string, it stands for every scalar in t.
func Retype(t, wanted connector.Type, replace func(scalar, wanted connector.Type) bool) connector.Type {
	switch t.Kind() {
	case connector.KindArray:
		return connector.Array(Retype(t.Elem(), wanted.Elem(), replace))
	case connector.KindStruct:
		fields := t.Fields()
		for i, field := range fields {
			wantedField := wanted
			if wanted.Kind() == connector.KindMap {
				wantedField = FieldType(wanted, "value")
			} else if wanted != connector.String {
				wantedField = FieldType(wanted, field.Name)
			}
			fields[i].Type = Retype(field.Type, wantedField, replace)
		}
		return connector.Struct(fields...)
	}
	if replace(t, wanted) {
		return wanted
	}
	return t
}

// FractionAsText tells whether a float or a decimal is wanted as a string. Those are the only
// fields of an inferred struct that may not keep their text, as 1.10 becomes 1.1.
func FractionAsText(scalar, wanted connector.Type) bool {
	return (scalar == connector.Float64 || scalar.Kind() == connector.KindDecimal) && wanted == connector.String
}

// HasFractions tells whether t is a float or a decimal, or has one in its structs and arrays.
func HasFractions(t connector.Type) bool { return Retype(t, connector.String, FractionAsText) != t }
