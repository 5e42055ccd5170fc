package sniff

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/berthdata/berth/formats/internal/raw"
)

// AdviseOnBadRow says what the bad record at the given span of b is, if it is not a row of data
// at all: a footer, a second header, or the start of another table. It returns "" for a row that
// is simply bad.
//
// It suggests a value for header_row or skip_footer only if the surrounding records show that
// this would give the right rows. It may read the file again to see those records.
//
// declaredAreFirst says that the declared columns are the first fields, in order, so that
// by_position would not change which fields they match.
func AdviseOnBadRow(t Table, declaredAreFirst bool, b *raw.Block, bad raw.Span) string {
	line := int(b.LineAt(bad.Start))
	around, reachesEnd := excerptAround(t.Body, b, bad)
	records := around.records()
	badIndex := slices.IndexFunc(records, func(r record) bool { return r.Line == line })
	rowsAboveAreUnknown := badIndex == 0 && b.Offset > maxRereadBytes
	if badIndex < 0 || rowsAboveAreUnknown {
		return DescribeBadRow(bad.In(b.Text))
	}

	a := adviser{
		table: t, declaredAreFirst: declaredAreFirst, excerpt: around, reachesEnd: reachesEnd,
		records: records, types: newCellTypes(records, t.Options.NullValues), bad: badIndex,
	}
	for _, advise := range []func() string{a.onFooter, a.onFirstRow, a.onSecondTable, a.onSingleColumn} {
		if advice := advise(); advice != "" {
			return t.withScopeWarning(advice)
		}
	}
	return DescribeBadRow(bad.In(b.Text))
}

// DescribeBadRow is a cheap form of [AdviseOnBadRow] that looks only at the text of the record.
func DescribeBadRow(text []byte) string {
	switch {
	case isTotalLabel(text):
		return "this looks like a row of totals"
	case bytes.HasPrefix(text, []byte(raw.CodeFence)):
		return raw.CodeFenceAdvice
	}
	return ""
}

// An adviser examines the records around a bad one. Each of its methods whose name starts with
// "on" tests one explanation, and returns "" if that does not apply.
type adviser struct {
	table            Table
	declaredAreFirst bool

	excerpt    excerpt
	reachesEnd bool       // the excerpt ends where the file does
	records    recordList // of the excerpt
	types      *cellTypes
	bad        int // the index of the bad record
}

// onFooter recognizes a record that is part of a footer.
func (a adviser) onFooter() string {
	start := a.records.footerStart(a.table.Fields)
	if !a.reachesEnd || start > a.bad {
		return ""
	}
	finding := fmt.Sprintf("the text from line %d on looks like a footer", a.records[start].Line)
	if line := a.records[start:].firstTotalLine(); line > 0 {
		finding = fmt.Sprintf("line %d looks like a row of totals", line)
	} else if a.records[a.bad].isCodeFence() {
		finding = "this is a code fence"
	}
	return fmt.Sprintf("%s; to leave out the footer, set skip_footer to %d", finding, a.skipFooterFrom(start))
}

// onFirstRow recognizes a first row that is a second header or a row of units. It also
// recognizes a title that was taken for the header of rows that have none.
func (a adviser) onFirstRow() string {
	r := a.records[a.bad]
	if a.bad > 0 || r.isTotal() || r.Broken {
		return ""
	}
	footer, hasRows := a.tableBelow(0)
	if !hasRows {
		return ""
	}
	t, declared, evidence := a.table, a.table.Options.Columns, a.types.headerEvidence(0)

	headerMayBeTitle := t.Fields == 1 && !t.Headerless && len(declared) == 0
	if headerMayBeTitle && len(r.Values) > 1 && evidence < 0 && footer == len(a.records) {
		return "if the first line is a title and the rows have no header, set header_row to 0"
	}
	if evidence < provenHeader || !r.hasOnlyNames() {
		return ""
	}

	// A single word among numbers is just a bad value, unless it is a unit or the column's name.
	hasDeclaredNames := knownColumnsOf(t.Options).allDeclaredIn(r)
	isHeader := evidence >= certainHeader || len(r.Values) != t.Fields || hasDeclaredNames || a.firstRowHasUnitOrName()
	if !isHeader {
		return ""
	}
	advice := "this looks like a header or a row of units; to read the rows below it, " + a.optionsToStartAt(0, footer)
	switch {
	case len(declared) == 0, hasDeclaredNames, t.Options.ByPosition && !t.Headerless:
		return advice
	case a.declaredAreFirst && len(r.Values) == t.Fields:
		return advice + " and set by_position to true"
	}
	return advice + " and declare the columns by the names on that line"
}

