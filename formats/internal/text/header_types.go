package text

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/internal/text/scalar"
)

// This file weighs one kind of evidence for [FindTable]: how a record compares,
// column by column, with the rows below it.

// A cellKind is what a cell looks like, in less detail than type inference needs.
type cellKind uint8

const (
	kindEmpty cellKind = iota
	kindNull           // a null marker, such as NULL or \N
	kindWord           // text without digits
	kindCode           // text with digits, such as A001 or $12.50, or an identifier such as a URL
	kindNumber
	kindDate
	kindTime
	kindBool
	cellKinds
)

// isTyped reports whether a column of this kind would be read as something other than text.
func (k cellKind) isTyped() bool { return k >= kindNumber }

func isNullMarker(value string) bool {
	const longest = len("#DIV/0!")
	if len(value) > longest {
		return false
	}
	for _, marker := range [...]string{"null", `\N`, "NA", "N/A", "#N/A", "NaN", "NaT", "None", "nil", "<NA>", "(null)", "<null>", "-", "--", "?", ".", "#DIV/0!", "#VALUE!", "#REF!"} {
		if len(marker) == len(value) && strings.EqualFold(marker, value) {
			return true
		}
	}
	return false
}

func kindOf(value string, nullValues []string) cellKind {
	switch {
	case value == "":
		return kindEmpty
	case isNullMarker(value), slices.Contains(nullValues, value):
		return kindNull
	case strings.EqualFold(value, "true"), strings.EqualFold(value, "false"):
		return kindBool
	case !strings.ContainsAny(value, "0123456789@"):
		if formOf(value) != noForm {
			return kindCode
		}
		return kindWord
	}
	text := []byte(value)
	if new(numberProfile).add(text, false) {
		return kindNumber
	}
	if new(momentProfile).add(text) {
		return kindDate
	}
	if _, isTime := scalar.ParseTime(text); isTime {
		return kindTime
	}
	return kindCode
}

// The weight of one cell as evidence that its record is a header. A negative
// weight is evidence that the record is a row of data.
const (
	nameAboveValues = 20  // "amount" above numbers; also a date, or a series of labels, above numbers
	yearAboveValues = 10  // 2024 above numbers of other lengths
	valueAboveWords = 2   // 2024-01-31 above "present" and "absent"
	recurringName   = -2  // the same word is in the column again
	unlikelyName    = -4  // a null marker, a code like those below, or a value with nothing to compare
	valueAboveAlike = -12 // a number above numbers
	valueOfARow     = -25 // the same in the first column, where a header has a name or nothing; a date above dates
)

const (
	comparedRows   = 30 // a record is compared with at most so many rows
	recurrenceRows = 5  // and its words are looked for in so many
)

// A columnSummary describes the cells of one field in some rows. Empty cells and
// null markers are no evidence of its type, and are not counted.
type columnSummary struct {
	kind       cellKind // that of more than half of the cells; otherwise kindWord, or kindEmpty if there are none
	counts     [cellKinds]int
	cells      int
	pattern    string // a code whose pattern all of at least two cells share
	quoted     bool   // some cell is quoted
	fractional bool   // no cell is a whole number
	yearSized  bool   // some cell is a whole number of four digits
}

// kindsOf returns the kind of each cell of a record.
func (s *tableSearch) kindsOf(record int) []cellKind {
	if s.kinds[record] == nil {
		values := s.records[record].Values
		s.kinds[record] = make([]cellKind, len(values))
		for field, value := range values {
			s.kinds[record][field] = kindOf(value, s.options.NullValues)
		}
	}
	return s.kinds[record]
}

// comparedEnd returns the end of the rows that a record is compared with. They
// stop at a blank line that is followed by names, where another table may start.
func (s *tableSearch) comparedEnd(top int) int {
	limit := min(top+1+comparedRows, len(s.records))
	for row := top + 2; row < limit; row++ {
		if s.records[row].afterGap && !slices.ContainsFunc(s.kindsOf(row), cellKind.isTyped) {
			return row
		}
	}
	return limit
}

// columnsBelow summarizes the columns under each field of a record.
func (s *tableSearch) columnsBelow(top int) []columnSummary {
	columns, end := make([]columnSummary, len(s.records[top].Values)), s.comparedEnd(top)
	for field := range columns {
		c := columnSummary{fractional: true}
		for row := top + 1; row < end; row++ {
			if kinds := s.kindsOf(row); field < len(kinds) && kinds[field] > kindNull {
				c.add(s.records[row], field, kinds[field])
			}
		}
		if c.cells > 0 {
			c.kind = kindWord
		}
		for kind := kindWord; kind < cellKinds; kind++ {
			if 2*c.counts[kind] > c.cells {
				c.kind = kind
			}
		}
		if c.cells < 2 {
			c.pattern = ""
		}
		columns[field] = c
	}
	return columns
}

func (c *columnSummary) add(row Record, field int, kind cellKind) {
	value := row.Values[field]
	switch {
	case kind == kindCode && c.cells == 0:
		c.pattern = value
	case kind != kindCode || !samePattern(c.pattern, value):
		c.pattern = ""
	}
	whole := kind == kindNumber && !strings.ContainsAny(value, ".,")
	c.counts[kind]++
	c.cells++
	c.quoted = c.quoted || row.isQuoted(field)
	c.fractional = c.fractional && kind == kindNumber && !whole
	c.yearSized = c.yearSized || whole && len(value) == len("2024")
}

