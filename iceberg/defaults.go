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
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// The arrays that this file returns are in garbage-collected memory, and need not be released.

// missingFieldValue returns an array of the one value that a field has in a file that lacks it:
// the file's partition value, or else the field's initial default, or else NULL.
func missingFieldValue(e *manifestEntry, f field) (arrow.Array, error) {
	if value, found := e.identityValue(f); found {
		return literalArray(f.Type, value), nil
	}
	if f.Required && isNullJSON(initialDefault(f)) {
		return nil, errors.New("it is required and has no default, and the file lacks it")
	}
	return defaultParser{e}.parse(f, initialDefault(f))
}

func isNullJSON(text json.RawMessage) bool { return text == nil || string(text) == "null" }

// A defaultParser parses the specification's JSON single-value serialization. It needs the file
// that is being read, because a field that a struct's default leaves out may be a partition value.
type defaultParser struct{ entry *manifestEntry }

// parse returns an array of one value.
func (p defaultParser) parse(f field, text json.RawMessage) (arrow.Array, error) {
	if isNullJSON(text) {
		if f.Required {
			return nil, fmt.Errorf("its default has a null for %q, which is required", f.Name)
		}
		return column.Nulls(memory.DefaultAllocator, arrowType(f.Type), 1), nil
	}
	switch t := f.Type.(type) {
	case *ice.StructType:
		return p.parseStruct(t, text)
	case *ice.ListType:
		return p.parseList(t, text)
	case *ice.MapType:
		return p.parseMap(t, text)
	}
	return parsePrimitiveDefault(f.Type, text)
}

// parseStruct takes an object whose keys are field IDs.
func (p defaultParser) parseStruct(t *ice.StructType, text json.RawMessage) (_ arrow.Array, err error) {
	var byID map[string]json.RawMessage
	if json.Unmarshal(text, &byID) != nil {
		return nil, errBadDefault(t, text)
	}
	children := make([]arrow.Array, len(t.FieldList))
	for i, f := range t.FieldList {
		if given, ok := byID[strconv.Itoa(f.ID)]; ok {
			children[i], err = p.parse(f, given)
		} else {
			children[i], err = missingFieldValue(p.entry, f)
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return structArray(arrowType(t), 1, children...), nil
}

func (p defaultParser) parseList(t *ice.ListType, text json.RawMessage) (arrow.Array, error) {
	var items []json.RawMessage
	if json.Unmarshal(text, &items) != nil {
		return nil, errBadDefault(t, text)
	}
	elements, err := p.parseEach(t.ElementField(), items)
	if err != nil {
		return nil, err
	}
	return singleList(arrowType(t), elements), nil
}

// parseMap takes an object with the arrays "keys" and "values".
func (p defaultParser) parseMap(t *ice.MapType, text json.RawMessage) (arrow.Array, error) {
	var pairs struct {
		Keys   []json.RawMessage `json:"keys"`
		Values []json.RawMessage `json:"values"`
	}
	if json.Unmarshal(text, &pairs) != nil || pairs.Keys == nil || len(pairs.Keys) != len(pairs.Values) {
		return nil, errBadDefault(t, text)
	}
	keys, err := p.parseEach(t.KeyField(), pairs.Keys)
	if err != nil {
		return nil, err
	}
	values, err := p.parseEach(t.ValueField(), pairs.Values)
	if err != nil {
		return nil, err
	}
	mapType := arrowType(t).(*arrow.MapType)
	return singleList(mapType, structArray(mapType.Elem(), keys.Len(), keys, values)), nil
}

// parseEach returns an array with one value for each item.
func (p defaultParser) parseEach(f field, items []json.RawMessage) (_ arrow.Array, err error) {
	if len(items) == 0 {
		return column.Nulls(memory.DefaultAllocator, arrowType(f.Type), 0), nil
	}
	values := make([]arrow.Array, len(items))
	for i, item := range items {
		if values[i], err = p.parse(f, item); err != nil {
			return nil, err
		}
	}
	return array.Concatenate(values, memory.DefaultAllocator)
}

func parsePrimitiveDefault(t ice.Type, text json.RawMessage) (arrow.Array, error) {
	unquoted := string(text)
	_ = json.Unmarshal(text, &unquoted) // A number or a boolean stays as it is written.
	switch arrowType(t).ID() {
	case arrow.BINARY, arrow.FIXED_SIZE_BINARY:
		data, err := hex.DecodeString(unquoted)
		var value ice.Literal = ice.BinaryLiteral(data)
		if _, isFixed := t.(ice.FixedType); isFixed {
			value = decodeLiteral(t, data)
		}
		if err != nil || value == nil {
			return nil, errBadDefault(t, text)
		}
		return literalArray(t, value), nil
	case arrow.FLOAT32: // The digits name the nearest float, which parseValue would refuse as inexact.
		n, err := strconv.ParseFloat(unquoted, 32)
		return literalArray(t, ice.Float32Literal(n)), err
	}
	return parseValue(t, unquoted)
}

func errBadDefault(t ice.Type, text json.RawMessage) error {
	return fmt.Errorf("its default, %s, is not a %s", text, t.Type())
}

// parseValue returns an array of the one value of a primitive type that a text stands for.
func parseValue(t ice.Type, text string) (arrow.Array, error) {
	return column.Convert(memory.DefaultAllocator, literalArray(ice.StringType{}, ice.StringLiteral(text)), arrowType(t))
}

// structArray returns an array of structs, none of which is NULL.
func structArray(dt arrow.DataType, length int, children ...arrow.Array) arrow.Array {
	return array.MakeFromData(array.NewData(dt, length, []*memory.Buffer{nil}, dataOf(children), 0, 0))
}

// singleList returns an array of one list or map, which has all the elements.
func singleList(dt arrow.DataType, elements arrow.Array) arrow.Array {
	offsets := memory.NewBufferBytes(arrow.GetBytes([]int32{0, int32(elements.Len())}))
	return array.MakeFromData(array.NewData(dt, 1, []*memory.Buffer{nil, offsets}, []arrow.ArrayData{elements.Data()}, 0, 0))
}
