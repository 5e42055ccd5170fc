package nested

import "github.com/berthdata/berth/connector"

// fieldType returns the type of a field of a struct, or the zero Type if t has no such field.
func fieldType(t connector.Type, name string) connector.Type {
	for _, field := range t.Fields() {
		if field.Name == name {
			return field.Type
		}
	}
	return connector.Type{}
}

// Retype walks t and wanted together, matching fields by name. It returns a copy of t in which
// each scalar has its wanted type if replace returns true for the two. If wanted is the string
// type, every scalar in t is wanted as a string.
func Retype(t, wanted connector.Type, replace func(scalar, wanted connector.Type) bool) connector.Type {
	switch t.Kind() {
	case connector.KindArray:
		return connector.Array(Retype(t.Elem(), wanted.Elem(), replace))
	case connector.KindStruct:
		fields := t.Fields()
		for i, field := range fields {
			wantedField := wanted
			if wanted.Kind() == connector.KindMap {
				wantedField = fieldType(wanted, "value")
			} else if wanted != connector.String {
				wantedField = fieldType(wanted, field.Name)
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

// FractionAsText reports whether a float or a decimal is wanted as a string. Those are the only
// fields of an inferred struct that may not keep their text, as 1.10 becomes 1.1.
func FractionAsText(scalar, wanted connector.Type) bool {
	return (scalar == connector.Float64 || scalar.Kind() == connector.KindDecimal) && wanted == connector.String
}

// HasFractions reports whether t is a float or a decimal, or has one in its structs and arrays.
func HasFractions(t connector.Type) bool { return Retype(t, connector.String, FractionAsText) != t }
