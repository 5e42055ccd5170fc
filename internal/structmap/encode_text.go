package structmap

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/internal/text/scalar"
)

// An appender appends the text of the Go value that cell points to.
type appender func(dst []byte, cell unsafe.Pointer) ([]byte, error)

// textAppender returns the appender for values of type t, or nil if they have no text.
func textAppender(t reflect.Type) appender {
	switch {
	case implements(t, textMarshalerType):
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			text, err := reflect.NewAt(t, cell).Interface().(encoding.TextMarshaler).MarshalText()
			return append(dst, text...), err
		}
	case t.Kind() == reflect.String, isBytes(t):
		// A slice header begins with a pointer and a length, just as a string does.
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) { return append(dst, *(*string)(cell)...), nil }
	case t.Kind() == reflect.Float64:
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			return scalar.AppendFloatAsDecimal(dst, *(*float64)(cell), 64), nil
		}
	case t.Kind() == reflect.Float32:
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			return scalar.AppendFloatAsDecimal(dst, float64(*(*float32)(cell)), 32), nil
		}
	case t.Kind() == reflect.Uint64: // These are written as decimals by default, so they get a fast path.
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			return strconv.AppendUint(dst, *(*uint64)(cell), 10), nil
		}
	case isInt(t):
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			return strconv.AppendInt(dst, reflect.NewAt(t, cell).Elem().Int(), 10), nil
		}
	case isUint(t):
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			return strconv.AppendUint(dst, reflect.NewAt(t, cell).Elem().Uint(), 10), nil
		}
	}
	return nil
}

// appendDuration is the appender for a time.Duration in a string column. It writes the duration
// like a time of day, but with a sign and any number of hours.
func appendDuration(dst []byte, cell unsafe.Pointer) ([]byte, error) {
	return render.AppendDuration(dst, *(*int64)(cell), time.Nanosecond), nil
}

// jsonAppender returns the appender for a json column. A string or bytes must be JSON already.
// Anything else is marshaled.
func jsonAppender(t reflect.Type) appender {
	if t.Kind() == reflect.String || isBytes(t) {
		appendText := textAppender(t)
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			out, err := appendText(dst, cell)
			if text := out[len(dst):]; err == nil && !json.Valid(text) {
				err = fmt.Errorf("%.80q is not JSON", text)
			}
			return out, err
		}
	}
	var document bytes.Buffer
	enc := json.NewEncoder(&document)
	enc.SetEscapeHTML(false)
	return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
		document.Reset()
		value := reflect.NewAt(t, cell)
		err := enc.Encode(value.Interface())
		if err == nil && mayHaveLoss(document.Bytes()) {
			err = checkMarshaled(value)
		}
		return append(dst, bytes.TrimSpace(document.Bytes())...), err
	}
}

// textEncodeFunc writes a string, json or bytes column. Only bytes may be invalid UTF-8.
func textEncodeFunc(column *ColumnType, appendText appender) encodeFunc {
	if appendText == nil {
		return nil
	}
	var scratch []byte // reused for each batch
	return func(src cells) (arrow.ArrayData, *cellError) {
		offsetsBuffer, offsets := pool.Buffer[int32](pool.Allocator, len(src)+1)
		offsets[0] = 0
		text := scratch[:0]
		for row, cell := range src {
			if cell != nil {
				var err error
				if text, err = appendText(text, cell); err != nil {
					return nil, &cellError{row, err.Error()}
				}
			}
			if len(text) > math.MaxInt32 {
				return nil, &cellError{row, "the values of one batch hold more than 2 GiB"}
			}
			offsets[row+1] = int32(len(text))
		}
		scratch = text
		if column.Kind != kindBytes {
			if row := firstInvalidUTF8(text, offsets); row >= 0 {
				return nil, &cellError{row, fmt.Sprintf("%.80q is not UTF-8", text[offsets[row]:offsets[row+1]])}
			}
		}
		valuesBuffer, values := pool.Buffer[byte](pool.Allocator, len(text))
		copy(values, text)
		return newArrayData(column.Arrow, src, []*memory.Buffer{offsetsBuffer, valuesBuffer}), nil
	}
}

// firstInvalidUTF8 returns the first row that is not UTF-8, or -1. It validates the text of all
// rows at once. If that is valid, a row can be invalid only by ending in the middle of a character.
func firstInvalidUTF8(text []byte, offsets []int32) int {
	allValid := utf8.Valid(text)
	for row, end := range offsets[1:] {
		endsMidCharacter := int(end) < len(text) && !utf8.RuneStart(text[end])
		if (!allValid || endsMidCharacter) && !utf8.Valid(text[offsets[row]:end]) {
			return row
		}
	}
	return -1
}
