package predicate

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/scalar"
)

// The functions in this file implement ordering.nearest for each type. A string literal may stand for a date or a
// time, but not for a number.

func mismatch(l connector.Literal) error { return fmt.Errorf("it cannot be compared with %.100s", l) }

func mismatchUnless(ok bool, l connector.Literal) error {
	if ok {
		return nil
	}
	return mismatch(l)
}

func nearestText(l connector.Literal) (string, connector.Op, error) {
	return l.Text, connector.OpEq, mismatchUnless(l.Kind == connector.KindString, l)
}

func nearestBytes(l connector.Literal) (string, connector.Op, error) {
	return l.Text, connector.OpEq, mismatchUnless(l.Kind == connector.KindBytes || l.Kind == connector.KindString, l)
}

func nearestBool(l connector.Literal) (int64, connector.Op, error) {
	value, ok := scalar.ParseBool([]byte(l.Text))
	return int64(bit(value)), connector.OpEq, mismatchUnless(ok && l.Kind == connector.KindBool, l)
}

// nearestFloat rounds a literal with a fraction as a file's cell would be rounded, so that 0.1 equals
// the float 0.1. It compares an integer exactly, so that no float equals 2^53 + 1.
func nearestFloat(l connector.Literal) (int64, connector.Op, error) {
	exact, err := parseNumber(l)
	f, _ := strconv.ParseFloat(l.Text, 64) // Beyond the range it gives an infinity.
	side := 0
	switch {
	case err != nil || l.Kind == connector.KindFloat64: // The literal is invalid, or is exactly a float.
	case math.IsInf(f, 0):
		side = exact.Sign()
	case f == 0 || !strings.ContainsAny(l.Text, ".eE"):
		side = new(big.Rat).SetFloat64(f).Cmp(exact)
	}
	return floatKey(f), toOp(side), err
}

func nearestInteger(scale int) func(connector.Literal) (int64, connector.Op, error) {
	return func(l connector.Literal) (int64, connector.Op, error) {
		if v, ok := scalar.ParseInt([]byte(l.Text)); ok && scale == 0 && l.Kind == connector.KindDecimal {
			return v, connector.OpEq, nil
		}
		exact, err := parseNumber(l)
		if err != nil {
			return 0, 0, err
		}
		key, side := floorClamped(exact.Mul(exact, powerOfTen(scale)), 64)
		return key.Int64(), side, nil
	}
}

// nearestWide gives keys like those of wideKeys.
func nearestWide(t connector.Type) func(connector.Literal) (string, connector.Op, error) {
	size := byteWidth(t.Arrow())
	return func(l connector.Literal) (string, connector.Op, error) {
		exact, err := parseNumber(l)
		if err != nil {
			return "", 0, err
		}
		key, side := floorClamped(exact.Mul(exact, powerOfTen(t.Scale())), 8*size)
		return string(key.Add(key, signBit(8*size)).FillBytes(make([]byte, size))), side, nil
	}
}

var zoneSuffix = regexp.MustCompile(`(?i) ?(Z|UTC|[-+]\d\d(:?\d\d)?)$`)

// nearestTimestamp treats a literal without an offset as UTC. For a column without a time zone, it ignores the
// literal's offset and compares wall-clock times.
func nearestTimestamp(t connector.Type) func(connector.Literal) (int64, connector.Op, error) {
	perSecond := powerOfTen(t.Scale())
	if t == connector.Date {
		perSecond = big.NewRat(1, 86400)
	}
	return func(l connector.Literal) (int64, connector.Op, error) {
		m, ok := scalar.ParseTimestamp([]byte(l.Text))
		if ok && m.Zoned && t.Kind() != connector.KindTimestamp {
			m, ok = scalar.ParseTimestamp([]byte(zoneSuffix.ReplaceAllString(l.Text, "")))
		}
		if l.Kind == connector.KindDate {
			_, ok = scalar.ParseDate([]byte(l.Text))
		} else if l.Kind != connector.KindString && l.Kind != connector.KindTimestamp && l.Kind != connector.KindDatetime {
			return 0, 0, mismatch(l)
		}
		if !ok {
			return 0, 0, fmt.Errorf("%.100s is not a date such as 2024-03-25, or a time such as 2024-03-25 09:45:00Z", l)
		}
		key, side := nearestTicks(m, perSecond)
		return key, side, nil
	}
}

func nearestTime(t connector.Type) func(connector.Literal) (int64, connector.Op, error) {
	return func(l connector.Literal) (int64, connector.Op, error) {
		m, ok := scalar.ParseTime([]byte(l.Text))
		key, side := nearestTicks(m, powerOfTen(t.Scale()))
		return key, side, mismatchUnless(ok && (l.Kind == connector.KindTime || l.Kind == connector.KindString), l)
	}
}

func nearestTicks(m scalar.Timestamp, perSecond *big.Rat) (int64, connector.Op) {
	seconds := big.NewRat(int64(m.Nanos), 1e9)
	seconds.Add(seconds, big.NewRat(m.Seconds, 1))
	key, side := floorClamped(seconds.Mul(seconds, perSecond), 64)
	return key.Int64(), side
}

var numberSyntax = regexp.MustCompile(`^([-+]?(?:\d+\.?\d*|\.\d+))(?:[eE]([-+]?\d+))?$`)

// parseNumber returns the value of a numeric literal. An infinity, a NaN, and an
// exponent too large to work out become a number beyond every column's range.
func parseNumber(l connector.Literal) (*big.Rat, error) {
	const beyond = 400
	text := l.Text
	if f, err := strconv.ParseFloat(text, 64); err == nil && l.Kind == connector.KindFloat64 {
		if math.IsInf(f, -1) {
			return new(big.Rat).Neg(powerOfTen(beyond)), nil
		} else if math.IsInf(f, 1) || math.IsNaN(f) {
			return powerOfTen(beyond), nil
		}
	} else if l.Kind != connector.KindDecimal {
		return nil, mismatch(l)
	}
	m := numberSyntax.FindStringSubmatch(text)
	if m == nil {
		return nil, fmt.Errorf("%.100q is not a number", text)
	}
	exact, ok := new(big.Rat).SetString(m[1])
	if !ok {
		return nil, fmt.Errorf("%.100q… has too many digits", text)
	}
	exponent, _ := strconv.Atoi(cmp.Or(m[2], "0")) // Beyond the range it gives the nearest int.
	limit := beyond + len(m[1])
	return exact.Mul(exact, powerOfTen(max(-limit, min(exponent, limit)))), nil
}

// floorClamped returns the greatest integer of the given bit width that is at most x, or the smallest such integer if
// x is below the range. It also returns how that integer compares with x.
func floorClamped(x *big.Rat, bits int) (*big.Int, connector.Op) {
	n := new(big.Int).Div(x.Num(), x.Denom())
	if low := new(big.Int).Neg(signBit(bits)); n.Cmp(low) < 0 {
		n = low
	} else if high := low.Not(low); n.Cmp(high) > 0 {
		n = high
	}
	return n, toOp(new(big.Rat).SetInt(n).Cmp(x))
}

// signBit returns 2^(bits-1).
func signBit(bits int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(bits-1)) }

func powerOfTen(exponent int) *big.Rat {
	p := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exponent, -exponent))), nil))
	if exponent < 0 {
		return p.Inv(p)
	}
	return p
}

// toOp turns -1, 0 and 1 into OpLt, OpEq and OpGt.
func toOp(comparison int) connector.Op { return 1 << (comparison + 1) }
