package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
)

// commonSeparators are the separators that are tried if the options name none.
const commonSeparators = ",;\t|"

// A tableStart is one way to read the start of a file as a table.
type tableStart struct {
	dialect
	placement sniff.Placement
	records   []record // from the header on, or from the first row if there is no header

	escapeNote string // from detectUnquotedEscapes
	// hasSpaceBetweenQuotes says that the header is broken, and has a space between two quoted names.
	hasSpaceBetweenQuotes bool
}

// top returns the header. If there is none, it returns the first row, skipping a blank one.
func (t tableStart) top() record {
	if len(t.records) > 1 && t.records[0].Line < t.placement.Line {
		return t.records[1]
	}
	return t.records[0]
}

// width returns the number of fields in the header, including those that it has no name for.
func (t tableStart) width() int {
	if len(t.records) == 0 {
		return 0
	}
	return len(t.top().Cells) + t.placement.Unnamed
}

// rowCount returns the number of records that are neither blank nor comments.
func (t tableStart) rowCount() (rows int) {
	for _, r := range t.records {
		if !r.Blank() && !sniff.HasCommentMark(r.Record) {
			rows++
		}
	}
	return rows
}

// A detector finds the separator and the table in the head of a file.
type detector struct {
	in     formats.Input
	head   *raw.Block
	offset int // of the first record that may belong to the table
	line   int // of that record
}

// separatorLine matches the first line with which Excel names the separator, such as "sep=;".
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[,;\t|]*(\r\n|\r|\n)`)

// detectTableStart finds the table below any sep= line and any lines that the options skip.
func detectTableStart(in formats.Input, head *raw.Block) (tableStart, error) {
	o, src := in.Options, head.Text
	given, err := dialectOf(o)
	if err != nil {
		return tableStart{}, err
	}

	d, separators := detector{in: in, head: head, line: 1}, commonSeparators
	if bytes.IndexByte(src[:min(len(src), len(`"sep=`))], '=') >= 0 { // Most files can skip the regular expression.
		if match := separatorLine.FindSubmatch(src[:min(len(src), 1<<10)]); match != nil {
			d.offset, d.line, separators = len(match[0]), 2, string(match[1])
		}
	}
	if o.Separator != "" {
		separators = string(given.separator)
	}

	skipsText := false
	if o.HeaderRow != nil && *o.HeaderRow > 0 {
		header := raw.LineStart(src, *o.HeaderRow)
		skipsText = header > d.offset && len(bytes.Trim(src[d.offset:header], commonSeparators+" \"\r\n")) > 0
		d.offset, d.line = header, *o.HeaderRow
	} else if o.SkipRows >= d.line {
		d.offset, d.line = raw.LineStart(src, o.SkipRows+1), o.SkipRows+1
	}

	start, err := d.chooseSeparator(given, separators)
	if skipsText && o.HeaderSource != formats.HeaderDeclared {
		start.placement.Notes = append(start.placement.Notes, sniff.SkippedTextNote(d.line))
	}
	return start, err
}

func (d detector) newLexer(dl dialect) lexer {
	l := newLexer(dl, d.head)
	l.seek(uint32(d.offset))
	return l
}

// chooseSeparator returns the table under the separator that fits the records best.
func (d detector) chooseSeparator(given dialect, separators string) (tableStart, error) {
	if start, ok := d.tryObviousTable(given, separators); ok {
		return start, nil
	}
	var candidates []tableStart // The first separator is tried even if the text lacks it.
	for i, separator := range []byte(separators) {
		if i == 0 || bytes.IndexByte(d.head.Text, separator) >= 0 {
			candidates = append(candidates, d.findTable(given.withSeparator(separator)))
		}
	}

	// A file of one column may have commas within its values. It is then read with a separator
	// that it does not contain. If there is a choice, the first candidate uses the comma.
	hasChoice := len(separators) > 1
	if hasChoice && len(d.in.Options.Columns) <= 1 && d.isOneColumnOfPhrases(given, candidates[0]) {
		start := d.findTable(given.withSeparator('\t'))
		start.placement.Notes = append(start.placement.Notes,
			"each line is read as one value, because the first has no separator; if commas separate the fields, set separator to ,")
		return start, nil
	}
	if !slices.ContainsFunc(candidates, func(t tableStart) bool { return t.width() > 1 }) {
		if hasChoice && hasOnlyDecimalCommas(candidates[0].records) {
			return d.findTable(given.withSeparator(';')), nil
		}
		return candidates[0], nil
	}
	return bestCandidate(d.in, candidates)
}

