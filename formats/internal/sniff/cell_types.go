package sniff

import (
	"slices"
	"strings"
)

// The weight of one cell as evidence that its record is a header. A negative weight is evidence
// that the record is a row of data.
const (
	nameAboveValues = 20  // a name, a date or a series of labels above numbers
	yearAboveValues = 10  // 2024 above numbers of other lengths
	valueAboveWords = 2   // 2024-01-31 above "present" and "absent"
	recurringName   = -2  // the same word appears in the column again
	unlikelyName    = -4  // a null marker, a code like those below, or a value above another kind
	numberAboveSame = -12 // a number above numbers
	valueOfARow     = -25 // a date above dates, or a number above numbers in the first column
)

// These are thresholds on the sum of a record's weights.
const (
	provenHeader  = nameAboveValues
	certainHeader = 2 * nameAboveValues
)

// cellTypes judges whether a record is a header, by comparing its cells with the columns below
// them. It classifies cells only when they are needed, and caches the results.
type cellTypes struct {
	records    recordList
	nullValues []string
	kinds      [][]cellKind // by record; nil until needed
	evidence   map[int]int  // by record
}

func newCellTypes(records recordList, nullValues []string) *cellTypes {
	return &cellTypes{records: records, nullValues: nullValues, kinds: make([][]cellKind, len(records)), evidence: map[int]int{}}
}

// kindsOf returns the kind of each cell of a record.
func (t *cellTypes) kindsOf(i int) []cellKind {
	if t.kinds[i] == nil {
		values := t.records[i].Values
		t.kinds[i] = make([]cellKind, len(values))
		for field, value := range values {
			t.kinds[i][field] = kindOf(value, t.nullValues)
		}
	}
	return t.kinds[i]
}

// provesHeader reports whether the types below a record show that it is a header.
func (t *cellTypes) provesHeader(top int) bool {
	return !t.records[top].Broken && t.headerEvidence(top) >= provenHeader
}

// headerEvidence returns the sum of the weights of a record's cells.
func (t *cellTypes) headerEvidence(top int) int {
	if sum, cached := t.evidence[top]; cached {
		return sum
	}
	kinds, columns := t.kindsOf(top), t.columnsBelow(top)
	series := seriesOf(t.records[top:], kinds, columns)
	sum, countedAscending := 0, false
	for field, kind := range kinds {
		weight := weighCell(t.records[top:], field, kind, columns[field])
		switch {
		case kind == kindNumber && series == labelSeries:
			weight = nameAboveValues
		case weight == numberAboveSame && series == ascendingSeries:
			// Ascending numbers may be labels, so together they count only once.
			if countedAscending {
				weight = 0
			}
			countedAscending = true
		}
		sum += weight
	}
	t.evidence[top] = sum
	return sum
}

// weighCell returns the weight of one cell of the first of records.
func weighCell(records recordList, field int, kind cellKind, below columnSummary) int {
	value := records[0].Values[field]
	switch {
	case kind == kindEmpty:
		return 0
	case kind == kindNull && (below.kind.isTyped() || strings.EqualFold(value, "null") || value == `\N`):
		return unlikelyName
	case kind == kindNull:
		return recurringName // Above text, "none" or "NA" may well be a name.
	case kind.isTyped():
		return weighTypedCell(records[0], field, kind, below)
	case records.valueRecursBelow(field):
		return recurringName
	case kind == kindCode && records.patternRecursBelow(field):
		return unlikelyName
	case below.kind.isTyped(), kind == kindWord && below.pattern != "":
		return nameAboveValues
	}
	return 0
}

// weighTypedCell returns the weight of a number, a date, a time or a boolean.
func weighTypedCell(r record, field int, kind cellKind, below columnSummary) int {
	value := r.Values[field]
	switch {
	case below.cells > 0 && below.counts[kindWord] == below.cells:
		return valueAboveWords
	case below.kind == kindNumber && kind != kindNumber:
		return nameAboveValues
	case below.kind != kind:
		return unlikelyName
	case r.IsQuoted(field) && !below.hasQuoted && !strings.Contains(value, ","):
		return nameAboveValues // It was written as text, and the cells below it were not.
	case isYear(value) && !below.hasFourDigits:
		return yearAboveValues
	case field == 0, kind != kindNumber:
		return valueOfARow
	}
	return numberAboveSame
}

