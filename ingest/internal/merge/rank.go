package merge

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// A rank is a value in a form that sorts as its column does: by number, and then by text. Integers, dates
// and times need only the number.
type rank struct {
	number int64
	text   string // it may share the memory of a batch
}

// nullRank is the rank of NULL, which comes first.
var nullRank = rank{number: math.MinInt64}

func (r rank) compare(s rank) int {
	return cmp.Or(cmp.Compare(r.number, s.number), strings.Compare(r.text, s.text))
}

// clone returns a copy that shares no memory with a batch.
func (r rank) clone() rank {
	r.text = strings.Clone(r.text)
	return r
}

func boolToInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// CanOrder reports whether a column of some type can be the Order column of a [Deduplicator].
func CanOrder(t connector.Type) bool {
	return CanOrderHistory(t) || slices.Contains([]connector.Kind{connector.KindString, connector.KindFloat64, connector.KindDecimal}, t.Kind())
}

// CanOrderHistory reports whether a column of some type can be the Order column of a [History].
func CanOrderHistory(t connector.Type) bool {
	return slices.Contains([]connector.Kind{connector.KindInt64, connector.KindDate, connector.KindTimestamp, connector.KindDatetime}, t.Kind())
}

// ranksOf returns a function that gives the rank of each row. In a type with no order, all ranks are equal.
func ranksOf(arr arrow.Array) func(row int) rank {
	value := func(int) (int64, string) { return 0, "" }
	switch a := arr.(type) {
	case *array.Int64:
		value = func(row int) (int64, string) { return a.Value(row), "" }
	case *array.Date32:
		value = func(row int) (int64, string) { return int64(a.Value(row)), "" }
	case *array.Timestamp:
		value = func(row int) (int64, string) { return int64(a.Value(row)), "" }
	case *array.Boolean:
		value = func(row int) (int64, string) { return boolToInt(a.Value(row)), "" }
	case *array.String:
		value = func(row int) (int64, string) { return 0, a.Value(row) }
	case *array.Float64:
		value = func(row int) (int64, string) { return orderedBits(a.Value(row)), "" }
	case *array.Decimal128:
		value = func(row int) (int64, string) { return a.Value(row).HighBits(), bigEndian(a.Value(row).LowBits()) }
	case *array.Decimal256:
		value = func(row int) (int64, string) {
			words := a.Value(row).Array()
			return int64(words[3]), bigEndian(words[2], words[1], words[0])
		}
	}
	return func(row int) rank {
		if arr.IsNull(row) {
			return nullRank
		}
		number, text := value(row)
		return rank{number, text}
	}
}

// orderedBits maps floats to integers with the same order. It puts NaN last, as a filter does.
func orderedBits(f float64) int64 {
	magnitude := int64(math.Float64bits(math.Abs(f)))
	if f < 0 {
		return -magnitude
	}
	return magnitude
}

func bigEndian(words ...uint64) string {
	var b []byte
	for _, word := range words {
		b = binary.BigEndian.AppendUint64(b, word)
	}
	return string(b)
}
