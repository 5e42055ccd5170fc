package column

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/jsontext"
	"github.com/berthdata/berth/internal/text/render"
)

// toJSON gives strings that hold JSON. Strings and bytes must be JSON already.
func toJSON(from arrow.DataType) kernel {
	if isJSON(from) {
		return kernelFor(from, textType)
	}
	if familyOf(from) == blobs && !isUUID(from) {
		return chain(kernelFor(from, textType), check(connector.JSON.Arrow(), json.Valid))
	}
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		return rendered(mem, in, render.JSON)
	}
}

// fromJSON is the reverse of render.JSON, from an array of strings. It splits
// one level of each document into strings, which the kernels of the parts then
// convert. A JSON null becomes NULL.
func fromJSON(to arrow.DataType) kernel {
	switch dt := to.(type) {
	case *arrow.MapType:
		entry := dt.Elem().(*arrow.StructType)
		entries := structKernel(textFields(entry), entry, partFromJSON)
		return chain(split(to, arrow.ListOf(textFields(entry)), appendEntries), listKernel(dt, entries))
	case arrow.ListLikeType:
		return chain(split(to, arrow.ListOf(textType), appendElements), listKernel(dt, fromJSON(dt.Elem())))
	case *arrow.StructType:
		return chain(split(to, textFields(dt), appendFields), structKernel(textFields(dt), dt, partFromJSON))
	}
	switch t, err := connector.TypeOf(to); {
	case err != nil || arrow.IsNested(storageOf(to).ID()):
		return nil
	case t == connector.JSON:
		return chain(split(to, textType, appendRaw), kernelFor(textType, to))
	case t == connector.Bytes:
		return chain(split(to, arrow.BinaryTypes.Binary, appendBase64), kernelFor(arrow.BinaryTypes.Binary, to))
	}
	return chain(split(to, textType, appendUnquoted), kernelFor(textType, to))
}

func partFromJSON(_, to arrow.DataType) kernel { return fromJSON(to) }

func textFields(dt *arrow.StructType) *arrow.StructType {
	fields := dt.Fields()
	for i, f := range fields {
		fields[i] = arrow.Field{Name: f.Name, Type: textType, Nullable: true}
	}
	return arrow.StructOf(fields...)
}

// split returns a kernel that calls add to build a value of type via from each valid JSON document.
func split(to, via arrow.DataType, add func(b array.Builder, document []byte) bool) kernel {
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		arr := array.NewStringData(in)
		defer arr.Release()
		b := array.NewBuilder(pool.Zeroed(mem), via)
		defer b.Release()
		value := blobsOf(arr)
		for row := range in.Len() {
			if document := bytes.Trim(value(row), " \t\r\n"); arr.IsNull(row) || string(document) == "null" {
				b.AppendNull()
			} else if !json.Valid(document) || !utf8.Valid(document) || !add(b, document) {
				return nil, misfit(in, row, to)
			}
		}
		return dataOf(b.NewArray()), nil
	}
}

func appendRaw(b array.Builder, document []byte) bool {
	b.(*array.StringBuilder).BinaryBuilder.Append(document)
	return true
}

func appendUnquoted(b array.Builder, document []byte) bool {
	if document[0] != '"' {
		return document[0] != '{' && document[0] != '[' && appendRaw(b, document)
	}
	text, ok := jsontext.Unescape(nil, document[1:len(document)-1])
	return ok && appendRaw(b, text)
}

func appendBase64(b array.Builder, document []byte) bool {
	var raw []byte
	ok := document[0] == '"' && json.Unmarshal(document, &raw) == nil
	b.(*array.BinaryBuilder).Append(raw)
	return ok
}

func appendElements(b array.Builder, document []byte) bool {
	var elements []json.RawMessage
	err := json.Unmarshal(document, &elements)
	list := b.(*array.ListBuilder)
	list.Append(true)
	for _, element := range elements {
		appendRaw(list.ValueBuilder(), element)
	}
	return err == nil
}

func appendEntries(b array.Builder, document []byte) bool {
	list := b.(*array.ListBuilder)
	list.Append(true)
	entry := list.ValueBuilder().(*array.StructBuilder)
	return members(document, func(key, value []byte) bool {
		entry.Append(true)
		return appendRaw(entry.FieldBuilder(0), jsontext.AppendQuoted(nil, key)) && appendRaw(entry.FieldBuilder(1), value)
	})
}

// appendFields leaves a missing field NULL, and refuses an unknown or repeated one.
func appendFields(b array.Builder, document []byte) bool {
	object, dt := b.(*array.StructBuilder), b.Type().(*arrow.StructType)
	object.Append(true)
	ok := members(document, func(key, value []byte) bool {
		i, known := dt.FieldIdx(string(key))
		return known && object.FieldBuilder(i).Len() < object.Len() && appendRaw(object.FieldBuilder(i), value)
	})
	for i := range object.NumField() {
		if field := object.FieldBuilder(i); field.Len() < object.Len() {
			field.AppendNull()
		}
	}
	return ok
}

// members calls visit for each member of a valid JSON document. It reports whether the document is an object
// and visit accepted every member.
func members(document []byte, visit func(key, value []byte) bool) bool {
	if document[0] != '{' {
		return false
	}
	for i := jsontext.Space(document, 1); i < len(document) && document[i] == '"'; {
		name, start := jsontext.Key(document, i)
		end := jsontext.Value(document, start, len(document))
		if key, ok := jsontext.Unescape(nil, name); !ok || !visit(key, document[start:end]) {
			return false
		}
		i = jsontext.Space(document, jsontext.Space(document, end)+1) // Past the comma or the brace.
	}
	return true
}