// A columnSummary describes the cells of one field in some rows. It ignores empty cells and
// null markers, which say nothing about the type.
type columnSummary struct {
	// kind is that of more than half of the cells. Otherwise it is kindWord, or kindEmpty if
	// there are no cells.
	kind   cellKind
	cells  int
	counts [numCellKinds]int

	pattern       string // the first cell, if there are several and all are codes with its pattern
	hasQuoted     bool
	onlyFractions bool // every cell is a number with a decimal mark
	hasFourDigits bool // some cell is an integer of the same length as a year
}

// columnsBelow summarizes the column under each field of a record.
func (t *cellTypes) columnsBelow(top int) []columnSummary {
	end := t.endOfComparedRows(top)
	columns := make([]columnSummary, len(t.records[top].Values))
	for field := range columns {
		c := &columns[field]
		c.onlyFractions = true
		for row := top + 1; row < end; row++ {
			if kinds := t.kindsOf(row); field < len(kinds) && !kinds[field].isMissing() {
				c.add(t.records[row], field, kinds[field])
			}
		}
		c.finish()
	}
	return columns
}

// endOfComparedRows returns the end of the rows that a record is compared with. They stop early
// at a blank line that is followed by names, where another table may start.
func (t *cellTypes) endOfComparedRows(top int) int {
	const maxRows = 30
	end := min(top+1+maxRows, len(t.records))
	for row := top + 2; row < end; row++ {
		if t.records[row].afterGap && !slices.ContainsFunc(t.kindsOf(row), cellKind.isTyped) {
			return row
		}
	}
	return end
}

func (c *columnSummary) add(row record, field int, kind cellKind) {
	value := row.Values[field]
	switch {
	case kind == kindCode && c.cells == 0:
		c.pattern = value
	case kind != kindCode || !samePattern(c.pattern, value):
		c.pattern = ""
	}
	isInteger := kind == kindNumber && !strings.ContainsAny(value, ".,")
	c.cells++
	c.counts[kind]++
	c.hasQuoted = c.hasQuoted || row.IsQuoted(field)
	c.onlyFractions = c.onlyFractions && kind == kindNumber && !isInteger
	c.hasFourDigits = c.hasFourDigits || isInteger && len(value) == len("2024")
}

// finish sets the fields that depend on all the cells.
func (c *columnSummary) finish() {
	if c.cells > 0 {
		c.kind = kindWord
	}
	for kind, count := range c.counts {
		if 2*count > c.cells {
			c.kind = cellKind(kind)
		}
	}
	if c.cells < 2 {
		c.pattern = ""
	}
}

// resemblesRow reports whether record i has a value of the right kind in some typed column,
// and a value of the wrong kind in none.
func (t *cellTypes) resemblesRow(i int, columns []columnSummary) bool {
	matched := false
	for field, kind := range t.kindsOf(i) {
		if field >= len(columns) || !columns[field].kind.isTyped() || kind.isMissing() {
			continue
		}
		if kind != columns[field].kind {
			return false
		}
		matched = true
	}
	return matched
}

// nextTable returns the index of the header of the next table below the one that starts at top,
// or the number of records if there is none.
func (t *cellTypes) nextTable(top int) int {
	first := t.records[top]
	widest, isSetOff := first.Filled, false
	for i := top + 1; i < len(t.records); i++ {
		r := t.records[i]
		isSetOff = r.afterGap || isSetOff && t.records[i-1].Filled == 1 // The table may have its own title.
		isWider := r.Filled > widest
		widest = max(widest, r.Filled)

		standsOut := (isSetOff || isWider) && r.Filled >= 2
		hasRows := i+1 < len(t.records) && len(t.records[i+1].Values) == len(r.Values)
		if !standsOut || !hasRows || slices.Equal(r.Values, first.Values) || isTotalLabel(r.FirstValue()) {
			continue
		}
		if t.provesHeader(i) {
			return i
		}
		// A table of only text has no types to prove its header, so it must be set off and wider.
		hasOtherWidth := isWider || len(r.Values) != len(first.Values)
		if isSetOff && i > top+1 && hasOtherWidth && r.Extent > first.Extent && r.hasOnlyNames() {
			return i
		}
	}
	return len(t.records)
}
