package pushdown

import (
	"encoding/json"
	"math"
	"math/big"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
)

// A constant is a value in a plan. In a comparison, it has the type of the column.
type constant struct {
	Type struct {
		ID   string
		Info struct {
			Scale            int
			Alias, Collation string
		} `json:"type_info"`
	}
	IsNull bool `json:"is_null"`
	Value  json.RawMessage
}

// literal converts the constant. It returns false if DuckDB might compare the type differently
// from Berth, or if the value is a special one such as an infinite date.
func (c constant) literal() (connector.Literal, bool) {
	if c.IsNull || c.Type.Info.Alias != "" || c.Type.Info.Collation != "" {
		return connector.Literal{}, false
	}
	switch c.Type.ID {
	case "VARCHAR":
		return decode(c, func(s string) (connector.Literal, bool) {
			return connector.LiteralOf(s), !strings.ContainsRune(s, utf8.RuneError) // U+FFFD may have replaced an invalid byte.
		})
	case "BOOLEAN":
		return decode(c, func(b bool) (connector.Literal, bool) { return connector.LiteralOf(b), true })
	case "DOUBLE":
		return decode(c, func(f float64) (connector.Literal, bool) { return connector.LiteralOf(f), true })
	case "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UBIGINT", "DECIMAL":
		return c.number()
	case "DATE":
		return decode(c, func(days int32) (connector.Literal, bool) {
			const secondsPerDay = 24 * 60 * 60
			return timeLiteral(connector.KindDate, time.DateOnly, time.Unix(int64(days)*secondsPerDay, 0))
		})
	case "TIMESTAMP", "TIMESTAMP WITH TIME ZONE": // A column without a time zone ignores that of the literal.
		return decode(c, func(micros int64) (connector.Literal, bool) {
			return timeLiteral(connector.KindTimestamp, time.RFC3339Nano, time.UnixMicro(micros))
		})
	case "TIMESTAMP_NS", "TIMESTAMPTZ_NS":
		return decode(c, func(nanos int64) (connector.Literal, bool) {
			l, _ := timeLiteral(connector.KindTimestamp, time.RFC3339Nano, time.Unix(0, nanos))
			isFinite := nanos > -math.MaxInt64 && nanos < math.MaxInt64 // DuckDB uses the extremes for infinity.
			return l, isFinite
		})
	}
	return connector.Literal{}, false
}

func decode[T any](c constant, convert func(T) (connector.Literal, bool)) (connector.Literal, bool) {
	var value T
	if json.Unmarshal(c.Value, &value) != nil {
		return connector.Literal{}, false
	}
	return convert(value)
}

// timeLiteral formats a time in UTC. It returns false if the year is not between 1 and 9999.
func timeLiteral(kind connector.Kind, layout string, t time.Time) (connector.Literal, bool) {
	t = t.UTC()
	return connector.Literal{Kind: kind, Text: t.Format(layout)}, t.Year() >= 1 && t.Year() <= 9999
}

// number converts an integer or a decimal. DuckDB writes a decimal as its unscaled integer, and a
// 128-bit integer as two halves.
func (c constant) number() (connector.Literal, bool) {
	n := new(big.Int)
	if n.UnmarshalJSON(c.Value) != nil {
		var halves struct {
			Upper int64
			Lower uint64
		}
		if json.Unmarshal(c.Value, &halves) != nil {
			return connector.Literal{}, false
		}
		n.Lsh(big.NewInt(halves.Upper), 64).Add(n, new(big.Int).SetUint64(halves.Lower))
	}
	scale := c.Type.Info.Scale
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	text := new(big.Rat).SetFrac(n, unit).FloatString(scale)
	return connector.LiteralOf(connector.Number(text)), true
}
