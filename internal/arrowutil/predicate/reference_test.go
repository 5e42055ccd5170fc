package predicate_test

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// truth is SQL's: AND is the least of its terms, OR the greatest, NOT the opposite.
type truth int

const no, unknown, yes truth = -1, 0, 1

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// reference evaluates f on one row of a batch of column types, plainly.
func reference(f connector.Filter, batch arrow.RecordBatch, row int) truth {
	cell := func(name string) connector.Literal {
		return literalAt(batch.Column(batch.Schema().FieldIndices(name)[0]), row)
	}
	result := no
	switch f := f.(type) {
	case connector.Negation:
		return -reference(f.Operand, batch, row)
	case connector.Conjunction:
		result = yes
		for _, term := range f {
			result = min(result, reference(term, batch, row))
		}
	case connector.Disjunction:
		for _, term := range f {
			result = max(result, reference(term, batch, row))
		}
	case connector.Membership:
		for _, v := range f.Values {
			result = max(result, reference(connector.Eq(f.Column, v), batch, row))
		}
	case connector.NullTest:
		return truthOf(cell(f.Column).Kind == 0)
	case connector.Match:
		if cell(f.Column).Kind == 0 {
			return unknown
		}
		return truthOf(like([]rune(cell(f.Column).Text), []rune(f.Pattern), f))
	case connector.Comparison:
		if cell(f.Column).Kind == 0 || f.Value.Kind == 0 {
			return unknown
		}
		return truthOf(f.Op&(1<<(1+compare(cell(f.Column), f.Value))) != 0)
	}
	return result
}

func like(text, pattern []rune, m connector.Match) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case pattern[0] == m.Escape && m.Escape != 0:
		pattern = pattern[1:]
	case pattern[0] == '%':
		return like(text, pattern[1:], m) || len(text) > 0 && like(text[1:], pattern, m)
	case pattern[0] == '_':
		return len(text) > 0 && like(text[1:], pattern[1:], m)
	}
	return len(text) > 0 && (text[0] == pattern[0] || m.IgnoreCase && strings.EqualFold(string(text[0]), string(pattern[0]))) &&
		like(text[1:], pattern[1:], m)
}

// literalAt returns a cell as a literal; any value of a type with no order is a KindJSON.
func literalAt(arr arrow.Array, row int) connector.Literal {
	if arr.IsNull(row) {
		return connector.Literal{}
	}
	switch arr := arr.(type) {
	case *array.String:
		return connector.LiteralOf(strings.Clone(arr.Value(row)))
	case *array.Binary:
		return connector.LiteralOf(arr.Value(row))
	case *array.Boolean:
		return connector.LiteralOf(arr.Value(row))
	case *array.Float64:
		return connector.Literal{Kind: connector.KindFloat64, Text: strconv.FormatFloat(arr.Value(row), 'e', -1, 64)}
	case *array.Int64, *array.Decimal128, *array.Decimal256:
		return connector.LiteralOf(connector.Number(arrowtest.Cell(arr, row)))
	case *array.Date32:
		return connector.LiteralOf(arr.Value(row).ToTime())
	case *array.Timestamp:
		return connector.LiteralOf(arr.Value(row).ToTime(arr.DataType().(*arrow.TimestampType).Unit))
	case *array.Time32:
		return connector.LiteralOf(time.Duration(arr.Value(row)) * time.Millisecond)
	case *array.Time64:
		return connector.LiteralOf(time.Duration(arr.Value(row)) * arr.DataType().(*arrow.Time64Type).Unit.Multiplier())
	}
	return connector.Literal{Kind: connector.KindJSON}
}

func compare(a, b connector.Literal) int {
	switch a.Kind {
	case connector.KindFloat64:
		x, _ := strconv.ParseFloat(a.Text, 64)
		y, _ := strconv.ParseFloat(b.Text, 64)
		if math.IsNaN(x) || math.IsNaN(y) {
			return -cmp.Compare(x, y) // Go puts NaN below.
		}
		return cmp.Compare(x, y)
	case connector.KindDecimal:
		x, _ := new(big.Rat).SetString(a.Text)
		y, _ := new(big.Rat).SetString(b.Text)
		return x.Cmp(y)
	case connector.KindTimestamp:
		x, _ := time.Parse(time.RFC3339Nano, a.Text)
		y, _ := time.Parse(time.RFC3339Nano, b.Text)
		return x.Compare(y)
	}
	return strings.Compare(a.Text, b.Text) // Bools and times of day sort as their text.
}
