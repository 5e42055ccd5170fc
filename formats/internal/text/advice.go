package text

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// adviceOn says what a bad record is if it is no row of data: a footer, a second
// header or the start of another table. It names header_row or skip_footer, with
// the value to set, only if the records around it show that this gives the right
// rows. It returns "" for a row that is simply bad.
func (s *Source) adviceOn(b *Block, f Fault) string {
	line := int(b.lineAt(f.Start))
	e, reachesEnd := s.surroundings(b, f.Span)
	records := e.records()
	at := slices.IndexFunc(records, func(r Record) bool { return r.Line == line })
	if at < 0 || at == 0 && b.Offset > maxRereadBytes { // The rows above it are unknown.
		return describeBadRecord(b.Text[f.Start:f.End])
	}
	a := adviser{Source: s, excerpt: e, search: newTableSearch(records, s.Options), bad: at, reachesEnd: reachesEnd}
	for _, advise := range []func() string{a.onFooter, a.onFirstRow, a.onSecondTable, a.onOneColumn} {
		if advice := advise(); advice != "" {
			return s.withScope(advice)
		}
	}
	return describeBadRecord(b.Text[f.Start:f.End])
}

// withScope adds to advice that leaves out lines that it holds for all the files of
// a folder or a load.
func (s *Source) withScope(advice string) string {
	if s.Siblings.ShareOptions && (strings.Contains(advice, "set skip_footer") || strings.Contains(advice, "set header_row")) {
		return advice + "; that applies to every file of the table, so if the others differ, correct this file instead"
	}
	return advice
}

// describeBadRecord names a row of totals or a code fence by its own text.
func describeBadRecord(text []byte) string {
	switch {
	case isTotalLabel(text):
		return "this looks like a row of totals"
	case strings.HasPrefix(string(text[:min(len(text), 3)]), "```"):
		return "this is a code fence; remove it"
	}
	return ""
}

// An adviser examines the surroundings of a bad record.
type adviser struct {
	*Source
	excerpt    excerpt
	search     *tableSearch
	bad        int // the index of the bad record in search.records
	reachesEnd bool
}

// skipFooterFrom returns the skip_footer that leaves out a record and all below it.
func (a adviser) skipFooterFrom(record int) int {
	return a.Options.SkipFooter + a.excerpt.footerLinesFrom(a.search.records[record].Line)
}

func (a adviser) onFooter() string {
	records := a.search.records
	start := footerStart(records, a.Fields)
	if !a.reachesEnd || start > a.bad {
		return ""
	}
	what := fmt.Sprintf("the text from line %d on looks like a footer", records[start].Line)
	if total := firstTotal(records[start:]); total > 0 {
		what = fmt.Sprintf("line %d looks like a row of totals", total)
	} else if records[a.bad].isCodeFence() {
		what = "this is a code fence"
	}
	return fmt.Sprintf("%s; to leave out the footer, set skip_footer to %d", what, a.skipFooterFrom(start))
}

// fitsBelow reports whether some rows follow a record, and all are as wide as it.
// A footer does not count; footer is the index at which it starts.
func (a adviser) fitsBelow(top int) (fits bool, footer int) {
	records := a.search.records
	fields := len(records[top].Values)
	if footer = len(records); a.reachesEnd {
		footer = top + 1 + footerStart(records[top+1:], fields)
	}
	misfit := func(r Record) bool { return r.Broken || len(r.Values) != fields }
	return footer > top+1 && !slices.ContainsFunc(records[top+1:footer], misfit) && a.search.nextTable(top) >= footer, footer
}

// toStartAt returns the options that read the table whose header is the given record.
func (a adviser) toStartAt(header, footer int) string {
	options := fmt.Sprintf("set header_row to %d", a.search.records[header].Line)
	if footer < len(a.search.records) {
		options += fmt.Sprintf(" and set skip_footer to %d", a.skipFooterFrom(footer))
	}
	return options
}

var unitOfMeasure = regexp.MustCompile(`^([(\[].*[)\]]|[kcmµn]?(g|m|s|l|L|W|Wh|V|A|Pa|Hz|B)([/²³23].*)?|h|min|lbs?|ft|°.?|%|\p{Sc}|[A-Z]{3})$`)

