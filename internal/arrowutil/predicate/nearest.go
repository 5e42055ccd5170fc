package predicate

import (
	"math"
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/scalar"
)

// Nearest returns the value of type t that is closest to a literal, as text without a time zone, and how that
// value compares with the literal. For 2.5 and int64, it returns "2" and OpLt. The value may be outside the
// range of t. The literal must not be NULL, and [Bind] must have accepted it for t.
func Nearest(t connector.Type, l connector.Literal) (string, connector.Op) {
	switch t.Kind() {
	case connector.KindBool:
		key, side, _ := nearestBool(l)
		return strconv.FormatBool(key != 0), side
	case connector.KindFloat64:
		key, side, _ := nearestFloat(l)
		f := math.Copysign(math.Float64frombits(uint64(max(key, -key))), float64(key)) // the reverse of floatKey
		return string(scalar.AppendFloat(nil, f)), side
	case connector.KindInt64:
		key, side, _ := nearestInteger(0)(l)
		return strconv.FormatInt(key, 10), side
	case connector.KindDecimal:
		exact, _ := parseNumber(l)
		key, side := floorClamped(exact.Mul(exact, powerOfTen(t.Scale())), 256)
		return string(scalar.AppendBigDecimal(nil, key, t.Scale())), side
	case connector.KindDate:
		key, side, _ := nearestTimestamp(t)(l)
		return string(scalar.AppendDate(nil, key)), side
	case connector.KindTimestamp, connector.KindDatetime:
		key, side, _ := nearestTimestamp(t)(l)
		return string(scalar.AppendTimestamp(nil, scalar.FromTicks(key, t.Scale()))), side
	case connector.KindTime:
		key, side, _ := nearestTime(t)(l)
		return string(scalar.AppendTime(nil, scalar.FromTicks(key, t.Scale()))), side
	}
	return l.Text, connector.OpEq
}
