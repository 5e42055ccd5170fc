package iceberg

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// The arrays that this file parses are in ordinary memory, and need not be released.

// absent repeats the one value of a field that a file lacks.
func (e *entry) absent(f field) (source, error) {
	one, err := e.constant(f)
	return source{-1, func(mem memory.Allocator, _ arrow.Array, n int) (arrow.Array, error) {
		if one.NullN() > 0 {
			return column.Nulls(mem, f.Type.arrow, n), nil
		}
		return column.Take(mem, one, make([]int32, n)), nil
	}}, err
}

// identityValue returns the file's partition value for a field, if the field is the source of an
// identity partition. A NULL counts as a value, unless the field is required.
func (e *entry) identityValue(f field) (_ value, found bool) {
	for i, by := range e.spec.from(f.ID) {
		if by.kind == "identity" && (e.values[i] != nil || !f.Required) {
			return e.values[i], true
		}
	}
	return nil, false
}

// constant returns an array of one value: the file's partition value, or else the field's initial default, or else NULL.
func (e *entry) constant(f field) (arrow.Array, error) {
	if v, found := e.identityValue(f); found {
		return f.Type.array(v), nil
	}
	if f.Required && isNullJSON(f.Default) {
		return nil, errors.New("it is required and has no default, and the file lacks it")
	}
	return e.parseDefault(f, f.Default)
}

func isNullJSON(text json.RawMessage) bool { return text == nil || string(text) == "null" }

// parseDefault returns an array of one value of a field, given in the specification's JSON single-value serialization.
func (e *entry) parseDefault(f field, text json.RawMessage) (arrow.Array, error) {
	switch t := f.Type; {
	case isNullJSON(text) && f.Required:
		return nil, fmt.Errorf("its default has a null for %q, which is required", f.Name)
	case isNullJSON(text):
		return column.Nulls(memory.DefaultAllocator, t.arrow, 1), nil
	case t.name == "struct":
		return e.parseStructDefault(t, text)
	case t.name == "list":
		return e.parseListDefault(t, text)
	case t.name == "map":
		return e.parseMapDefault(t, text)
	default:
		return parsePrimitiveDefault(t, text)
	}
}

// parseStructDefault takes an object whose keys are field IDs. A field that it leaves out has its own default.
func (e *entry) parseStructDefault(t dataType, text json.RawMessage) (_ arrow.Array, err error) {
	var byID map[string]json.RawMessage
	if json.Unmarshal(text, &byID) != nil {
		return nil, errBadDefault(t, text)
	}
	children := make([]arrow.Array, len(t.fields))
	for i, f := range t.fields {
		if given, ok := byID[strconv.Itoa(f.ID)]; ok {
			children[i], err = e.parseDefault(f, given)
		} else {
			children[i], err = e.constant(f)
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return structArray(t.arrow, 1, children...), nil
}

func (e *entry) parseListDefault(t dataType, text json.RawMessage) (arrow.Array, error) {
	var items []json.RawMessage
	if json.Unmarshal(text, &items) != nil {
		return nil, errBadDefault(t, text)
	}
	elements, err := e.parseDefaults(t.fields[0], items)
	if err != nil {
		return nil, err
	}
	return singleList(t.arrow, elements), nil
}

// parseMapDefault takes an object with the arrays "keys" and "values".
func (e *entry) parseMapDefault(t dataType, text json.RawMessage) (arrow.Array, error) {
	var pairs struct {
		Keys   []json.RawMessage `json:"keys"`
		Values []json.RawMessage `json:"values"`
	}
	if json.Unmarshal(text, &pairs) != nil || pairs.Keys == nil || len(pairs.Keys) != len(pairs.Values) {
		return nil, errBadDefault(t, text)
	}
	keys, err := e.parseDefaults(t.fields[0], pairs.Keys)
	if err != nil {
		return nil, err
	}
	values, err := e.parseDefaults(t.fields[1], pairs.Values)
	if err != nil {
		return nil, err
	}
	return singleList(t.arrow, structArray(t.arrow.(*arrow.MapType).Elem(), keys.Len(), keys, values)), nil
}

// parseDefaults returns an array with one value for each item.
func (e *entry) parseDefaults(f field, items []json.RawMessage) (_ arrow.Array, err error) {
	if len(items) == 0 {
		return column.Nulls(memory.DefaultAllocator, f.Type.arrow, 0), nil
	}
	parts := make([]arrow.Array, len(items))
	for i, item := range items {
		if parts[i], err = e.parseDefault(f, item); err != nil {
			return nil, err
		}
	}
	return array.Concatenate(parts, memory.DefaultAllocator)
}

func parsePrimitiveDefault(t dataType, text json.RawMessage) (arrow.Array, error) {
	unquoted := string(text)
	_ = json.Unmarshal(text, &unquoted) // A number or a boolean stays as it is written.
	switch t.arrow.ID() {
	case arrow.BINARY, arrow.FIXED_SIZE_BINARY:
		b, err := hex.AppendDecode([]byte{}, []byte(unquoted))
		if err != nil || t.load(b) == nil {
			return nil, errBadDefault(t, text)
		}
		return t.array(b), nil
	case arrow.FLOAT32: // Its digits are those of the nearest float, not of an exact number.
		n, err := strconv.ParseFloat(unquoted, 32)
		return t.array(appendFloat(nil, n)), err
	default:
		return t.parse(unquoted)
	}
}

func errBadDefault(t dataType, text json.RawMessage) error {
	return fmt.Errorf("its default, %s, is not a %s", text, t.name)
}

// parse returns an array of the one value that text stands for.
func (t dataType) parse(text string) (arrow.Array, error) {
	return column.Convert(memory.DefaultAllocator, primitive("string").array(append(value{}, text...)), t.arrow)
}

// structArray returns structs of which none is NULL.
func structArray(dt arrow.DataType, length int, children ...arrow.Array) arrow.Array {
	data := make([]arrow.ArrayData, len(children))
	for i, child := range children {
		data[i] = child.Data()
	}
	return array.MakeFromData(array.NewData(dt, length, []*memory.Buffer{nil}, data, 0, 0))
}

// singleList returns an array of one list or map, which has all the elements.
func singleList(dt arrow.DataType, elements arrow.Array) arrow.Array {
	offsets := memory.NewBufferBytes(arrow.GetBytes([]int32{0, int32(elements.Len())}))
	return array.MakeFromData(array.NewData(dt, 1, []*memory.Buffer{nil, offsets}, []arrow.ArrayData{elements.Data()}, 0, 0))
}