// onFirstRow recognizes a first row that is a second header or a row of units, and
// a title that was taken for the header of rows that have none.
func (a adviser) onFirstRow() string {
	r := a.search.records[a.bad]
	if a.bad > 0 || r.isTotal() {
		return ""
	}
	fits, footer := a.fitsBelow(0)
	evidence := a.search.typeEvidence(0)
	switch {
	case !fits, r.Broken:
		return ""
	case a.Fields == 1 && len(r.Values) > 1 && evidence < 0 && footer == len(a.search.records) && len(a.Options.Columns) == 0 && !a.headerless:
		return "if the first line is a title and the rows have no header, set header_row to 0"
	case evidence < provenHeader || !r.hasOnlyNames():
		return ""
	}
	// One word among numbers is a bad value, unless it is a unit or the column's name.
	columns, isHeader := a.search.columnsBelow(0), evidence >= 2*provenHeader || len(r.Values) != a.Fields
	for field, value := range r.Values {
		isName := field < len(a.Names) && Loose(value) == Loose(a.Names[field])
		isHeader = isHeader || columns[field].kind.isTyped() && !isNullMarker(value) && (isName || unitOfMeasure.MatchString(value))
	}
	declaresNames := len(a.Options.Columns) > 0 && r.HasNames(a.Options.Columns)
	if !isHeader && !declaresNames {
		return ""
	}
	advice := "this looks like a header or a row of units; to read the rows below it, " + a.toStartAt(0, footer)
	switch {
	case len(a.Options.Columns) == 0, declaresNames, a.Options.ByPosition && !a.headerless:
		return advice
	case a.declaresFirstFields() && len(r.Values) == a.Fields:
		return advice + " and set by_position to true"
	}
	return advice + " and declare the columns by the names on that line"
}

// declaresFirstFields reports whether by_position would match the declared columns as they are matched now.
func (s *Source) declaresFirstFields() bool {
	fields, err := s.match()
	for i, field := range fields {
		if field != i {
			return false
		}
	}
	return err == nil
}

// onSecondTable recognizes the header of another table, at the bad record or below
// the title or the comments that start there.
func (a adviser) onSecondTable() string {
	records, header := a.search.records, a.bad
	for header+1 < len(records) && (a.search.comments[header] || records[header].Filled == 1 && records[header].hasOnlyNames()) {
		header++
	}
	r, setOff := records[header], a.search.isSetOff(header) || records[a.bad].afterGap || a.search.comments[a.bad]
	if header+1 == len(records) || len(records[header+1].Values) != len(r.Values) || r.Filled < 2 || r.isTotal() {
		return ""
	}
	if len(r.Values) == a.Fields && slices.Equal(r.Values[:len(a.Names)], a.Names) {
		return fmt.Sprintf("line %d repeats the header; remove it, or split the file there", r.Line)
	}
	evidence, otherWidth := a.search.typeEvidence(header), len(r.Values) != a.Fields
	isHeader := evidence >= 2*provenHeader || evidence >= provenHeader && (setOff || otherWidth) || setOff && otherWidth && r.hasOnlyNames()
	if !isHeader || !setOff && !otherWidth {
		return ""
	}
	advice := fmt.Sprintf("line %d looks like the header of a second table", r.Line)
	if a.reachesEnd && a.bad > 0 {
		firstEnd := footerStart(records[:a.bad], a.Fields)
		advice += fmt.Sprintf("; to read the first table, set skip_footer to %d", a.skipFooterFrom(firstEnd))
	}
	if fits, footer := a.fitsBelow(header); fits && r.HasNames(a.Options.Columns) && !a.Options.ByPosition {
		advice += "; to read the second, " + a.toStartAt(header, footer)
	}
	return advice
}

// onOneColumn advises another separator for a row that does not fit a header of one name.
func (a adviser) onOneColumn() string {
	switch r := a.search.records[a.bad]; {
	case a.Fields > 1 || a.Sheet != nil:
	case r.Broken:
		return "if the fields are separated by spaces, set separator to space"
	case len(r.Values) > 1 && a.Options.Separator != "\t":
		return "if each line is one value, set separator to tab"
	}
	return ""
}
