package merge

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/render"
)

// mostListed bounds the values that a filter spells out. Past it, it has their range.
const mostListed = 50_000

// literalKinds are those that stand for the text of a cell.
var literalKinds = map[connector.Kind]connector.Kind{
	connector.KindString: connector.KindString, connector.KindBool: connector.KindBool,
	connector.KindInt64: connector.KindDecimal, connector.KindDecimal: connector.KindDecimal,
	connector.KindDate: connector.KindDate, connector.KindTimestamp: connector.KindTimestamp, connector.KindDatetime: connector.KindTimestamp,
}

// A keyColumn is the values that one column has in the keys.
type keyColumn struct {
	name  string
	field int
	kind  connector.Kind // of its literals; 0 if it has none

	values    map[string]bool // up to one more than mostListed
	low, high bound
}

type bound struct {
	rank
	text string
}

func (c *keyColumn) add(values arrow.Array) error {
	if c.kind == 0 || values.Len() == 0 {
		return nil
	}
	cell, err := render.Text(values)
	if err != nil {
		return err
	}
	rankOf, first := ranker(values), len(c.values) == 0
	var low, high int
	for row := range values.Len() {
		if r := rankOf(row); r.compare(rankOf(low)) < 0 {
			low = row
		} else if r.compare(rankOf(high)) > 0 {
			high = row
		}
		if len(c.values) <= mostListed {
			c.values[string(cell(nil, row))] = true
		}
	}
	if first || rankOf(low).compare(c.low.rank) < 0 {
		c.low = bound{rankOf(low).own(), string(cell(nil, low))}
	}
	if first || rankOf(high).compare(c.high.rank) > 0 {
		c.high = bound{rankOf(high).own(), string(cell(nil, high))}
	}
	return nil
}

func (c *keyColumn) filter() connector.Filter {
	literal := func(text string) connector.Literal { return connector.Literal{Kind: c.kind, Text: text} }
	if c.kind == 0 {
		return connector.IsNotNull(c.name)
	} else if len(c.values) > mostListed {
		return connector.Between(c.name, literal(c.low.text), literal(c.high.text))
	}
	in := connector.Membership{Column: c.name}
	for _, text := range slices.Sorted(maps.Keys(c.values)) {
		in.Values = append(in.Values, literal(text))
	}
	return in
}
