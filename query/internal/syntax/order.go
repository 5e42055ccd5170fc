package syntax

import "fmt"

// applyKeepingOrder applies an operator, and keeps any order that an earlier one has given.
// DuckDB keeps the order of a subquery only while its rows stream. So the rows are numbered
// before an operator that may shuffle them, and sorted by that number after it.
func (b *selectBuilder) applyKeepingOrder(operator tokens) {
	if b.sorted && mayShuffle(operator) {
		b.nestIfOrderedOrLimited()
		b.rowNumber = QuoteName(fmt.Sprint("pipe place ", len(b.remaining)))
		b.nestKeepingAliases("*, row_number() OVER () AS "+b.rowNumber, b.remaining)
		b.hiddenColumns = append(b.hiddenColumns, b.rowNumber)
	}
	b.apply(operator)
	b.restoreOrder()
}

// restoreOrder sorts the current SELECT by the row numbers, if the rows have been numbered.
func (b *selectBuilder) restoreOrder() {
	if b.rowNumber != "" {
		b.orderBy, b.rowNumber = " ORDER BY "+b.rowNumber, ""
	}
}

// mayShuffle reports whether an operator is meant to keep the order of its rows, but makes
// DuckDB group, sort or join them.
func mayShuffle(operator tokens) bool {
	if !operator.at(0).is("WHERE", "SELECT", "EXTEND", "SET", "DISTINCT", "INFER") {
		return false
	}
	hasSubquery := false
	operator.walkScope(func(ts tokens, i int) { hasSubquery = hasSubquery || ts[i].isQuery() })
	isDistinct := operator.at(0).is("DISTINCT") || operator.at(1).is("DISTINCT")
	return hasSubquery || isDistinct || operator.hasWindow()
}
