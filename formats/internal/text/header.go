package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/formats"
)

// A Placement says where the table of a file or a sheet starts.
type Placement struct {
	// Line is that of the header, or of the first row if there is no header.
	Line      int
	HasHeader bool

	// Unnamed is how many more fields the rows have than the header has names. Those
	// fields come last, unless RowNames says that the first field lacks its name.
	Unnamed  int
	RowNames bool

	// Obvious says that the records are a header of plain names and rows as wide.
	Obvious bool
	// Skipped is how many records with text above the table are left out.
	Skipped int
	// Proven says that types, or names that are declared or known, show the header to be one.
	Proven bool
	// SecondTable is the line of the header of another table further down, or 0.
	SecondTable int

	Notes []string
}

// FindTable finds the table among the first records of a CSV file or a sheet.
//
// Each record that could start the table gives two candidates: it is the header,
// or it is the first row of a table without one. The candidate with the highest
// score wins, and the earliest among equals. A score has four parts:
//
//   - the names that are declared, or known from earlier files;
//   - how the record compares with the columns below it (header_types.go);
//   - a cost for each record below it that would not be a row of this table;
//   - a cost for each line above it, which would be left out.
//
// A candidate that would leave out a line that may be a header or a row of its
// table is ruled out. The first record is never ruled out, so a file that has no
// good reading fails at the first row that does not fit.
//
// If header_row is positive, the records must start at that line. Line is 0 in the
// result if there is no record to start a table.
func FindTable(records []Record, o formats.Options) Placement {
	given := o.HeaderRow != nil && *o.HeaderRow > 0
	if len(records) == 0 {
		return Placement{}
	}
	unnamed, _ := knownUnnamed(o, records[0])
	isPlain := unnamed == 0 && isUniform(records)
	switch {
	case given && records[0].Blank():
		return Placement{Line: records[0].Line, HasHeader: true}
	case isPlain && o.HeaderRow != nil:
		return Placement{Line: records[0].Line, HasHeader: given, Obvious: records[0].Filled == len(records[0].Values)}
	case isPlain && hasObviousHeader(records, o):
		return Placement{Line: records[0].Line, HasHeader: true, Obvious: true}
	}
	s := newTableSearch(withoutBlanks(records), o)
	if len(s.records) == 0 {
		return Placement{}
	}
	best := candidate{top: 0, isHeader: true}
	if !given {
		best = s.bestCandidate()
	}
	p := s.place(best)
	if best.top == 0 && records[0].Blank() && o.HeaderRow == nil {
		p.Notes = slices.Insert(p.Notes, 0, fmt.Sprintf("the blank lines above line %d are skipped", p.Line))
	}
	return p
}

// isUniform reports whether the records are equally wide, with no blank line between them.
func isUniform(records []Record) bool {
	if last := len(records) - 1; last > 0 && records[last].Blank() {
		records = records[:last]
	}
	for i := range records {
		if r := &records[i]; r.Filled == 0 || r.Broken || len(r.Values) != len(records[0].Values) {
			return false
		}
	}
	return true
}

// hasObviousHeader reports whether nothing speaks against the first of some uniform
// records as the header. It would then get the best score, so a clean file is
// spared the work of classifying its cells.
func hasObviousHeader(records []Record, o formats.Options) bool {
	top := records[0]
	hasCorner := top.Values[0] == "" && top.Filled == len(top.Values)-1 && top.Filled > 1
	if top.Filled < len(top.Values) && !hasCorner || top.Spaced && len(records) > 1 && !records[1].Spaced {
		return false
	}
	if top.HasCommentMark() || top.isLabelled() || !top.HasNames(o.Columns) || hadNoHeader(o, top) {
		return false
	}
	for field, name := range top.Values {
		kind := kindOf(name, o.NullValues)
		isName := kind == kindWord || kind == kindCode && !hasLikesBelow(records, field)
		if kind != kindEmpty && (!isName || recursBelow(records, field)) {
			return false
		}
	}
	return true
}

// hadNoHeader reports whether earlier files of the table were as wide as top, and had no header.
func hadNoHeader(o formats.Options, top Record) bool {
	return len(o.Inferred) > 0 && len(o.Inferred)+len(o.Columns) >= len(top.Values) && allPlaceNames(o.Inferred) && allPlaceNames(o.Columns)
}

// A tableSearch scores the candidates among some records, none of which is blank.
// It classifies cells only when it needs them, and remembers the results.
type tableSearch struct {
	records  []Record
	options  formats.Options
	kinds    [][]cellKind // by record
	evidence map[int]int  // the typeEvidence of a record
	comments []bool       // by record
}

