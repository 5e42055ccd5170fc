package connector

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
)

// A spellFunc appends the text of the Go value in cell.
type spellFunc func(dst []byte, cell unsafe.Pointer) ([]byte, error)

// speller returns the spellFunc of t, or nil if its values have no text.
func speller(t reflect.Type) spellFunc {
	reflected := func(spell func(dst []byte, v reflect.Value) []byte) spellFunc {
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			return spell(dst, reflect.NewAt(t, cell).Elem()), nil
		}
	}
	switch {
	case reflect.PointerTo(t).Implements(marshalerType):
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			text, err := reflect.NewAt(t, cell).Interface().(encoding.TextMarshaler).MarshalText()
			return append(dst, text...), err
		}
	case t.Kind() == reflect.String, isBytes(t): // A slice begins as a string does.
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) { return append(dst, *(*string)(cell)...), nil }
	case t.Kind() == reflect.Float64:
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			return appendDigits(dst, *(*float64)(cell), 64), nil
		}
	case t.Kind() == reflect.Float32:
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			return appendDigits(dst, float64(*(*float32)(cell)), 32), nil
		}
	case t.Kind() == reflect.Uint64:
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			return strconv.AppendUint(dst, *(*uint64)(cell), 10), nil
		}
	case isInt(t):
		return reflected(func(dst []byte, v reflect.Value) []byte { return strconv.AppendInt(dst, v.Int(), 10) })
	case isUint(t):
		return reflected(func(dst []byte, v reflect.Value) []byte { return strconv.AppendUint(dst, v.Uint(), 10) })
	}
	return nil
}

// formatDuration is the spellFunc of a time.Duration in a column of text. It gives the text of a
// time of day, with a sign and any number of hours.
func formatDuration(dst []byte, cell unsafe.Pointer) ([]byte, error) {
	return render.AppendDuration(dst, *(*int64)(cell), time.Nanosecond), nil
}

// documentSpeller takes a string or bytes as JSON, and marshals anything else.
func documentSpeller(t reflect.Type) spellFunc {
	if t.Kind() == reflect.String || isBytes(t) {
		spell := speller(t)
		return func(dst []byte, cell unsafe.Pointer) ([]byte, error) {
			out, err := spell(dst, cell)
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

func textEncoder(column Type, spell spellFunc) encoder {
	if spell == nil {
		return nil
	}
	var all []byte
	return func(src cells) (_ arrow.ArrayData, fault *cellError) {
		ends, offsets := pool.Buffer[int32](pool.Allocator, len(src)+1)
		text := all[:0]
		offsets[0] = 0
		for row, cell := range src {
			if cell != nil {
				var err error
				if text, err = spell(text, cell); err != nil {
					return nil, &cellError{row, err.Error()}
				}
			}
			if offsets[row+1] = int32(len(text)); len(text) > math.MaxInt32 {
				return nil, &cellError{row, "the values of one batch hold more than 2 GiB"}
			}
		}
		if all = text; column != Bytes {
			if row := notUTF8(text, offsets); row >= 0 {
				return nil, &cellError{row, fmt.Sprintf("%.80q is not UTF-8", text[offsets[row]:offsets[row+1]])}
			}
		}
		buf, values := pool.Buffer[byte](pool.Allocator, len(text))
		copy(values, text)
		return assemble(column, src, []*memory.Buffer{ends, buf}), nil
	}
}

// notUTF8 returns the first row that is not UTF-8, or -1. If the whole is valid,
// only a row that the next one cuts within a character can be at fault.
func notUTF8(text []byte, offsets []int32) int {
	valid := utf8.Valid(text)
	for row, end := range offsets[1:] {
		if (!valid || int(end) < len(text) && !utf8.RuneStart(text[end])) && !utf8.Valid(text[offsets[row]:end]) {
			return row
		}
	}
	return -1
}
