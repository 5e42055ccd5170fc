package render

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/internal/text/jsontext"
)

// maxDepth bounds the recursion into a json cell, as encoding/json does.
const maxDepth = 10_000

// JSON renders each cell as a JSON value on one line. A value for which JSON has no type, such as a date
// or NaN, is written as a string that holds its [Text].
func JSON(arr arrow.Array) (Func, error) {
	f, err := jsonFunc(arr)
	return orNull(arr, f, "null"), err
}

func jsonFunc(arr arrow.Array) (Func, error) {
	switch arr := arr.(type) {
	case *array.Null:
		return func(dst []byte, _ int) []byte { return append(dst, "null"...) }, nil
	case *array.String, *array.LargeString, *array.StringView:
		value, err := Strings(arr)
		return func(dst []byte, row int) []byte { return jsontext.AppendQuoted(dst, value(row)) }, err
	case *extensions.JSONArray:
		return embeddedJSONFunc(arr.Storage())
	case *extensions.UUIDArray, *extensions.OpaqueArray:
		// These are quoted text, below, and not their storage.
	case array.ExtensionArray:
		return jsonFunc(arr.Storage())
	case *array.Dictionary:
		return dictionaryFunc(arr, JSON)
	case *array.Struct:
		return structFunc(arr)
	case *array.Map:
		return mapFunc(arr)
	case array.ListLike:
		element, err := JSON(arr.ListValues())
		return listFunc(arr, '[', element, ']'), err
	}
	f, err := textFunc(arr)
	switch id := arr.DataType().ID(); {
	case arrow.IsFloating(id):
		return quoteNonFinite(f), err
	case arrow.IsInteger(id) || arrow.IsDecimal(id) || id == arrow.BOOL:
		return f, err
	}
	return func(dst []byte, row int) []byte { return append(f(append(dst, '"'), row), '"') }, err
}

// quoteNonFinite puts quotes around the output of f unless it ends in a digit. That quotes NaN and the infinities.
func quoteNonFinite(f Func) Func {
	return func(dst []byte, row int) []byte {
		out := f(dst, row)
		if out[len(out)-1] <= '9' {
			return out
		}
		return append(f(append(out[:len(dst)], '"'), row), '"')
	}
}

// jsonDocuments is [Strings] for the storage of a json array. It also fails if a
// cell is not JSON.
func jsonDocuments(arr arrow.Array) (func(row int) []byte, error) {
	value, err := Strings(arr)
	for row := 0; err == nil && row < arr.Len(); row++ {
		if arr.IsValid(row) && !jsontext.Valid(value(row), maxDepth) {
			err = fmt.Errorf("%.40q is not JSON", value(row))
		}
	}
	return value, err
}

// embeddedJSONFunc renders strings that hold JSON. In valid JSON a line break can only be white
// space, so each is replaced with a space, to keep the value on one line.
func embeddedJSONFunc(arr arrow.Array) (Func, error) {
	value, err := jsonDocuments(arr)
	return func(dst []byte, row int) []byte {
		start := len(dst)
		dst = append(dst, bytes.TrimSpace(value(row))...)
		for i, c := range dst[start:] {
			if c == '\n' || c == '\r' {
				dst[start+i] = ' '
			}
		}
		return dst
	}, err
}

// Keys returns the text that precedes each field's value in an object, such as `"a":` and `,"b":`.
func Keys(fields []arrow.Field) []string {
	keys, key := make([]string, len(fields)), []byte(nil)
	for i, field := range fields {
		key = append(jsontext.AppendQuoted(key, []byte(field.Name)), ':')
		keys[i] = string(key)
		key = append(key[:0], ',')
	}
	return keys
}

// Object renders each row of columns as a JSON object, whose keys are the names of fields.
func Object(fields []arrow.Field, columns []arrow.Array) (_ Func, err error) {
	keys, values := Keys(fields), make([]Func, len(fields))
	for i, field := range fields {
		if values[i], err = JSON(columns[i]); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, value := range values {
			dst = value(append(dst, keys[i]...), row)
		}
		return append(dst, '}')
	}, nil
}

func structFunc(arr *array.Struct) (Func, error) {
	columns := make([]arrow.Array, arr.NumField())
	for i := range columns {
		columns[i] = arr.Field(i)
	}
	return Object(arr.DataType().(*arrow.StructType).Fields(), columns)
}

func mapFunc(arr *array.Map) (Func, error) {
	key, err := JSON(arr.Keys())
	if err != nil {
		return nil, err
	}
	item, err := JSON(arr.Items())
	return listFunc(arr, '{', func(dst []byte, i int) []byte {
		out := key(dst, i)
		if text := out[len(dst):]; text[0] != '"' {
			out = jsontext.AppendQuoted(out[:len(dst)], bytes.Clone(text))
		}
		return item(append(out, ':'), i)
	}, '}'), err
}

// listFunc renders the elements of each list between two brackets.
func listFunc(arr array.ListLike, opener byte, element Func, closer byte) Func {
	return func(dst []byte, row int) []byte {
		dst = append(dst, opener)
		first, end := arr.ValueOffsets(row)
		for i := first; i < end; i++ {
			dst = append(element(dst, int(i)), ',')
		}
		trailingComma := int(min(end-first, 1))
		return append(dst[:len(dst)-trailingComma], closer)
	}
}
