package numfmt

import (
	"bytes"
	"cmp"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A Format says how the numbers of one column are written, and how strictly to parse them.
type Format struct {
	// DecimalMark is '.' or ',', or 0 if neither an option nor the data has established it.
	// A mark of 0 reads as a point, but allows no thousands separators.
	DecimalMark byte
	// Sampled is what the sample showed about the mark. It is set only if DecimalMark is 0.
	Sampled formats.NumberHints

	// Inferred says that the type is a guess, so that even 12.0 is not accepted as an integer.
	Inferred bool
	// Strict says that the user did not choose the type, so that a code such as 007 and an
	// amount such as $5 are not accepted as numbers.
	Strict bool
	// JSON says that the text is JSON, where 12E3 is always a number and never a code.
	JSON bool
	// Requested says that the type is that of a destination column to which the numbers are
	// being written. It changes only the advice in errors.
	Requested bool
}

// Point returns the character that is read as the decimal mark.
func (f Format) Point() byte { return cmp.Or(f.DecimalMark, '.') }

// IsCode reports whether text that parses as a number may be a code, such as 007 or 12E3.
func (f Format) IsCode(text []byte) bool {
	return scalar.StartsLikeCode(text) || !f.JSON && scalar.IsLetteredCode(text)
}

// ParseInt64 parses an integer. Unless the type is inferred, it also accepts other ways to
// write a whole number, such as 12.0.
func (f Format) ParseInt64(text []byte) (int64, bool) {
	if value, ok := scalar.ParseInt(text); ok || f.Inferred {
		return value, ok
	}
	value, ok := scalar.ParseWhole(text, f.Point())
	return value, ok && (!f.Strict || !f.IsCode(text))
}

// Float64Parser returns a function that parses a float64. The function rounds only if the
// user chose the type. It never rounds a whole number, which may be an identifier.
func (f Format) Float64Parser() func([]byte) (float64, bool) {
	point := f.Point()
	return func(text []byte) (float64, bool) {
		value, exact, ok := scalar.ParseFloat(text, point)
		if f.Strict {
			// Only a whole number can be a code such as 12E3, so fractions skip that slower check.
			return value, exact && !scalar.StartsLikeCode(text) && (value != math.Trunc(value) || !f.IsCode(text))
		}
		return value, exact || ok && !IsInteger(text)
	}
}

// Decimal128Parser returns a function that parses a decimal of up to 38 digits, without rounding.
func (f Format) Decimal128Parser(precision, scale int) func([]byte) (decimal128.Num, bool) {
	point := f.Point()
	return func(text []byte) (decimal128.Num, bool) {
		value, ok := scalar.ParseDecimal(text, point, precision, scale)
		return value, ok && (!f.Strict || !f.IsCode(text))
	}
}

// Decimal256Parser is like [Format.Decimal128Parser] for wider decimals.
func (f Format) Decimal256Parser(precision, scale int) func([]byte) (decimal256.Num, bool) {
	return func(text []byte) (decimal256.Num, bool) {
		value, ok := scalar.ParseDecimal256(text, f.Point(), precision, scale)
		return value, ok && (!f.Strict || !f.IsCode(text))
	}
}

// groupSeparators may stand between groups of digits under either decimal mark.
var groupSeparators = []string{" ", "\u00a0", "\u202f", "'", "’"}

// Ungroup appends text to dst without its thousands separators. It returns nil unless the
// decimal mark is known and the digits are grouped as in 1,234,567 or, in the Indian style,
// 12,34,567.
func (f Format) Ungroup(dst, text []byte) []byte {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		dst, text = append(dst, text[0]), text[1:]
	}
	groupSize := LeadingDigits(text)
	if f.DecimalMark == 0 || groupSize == 0 || groupSize > 3 || text[0] == '0' {
		return nil
	}
	separator := f.groupSeparator(text[groupSize:])
	for separators := 0; ; separators++ {
		dst, text = append(dst, text[:groupSize]...), text[groupSize:]
		rest, found := bytes.CutPrefix(text, []byte(separator))
		if !found {
			endsWell := groupSize == 3 && (len(text) == 0 || text[0] == f.DecimalMark)
			if separators == 0 || !endsWell {
				return nil
			}
			return append(dst, text...)
		}
		text, groupSize = rest, LeadingDigits(rest)
		isIndianGroup := groupSize == 2 && separator == ","
		if groupSize != 3 && !isIndianGroup {
			return nil
		}
	}
}

// groupSeparator returns the entry of groupSeparators that text starts with. If there is none,
// it returns whichever of the point and the comma is not the decimal mark.
func (f Format) groupSeparator(text []byte) string {
	for _, separator := range groupSeparators {
		if bytes.HasPrefix(text, []byte(separator)) {
			return separator
		}
	}
	if f.DecimalMark == ',' {
		return "."
	}
	return ","
}

// WithoutGroups returns text without its thousands separators, or text itself if
// [Format.Ungroup] finds none.
func (f Format) WithoutGroups(text []byte) []byte {
	if ungrouped := f.Ungroup(nil, text); ungrouped != nil {
		return ungrouped
	}
	return text
}

// LeadingDigits returns the number of ASCII digits at the start of text.
func LeadingDigits(text []byte) (count int) {
	for count < len(text) && text[count]-'0' <= 9 {
		count++
	}
	return count
}

// IsInteger reports whether text has nothing but digits after an optional sign.
func IsInteger(text []byte) bool {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		text = text[1:]
	}
	return LeadingDigits(text) == len(text)
}

// HasPaddedDecimals reports whether a number has three digits after a point, of which the
// last is a zero, as 3.000 and 1.080 do. See [formats.NumberHints] for why that matters.
func HasPaddedDecimals(number []byte) bool {
	return len(number) >= len("1.000") && number[len(number)-len(".000")] == '.' && bytes.HasSuffix(number, []byte("0"))
}
