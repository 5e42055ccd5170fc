package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
)

// A shape is a way to read the start of a file as a table.
type shape struct {
	dialect
	records []record // from the header, or the first row if there is none
	place   text.Placement

	escapeNote         string // from inferUnquotedEscapes
	spaceBetweenQuotes bool   // the header is broken, and has a space between a closing and an opening quote
}

// separators are those that are tried, if the options name none.
const separators = ",;\t|"

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[,;\t|]*(\r\n|\r|\n)`)

// findShape finds the table below the lines that the options or a sep= line leave out.
func findShape(in formats.Input, head *text.Block) (shape, error) {
	d, err := dialectOf(in.Options)
	if err != nil {
		return shape{}, err
	}
	start, line, candidates := 0, 1, separators
	if bytes.IndexByte(head.Text[:min(len(head.Text), len(`"sep=`))], '=') >= 0 {
		if m := separatorLine.FindSubmatch(head.Text[:min(len(head.Text), 1<<10)]); m != nil {
			start, line, candidates = len(m[0]), 2, string(m[1])
		}
	}
	if in.Options.Separator != "" {
		candidates = string(d.separator)
	}
	hasTitle := false
	if row := in.Options.HeaderRow; row != nil && *row > 0 {
		header := text.LineStart(head.Text, *row)
		hasTitle = header > start && len(bytes.Trim(head.Text[start:header], separators+" \"\r\n")) > 0
		start, line = header, *row
	} else if skip := in.Options.SkipRows; skip >= line {
		start, line = text.LineStart(head.Text, skip+1), skip+1
	}
	s, err := d.bestShape(in, head, start, line, candidates)
	if hasTitle && in.Options.HeaderSource != formats.HeaderDeclared {
		s.place.Notes = append(s.place.Notes, text.SkippedTextNote(line))
	}
	return s, err
}

// bestShape chooses, among some separators, the one under which the records from the
// offset start agree best.
func (d dialect) bestShape(in formats.Input, head *text.Block, start, line int, candidates string) (shape, error) {
	if s, ok := d.plainShape(in.Options, head, start, line, candidates); ok {
		return s, nil
	}
	var shapes []shape
	for i := range len(candidates) {
		if d.separator = candidates[i]; i == 0 || bytes.IndexByte(head.Text, d.separator) >= 0 {
			shapes = append(shapes, d.shape(in.Options, head, start, line))
		}
	}
	if len(candidates) > 1 && len(in.Options.Columns) <= 1 && shapes[0].isOneColumnOfPhrases(d, head, start, line) {
		d.separator = '\t'
		s := d.shape(in.Options, head, start, line)
		s.place.Notes = append(s.place.Notes, "each line is read as one value, because the first has no separator; if commas separate the fields, set separator to ,")
		return s, nil
	}
	if !slices.ContainsFunc(shapes, func(s shape) bool { return s.width() > 1 }) {
		if len(candidates) > 1 && shapes[0].hasDecimalCommas() {
			d.separator = ';'
			return d.shape(in.Options, head, start, line), nil
		}
		return shapes[0], nil
	}
	better := func(a, b shape) int { return slices.Compare(b.merit(in.Options), a.merit(in.Options)) }
	if slices.SortStableFunc(shapes, better); len(shapes) > 1 && shapes[0].ties(shapes[1], in.Options) {
		return shape{}, &connector.ParseError{File: in.Name, Line: int64(shapes[0].records[0].Line),
			Reason: fmt.Sprintf("the fields could be separated by %q or by %q; set separator", shapes[0].separator, shapes[1].separator)}
	}
	return shapes[0], nil
}

// plainShape spares the search for a file that starts as most do: with a full
// header that has one of the separators only, and rows as wide.
func (d dialect) plainShape(o formats.Options, head *text.Block, start, line int, candidates string) (shape, bool) {
	top := head.Text[start:]
	top = top[:max(bytes.IndexAny(top, "\r\n"), 0)]
	present := strings.Map(func(r rune) rune {
		if bytes.ContainsRune(top, r) {
			return r
		}
		return -1
	}, candidates)
	if len(present) != 1 || o.SkipFooter > 0 {
		return shape{}, false
	}
	d.separator = present[0]
	wanted := fewRecords
	if bytes.IndexByte(top, d.quote) >= 0 {
		wanted = maxRecords // The rows must show whether every field is quoted.
	}
	l := d.lexerAt(head, start)
	s := shape{dialect: d, records: l.records(line, wanted)}
	if s.width() < 2 || s.records[0].Spaced {
		return shape{}, false
	}
	// A summary above the table may look like one for longer than fewRecords.
	const longestSummary = 24
	s.place = text.FindTable(plain(s.records), o)
	return s, s.place.Obvious && s.place.HasHeader && l.keepsWidth(s.width(), longestSummary)
}

