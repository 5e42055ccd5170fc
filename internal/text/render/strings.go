package render

import (
	"fmt"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/segmentio/asm/ascii"
	fastutf8 "github.com/segmentio/asm/utf8"
)

// Bytes gives the bytes of each cell of a string array of any layout, which must not be changed.
func Bytes(arr arrow.Array) func(row int) []byte {
	if arr, ok := arr.(*array.String); ok && arr.Len() > 0 {
		data, offsets := arr.ValueBytes(), arr.ValueOffsets()
		return func(row int) []byte { return data[offsets[row]-offsets[0] : offsets[row+1]-offsets[0]] }
	}
	return func(row int) []byte {
		s := arr.(array.StringLike).Value(row)
		return unsafe.Slice(unsafe.StringData(s), len(s))
	}
}

// Strings is [Bytes], but fails if a cell is not UTF-8.
func Strings(arr arrow.Array) (func(row int) []byte, error) {
	value := Bytes(arr)
	if arr, ok := arr.(*array.String); ok && arr.Len() > 0 {
		if data := arr.ValueBytes(); ascii.Valid(data) || fastutf8.Valid(data) && offsetsStartRunes(data, arr.ValueOffsets()) {
			return value, nil
		}
	}
	for row := range arr.Len() {
		if arr.IsValid(row) && !utf8.Valid(value(row)) {
			return nil, fmt.Errorf("the string %.40q is not UTF-8", value(row))
		}
	}
	return value, nil
}

// offsetsStartRunes reports whether no offset cuts a character of data in two.
func offsetsStartRunes(data []byte, offsets []int32) bool {
	for _, offset := range offsets {
		if i := int(offset - offsets[0]); i < len(data) && !utf8.RuneStart(data[i]) {
			return false
		}
	}
	return true
}