// typeEvidence returns the sum of the weights of a record's cells.
func (s *tableSearch) typeEvidence(top int) int {
	if sum, known := s.evidence[top]; known {
		return sum
	}
	columns := s.columnsBelow(top)
	series := s.seriesIn(top, columns)
	sum, countedAlike := 0, false
	for field, kind := range s.kindsOf(top) {
		weight := s.weighCell(top, field, columns[field])
		switch {
		case kind == kindNumber && series == labelSeries:
			weight = nameAboveValues
		case weight == valueAboveAlike && series == ascendingSeries:
			// Ascending values may be labels, so together they count only once.
			if countedAlike {
				weight = 0
			}
			countedAlike = true
		}
		sum += weight
	}
	s.evidence[top] = sum
	return sum
}

func (s *tableSearch) weighCell(top, field int, below columnSummary) int {
	record, kind := s.records[top], s.kindsOf(top)[field]
	value := record.Values[field]
	switch {
	case kind == kindEmpty:
		return 0
	case kind == kindNull && (below.kind.isTyped() || strings.EqualFold(value, "null") || value == `\N`):
		return unlikelyName
	case kind == kindNull:
		return recurringName // Above text, "none" or "NA" may well be a name.
	case kind.isTyped():
		return weighValue(record, field, kind, below)
	case recursBelow(s.records[top:], field):
		return recurringName
	case kind == kindCode && hasLikesBelow(s.records[top:], field):
		return unlikelyName
	case below.kind.isTyped(), kind == kindWord && below.pattern != "":
		return nameAboveValues
	}
	return 0
}

// weighValue is weighCell for a number, date, time or boolean.
func weighValue(record Record, field int, kind cellKind, below columnSummary) int {
	value := record.Values[field]
	switch {
	case below.cells > 0 && below.counts[kindWord] == below.cells:
		return valueAboveWords
	case below.kind == kindNumber && kind != kindNumber:
		return nameAboveValues
	case below.kind != kind:
		return unlikelyName
	case record.isQuoted(field) && !below.quoted && !strings.Contains(value, ","):
		return nameAboveValues // It was written as text, and those below it were not.
	case isYear(value) && !below.yearSized:
		return yearAboveValues
	case field == 0, kind != kindNumber:
		return valueOfARow
	}
	return valueAboveAlike
}

// recursBelow reports whether a value of the first record is in the same field of
// one of the next rows. A repetition of the whole record does not count, since a
// header is repeated where files were joined.
func recursBelow(records []Record, field int) bool {
	top := records[0]
	for _, row := range records[1:min(1+recurrenceRows, len(records))] {
		if row.value(field) == top.Values[field] && !slices.Equal(row.Values, top.Values) {
			return true
		}
	}
	return false
}

func isYear(value string) bool {
	n, err := strconv.Atoi(value)
	return err == nil && 1900 <= n && n <= 2100
}

// A series is the order that the numbers of a record have.
type series uint8

const (
	noSeries        series = iota
	ascendingSeries        // they ascend, which happens in rows of data too
	labelSeries            // they count or measure the columns, as 0,1,2 and 2020,2021 do
)

// seriesIn tells whether the numbers of a record label its columns.
func (s *tableSearch) seriesIn(top int, columns []columnSummary) series {
	kinds := s.kindsOf(top)
	var fields []int
	aboveFractions := true
	for field, kind := range kinds {
		if kind == kindNumber {
			fields = append(fields, field)
			aboveFractions = aboveFractions && columns[field].fractional && columns[field].cells > 0
		}
	}
	own := progressionOf(s.records[top], fields)
	if !own.numeric {
		return noSeries
	}
	var next progression
	if top+1 < len(s.records) {
		next = progressionOf(s.records[top+1], fields)
	}
	count, hasStub, emptyStub := len(fields), kinds[0] != kindNumber, kinds[0] == kindEmpty
	counting := own.whole && own.even && own.widestStep <= 1 && own.ascending
	switch {
	case count >= 2 && own.years && !next.years && own.widestStep <= 10 && (own.ascending || own.descending),
		counting && own.first == 0 && emptyStub,
		counting && own.first == 0 && count >= 2 && aboveFractions,
		counting && own.first == 0 && count >= 3 && !hasStub && !next.even,
		counting && own.first == 1 && count >= 2 && emptyStub && !next.even,
		own.ascending && own.even && own.whole && count >= 3 && aboveFractions,
		counting && count >= 4 && hasStub && !next.even:
		return labelSeries
	case own.ascending:
		return ascendingSeries
	}
	return noSeries
}

// A progression describes the numbers in some fields of a record, from left to right.
type progression struct {
	numeric               bool // there are some, and all are plain numbers
	whole, years          bool
	ascending, descending bool
	even                  bool // all steps are equal
	first, widestStep     float64
}

func progressionOf(r Record, fields []int) progression {
	if len(fields) == 0 {
		return progression{}
	}
	p := progression{numeric: true, whole: true, years: true, ascending: true, descending: true, even: true}
	var previous, previousStep float64
	for i, field := range fields {
		value := r.value(field)
		number, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return progression{}
		}
		p.whole, p.years = p.whole && !strings.Contains(value, "."), p.years && isYear(value)
		step := number - previous
		if i == 0 {
			p.first = number
		} else {
			p.ascending, p.descending = p.ascending && step > 0, p.descending && step < 0
			p.even = p.even && (i == 1 || step == previousStep)
			p.widestStep = max(p.widestStep, step, -step)
		}
		previous, previousStep = number, step
	}
	return p
}

// resemblesRow reports whether a record has a value of the right kind in some
// typed column, and one of the wrong kind in none.
func (s *tableSearch) resemblesRow(record int, columns []columnSummary) bool {
	alike := false
	for field, kind := range s.kindsOf(record) {
		if field >= len(columns) || !columns[field].kind.isTyped() || kind <= kindNull {
			continue
		}
		if kind != columns[field].kind {
			return false
		}
		alike = true
	}
	return alike
}