// shape finds the table under one dialect.
func (d dialect) shape(o formats.Options, head *text.Block, start, line int) shape {
	l := d.lexerAt(head, start)
	s := shape{dialect: d, records: l.records(line, maxRecords)}
	if head.Final { // The footer says nothing of the shape.
		end := text.WithoutFooter(head.Text, o.SkipFooter)
		s.records = slices.DeleteFunc(s.records, func(r record) bool { return int(r.End) > end })
	}
	s.place = text.FindTable(plain(s.records), o)
	// With header_row 0, blank lines at the start may be rows of NULLs.
	if o.HeaderRow == nil || s.place.Skipped > 0 {
		s.records = slices.DeleteFunc(s.records, func(r record) bool { return r.Line < s.place.Line || s.place.Line == 0 })
	}
	if len(s.records) > 0 && s.top().Broken && d.separator != ' ' {
		s.spaceBetweenQuotes = bytes.Contains(head.Text[s.top().Start:s.top().End], []byte{d.quote, ' ', d.quote})
	}
	if !d.spaced && len(s.records) > 0 && s.top().Spaced {
		spaced := d
		spaced.spaced = true
		return spaced.shape(o, head, start, line)
	}
	return s
}

// top returns the header, or the first row that is not blank if there is one.
func (s shape) top() record {
	if len(s.records) > 1 && s.records[0].Line < s.place.Line {
		return s.records[1]
	}
	return s.records[0]
}

// width returns the number of fields in the header, with those that it has no name for.
func (s shape) width() int {
	if len(s.records) == 0 {
		return 0
	}
	return len(s.top().Cells) + s.place.Unnamed
}

// rowsSeen counts the records of the table that are neither blank nor comments.
func (s shape) rowsSeen() (rows int) {
	for _, r := range s.records {
		rows += rank(!r.Blank() && !r.HasCommentMark())
	}
	return rows
}

// merit ranks shapes: by having several columns, the declared names, rows that
// agree with the header, a name for every field, no title, no sign of another
// separator within the fields, and more columns.
func (s shape) merit(o formats.Options) []int {
	if s.width() <= 1 {
		return nil
	}
	top, agree, all := s.top(), 0, 0
	for _, r := range s.records {
		if !r.Blank() {
			all++
			agree += rank(!r.Broken && r.Extent <= s.width() && len(r.Cells) >= top.Extent)
		}
	}
	return []int{
		rank(top.HasNames(o.Columns)), rank(!top.Broken), 10 * agree / cmp.Or(all, 1),
		rank(s.place.Unnamed == 0), rank(s.place.Skipped == 0),
		rank(!s.mostRowsHave(hidesValue)), rank(!s.mostRowsHave(hasBareSeparator)), s.width(),
	}
}

// hiddenValuesRank is the place in a merit of the test with hidesValue.
const hiddenValuesRank = 5

// ties reports whether two shapes have the same merit. Hidden values alone do not
// settle it, since under the header a,b;c the row 1,2;3 fits both ways.
func (s shape) ties(other shape, o formats.Options) bool {
	own, others := s.merit(o), other.merit(o)
	if own == nil || others == nil {
		return false
	}
	own[hiddenValuesRank] = others[hiddenValuesRank]
	return slices.Equal(own, others)
}

// mostRowsHave reports whether at least half of the records have a suspect field
// that is not quoted, and is no number or date as a whole.
func (s shape) mostRowsHave(isSuspect func(field string) bool) bool {
	suspects, all := 0, 0
	for _, r := range s.records {
		all += rank(!r.Blank())
		for i, field := range r.Values {
			if r.Cells[i].Size&text.Quoted == 0 && strings.ContainsAny(field, separators) && !text.IsValue(field) && isSuspect(field) {
				suspects++
				break
			}
		}
	}
	return 2*suspects >= all
}

// hidesValue reports whether another separator would cut a number or a date from a field, as in Hans;12.
func hidesValue(field string) bool {
	parts := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune(separators, r) })
	return slices.ContainsFunc(parts, func(part string) bool { return text.IsValue(strings.TrimSpace(part)) })
}

// hasBareSeparator reports whether a field has a separator that no space follows, as one would in prose.
func hasBareSeparator(field string) bool {
	return strings.ContainsAny(strings.NewReplacer(", ", "", "; ", "").Replace(field), separators)
}

func rank(good bool) int {
	if good {
		return 1
	}
	return 0
}

// hasDecimalCommas tells whether the commas of a one-column file are all within numbers.
func (s shape) hasDecimalCommas() bool {
	wide := slices.DeleteFunc(slices.Clone(s.records), func(r record) bool { return len(r.Cells) == 1 })
	return len(wide) > 0 && !slices.ContainsFunc(wide, func(r record) bool { return !text.IsValue(strings.Join(r.Values, ",")) })
}

// isOneColumnOfPhrases reports whether a file that s cuts at commas is rather one name
// above values such as "Smith, John": the first line has no comma, a space follows
// each of the others, and the cuts give neither a header nor numbers.
func (s shape) isOneColumnOfPhrases(d dialect, head *text.Block, start, line int) bool {
	if s.width() > 1 && (s.place.Proven || s.place.Skipped != 1) || !bytes.Contains(head.Text, []byte(", ")) || bytes.ContainsAny(head.Text, ";\t|") {
		return false
	}
	d.separator = ','
	l := d.lexerAt(head, start)
	records := l.records(line, maxRecords)
	if len(records) < 2 || len(records[0].Cells) > 1 || records[0].Blank() || records[1].Blank() || records[0].HasCommentMark() {
		return false
	}
	phrases, withValues := 0, 0
	for _, r := range records[1:] {
		if r.Broken || len(r.Cells) > 1 && !r.Spaced {
			return false
		}
		phrases += rank(r.Spaced)
		withValues += rank(r.Spaced && slices.ContainsFunc(r.Values, text.IsValue))
	}
	return 2*phrases >= len(records)-1 && 2*withValues < phrases
}