var unitOfMeasure = regexp.MustCompile(`^([(\[].*[)\]]|[kcmµn]?(g|m|s|l|L|W|Wh|V|A|Pa|Hz|B)([/²³23].*)?|h|min|lbs?|ft|°.?|%|\p{Sc}|[A-Z]{3})$`)

// firstRowHasUnitOrName reports whether the first record has, above some typed column, a unit of
// measure or that column's name.
func (a adviser) firstRowHasUnitOrName() bool {
	columns, names := a.types.columnsBelow(0), a.table.Names
	for field, value := range a.records[0].Values {
		if !columns[field].kind.isTyped() || IsNullMarker(value) {
			continue
		}
		isName := field < len(names) && NormalizeName(value) == NormalizeName(names[field])
		if isName || unitOfMeasure.MatchString(value) {
			return true
		}
	}
	return false
}

// onSecondTable recognizes the header of another table. It may be the bad record, or follow a
// title or comments that start at the bad record.
func (a adviser) onSecondTable() string {
	t, records := a.table, a.records
	isComment := findComments(records, a.types)
	header := a.bad
	for header+1 < len(records) && (isComment[header] || records[header].isTitle()) {
		header++
	}
	r := records[header]
	hasRows := header+1 < len(records) && len(records[header+1].Values) == len(r.Values)
	if !hasRows || r.Filled < 2 || r.isTotal() {
		return ""
	}
	hasOtherWidth := len(r.Values) != t.Fields
	if !hasOtherWidth && slices.Equal(r.Values[:len(t.Names)], t.Names) {
		return fmt.Sprintf("line %d repeats the header; remove it, or split the file there", r.Line)
	}

	// It takes two of three signs: a gap above, another width, and types below that prove a header.
	isSetOff := records.isSetOff(header) || records[a.bad].afterGap || isComment[a.bad]
	isProven := a.types.headerEvidence(header) >= provenHeader
	isHeader := isProven && (isSetOff || hasOtherWidth) || isSetOff && hasOtherWidth && r.hasOnlyNames()
	if !isHeader {
		return ""
	}

	advice := fmt.Sprintf("line %d looks like the header of a second table", r.Line)
	if a.reachesEnd && a.bad > 0 {
		firstTableEnd := records[:a.bad].footerStart(t.Fields)
		advice += fmt.Sprintf("; to read the first table, set skip_footer to %d", a.skipFooterFrom(firstTableEnd))
	}
	if footer, ok := a.tableBelow(header); ok && HasNames(r.Record, t.Options.Columns) && !t.Options.ByPosition {
		advice += "; to read the second, " + a.optionsToStartAt(header, footer)
	}
	return advice
}

// onSingleColumn suggests another separator for a row that does not fit a header of one name.
func (a adviser) onSingleColumn() string {
	switch r := a.records[a.bad]; {
	case a.table.Fields > 1 || a.table.Sheet != nil:
	case r.Broken:
		return "if the fields are separated by spaces, set separator to space"
	case len(r.Values) > 1 && a.table.Options.Separator != "\t":
		return "if each line is one value, set separator to tab"
	}
	return ""
}

// tableBelow reports whether one table follows the record at top: some rows, all as wide as that
// record, and perhaps a footer. It also returns the index at which the footer starts.
func (a adviser) tableBelow(top int) (footer int, ok bool) {
	fields := len(a.records[top].Values)
	footer = len(a.records)
	if a.reachesEnd {
		footer = top + 1 + a.records[top+1:].footerStart(fields)
	}
	rows := a.records[top+1 : footer]
	isMisfit := func(r record) bool { return r.Broken || len(r.Values) != fields }
	return footer, len(rows) > 0 && !slices.ContainsFunc(rows, isMisfit) && a.types.nextTable(top) >= footer
}

// optionsToStartAt says which options read the table between a header and a footer.
func (a adviser) optionsToStartAt(header, footer int) string {
	options := fmt.Sprintf("set header_row to %d", a.records[header].Line)
	if footer < len(a.records) {
		options += fmt.Sprintf(" and set skip_footer to %d", a.skipFooterFrom(footer))
	}
	return options
}

// skipFooterFrom returns the value of skip_footer that leaves out record i and all below it.
func (a adviser) skipFooterFrom(i int) int {
	return a.table.Options.SkipFooter + a.excerpt.footerLinesFrom(a.records[i].Line)
}
