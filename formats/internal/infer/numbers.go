package infer

import (
	"bytes"
	"math"
	"net/netip"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/numfmt"
	"github.com/berthdata/berth/internal/text/scalar"
)

// numberStats describes the numbers of a column. Until the data rules one out, it keeps both
// interpretations: with a decimal point and with a decimal comma.
type numberStats struct {
	formats.NumberHints // meaningless once a decimal mark is proven

	point, comma numberRange

	codeExample   string // the first number that may be a code, such as 007
	markedExample string // the first number with a comma, or else the first with a point

	hasFinite       bool // some number is neither NaN nor an infinity
	hasComma        bool
	hasNonIPv4      bool // some number cannot be an address such as 192.168.100.200
	hasSpacedGroups bool // some number has groups of digits but no point or comma, such as 1 234
	hasOddNonFinite bool // some NaN or infinity is written as no program writes it, such as the name Nan
}

// A numberRange says what a type needs to hold the numbers, under one decimal mark.
type numberRange struct {
	ruledOut bool // some number cannot be read with this mark

	exceedsInt64 bool // some number does not parse as an int64
	exceedsFloat bool // a float64 would lose digits of some number
	hasFraction  bool // some number is not written as an integer
	hasNonFinite bool

	wholeDigits int // the most digits before the mark
	scale       int // the most digits after it
}

// add reports whether value is a number under either decimal mark, and if so records it.
// If pointOnly is true, the value comes from a format such as JSON, which has neither decimal
// commas nor thousands separators.
func (s *numberStats) add(value []byte, pointOnly bool) bool {
	// The first two cases are shortcuts for numbers of which only the length is news.
	// An integer qualifies unless it may be the first that a float64 cannot hold.
	if n, ok := scalar.ParseInt(value); ok {
		fitsFloat := -1<<52 < n && n < 1<<52
		if fitsFloat || s.point.exceedsFloat && (pointOnly || s.comma.exceedsFloat) {
			digits := lengthWithoutSign(value)
			s.hasFinite, s.hasNonIPv4, s.Integers = true, true, true
			s.point.wholeDigits = max(s.point.wholeDigits, digits)
			s.comma.wholeDigits = max(s.comma.wholeDigits, digits)
			return true
		}
	}
	if s.hasFinite && s.comma.ruledOut && s.point.hasFraction {
		if scale, ok := scalar.FractionDigits(value, '.'); ok && isShortFraction(value, scale) {
			s.point.wholeDigits = max(s.point.wholeDigits, lengthWithoutSign(value)-scale-1)
			s.point.scale = max(s.point.scale, scale)
			return true
		}
	}

	if len(value) == 0 || value[0] > '9' && len(value) != len("NaN") && len(value) != len("Infinity") {
		return false
	}
	fitsPoint := s.point.add(value, '.', !pointOnly)
	needsCommaCheck := !pointOnly && (!fitsPoint || !s.comma.ruledOut)
	fitsComma := needsCommaCheck && s.comma.add(value, ',', true)
	if !fitsPoint && !fitsComma {
		return false
	}
	s.point.ruledOut = s.point.ruledOut || !fitsPoint
	s.comma.ruledOut = s.comma.ruledOut || !fitsComma
	s.recordNotation(value, pointOnly)
	return true
}

// recordNotation records how a number is written.
func (s *numberStats) recordNotation(number []byte, pointOnly bool) {
	isFinite := number[len(number)-1] <= '9'
	if isFinite {
		s.hasFinite = true
	} else if !slices.Contains(usualNonFinite, string(number)) {
		s.hasOddNonFinite = true
	}
	s.hasNonIPv4 = s.hasNonIPv4 || !isIPv4(number)
	if s.codeExample == "" && (numfmt.Format{JSON: pointOnly}).IsCode(number) {
		s.codeExample = string(number)
	}

	hasComma, hasPoint := bytes.IndexByte(number, ',') >= 0, bytes.IndexByte(number, '.') >= 0
	s.Points = s.Points || hasPoint
	s.PaddedDecimals = s.PaddedDecimals || numfmt.HasPaddedDecimals(number)
	if !hasComma && !hasPoint {
		s.Integers = s.Integers || isFinite
		s.hasSpacedGroups = s.hasSpacedGroups || bytes.ContainsAny(number, " \u00a0\u202f'’")
	} else if s.markedExample == "" || hasComma && !s.hasComma {
		s.markedExample, s.hasComma = string(number), hasComma
	}
}

// usualNonFinite lists the ways in which programs print NaN and the infinities.
var usualNonFinite = []string{"NaN", "nan", "Infinity", "-Infinity", "Inf", "-Inf", "inf", "-inf"}

func lengthWithoutSign(number []byte) int { return len(bytes.TrimPrefix(number, []byte{'-'})) }

func isIPv4(value []byte) bool {
	address, _ := netip.ParseAddr(string(value))
	return address.Is4()
}

// isShortFraction reports whether a number ends in a point and scale digits, is not a code,
// and is short enough for a float64 to keep all its digits.
func isShortFraction(number []byte, scale int) bool {
	point := len(number) - scale - 1
	return len(number) <= 16 && point >= 0 && number[point] == '.' &&
		!scalar.StartsLikeCode(number) && numfmt.LeadingDigits(number[point+1:]) == scale
}

// provenMark returns the only decimal mark that fits all the numbers, or 0.
func (s *numberStats) provenMark() byte {
	switch {
	case s.comma.ruledOut && !s.point.ruledOut && s.markedExample != "":
		return '.'
	case s.point.ruledOut && !s.comma.ruledOut:
		return ','
	}
	return 0
}

// add reports whether value is a number with the given decimal mark, and if so extends the range.
func (r *numberRange) add(value []byte, mark byte, allowGroups bool) bool {
	float, exact, isFloat := scalar.ParseFloat(value, mark)
	scale, isDecimal := scalar.FractionDigits(value, mark)
	if !isFloat && !isDecimal {
		var scratch [40]byte
		ungrouped := numfmt.Format{DecimalMark: mark}.Ungroup(scratch[:0], value)
		// The clone keeps scratch on the stack, so text that is not a number allocates nothing.
		return allowGroups && ungrouped != nil && r.add(bytes.Clone(ungrouped), mark, false)
	}

	_, isInt64 := scalar.ParseInt(value)
	r.exceedsInt64 = r.exceedsInt64 || !isInt64
	r.exceedsFloat = r.exceedsFloat || !exact
	r.hasFraction = r.hasFraction || !numfmt.IsInteger(value)
	r.hasNonFinite = r.hasNonFinite || !isDecimal || !isFloat
	r.scale = max(r.scale, scale)
	for r.wholeDigits <= connector.MaxPrecision && math.Abs(float) >= math.Pow10(r.wholeDigits) {
		r.wholeDigits++
	}
	return true
}

// narrowestType returns the preferred type that holds every number with all its digits, or
// the zero Type if none does.
func (r *numberRange) narrowestType() connector.Type {
	digits, precision := r.wholeDigits+r.scale, decimal128.MaxPrecision
	if digits > precision {
		precision = connector.MaxPrecision
	}
	fitsDecimal := !r.hasNonFinite && digits <= precision
	switch {
	case r.ruledOut:
	case !r.exceedsInt64:
		return connector.Int64
	case fitsDecimal && (!r.hasFraction || r.exceedsFloat):
		return connector.Decimal(precision, r.scale)
	case !r.exceedsFloat:
		return connector.Float64
	}
	return connector.Type{}
}
