package postgres

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/text/render"
)

// An encoder appends a cell's length and then its binary form.
type encoder func(dst []byte, row int) []byte

// epochDays is the Unix day of 2000-01-01, from which PostgreSQL counts.
const epochDays = 10957

var be = binary.BigEndian

func encoderOf(arr arrow.Array, oid uint32) (encoder, error) {
	encode, err := valueEncoder(arr, oid)
	if arr.NullN() == 0 || err != nil {
		return encode, err
	}
	return func(dst []byte, row int) []byte {
		if arr.IsNull(row) {
			return be.AppendUint32(dst, math.MaxUint32)
		}
		return encode(dst, row)
	}, nil
}

func valueEncoder(arr arrow.Array, oid uint32) (encoder, error) {
	switch arr := arr.(type) {
	case *array.Boolean:
		return func(dst []byte, row int) []byte {
			if arr.Value(row) {
				return append(dst, 0, 0, 0, 1, 1)
			}
			return append(dst, 0, 0, 0, 1, 0)
		}, nil
	case *array.Int16:
		return func(dst []byte, row int) []byte {
			return be.AppendUint16(be.AppendUint32(dst, 2), uint16(arr.Value(row)))
		}, nil
	case *array.Int32, *array.Float32:
		return fourBytes(arr, 0), nil
	case *array.Date32:
		return fourBytes(arr, epochDays), nil
	case *array.Int64, *array.Float64, *array.Time64:
		return eightBytes(arr, 0), nil
	case *array.Timestamp:
		return eightBytes(arr, epochDays*86400e6), nil
	case *array.Binary:
		return func(dst []byte, row int) []byte {
			return append(be.AppendUint32(dst, uint32(arr.ValueLen(row))), arr.Value(row)...)
		}, nil
	case *array.String:
		if oid == oidJSONB { // The binary form of jsonb starts with a version number.
			return sized(func(dst []byte, row int) []byte { return append(append(dst, 1), arr.Value(row)...) }), nil
		}
		return func(dst []byte, row int) []byte {
			text := arr.Value(row)
			return append(be.AppendUint32(dst, uint32(len(text))), text...)
		}, nil
	case array.ExtensionArray:
		return valueEncoder(arr.Storage(), oid)
	case *array.List:
		return lists(arr, oid)
	}
	text, err := render.Text(arr) // Only decimals are left.
	var digits []byte
	return sized(func(dst []byte, row int) []byte {
		digits = text(digits[:0], row)
		return appendNumeric(dst, digits)
	}), err
}

func fourBytes(arr arrow.Array, epoch uint32) encoder {
	values := arrow.GetValues[uint32](arr.Data(), 1)
	return func(dst []byte, row int) []byte { return be.AppendUint64(dst, 4<<32|uint64(values[row]-epoch)) }
}

func eightBytes(arr arrow.Array, epoch uint64) encoder {
	values := arrow.GetValues[uint64](arr.Data(), 1)
	return func(dst []byte, row int) []byte { return be.AppendUint64(be.AppendUint32(dst, 8), values[row]-epoch) }
}

// sized returns an encoder that prefixes the output of encode with its length.
func sized(encode encoder) encoder {
	return func(dst []byte, row int) []byte {
		at := len(dst)
		dst = encode(append(dst, 0, 0, 0, 0), row)
		be.PutUint32(dst[at:], uint32(len(dst)-at-4))
		return dst
	}
}

func lists(arr *array.List, oid uint32) (encoder, error) {
	element, err := encoderOf(arr.ListValues(), oid)
	return sized(func(dst []byte, row int) []byte {
		first, end := arr.ValueOffsets(row)
		for _, word := range [...]uint32{1, 1, oid, uint32(end - first), 1} { // dimensions, NULLs, type, length, first index
			dst = be.AppendUint32(dst, word)
		}
		for i := first; i < end; i++ {
			dst = element(dst, int(i))
		}
		return dst
	}), err
}

// appendNumeric converts the text of a decimal to PostgreSQL's binary form: digits in base 10,000, grouped
// outwards from the decimal point.
func appendNumeric(dst, text []byte) []byte {
	sign := 0
	if text[0] == '-' {
		sign, text = 0x4000, text[1:]
	}
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	before, after := (len(whole)+3)/4, (len(fraction)+3)/4
	for _, word := range [...]int{before + after, before - 1, sign, len(fraction)} { // groups, weight of the first, sign, scale
		dst = be.AppendUint16(dst, uint16(word))
	}
	for at := len(whole) - 4*before; at < len(whole); at += 4 {
		dst = be.AppendUint16(dst, group(whole, at))
	}
	for at := 0; at < len(fraction); at += 4 {
		dst = be.AppendUint16(dst, group(fraction, at))
	}
	return dst
}

// group parses the four digits at an index. Positions outside digits count as zeros.
func group(digits []byte, at int) (value uint16) {
	for i := at; i < at+4; i++ {
		if value *= 10; uint(i) < uint(len(digits)) {
			value += uint16(digits[i] - '0')
		}
	}
	return value
}
