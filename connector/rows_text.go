package connector

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
)

// A textSource spells the cells of an array.
type textSource func(arrow.Array) (render.Func, error)

// textOf is render.Text, but leaves strings and bytes as they are.
func textOf(arr arrow.Array) (render.Func, error) {
	switch arr := arr.(type) {
	case array.StringLike:
		return func(dst []byte, row int) []byte { return append(dst, arr.Value(row)...) }, nil
	case interface{ Value(int) []byte }:
		return func(dst []byte, row int) []byte { return append(dst, arr.Value(row)...) }, nil
	case *array.Dictionary:
		value, err := textOf(arr.Dictionary())
		return func(dst []byte, row int) []byte { return value(dst, arr.GetValueIndex(row)) }, err
	}
	return render.Text(arr)
}

// documentsOf spells cells as JSON, which a string is taken to be already.
func documentsOf(arr arrow.Array) (render.Func, error) {
	if t, _ := TypeOf(arr.DataType()); t == String || t == JSON {
		return textOf(arr)
	}
	return render.JSON(arr)
}

// spell copies the texts of all cells into one new allocation, and hands each its part.
func spell(arr arrow.Array, dst cells, source textSource, set func(cell unsafe.Pointer, text []byte)) *cellError {
	text, err := source(arr)
	if err != nil {
		return &cellError{0, err.Error()}
	}
	scratch := pool.Get(32 * len(dst))[:0]
	buf, ends := pool.Buffer[int](pool.Allocator, len(dst)+1)
	defer buf.Release()
	ends[0] = 0
	for row, cell := range dst {
		if cell != nil {
			scratch = text(scratch, row)
		}
		ends[row+1] = len(scratch)
	}
	all := bytes.Clone(scratch)
	pool.Put(scratch)
	for row, cell := range dst {
		if cell != nil {
			set(cell, all[ends[row]:ends[row+1]:ends[row+1]])
		}
	}
	return nil
}

func decodeStrings(arr arrow.Array, dst cells) *cellError {
	texts, ok := arr.(*array.String)
	if !ok || len(dst) == 0 {
		return spell(arr, dst, textOf, func(cell unsafe.Pointer, text []byte) {
			*(*string)(cell) = unsafe.String(unsafe.SliceData(text), len(text))
		})
	}
	all, offsets := string(texts.ValueBytes()), texts.ValueOffsets()
	for row, cell := range dst {
		if cell != nil {
			*(*string)(cell) = all[offsets[row]-offsets[0] : offsets[row+1]-offsets[0]]
		}
	}
	return nil
}

func bytesDecoder(source textSource) decoder {
	return func(arr arrow.Array, dst cells) *cellError {
		return spell(arr, dst, source, func(cell unsafe.Pointer, text []byte) { *(*[]byte)(cell) = text })
	}
}

func unmarshalDecoder(t reflect.Type, source textSource, unmarshal func(text []byte, into reflect.Value) error) decoder {
	return func(arr arrow.Array, dst cells) *cellError {
		text, err := source(arr)
		if err != nil {
			return &cellError{0, err.Error()}
		}
		var scratch []byte
		for row, cell := range dst {
			if cell == nil {
				continue
			}
			scratch = text(scratch[:0], row)
			if err := unmarshal(scratch, reflect.NewAt(t, cell)); err != nil {
				return &cellError{row, fmt.Sprintf("%.80q: %v", scratch, err)}
			}
		}
		return nil
	}
}

func unmarshalText(text []byte, into reflect.Value) error {
	return into.Interface().(encoding.TextUnmarshaler).UnmarshalText(text)
}

// unmarshalJSON gives an interface a json.Number, which loses no digits.
func unmarshalJSON(text []byte, into reflect.Value) error {
	if text = bytes.TrimSpace(text); string(text) == "null" && !nilable(into.Type().Elem()) {
		return errors.New("only a slice, a map or an interface holds JSON's null")
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(into.Interface()); err != nil || dec.InputOffset() == int64(len(text)) {
		return err
	}
	return errors.New("text follows the JSON value")
}
