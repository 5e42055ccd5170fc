package connector

import "slices"

// needsParserWithin is [needsParser] for a column that is wanted with structs, or has them.
func needsParserWithin(current, wanted Type) bool {
	switch innermost(wanted).Kind() {
	case KindStruct:
		return current != wanted
	case KindJSON: // The objects are then kept as they are written.
		return current.Flat() == wanted
	}
	return false
}

// fieldLosesText tells whether a struct in current has a fraction where wanted has a string.
// The other fields of an inferred struct are formatted just as they were written.
func fieldLosesText(current, wanted Type) bool {
	wantedFields := map[string]Type{}
	for _, field := range innermost(wanted).Fields() {
		wantedFields[field.Name] = field.Type
	}
	for _, field := range innermost(current).Fields() {
		kind, wantedField := innermost(field.Type).Kind(), innermost(wantedFields[field.Name])
		if (kind == KindFloat64 || kind == KindDecimal) && wantedField == String || fieldLosesText(field.Type, wantedField) {
			return true
		}
	}
	return false
}

// hasTimestamps tells whether t is a timestamp, or has one in its structs and arrays.
func hasTimestamps(t Type) bool {
	t = innermost(t)
	return t.Kind() == KindTimestamp || slices.ContainsFunc(t.Fields(), func(field Column) bool { return hasTimestamps(field.Type) })
}
