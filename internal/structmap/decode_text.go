package structmap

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

// An arrayFormatter returns the function that appends the text of one row of an array.
type arrayFormatter func(arrow.Array) (render.Func, error)

// textFormatter is like render.Text, but leaves strings and bytes as they are.
func textFormatter(arr arrow.Array) (render.Func, error) {
	switch arr := arr.(type) {
	case array.StringLike:
		return func(dst []byte, row int) []byte { return append(dst, arr.Value(row)...) }, nil
	case interface{ Value(int) []byte }:
		return func(dst []byte, row int) []byte { return append(dst, arr.Value(row)...) }, nil
	case *array.Dictionary:
		format, err := textFormatter(arr.Dictionary())
		return func(dst []byte, row int) []byte { return format(dst, arr.GetValueIndex(row)) }, err
	}
	return render.Text(arr)
}

// jsonFormatter formats the values of a column as JSON. A string is assumed to be JSON already.
func jsonFormatter(column Kind) arrayFormatter {
	if column == kindString || column == kindJSON {
		return textFormatter
	}
	return render.JSON
}

// formatCells formats all the rows into one new allocation, and calls set with each cell's part of it.
func formatCells(arr arrow.Array, dst cells, formatter arrayFormatter, set func(cell unsafe.Pointer, text []byte)) *cellError {
	format, err := formatter(arr)
	if err != nil {
		return &cellError{0, err.Error()}
	}
	scratch := pool.Get(32 * len(dst))[:0]
	offsetsBuffer, offsets := pool.Buffer[int](pool.Allocator, len(dst)+1)
	defer offsetsBuffer.Release()
	offsets[0] = 0
	for row, cell := range dst {
		if cell != nil {
			scratch = format(scratch, row)
		}
		offsets[row+1] = len(scratch)
	}
	text := bytes.Clone(scratch)
	pool.Put(scratch)
	for row, cell := range dst {
		if cell != nil {
			start, end := offsets[row], offsets[row+1]
			set(cell, text[start:end:end])
		}
	}
	return nil
}

func decodeStrings(arr arrow.Array, dst cells) *cellError {
	strs, isString := arr.(*array.String)
	if !isString || len(dst) == 0 {
		return formatCells(arr, dst, textFormatter, func(cell unsafe.Pointer, text []byte) {
			*(*string)(cell) = unsafe.String(unsafe.SliceData(text), len(text))
		})
	}
	// Copy the array's text once, and give each cell a substring of the copy.
	text, offsets := string(strs.ValueBytes()), strs.ValueOffsets()
	for row, cell := range dst {
		if cell != nil {
			*(*string)(cell) = text[offsets[row]-offsets[0] : offsets[row+1]-offsets[0]]
		}
	}
	return nil
}

func bytesDecodeFunc(formatter arrayFormatter) decodeFunc {
	return func(arr arrow.Array, dst cells) *cellError {
		return formatCells(arr, dst, formatter, func(cell unsafe.Pointer, text []byte) { *(*[]byte)(cell) = text })
	}
}

// unmarshalDecodeFunc formats each row, and has unmarshal parse that text into the cell.
func unmarshalDecodeFunc(t reflect.Type, formatter arrayFormatter, unmarshal func(text []byte, pointer reflect.Value) error) decodeFunc {
	return func(arr arrow.Array, dst cells) *cellError {
		format, err := formatter(arr)
		if err != nil {
			return &cellError{0, err.Error()}
		}
		var text []byte
		for row, cell := range dst {
			if cell == nil {
				continue
			}
			text = format(text[:0], row)
			if err := unmarshal(text, reflect.NewAt(t, cell)); err != nil {
				return &cellError{row, fmt.Sprintf("%.80q: %v", text, err)}
			}
		}
		return nil
	}
}

func unmarshalText(text []byte, pointer reflect.Value) error {
	return pointer.Interface().(encoding.TextUnmarshaler).UnmarshalText(text)
}

// unmarshalJSON is like json.Unmarshal, but loses nothing. An interface gets a json.Number in place
// of a float64, and null is an error for a type that would ignore it.
func unmarshalJSON(text []byte, pointer reflect.Value) error {
	text = bytes.TrimSpace(text)
	if string(text) == "null" && !isNilable(pointer.Type().Elem()) {
		return errors.New("only a slice, a map or an interface holds JSON's null")
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(pointer.Interface()); err != nil {
		return err
	}
	if dec.InputOffset() != int64(len(text)) {
		return errors.New("text follows the JSON value")
	}
	return nil
}
