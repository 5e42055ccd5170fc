package sniff

// The preamble of a candidate is the records above it, which it would skip. These are the costs
// of skipping one. They are balanced against misfitCost: unless the header is proven, a line
// is worth skipping only if that lets about one more row be read.
const (
	summaryLineCost  = 1   // a narrower line above a proven header
	titleCost        = 4   // a title that a blank line sets off from an unproven header
	detailCost       = 6   // a line that fills much of the table's width, but is set off or unlike its rows
	doubtfulLineCost = 9   // a line that differs from a row only in its width
	widerLineCost    = 12  // a line with more values than the table has columns
	otherHeaderCost  = 100 // the header of another table of the same width

	// Each line after the first maxSummaryLines costs at least detailCost, so that a long table
	// is not skipped in favor of a short one below it.
	maxSummaryLines = 12
)

// preambleCost returns the cost of skipping the records above a candidate. It returns false if
// one of them may be the header or a row of the candidate's table.
func (s *tableSearch) preambleCost(c candidate, table tableSize) (cost int, possible bool) {
	if c.top == 0 {
		return 0, true
	}
	columns := s.types.columnsBelow(c.top)
	isSetOff := false // a blank line separates the record from the candidate
	lines := 0
	for i := c.top - 1; i >= 0; i-- {
		isSetOff = isSetOff || s.records[i+1].afterGap
		var lineCost int
		switch {
		case !c.isHeader:
			lineCost, possible = s.costAboveRows(i, isSetOff, table)
		case s.isComment[i]:
			continue
		default:
			lineCost, possible = s.costAboveHeader(i, c.top, isSetOff, table, columns)
		}
		if !possible {
			return 0, false
		}
		lines++
		if lines > maxSummaryLines && !s.isComment[i] {
			lineCost = max(lineCost, detailCost)
		}
		cost += lineCost
	}
	return cost, true
}

// costAboveRows returns the cost of skipping record i above a table that has no header.
// Only comments and titles may be skipped there.
func (s *tableSearch) costAboveRows(i int, isSetOff bool, table tableSize) (cost int, possible bool) {
	r := s.records[i]
	if s.headerRowIsSet {
		// With header_row 0, every line that can be a row is one. Any other title may be skipped.
		if len(r.Values) == table.fields {
			return 0, false
		}
		isSetOff = true
	}
	if s.isComment[i] {
		return 0, true
	}
	isNarrower := table.filled > 1 && r.Filled < table.filled
	return titleCost, isSetOff && isNarrower && (r.isTitle() || r.isLabelled())
}

// costAboveHeader returns the cost of skipping record i above the header at top.
func (s *tableSearch) costAboveHeader(i, top int, isSetOff bool, table tableSize, columns []columnSummary) (cost int, possible bool) {
	r, header := s.records[i], s.records[top]
	isProven := s.isProvenHeader(top)
	isJustAboveProven := isProven && i == top-1
	isNarrower := r.Extent < table.extent

	isSentence := r.Spaced && !header.Spaced && (isProven || len(r.Values) != table.fields)
	isSparse := 2*r.Filled <= table.filled
	isDetail := r.isLabelled() && (isSetOff || isProven || isNarrower)

	switch {
	case r.Filled > 1 && table.rows == 0 && !isProven && !r.isLabelled() && !isSentence:
		return 0, false // The supposed header may be a footnote, and this line part of the table.

	case isSparse, isSentence, isDetail:
		switch {
		case isProven:
			return summaryLineCost, true
		case isSetOff:
			return titleCost, true
		}
		return doubtfulLineCost, true

	case r.Extent > table.extent:
		return widerLineCost, isSetOff || isJustAboveProven || !r.hasOnlyNames()

	case isNarrower:
		switch {
		case isSetOff && isProven:
			return summaryLineCost, true
		case isSetOff, !r.hasOnlyNames():
			return detailCost, true
		}
		return detailCost, isJustAboveProven || s.types.headerEvidence(top) >= certainHeader
	}

	// The record is as wide as the table, so it must be set off and must not look like a row.
	if !isSetOff || table.filled == 1 || s.types.resemblesRow(i, columns) {
		return 0, false
	}
	if !r.hasOnlyNames() {
		return detailCost, true
	}
	startsBlock := i == 0 || r.afterGap || s.isComment[i-1] || s.records[i-1].Filled == 1
	if !startsBlock {
		return detailCost, isProven
	}
	// Names that are followed by a blank line may be this table's own header.
	return otherHeaderCost, isProven && !s.records[i+1].afterGap
}
