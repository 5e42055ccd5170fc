package text

import (
	"bytes"
	"math"
	"net/netip"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A numberProfile follows the numbers of a column under both decimal marks.
type numberProfile struct {
	formats.NumberHints // meaningless once a decimal mark is proven

	point, comma numberFacts
	finite       bool   // there is a number beside NaN and the infinities
	code         string // the first that looks more like a code
	marked       string // the first with a point or a comma
	hasComma     bool
	unlikeIPv4   bool // one could not be an address such as 192.168.100.200
	spaced       bool // one has groups of digits and no point or comma
	wordLike     bool // one is spelled as no program spells NaN or an infinity, such as the name Nan
}

// numberFacts are what holds of the numbers, given one decimal mark.
type numberFacts struct {
	ruledOut   bool
	notInt64   bool
	fractional bool // one is not written as a whole number
	notFloat   bool // a float64 would lose digits of one
	nonFinite  bool
	whole      int // the most digits before the mark
	scale      int // the most digits after it
}

// add takes in value, if it is a number under either mark. JSON has only the point.
func (p *numberProfile) add(value []byte, json bool) bool {
	// Of a whole number there is only its length to learn, unless it is the first that a float64 loses.
	if n, ok := scalar.ParseInt(value); ok && (-1<<52 < n && n < 1<<52 || p.point.notFloat && (json || p.comma.notFloat)) {
		p.finite, p.unlikeIPv4, p.Integers = true, true, true
		p.point.whole, p.comma.whole = max(p.point.whole, unsigned(value)), max(p.comma.whole, unsigned(value))
		return true
	}
	if scale, ok := scalar.FractionDigits(value, '.'); ok && p.finite && p.comma.ruledOut && p.point.fractional && isShort(value, scale) {
		p.point.whole, p.point.scale = max(p.point.whole, unsigned(value)-scale-1), max(p.point.scale, scale)
		return true
	}
	if len(value) == 0 || value[0] > '9' && len(value) != len("NaN") && len(value) != len("Infinity") {
		return false
	}
	asPoint := p.point.add(value, '.', !json)
	asComma := !json && (!asPoint || !p.comma.ruledOut) && p.comma.add(value, ',', true)
	if !asPoint && !asComma {
		return false
	}
	p.point.ruledOut, p.comma.ruledOut = p.point.ruledOut || !asPoint, p.comma.ruledOut || !asComma
	finite := value[len(value)-1] <= '9'
	p.finite, p.wordLike = p.finite || finite, p.wordLike || !finite && !slices.Contains(nonFiniteSpellings, string(value))
	p.unlikeIPv4 = p.unlikeIPv4 || !isIPv4(value)
	if p.code == "" && (scalar.StartsLikeCode(value) || !json && scalar.IsLetteredCode(value)) {
		p.code = string(value)
	}
	hasComma, hasPoint := bytes.IndexByte(value, ',') >= 0, bytes.IndexByte(value, '.') >= 0
	p.Points, p.PaddedDecimals = p.Points || hasPoint, p.PaddedDecimals || hasPaddedDecimals(value)
	if !hasComma && !hasPoint {
		p.Integers = p.Integers || finite
		p.spaced = p.spaced || bytes.ContainsAny(value, " \u00a0\u202f'’")
	} else if p.marked == "" || hasComma && !p.hasComma {
		p.marked, p.hasComma = string(value), hasComma
	}
	return true
}

// nonFiniteSpellings are how programs print the floats that have no digits.
var nonFiniteSpellings = []string{"NaN", "nan", "Infinity", "-Infinity", "Inf", "-Inf", "inf", "-inf"}

// unsigned returns the length of a number without its minus sign.
func unsigned(value []byte) int { return len(bytes.TrimPrefix(value, []byte{'-'})) }

func isIPv4(value []byte) bool {
	address, _ := netip.ParseAddr(string(value))
	return address.Is4()
}

// isShort tells whether a number is written with a point and scale digits after
// it, and has so few that a float64 is sure to keep them.
func isShort(value []byte, scale int) bool {
	return len(value) <= 16 && scale < len(value) && value[len(value)-scale-1] == '.' && !scalar.StartsLikeCode(value) &&
		digitRun(value[len(value)-scale:]) == scale
}

func (f *numberFacts) add(value []byte, mark byte, groups bool) bool {
	float, faithful, isFloat := scalar.ParseFloat(value, mark)
	scale, isNumeral := scalar.FractionDigits(value, mark)
	if !isFloat && !isNumeral {
		var scratch [40]byte
		plain := numerals{mark: mark}.ungroup(scratch[:0], value)
		return groups && plain != nil && f.add(bytes.Clone(plain), mark, false)
	}
	_, isInt64 := scalar.ParseInt(value)
	f.notInt64 = f.notInt64 || !isInt64
	f.fractional = f.fractional || !isInteger(value)
	f.notFloat = f.notFloat || !faithful
	f.nonFinite = f.nonFinite || !isNumeral || !isFloat
	f.scale = max(f.scale, scale)
	for f.whole <= connector.MaxPrecision && math.Abs(float) >= math.Pow10(f.whole) {
		f.whole++
	}
	return true
}

// proven returns the decimal mark that the column itself proves, or 0.
func (p *numberProfile) proven() byte {
	switch {
	case p.comma.ruledOut && !p.point.ruledOut && p.marked != "":
		return '.'
	case p.point.ruledOut && !p.comma.ruledOut:
		return ','
	}
	return 0
}

// narrowest returns the first type that holds all the numbers with all their
// digits, or the zero Type.
func (f *numberFacts) narrowest() connector.Type {
	precision := decimal128.MaxPrecision
	if f.whole+f.scale > precision {
		precision = connector.MaxPrecision
	}
	isDecimal := !f.nonFinite && f.whole+f.scale <= precision
	switch {
	case f.ruledOut:
	case !f.notInt64:
		return connector.Int64
	case isDecimal && (!f.fractional || f.notFloat):
		return connector.Decimal(precision, f.scale)
	case !f.notFloat:
		return connector.Float64
	}
	return connector.Type{}
}
