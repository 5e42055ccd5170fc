package render

import (
	"encoding/base64"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/internal/text/scalar"
)

// A Func appends one cell of the array that it was made for.
type Func func(dst []byte, row int) []byte

// Text renders cells as bare text, and NULL as nothing. Bytes are in base64,
// dates and times in ISO 8601, and lists, structs and maps in JSON. It fails if
// the array holds a value that has no such form, such as a string that is not UTF-8.
func Text(arr arrow.Array) (Func, error) {
	f, err := textFunc(arr)
	return orNull(arr, f, ""), err
}

func orNull(arr arrow.Array, f Func, null string) Func {
	if arr.NullN() == 0 || arr.DataType().ID() == arrow.NULL {
		return f
	}
	valid, offset := arr.NullBitmapBytes(), arr.Data().Offset()
	return func(dst []byte, row int) []byte {
		if bit := uint(offset + row); valid[bit>>3]>>(bit&7)&1 == 0 {
			return append(dst, null...)
		}
		return f(dst, row)
	}
}

func textFunc(arr arrow.Array) (Func, error) {
	if f := numberFunc(arr); f != nil {
		return f, nil
	}
	switch arr := arr.(type) {
	case *array.Null:
		return func(dst []byte, _ int) []byte { return dst }, nil
	case *array.Boolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, arr.Value(row)) }, nil
	case *array.String, *array.LargeString, *array.StringView:
		value, err := Strings(arr)
		return func(dst []byte, row int) []byte { return append(dst, value(row)...) }, err
	case interface{ Value(int) []byte }:
		return func(dst []byte, row int) []byte { return base64.StdEncoding.AppendEncode(dst, arr.Value(row)) }, nil
	case *array.Date32:
		days := arr.Values()
		return func(dst []byte, row int) []byte { return scalar.AppendDate(dst, int64(days[row])) }, nil
	case *array.Date64:
		return date64Func(arr)
	case *array.Time32:
		return timeOfDayFunc(arr, arr.Values())
	case *array.Time64:
		return timeOfDayFunc(arr, arr.Values())
	case *array.Timestamp:
		return timestampFunc(arr), nil
	case *array.Duration:
		return durationFunc(arr), nil
	case *extensions.OpaqueArray:
		return opaqueNumberFunc(arr)
	case *extensions.UUIDArray:
		return func(dst []byte, row int) []byte { return append(dst, arr.Value(row).String()...) }, nil
	case array.ExtensionArray:
		return textFunc(arr.Storage())
	case *array.Dictionary:
		return dictionaryFunc(arr, Text)
	case *array.Struct, array.ListLike:
		return jsonFunc(arr)
	}
	return nil, fmt.Errorf("the Arrow type %s cannot be written as text", arr.DataType())
}

func dictionaryFunc(arr *array.Dictionary, render func(arrow.Array) (Func, error)) (Func, error) {
	f, err := render(arr.Dictionary())
	return func(dst []byte, row int) []byte { return f(dst, arr.GetValueIndex(row)) }, err
}
