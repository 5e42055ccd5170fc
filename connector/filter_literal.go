package connector

import (
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/berthdata/berth/internal/text/scalar"
)

// A Number is an exact number as text, such as "19.99". It carries decimals of
// any size in a [Filter], in [Rows] and in [FromSlice].
type Number string

// A Value is a Go value that a column can be compared with. A [time.Duration]
// is a time of day.
type Value interface {
	~string | ~bool | ~[]byte | ~float32 | ~float64 |
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		time.Time | Literal
}

// A Literal is a constant in a [Filter]. The zero Literal is NULL.
type Literal struct {
	// Kind is [KindDecimal] for every finite number, and [KindFloat64] for NaN and the infinities.
	// Any other literal is a string, bool, date, time, timestamp or bytes.
	Kind Kind

	// Text is the value with no quotes or escapes; for bytes, the bytes themselves.
	Text string
}

// LiteralOf returns value as a Literal. A float with a fraction stands for the
// shortest decimal that identifies it, so 19.99 equals the decimal 19.99.
func LiteralOf[V Value](value V) Literal {
	switch v := any(value).(type) {
	case Literal:
		return v
	case Number:
		return Literal{KindDecimal, string(v)}
	case json.Number:
		return Literal{KindDecimal, string(v)}
	case time.Time:
		if _, offset := v.Zone(); offset%60 != 0 { // RFC 3339 cannot write an offset that has seconds.
			v = v.UTC()
		}
		if v.Year() > 9999 {
			return Literal{KindTimestamp, "+" + v.Format(time.RFC3339Nano)}
		}
		return Literal{KindTimestamp, v.Format(time.RFC3339Nano)}
	case time.Duration:
		if v < 0 || v >= 24*time.Hour {
			return Literal{KindTime, v.String()} // It is not a time of day. The scan will refuse it, and quote this text.
		}
		return Literal{KindTime, time.Time{}.Add(v).Format("15:04:05.999999999")}
	}
	// Reflection also covers named types, such as type Status string.
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return Literal{KindDecimal, strconv.FormatInt(v.Int(), 10)}
	case v.CanUint():
		return Literal{KindDecimal, strconv.FormatUint(v.Uint(), 10)}
	case v.CanFloat():
		return floatLiteral(v.Float())
	case v.Kind() == reflect.Bool:
		return Literal{KindBool, strconv.FormatBool(v.Bool())}
	case v.Kind() == reflect.Slice:
		return Literal{KindBytes, string(v.Bytes())}
	default:
		return Literal{KindString, v.String()}
	}
}

func floatLiteral(f float64) Literal {
	text := string(scalar.AppendFloatAsDecimal(nil, f, 64))
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Literal{KindFloat64, text}
	}
	return Literal{KindDecimal, text}
}
