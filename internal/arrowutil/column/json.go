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

// toJSON returns the kernel that formats values as JSON strings. Strings and bytes must be JSON already.
func toJSON(from arrow.DataType) kernel {
	if isJSON(from) {
		return kernelFor(from, textType)
	}
	if familyOf(from) == blobFamily && !isUUID(from) {
		return chain(kernelFor(from, textType), checkKernel(connector.JSON.Arrow(), json.Valid))
	}
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		return renderStrings(mem, in, render.JSON)
	}
}

// fromJSON returns the kernel that reverses render.JSON, from an array of strings. It works one level at a
// time: it splits each document into strings for its elements or fields, and leaves those to the kernels for
// the inner types. A JSON null becomes NULL.
func fromJSON(to arrow.DataType) kernel {
	switch dt := to.(type) {
	case *arrow.MapType:
		entry := dt.Elem().(*arrow.StructType)
		entries := structKernel(textFields(entry), entry, partFromJSON)
		return chain(splitKernel(to, arrow.ListOf(textFields(entry)), appendEntries), listKernel(dt, entries))
	case arrow.ListLikeType:
		return chain(splitKernel(to, arrow.ListOf(textType), appendElements), listKernel(dt, fromJSON(dt.Elem())))
	case *arrow.StructType:
		return chain(splitKernel(to, textFields(dt), appendFields), structKernel(textFields(dt), dt, partFromJSON))
	}
	switch t, err := connector.TypeOf(to); {
	case err != nil || arrow.IsNested(storageOf(to).ID()):
		return nil
	case t == connector.JSON:
		return chain(splitKernel(to, textType, appendRaw), kernelFor(textType, to))
	case t == connector.Bytes:
		return chain(splitKernel(to, arrow.BinaryTypes.Binary, appendBase64), kernelFor(arrow.BinaryTypes.Binary, to))
	}
	return chain(splitKernel(to, textType, appendUnquoted), kernelFor(textType, to))
}

func partFromJSON(_, to arrow.DataType) kernel { return fromJSON(to) }

// textFields returns a struct with the same field names as dt, all of type string.
func textFields(dt *arrow.StructType) *arrow.StructType {
	fields := dt.Fields()
	for i, f := range fields {
		fields[i] = arrow.Field{Name: f.Name, Type: textType, Nullable: true}
	}
	return arrow.StructOf(fields...)
}

// splitKernel returns a kernel that calls add to build a value of type via from each valid JSON document.
// to is the final type, which an error names.
func splitKernel(to, via arrow.DataType, add func(b array.Builder, document []byte) bool) kernel {
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		arr := array.NewStringData(in)
		defer arr.Release()
		b := array.NewBuilder(pool.Zeroed(mem), via)
		defer b.Release()
		value := blobsOf(arr)
		for row := range in.Len() {
			document := bytes.Trim(value(row), " \t\r\n")
			if arr.IsNull(row) || string(document) == "null" {
				b.AppendNull()
			} else if !json.Valid(document) || !utf8.Valid(document) || !add(b, document) {
				return nil, errDoesNotFit(in, row, to)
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
	return visitMembers(document, func(key, value []byte) bool {
		entry.Append(true)
		return appendRaw(entry.FieldBuilder(0), jsontext.AppendQuoted(nil, key)) && appendRaw(entry.FieldBuilder(1), value)
	})
}

// appendFields leaves a missing field NULL, and refuses an unknown or repeated one.
func appendFields(b array.Builder, document []byte) bool {
	object, dt := b.(*array.StructBuilder), b.Type().(*arrow.StructType)
	object.Append(true)
	ok := visitMembers(document, func(key, value []byte) bool {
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

// visitMembers calls visit for each member of a valid JSON document. It reports whether the document is an object
// and visit accepted every member.
func visitMembers(document []byte, visit func(key, value []byte) bool) bool {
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