// tryObviousTable skips the search for a file that starts as most do: with a complete header that
// contains just one of the separators, followed by rows of the same width.
func (d detector) tryObviousTable(given dialect, separators string) (tableStart, bool) {
	firstLine := d.head.Text[d.offset:]
	firstLine = firstLine[:max(bytes.IndexAny(firstLine, "\r\n"), 0)]
	present := strings.Map(func(r rune) rune {
		if bytes.ContainsRune(firstLine, r) {
			return r
		}
		return -1
	}, separators)
	if len(present) != 1 || d.in.Options.SkipFooter > 0 {
		return tableStart{}, false
	}

	count := fewRecords
	if bytes.IndexByte(firstLine, given.quote) >= 0 {
		count = maxRecords // More rows are needed to show whether every field is quoted.
	}
	t := tableStart{dialect: given.withSeparator(present[0])}
	l := d.newLexer(t.dialect)
	t.records = l.readRecords(d.line, count)
	if t.width() < 2 || t.records[0].Spaced {
		return tableStart{}, false
	}

	// A summary above the real table may look like a table for more than fewRecords.
	const longestSummary = 24
	t.placement = sniff.FindTable(withoutSpans(t.records), d.in.Options)
	return t, t.placement.Obvious && t.placement.HasHeader && l.nextRecordsFit(t.width(), longestSummary)
}

// findTable finds the table under one dialect.
func (d detector) findTable(dl dialect) tableStart {
	o := d.in.Options
	l := d.newLexer(dl)
	t := tableStart{dialect: dl, records: l.readRecords(d.line, maxRecords)}
	if d.head.Final { // The footer must not influence the result.
		footer := raw.FooterStart(d.head.Text, o.SkipFooter)
		t.records = slices.DeleteFunc(t.records, func(r record) bool { return int(r.End) > footer })
	}
	t.placement = sniff.FindTable(withoutSpans(t.records), o)

	// Drop the records above the table. With header_row 0, blank lines at the start are kept,
	// because they may be rows of NULLs.
	if o.HeaderRow == nil || t.placement.Skipped > 0 {
		t.records = slices.DeleteFunc(t.records, func(r record) bool { return r.Line < t.placement.Line || t.placement.Line == 0 })
	}
	if len(t.records) == 0 {
		return t
	}

	top := t.top()
	if top.Spaced && !dl.spaced {
		dl.spaced = true
		return d.findTable(dl)
	}
	if top.Broken && dl.separator != ' ' {
		t.hasSpaceBetweenQuotes = bytes.Contains(top.In(d.head.Text), []byte{dl.quote, ' ', dl.quote})
	}
	return t
}

// isOneColumnOfPhrases reports whether the file is really one name above values such as
// "Smith, John", given the table that commas would make of it. That is so if the first line has
// no comma, a space follows every other comma, and cutting there gives neither a header nor numbers.
func (d detector) isOneColumnOfPhrases(given dialect, withCommas tableStart) bool {
	if withCommas.width() > 1 && (withCommas.placement.Proven || withCommas.placement.Skipped != 1) {
		return false
	}
	if !bytes.Contains(d.head.Text, []byte(", ")) || bytes.ContainsAny(d.head.Text, ";\t|") {
		return false
	}
	l := d.newLexer(given.withSeparator(','))
	records := l.readRecords(d.line, maxRecords)
	if len(records) < 2 {
		return false
	}
	header, rows := records[0], records[1:]
	if len(header.Cells) > 1 || header.Blank() || sniff.HasCommentMark(header.Record) || rows[0].Blank() {
		return false
	}

	phrases, phrasesWithValues := 0, 0
	for _, r := range rows {
		if r.Broken || len(r.Cells) > 1 && !r.Spaced {
			return false
		}
		if r.Spaced {
			phrases++
			phrasesWithValues += oneIf(slices.ContainsFunc(r.Values, infer.IsNumberOrDate))
		}
	}
	return 2*phrases >= len(rows) && 2*phrasesWithValues < phrases
}

// hasOnlyDecimalCommas reports whether some of the records were split at a comma, and each of
// those is a single number or date when it is put back together.
func hasOnlyDecimalCommas(records []record) bool {
	found := false
	for _, r := range records {
		if len(r.Cells) == 1 {
			continue
		}
		if !infer.IsNumberOrDate(strings.Join(r.Values, ",")) {
			return false
		}
		found = true
	}
	return found
}
