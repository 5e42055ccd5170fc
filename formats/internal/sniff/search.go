package sniff

import (
	"strings"

	"github.com/berthdata/berth/formats"
)

// A candidate is one way to start the table.
type candidate struct {
	top      int // the index of its first record
	isHeader bool
}

// The parts of a candidate's score. They are on the same scale as the weights in cell_types.go.
const (
	declaredNamesScore = 10_000 // the record has every declared name
	earlierNamesScore  = 100    // it has the names of earlier files
	headerBonus        = 3      // most tables have a header
	headerlessBonus    = 6      // earlier files had no header
	maxDataEvidence    = 10     // the most that a record can gain by looking like a row

	misfitCost        = 10 // for each record below that would not be a row
	detachedCost      = 15 // a blank line follows the record, in a file that is not double-spaced
	commentHeaderCost = 5  // the header would be a comment or a sentence
	labelHeaderCost   = 10 // the header would be a label with a value, such as "Exported: today"
)

// A tableSearch scores the candidates among the first records of a file.
type tableSearch struct {
	records   recordList
	types     *cellTypes
	known     knownColumns
	isComment []bool // by record

	headerRowIsSet bool // the option header_row says where the header is, or that there is none
}

func newTableSearch(records recordList, o formats.Options) *tableSearch {
	types := newCellTypes(records, o.NullValues)
	return &tableSearch{
		records: records, types: types, known: knownColumnsOf(o),
		isComment: findComments(records, types), headerRowIsSet: o.HeaderRow != nil,
	}
}

// bestCandidate must not be called if header_row is positive.
func (s *tableSearch) bestCandidate() candidate {
	var best candidate
	bestScore, found := 0, false
	for top := range s.records {
		if !s.mayStartTable(top) {
			continue
		}
		for _, isHeader := range []bool{true, false} {
			c := candidate{top: top, isHeader: isHeader}
			if score, possible := s.score(c); possible && (!found || score > bestScore) {
				best, bestScore, found = c, score, true
			}
		}
	}
	return best
}

// mayStartTable reports whether a record is the first, or differs in some way from the one above it.
func (s *tableSearch) mayStartTable(top int) bool {
	r := s.records[top]
	if top == 0 || s.known.allDeclaredIn(r) {
		return true
	}
	if HasCommentMark(r.Record) && top+1 < len(s.records) && HasCommentMark(s.records[top+1].Record) {
		return false
	}
	above := s.records[top-1]
	followsProse := s.isComment[top-1] || above.isLabelled() || above.Spaced && !r.Spaced
	changesWidth := r.Filled > above.Filled || len(r.Values) != len(above.Values)
	return r.afterGap || followsProse || changesWidth
}

// isProvenHeader reports whether a record is confirmed as a header, by its names or by the types below it.
func (s *tableSearch) isProvenHeader(i int) bool {
	return s.types.provesHeader(i) || s.known.allDeclaredIn(s.records[i]) || s.known.matchesEarlierHeader(s.records[i])
}

// score returns the score of a candidate, or false if the candidate is ruled out.
func (s *tableSearch) score(c candidate) (score int, possible bool) {
	if c.isHeader {
		score, possible = s.scoreAsHeader(c.top)
	} else {
		score, possible = s.scoreAsRow(c.top)
	}
	if !possible {
		return 0, false
	}

	table := s.measure(c)
	skipCost, possible := s.preambleCost(c, table)
	if !possible {
		if !c.isHeader || !s.known.allDeclaredIn(s.records[c.top]) {
			return 0, false
		}
		skipCost = misfitCost * c.top // The declared names justify skipping anything.
	}
	score -= skipCost + misfitCost*table.misfits

	below := s.records[c.top+1:]
	isDoubleSpaced := len(below) > 1 && below[1].afterGap
	if len(below) > 0 && below[0].afterGap && !isDoubleSpaced {
		score -= detachedCost
	}
	return score, true
}

// headerEvidence is the evidence of the types, corrected by whether earlier files had a header.
func (s *tableSearch) headerEvidence(top int) int {
	evidence := s.types.headerEvidence(top)
	if s.known.hadNoHeader(s.records[top]) {
		evidence -= headerlessBonus
	}
	return evidence
}

// scoreAsRow scores a record as the first row of a table without a header.
func (s *tableSearch) scoreAsRow(top int) (score int, possible bool) {
	if s.headerRowIsSet { // It is 0.
		return 0, true
	}
	evidence := s.headerEvidence(top)
	looksLikeData := evidence+headerBonus < 0
	needsHeader := !s.known.byPosition && !allHavePositionalNames(s.known.declared)
	return min(-evidence, maxDataEvidence), looksLikeData && !needsHeader && !s.records[top].Broken
}

// scoreAsHeader scores a record as the header.
func (s *tableSearch) scoreAsHeader(top int) (score int, possible bool) {
	r := s.records[top]
	switch {
	case s.headerRowIsSet: // It is 0.
		return 0, false
	case s.known.allDeclaredIn(r):
		return declaredNamesScore, true
	case s.known.matchesEarlierHeader(r):
		return earlierNamesScore, true
	}

	score = headerBonus + min(s.headerEvidence(top), provenHeader)
	if score < 0 { // It looks like data, so only comments may be skipped for it.
		return score, top == 0 || s.isComment[top-1]
	}
	next := top + 1
	isSentence := r.Spaced && next < len(s.records) && !s.records[next].Spaced && s.types.provesHeader(next)
	if s.isComment[top] || isSentence {
		score -= commentHeaderCost
	}
	if r.isLabelled() || s.isComment[top] && strings.Contains(r.Values[0], ":") {
		score -= labelHeaderCost
	}
	return score, true
}

// A tableSize describes the table that a candidate starts.
type tableSize struct {
	end     int // the index at which another table starts, or the number of records
	fields  int // in each row
	filled  int // the largest Filled of the header and the rows
	extent  int // the largest Extent of the header and the rows
	rows    int // the records below the first that fit as rows
	misfits int // the other records below the first, including those of further tables
}

func (s *tableSearch) measure(c candidate) tableSize {
	top := s.records[c.top]
	t := tableSize{end: s.types.nextTable(c.top), fields: len(top.Values), filled: top.Filled, extent: top.Extent}
	rows := s.records[c.top+1 : t.end]
	if c.isHeader {
		t.fields += countUnnamedFields(top, rows, s.known)
	}

	mayBeTitle := c.isHeader && t.fields == len(top.Values) && !s.headerRowIsSet
	for _, r := range rows {
		// A header that names only half of a row's values is a title. The exception is a table
		// of two columns whose first has no name.
		lacksOnlyFirstName := top.Value(0) == "" && r.Value(0) != "" && r.Filled == 2
		isMostlyUnnamed := mayBeTitle && 2*top.Filled <= r.Filled && !lacksOnlyFirstName
		if r.Broken || r.Extent > t.fields || len(r.Values) < top.Extent || isMostlyUnnamed {
			t.misfits++
			continue
		}
		t.rows++
		t.filled = max(t.filled, r.Filled)
		t.extent = max(t.extent, r.Extent)
	}
	t.misfits += len(s.records) - t.end
	return t
}