// A candidate is one way to start the table.
type candidate struct {
	top      int // the index of its first record
	isHeader bool
}

// The parts of a score, on the scale of the weights of cells.
const (
	declaredNames    = 10_000 // the record has every declared name
	knownNames       = 100    // all its names are those of earlier files
	knownHeaderless  = 6      // earlier files had no header
	headerPrior      = 3      // most tables have a header
	provenHeader     = nameAboveValues
	mostDataEvidence = 10

	misfitCost        = 10 // for each record below that would not be a row
	detachedCost      = 15 // a blank line follows the record, and none follows the next
	commentHeaderCost = 5  // the header would be a comment or a sentence
	labelHeaderCost   = 10 // the header would be a detail such as "Exported: today"
)

func newTableSearch(records []Record, o formats.Options) *tableSearch {
	s := &tableSearch{
		records: records, options: o,
		kinds: make([][]cellKind, len(records)), evidence: map[int]int{}, comments: make([]bool, len(records)),
	}
	unmarked := -1 // the nearest record below that has no comment mark
	for i, r := range slices.Backward(records) {
		if !r.HasCommentMark() {
			unmarked = i
			continue
		}
		s.comments[i] = r.isProseComment() || unmarked >= 0 && (s.standsApart(r, unmarked) || s.isInCommentBlock(i))
	}
	return s
}

// isInCommentBlock reports whether a record and one next to it are equally wide and
// both start with "# ". A header with a comment mark stands alone.
func (s *tableSearch) isInCommentBlock(record int) bool {
	isLike := func(i int) bool {
		return i >= 0 && i < len(s.records) && strings.HasPrefix(s.records[i].value(0), "# ") && s.records[i].Filled == s.records[record].Filled
	}
	return isLike(record) && (isLike(record-1) || isLike(record+1))
}

// standsApart reports whether a record with a comment mark is unlike the next
// record without one, and so is neither its header nor a row beside it.
func (s *tableSearch) standsApart(marked Record, unmarked int) bool {
	next := s.records[unmarked]
	return 2*marked.Filled <= next.Filled || marked.Extent > len(next.Values) ||
		marked.Filled == 1 && !marked.isQuoted(0) && next.isQuoted(0) || s.isProvenHeader(unmarked)
}

// isProvenHeader reports whether the types below a record show that it is a header.
func (s *tableSearch) isProvenHeader(record int) bool {
	return !s.records[record].Broken && s.typeEvidence(record) >= provenHeader
}

func (s *tableSearch) bestCandidate() candidate {
	var best candidate
	bestScore, found := 0, false
	for top := range s.records {
		if !s.mayStartTable(top) {
			continue
		}
		for _, isHeader := range []bool{true, false} {
			c := candidate{top, isHeader}
			if score, possible := s.score(c); possible && (!found || score > bestScore) {
				best, bestScore, found = c, score, true
			}
		}
	}
	return best
}

// mayStartTable reports whether a record is the first, or something sets it apart
// from the one above it.
func (s *tableSearch) mayStartTable(top int) bool {
	if top == 0 || s.hasDeclaredNames(top) {
		return true
	}
	r, above := s.records[top], s.records[top-1]
	if r.HasCommentMark() && top+1 < len(s.records) && s.records[top+1].HasCommentMark() {
		return false
	}
	return r.afterGap || s.comments[top-1] || above.isLabelled() || above.Spaced && !r.Spaced ||
		r.Filled > above.Filled || len(r.Values) != len(above.Values)
}

// hasProvenNames reports whether a record is a header by the types below it, or by its names.
func (s *tableSearch) hasProvenNames(record int) bool {
	return s.isProvenHeader(record) || s.hasDeclaredNames(record) || s.hasKnownNames(record)
}

func (s *tableSearch) hasDeclaredNames(record int) bool {
	return len(s.options.Columns) > 0 && s.records[record].HasNames(s.options.Columns)
}

// hasKnownNames reports whether every value of a record names a column of earlier files.
func (s *tableSearch) hasKnownNames(record int) bool {
	r, earlier := s.records[record], slices.Concat(s.options.Inferred, s.options.Columns)
	if len(s.options.Inferred) == 0 || 2*r.Filled < len(earlier) || r.Filled < 2 && len(earlier) > len(r.Values) {
		return false
	}
	known := map[string]bool{"": true}
	for _, c := range earlier {
		known[c.Name] = true
	}
	return !slices.ContainsFunc(r.Values, func(name string) bool { return !known[name] })
}

