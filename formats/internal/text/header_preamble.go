package text

import (
	"fmt"
	"slices"
)

// This file weighs one kind of evidence for [FindTable]: what it costs to leave
// out the lines above a candidate. The costs are set against misfitCost, so that a
// line is worth leaving out only if that lets about as many rows be read, unless
// the types prove the header.
const (
	summaryLineCost  = 1   // a narrower line above a proven header
	titleCost        = 4   // a title that a blank line sets off from a header that types do not prove
	detailCost       = 6   // a line that fills much of the table's width, but is set off or unlike its rows
	doubtfulLineCost = 9   // a line that only its width tells from a row
	widerLineCost    = 12  // a line with more values than the table has columns
	rivalHeaderCost  = 100 // the header of another table that is as wide

	// A summary is short. Each line past maxSummaryLines costs at least detailCost, so
	// that a long table is not given up for a short one below it.
	maxSummaryLines = 12
)

// skipCost returns the cost of leaving out the records above a candidate, unless
// one of them may be the header or a row of its table.
func (s *tableSearch) skipCost(c candidate, table tableExtent) (cost int, possible bool) {
	if c.top == 0 {
		return 0, true
	}
	columns := s.columnsBelow(c.top)
	setOff, lines := false, 0
	for i := c.top - 1; i >= 0; i-- {
		setOff = setOff || s.records[i+1].afterGap
		var lineCost int
		switch {
		case !c.isHeader:
			lineCost, possible = s.costAboveRows(i, setOff, table)
		case s.comments[i]:
			continue
		default:
			lineCost, possible = s.costAboveHeader(i, c.top, setOff, table, columns)
		}
		if !possible {
			return 0, false
		}
		if lines++; lines > maxSummaryLines && !s.comments[i] {
			lineCost = max(lineCost, detailCost)
		}
		cost += lineCost
	}
	return cost, true
}

// costAboveRows returns the cost of leaving out a record above a table that has no
// header. Only comments and titles may be left out there.
func (s *tableSearch) costAboveRows(record int, setOff bool, table tableExtent) (cost int, possible bool) {
	r := s.records[record]
	if s.options.HeaderRow != nil {
		// With header_row 0, every line that can be a row is one.
		if len(r.Values) == table.fields {
			return 0, false
		}
		setOff = true
	}
	if s.comments[record] {
		return 0, true
	}
	isTitle := r.Filled == 1 && r.hasOnlyNames() || r.isLabelled()
	return titleCost, setOff && isTitle && table.filled > 1 && r.Filled < table.filled
}

// costAboveHeader returns the cost of leaving out a record above the header at top.
func (s *tableSearch) costAboveHeader(record, top int, setOff bool, table tableExtent, columns []columnSummary) (cost int, possible bool) {
	r, header := s.records[record], s.records[top]
	proven := s.hasProvenNames(top)
	isSentence := r.Spaced && !header.Spaced && (proven || len(r.Values) != table.fields)
	isSparse := 2*r.Filled <= table.filled
	switch {
	case r.Filled > 1 && table.rows == 0 && !proven && !r.isLabelled() && !isSentence:
		return 0, false // The header may be a footnote, and these lines the table.
	case isSparse, isSentence, r.isLabelled() && (setOff || proven || r.Extent < table.extent):
		if proven {
			return summaryLineCost, true
		} else if setOff {
			return titleCost, true
		}
		return doubtfulLineCost, true
	case r.Extent > table.extent:
		return widerLineCost, setOff || proven && record == top-1 || !r.hasOnlyNames()
	case r.Extent < table.extent && setOff && proven:
		return summaryLineCost, true
	case r.Extent < table.extent && (setOff || !r.hasOnlyNames()):
		return detailCost, true
	case r.Extent < table.extent:
		return detailCost, proven && record == top-1 || s.typeEvidence(top) >= 2*provenHeader
	}
	// The record is as wide as the table. It must be set off, and unlike its rows.
	if !setOff || table.filled == 1 || s.resemblesRow(record, columns) {
		return 0, false
	}
	if !r.hasOnlyNames() {
		return detailCost, true
	}
	startsBlock := record == 0 || r.afterGap || s.comments[record-1] || s.records[record-1].Filled == 1
	if !startsBlock {
		return detailCost, proven
	}
	// Names that a blank line follows may be this table's own header.
	return rivalHeaderCost, proven && !s.records[record+1].afterGap
}

// notesOnSkipped names the lines above the table, and each other table among them.
func (s *tableSearch) notesOnSkipped(top int) []string {
	if top == 0 {
		return nil
	}
	line := s.records[top].Line
	if !slices.Contains(s.comments[:top], false) {
		return []string{fmt.Sprintf("the comments above line %d are skipped; header_row overrides this", line)}
	}
	notes := []string{SkippedTextNote(line)}
	isTabular := func(i int) bool { return s.records[i].Filled > 1 && !s.comments[i] }
	for first := 0; first < top; first++ {
		if !isTabular(first) {
			continue
		}
		last := first
		for last+1 < top && isTabular(last+1) && !s.records[last+1].afterGap {
			last++
		}
		if last > first {
			notes = append(notes, fmt.Sprintf("lines %d to %d look like another table, which is not read; to read that one, set header_row and set skip_footer",
				s.records[first].Line, s.records[last].Line))
		}
		first = last
	}
	return notes
}

// SkippedTextNote is the note for a title above the table that starts at a line.
func SkippedTextNote(line int) string {
	return fmt.Sprintf("the text above line %d is skipped as a title or summary; header_row overrides this", line)
}
