// Package render formats the cells of any Arrow array as text or as JSON, in the forms that the text formats
// can read back.
//
// [Text] and [JSON] return a function that formats one cell. For whole files, a [Form] formats many rows at a
// time, column by column, with vector code where the processor has it. Both ways give the same text.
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
	f, err := text(arr)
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

func text(arr arrow.Array) (Func, error) {
	if f := number(arr); f != nil {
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
		return wholeDays(arr)
	case *array.Time32:
		return timeOfDay(arr, arr.Values())
	case *array.Time64:
		return timeOfDay(arr, arr.Values())
	case *array.Timestamp:
		return timestamp(arr), nil
	case *array.Duration:
		return duration(arr), nil
	case *extensions.OpaqueArray:
		return opaqueNumber(arr)
	case *extensions.UUIDArray:
		return func(dst []byte, row int) []byte { return append(dst, arr.Value(row).String()...) }, nil
	case array.ExtensionArray:
		return text(arr.Storage())
	case *array.Dictionary:
		return lookUp(arr, Text)
	case *array.Struct, array.ListLike:
		return jsonValue(arr)
	}
	return nil, fmt.Errorf("the Arrow type %s cannot be written as text", arr.DataType())
}

func lookUp(arr *array.Dictionary, render func(arrow.Array) (Func, error)) (Func, error) {
	f, err := render(arr.Dictionary())
	return func(dst []byte, row int) []byte { return f(dst, arr.GetValueIndex(row)) }, err
}
