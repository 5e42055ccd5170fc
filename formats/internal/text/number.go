package text

import (
	"bytes"
	"cmp"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/scalar"
)

// numerals is how a column spells its numbers.
type numerals struct {
	mark     byte // the decimal mark; 0 if unproven, which reads as a point and allows no groups
	inferred bool // the type is a guess, so even 12.0 is no integer
	strict   bool // the user did not declare the type, so text such as 007 must not pass for a number
	json     bool // 12E3 is always a number

	requested bool // the type is that of the column to which a consumer writes the numbers

	sampled formats.NumberHints // what the sample showed, if the mark is unproven
}

func (n numerals) point() byte { return cmp.Or(n.mark, '.') }

// isCode reports whether b, which parses as a number, may be a code such as 007 or 12E3.
func (n numerals) isCode(b []byte) bool {
	return scalar.StartsLikeCode(b) || !n.json && scalar.IsLetteredCode(b)
}

func isInteger(b []byte) bool {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		b = b[1:]
	}
	return digitRun(b) == len(b)
}

func (n numerals) int64(b []byte) (int64, bool) {
	if v, ok := scalar.ParseInt(b); ok || n.inferred {
		return v, ok
	}
	v, ok := scalar.ParseWhole(b, n.point())
	return v, ok && (!n.strict || !n.isCode(b))
}

// float64 rounds only where the user chose the type, and never a whole number,
// which may well be an identifier.
func (n numerals) float64() func([]byte) (float64, bool) {
	point := n.point()
	return func(b []byte) (float64, bool) {
		f, faithful, ok := scalar.ParseFloat(b, point)
		if n.strict { // Only a whole number can be like 12E3, which spares fractions the search.
			return f, faithful && !scalar.StartsLikeCode(b) && (f != math.Trunc(f) || !n.isCode(b))
		}
		return f, faithful || ok && !isInteger(b)
	}
}

func (n numerals) decimal128(precision, scale int) func([]byte) (decimal128.Num, bool) {
	point := n.point()
	return func(b []byte) (decimal128.Num, bool) {
		d, ok := scalar.ParseDecimal(b, point, precision, scale)
		return d, ok && (!n.strict || !n.isCode(b))
	}
}

func (n numerals) decimal256(precision, scale int) func([]byte) (decimal256.Num, bool) {
	return func(b []byte) (decimal256.Num, bool) {
		d, ok := scalar.ParseDecimal256(b, n.point(), precision, scale)
		return d, ok && (!n.strict || !n.isCode(b))
	}
}

// groupMarks may stand between groups of digits, beside the point or comma that
// is not the decimal mark.
var groupMarks = []string{" ", "\u00a0", "\u202f", "'", "’"}

// ungroup appends b without the marks between its groups of digits. It returns
// nil unless they are placed as in 1,234,567 or 12,34,567.
func (n numerals) ungroup(dst, b []byte) []byte {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		dst, b = append(dst, b[0]), b[1:]
	}
	size := digitRun(b)
	if n.mark == 0 || size == 0 || size > 3 || b[0] == '0' {
		return nil
	}
	between := string(rune('.' + ',' - n.mark))
	for _, mark := range groupMarks {
		if bytes.HasPrefix(b[size:], []byte(mark)) {
			between = mark
		}
	}
	for groups := 0; ; groups++ {
		dst, b = append(dst, b[:size]...), b[size:]
		rest, more := bytes.CutPrefix(b, []byte(between))
		if !more {
			if groups == 0 || size != 3 || len(b) > 0 && b[0] != n.mark {
				return nil
			}
			return append(dst, b...)
		}
		if b, size = rest, digitRun(rest); size != 3 && (size != 2 || between != ",") {
			return nil
		}
	}
}

func digitRun(b []byte) (n int) {
	for n < len(b) && b[n]-'0' <= 9 {
		n++
	}
	return n
}

// declaredBool also takes the short forms, which are too weak to infer from.
func declaredBool(b []byte) (value, ok bool) {
	if value, ok = scalar.ParseBool(b); ok || len(b) > len("yes") {
		return value, ok
	}
	switch string(bytes.ToLower(b)) {
	case "1", "t", "y", "yes":
		return true, true
	case "0", "f", "n", "no":
		return false, true
	}
	return false, false
}
