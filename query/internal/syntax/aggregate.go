package syntax

import (
	"cmp"
	"strconv"
	"strings"
)

// aggregate applies AGGREGATE values [GROUP [AND ORDER] BY keys]. In the result, the keys come
// before the values. A key or a value that is followed by ASC or DESC also sorts the result.
func (b *selectBuilder) aggregate(operator tokens) {
	values, keys, sortByKeys := b.cutGroupBy(operator)
	keyItems := keys.split(",")
	var list, groupBy, orderBy []string
	for i, item := range append(keyItems, values.split(",")...) {
		position, isKey := strconv.Itoa(i+1), i < len(keyItems)
		if direction := item.index("ASC", "DESC"); direction >= 0 {
			orderBy = append(orderBy, position+" "+b.rewrite(item[direction:]))
			item = item[:direction]
		} else if isKey && sortByKeys {
			orderBy = append(orderBy, position)
		}
		list = append(list, b.rewrite(item))
		if isKey {
			if len(item) == 1 && item[0].isNumber() {
				b.fail("AGGREGATE groups by columns and expressions, not by a position such as %s", item[0].text)
			}
			groupBy = append(groupBy, position)
		}
	}
	b.nestIfOrderedOrLimited()
	b.nestIfWhereUsesAlias(keys)
	b.nestIfWhereUsesAlias(values)
	clauses := " GROUP BY " + cmp.Or(strings.Join(groupBy, ", "), "()")
	b.sorted = len(orderBy) > 0
	if b.sorted {
		clauses += " ORDER BY " + strings.Join(orderBy, ", ")
	}
	b.project(strings.Join(list, ", "), clauses)
}

// cutGroupBy splits what follows AGGREGATE at its GROUP BY or GROUP AND ORDER BY.
func (b *selectBuilder) cutGroupBy(ts tokens) (values, keys tokens, sortByKeys bool) {
	for i := range ts {
		if !ts.isKeyword(i, "GROUP") || ts.at(i-1).is("WITHIN") {
			continue
		}
		keys = ts[i+1:]
		sortByKeys = keys.consume("AND", "ORDER")
		if !keys.consume("BY") || len(keys) == 0 {
			b.fail("GROUP must be followed by BY and keys, as in AGGREGATE SUM(amount) GROUP BY region")
		}
		return ts[:i], keys, sortByKeys
	}
	return ts, nil, false
}