// score returns the score of a candidate, unless the candidate is ruled out.
func (s *tableSearch) score(c candidate) (score int, possible bool) {
	if score, possible = s.scoreTop(c); !possible {
		return 0, false
	}
	table := s.measure(c)
	skipped, possible := s.skipCost(c, table)
	if !possible && c.isHeader && s.hasDeclaredNames(c.top) {
		skipped, possible = misfitCost*c.top, true
	}
	score -= skipped + misfitCost*table.misfits
	if below := s.records[c.top+1:]; len(below) > 0 && below[0].afterGap && (len(below) == 1 || !below[1].afterGap) {
		score -= detachedCost
	}
	return score, possible
}

// scoreTop scores the first record of a candidate as a header, or as a row.
func (s *tableSearch) scoreTop(c candidate) (score int, possible bool) {
	o, top := s.options, s.records[c.top]
	if o.HeaderRow != nil { // It is 0.
		return 0, !c.isHeader
	}
	evidence := s.typeEvidence(c.top)
	if hadNoHeader(o, top) {
		evidence -= knownHeaderless
	}
	if !c.isHeader {
		needsHeader := !o.ByPosition && !allPlaceNames(o.Columns)
		isData := evidence+headerPrior < 0
		return min(-evidence, mostDataEvidence), isData && !needsHeader && !top.Broken
	}
	score = headerPrior + min(evidence, provenHeader)
	switch {
	case s.hasDeclaredNames(c.top):
		return declaredNames, true
	case s.hasKnownNames(c.top):
		return knownNames, true
	case score < 0:
		return score, c.top == 0 || s.comments[c.top-1]
	}
	next := c.top + 1
	isSentence := top.Spaced && next < len(s.records) && !s.records[next].Spaced && s.isProvenHeader(next)
	if s.comments[c.top] || isSentence {
		score -= commentHeaderCost
	}
	if top.isLabelled() || s.comments[c.top] && strings.Contains(top.Values[0], ":") {
		score -= labelHeaderCost
	}
	return score, true
}

// A tableExtent describes the table that a candidate starts.
type tableExtent struct {
	end     int // the index at which another table starts, or the number of records
	fields  int // in each row
	filled  int // the most values that the header or a row has
	extent  int // the largest Extent of the header or a row
	rows    int // the records below the first that fit
	misfits int // the others, including those of further tables
}

func (s *tableSearch) measure(c candidate) tableExtent {
	top := s.records[c.top]
	t := tableExtent{end: s.nextTable(c.top), fields: len(top.Values), filled: top.Filled, extent: top.Extent}
	if c.isHeader {
		t.fields += s.missingNames(c.top, t.end)
	}
	for _, r := range s.records[c.top+1 : t.end] {
		// A corner without a name is usual, but a header that names only half of a row is a title.
		hasCorner := top.value(0) == "" && r.value(0) != "" && r.Filled == 2
		mostlyUnnamed := c.isHeader && 2*top.Filled <= r.Filled && !hasCorner && t.fields == len(top.Values)
		if r.Broken || r.Extent > t.fields || len(r.Values) < top.Extent || mostlyUnnamed && s.options.HeaderRow == nil {
			t.misfits++
			continue
		}
		t.rows, t.filled, t.extent = t.rows+1, max(t.filled, r.Filled), max(t.extent, r.Extent)
	}
	t.misfits += len(s.records) - t.end
	return t
}

// nextTable returns the index of the header of the next table below the one that
// starts at top, or the number of records if there is none.
func (s *tableSearch) nextTable(top int) int {
	first := s.records[top]
	widest, setOff := first.Filled, false
	for i := top + 1; i < len(s.records); i++ {
		r := s.records[i]
		setOff = r.afterGap || setOff && s.records[i-1].Filled == 1 // It may have a title of its own.
		wider := r.Filled > widest
		widest = max(widest, r.Filled)
		if !setOff && !wider || r.Filled < 2 || slices.Equal(r.Values, first.Values) || isTotalLabel(r.firstValue()) {
			continue
		}
		hasRows := i+1 < len(s.records) && len(s.records[i+1].Values) == len(r.Values)
		isOtherWidth := wider || len(r.Values) != len(first.Values)
		if hasRows && s.isProvenHeader(i) || setOff && i > top+1 && hasRows && isOtherWidth && r.Extent > first.Extent && r.hasOnlyNames() {
			return i
		}
	}
	return len(s.records)
}
