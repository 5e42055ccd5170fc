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

	escapeNote string // from settleEscapes
}

// separators are those that are tried, if the options name none.
const separators = ",;\t|"

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[,;\t|]*(\r\n|\r|\n)`)

// findShape chooses the separator under which the records agree best.
func findShape(in formats.Input, head *text.Block) (shape, error) {
	d, err := dialectOf(in.Options)
	if err != nil {
		return shape{}, err
	}
	start, line, candidates := 0, 1, separators
	if m := separatorLine.FindSubmatch(head.Text[:min(len(head.Text), 1<<10)]); m != nil {
		start, line, candidates = len(m[0]), 2, string(m[1])
	}
	if in.Options.Separator != "" {
		candidates = string(d.separator)
	}
	if row := in.Options.HeaderRow; row != nil && *row > 0 {
		start, line = lineStart(head.Text, *row), *row
	}
	if s, ok := d.plainShape(in.Options, head, start, line, candidates); ok {
		return s, nil
	}
	var shapes []shape
	for i := range len(candidates) {
		if d.separator = candidates[i]; i == 0 || bytes.IndexByte(head.Text, d.separator) >= 0 {
			shapes = append(shapes, d.shape(in.Options, head, start, line))
		}
	}
	if !slices.ContainsFunc(shapes, func(s shape) bool { return s.width() > 1 }) {
		if len(candidates) > 1 && shapes[0].hasDecimalCommas() {
			d.separator = ';'
			return d.shape(in.Options, head, start, line), nil
		}
		return shapes[0], nil
	}
	better := func(a, b shape) int { return slices.Compare(b.merit(in.Options), a.merit(in.Options)) }
	if slices.SortStableFunc(shapes, better); len(shapes) > 1 && better(shapes[0], shapes[1]) == 0 {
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

// lineStart returns the offset of a line, or the length of src if it has too few.
func lineStart(src []byte, line int) int {
	rest := src
	for range line - 1 {
		i := bytes.IndexAny(rest, "\r\n")
		if i < 0 {
			return len(src)
		}
		if bytes.HasPrefix(rest[i:], []byte("\r\n")) {
			i++
		}
		rest = rest[i+1:]
	}
	return len(src) - len(rest)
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
	if o.HeaderRow == nil || s.place.SkipsText {
		s.records = slices.DeleteFunc(s.records, func(r record) bool { return r.Line < s.place.Line || s.place.Line == 0 })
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
// agree with the header, a name for every field, no title, no number cut in two,
// and more columns.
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
		rank(s.place.Unnamed == 0), rank(!s.place.SkipsText), rank(!s.splitsNumbers()), s.width(),
	}
}

// splitsNumbers tells whether the first record is numbers with decimal commas,
// such as 1,5;2,5, cut at those.
func (s shape) splitsNumbers() bool {
	fields := strings.FieldsFunc(strings.Join(s.top().Values, ","), func(r rune) bool { return r != ',' && strings.ContainsRune(separators, r) })
	cut := func(field string) bool { return strings.Contains(field, ",") && !text.IsValue(field) }
	return s.separator == ',' && len(fields) > 1 && !slices.ContainsFunc(fields, cut)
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
