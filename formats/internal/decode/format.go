package decode

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/numfmt"
	"github.com/berthdata/berth/formats/internal/simd"
)

// A Format is the type of a column together with the way its values are written.
type Format struct {
	Type     connector.Type // a time type has its digits of a second resolved
	Inferred bool           // the type was not declared

	Numbers numfmt.Format
	Dates   datefmt.Format
	Struct  *StructFormat // of a struct, or of the structs within an array
}

// FormatFromOptions returns what the options decimal_mark and date_format say about a column.
// The result has no type and no time zone. In JSON, the decimal mark is always a point.
func FormatFromOptions(o formats.Options, name string, isJSON bool) (f Format, err error) {
	mark := o.DecimalMark.For(name)
	if mark != "" && mark != "." && mark != "," {
		return f, connector.Errorf(connector.ErrInvalid, `decimal_mark must be "." or ",", not %q`, mark)
	}
	if mark != "" && !isJSON {
		f.Numbers.DecimalMark = mark[0]
	}
	if option := o.DateFormat.For(name); option != "" {
		f.Dates.Layout, err = datefmt.NewLayout(option)
	}
	return f, err
}

// IsNumeric reports whether the type is int64, float64 or a decimal.
func (f Format) IsNumeric() bool {
	kind := f.Type.Kind()
	return kind == connector.KindInt64 || kind == connector.KindFloat64 || kind == connector.KindDecimal
}

// IsTemporal reports whether the type is a date, a time, a datetime or a timestamp.
func (f Format) IsTemporal() bool {
	kind := f.Type.Kind()
	return kind == connector.KindDate || kind == connector.KindTime || kind == connector.KindDatetime || kind == connector.KindTimestamp
}

// QuotesPreventNull reports whether quotes keep a cell from matching null_values, so that
// "NA" in quotes is a value and NA without them is NULL.
func (f Format) QuotesPreventNull(isJSON bool) bool {
	switch f.Type.Kind() {
	case connector.KindJSON:
		return true
	case connector.KindString, connector.KindBytes:
		return !isJSON
	}
	return false
}

// simdForm returns the plain values that fit the column, or the zero Form if there are none.
func (f Format) simdForm() simd.Form {
	const int64Digits, float64Digits, maxScale = 18, 15, 15
	kind, point, scale := f.Type.Kind(), f.Numbers.Point(), int64(f.Type.Scale())
	switch {
	case kind == connector.KindInt64:
		return simd.Form{Kind: simd.Scaled, Point: point, Whole: int64Digits, Long: true}
	case kind == connector.KindDecimal && scale <= maxScale:
		precision := int64(min(f.Type.Precision(), int64Digits))
		return simd.Form{Kind: simd.Scaled, Point: point, Whole: precision - scale, Fraction: scale}
	case kind == connector.KindFloat64:
		return simd.Form{Kind: simd.Float, Point: point, Whole: float64Digits, Fraction: float64Digits, Long: true}
	}

	switch layout := f.Dates.Layout.FixedDate(); {
	case layout == nil:
	case kind == connector.KindDate:
		return simd.DateForm(simd.Date, layout, 0)
	case kind == connector.KindDatetime:
		return simd.DateForm(simd.Datetime, layout, scale)
	case kind == connector.KindTimestamp && f.Dates.Layout == nil: // A Z is rare outside ISO 8601.
		return simd.DateForm(simd.Timestamp, layout, scale)
	}
	return simd.Form{}
}

// A StructFormat has the format of each field of a struct. The zero value has no fields.
type StructFormat struct {
	names   []string
	formats []Format
	index   map[string]int // by name
}

// AddField adds a field after the existing ones.
func (s *StructFormat) AddField(name string, f Format) {
	if s.index == nil {
		s.index = map[string]int{}
	}
	s.index[name] = len(s.names)
	s.names = append(s.names, name)
	s.formats = append(s.formats, f)
}

// find returns the index of the field with the given key, or -1. It tries the field at expected
// first, because most objects have their keys in the same order.
func (s *StructFormat) find(key []byte, expected int) int {
	if expected < len(s.names) && s.names[expected] == string(key) {
		return expected
	}
	if i, ok := s.index[string(key)]; ok {
		return i
	}
	return -1
}
