package predicate

import (
	"math"
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/scalar"
)

// Nearest returns, as text with no zone, the value of t that is next to a literal,
// and how it compares with that: for 2.5 and int64, "2" and less. It may lie beyond
// the range of t. The literal is not NULL, and [Bind] has accepted it for t.
func Nearest(t connector.Type, l connector.Literal) (string, connector.Op) {
	switch t.Kind() {
	case connector.KindBool:
		key, side, _ := nearestBool(l)
		return strconv.FormatBool(key != 0), side
	case connector.KindFloat64:
		key, side, _ := nearestFloat(l)
		f := math.Copysign(math.Float64frombits(uint64(max(key, -key))), float64(key))
		return string(scalar.AppendFloat(nil, f)), side
	case connector.KindInt64:
		key, side, _ := nearestInteger(0)(l)
		return strconv.FormatInt(key, 10), side
	case connector.KindDecimal:
		exact, _ := number(l)
		key, side := floor(exact.Mul(exact, power(t.Scale())), 256)
		return string(scalar.AppendBigDecimal(nil, key, t.Scale())), side
	case connector.KindDate:
		key, side, _ := nearestMoment(t)(l)
		return string(scalar.AppendDate(nil, key)), side
	case connector.KindTimestamp, connector.KindDatetime:
		key, side, _ := nearestMoment(t)(l)
		return string(scalar.AppendTimestamp(nil, scalar.MomentOf(key, t.Scale()))), side
	case connector.KindTime:
		key, side, _ := nearestTime(t)(l)
		return string(scalar.AppendTime(nil, scalar.MomentOf(key, t.Scale()))), side
	}
	return l.Text, connector.OpEq
}
