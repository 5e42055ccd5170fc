package column

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// Find returns the index of the only field with this name.
func Find(schema *arrow.Schema, name string) (int, error) {
	found := schema.FieldIndices(name)
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		return 0, connector.Errorf(connector.ErrInvalid, "%d columns are named %q", len(found), name)
	}
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	hint := suggest.Hint(name, names)
	if hint == "" {
		const maxShown = 30
		hint = fmt.Sprintf("; the columns are %.60q", names[:min(len(names), maxShown)])
		if len(names) > maxShown {
			hint += fmt.Sprintf(" and %d more", len(names)-maxShown)
		}
	}
	return 0, connector.Errorf(connector.ErrNotFound, "no column is named %q%s", name, hint)
}

// Declared returns the Arrow type for data of type from in a column declared as
// t. A time unit that t leaves open is that of the data.
func Declared(t connector.Type, from arrow.DataType) arrow.DataType {
	inner := t
	for inner.Kind() == connector.KindArray {
		inner = inner.Elem()
	}
	found, err := connector.TypeOf(from)
	for found.Kind() == connector.KindArray {
		found = found.Elem()
	}
	if err == nil && hasUnit(inner) && hasUnit(found) && t.Scale() == 0 {
		t = t.WithDigits(found.Scale())
	}
	return t.Arrow()
}

func hasUnit(t connector.Type) bool {
	return t.Kind() == connector.KindTime || t.Kind() == connector.KindTimestamp || t.Kind() == connector.KindDatetime
}

// KeepsOrder reports whether values sort the same after [Convert], and NULLs stay
// where they are, so that statistics still hold.
func KeepsOrder(from, to arrow.DataType) bool {
	f := familyOf(from)
	return arrow.TypeEqual(from, to) || f != noFamily && f == familyOf(to)
}

// A family is a group of types that convert into each other directly.
type family uint8

const (
	noFamily   family = iota
	blobFamily        // strings and bytes
	boolFamily
	numberFamily
	timeOfDayFamily
	timestampFamily // dates too
	durationFamily
)

func familyOf(dt arrow.DataType) family {
	switch id := dt.ID(); {
	case id == arrow.DICTIONARY:
		return familyOf(dt.(*arrow.DictionaryType).ValueType)
	case isString(dt), id == arrow.BINARY, id == arrow.LARGE_BINARY, id == arrow.BINARY_VIEW, id == arrow.FIXED_SIZE_BINARY, isUUID(dt):
		return blobFamily
	case id == arrow.BOOL:
		return boolFamily
	case arrow.IsInteger(id), arrow.IsFloating(id), arrow.IsDecimal(id):
		return numberFamily
	case id == arrow.TIME32, id == arrow.TIME64:
		return timeOfDayFamily
	case id == arrow.DATE32, id == arrow.DATE64, id == arrow.TIMESTAMP:
		return timestampFamily
	case id == arrow.DURATION:
		return durationFamily
	}
	return noFamily
}

func isString(dt arrow.DataType) bool {
	return dt.ID() == arrow.STRING || dt.ID() == arrow.LARGE_STRING || dt.ID() == arrow.STRING_VIEW
}

func isJSON(dt arrow.DataType) bool   { return isExtension(dt, "arrow.json") }
func isOpaque(dt arrow.DataType) bool { return isExtension(dt, "arrow.opaque") }
func isUUID(dt arrow.DataType) bool   { return isExtension(dt, "arrow.uuid") }

func isExtension(dt arrow.DataType, name string) bool {
	ext, ok := dt.(arrow.ExtensionType)
	return ok && ext.ExtensionName() == name
}
