package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/berthdata/berth/formats/internal/text"
)

// A record is one of the first of a file, as the search for its shape sees it.
type record struct {
	text.Span
	text.Record     // its values are unescaped, and trimmed unless quoted
	lines       int // the line ends within it and after it
}

func plain(records []record) []text.Record {
	out := make([]text.Record, len(records))
	for i, r := range records {
		out[i] = r.Record
	}
	return out
}

// The shape of a file is found from its first maxRecords, or from fewRecords if
// those leave no doubt.
const maxRecords, fewRecords = text.HeadRecords, 6

// lexerAt returns a lexer for the records of head from the offset start.
func (d dialect) lexerAt(head *text.Block, start int) lexer {
	l := d.lexer(head)
	skip, _ := slices.BinarySearch(l.marks, uint32(start))
	l.marks, l.next = l.marks[skip:], uint32(start)
	return l
}

// records reads records, the first of which is on the given line, until it has n
// that are neither blank nor comments. Of a run of blank ones it keeps the first.
func (l *lexer) records(line, n int) []record {
	var count text.HeadCounter
	var cells []text.Cell
	records := make([]record, 0, min(n, fewRecords))
	for count.Rows() < n {
		r, first := record{Span: text.Span{Start: l.next}}, len(cells)
		var end ending
		if cells, end = l.record(cells); end == unfinished {
			break
		}
		r.End = l.next
		r.lines = int(text.CountLines(l.text[r.Start:r.End]))
		if len(records) > 0 && records[len(records)-1].Blank() && end == complete && isBlank(l.text, cells[first:]) {
			cells, line = cells[:first], line+r.lines
			continue
		}
		source, values := string(l.text[r.Start:r.End]), make([]string, len(cells)-first)
		for i, cell := range cells[first:] {
			values[i] = l.value(source, cell, r.Start)
		}
		r.Record = text.NewRecord(line, values)
		r.Cells, r.Broken = cells[first:], end != complete
		if r.Spaced = r.isSpaced(l.text); !r.Blank() {
			count.Add(r.Record)
		}
		records, line = append(records, r), line+r.lines
	}
	return records
}

func isBlank(src []byte, cells []text.Cell) bool {
	return !slices.ContainsFunc(cells, func(c text.Cell) bool { return len(bytes.TrimSpace(c.In(src))) > 0 })
}

// keepsWidth reports whether the next n records, or as many as there are, have so
// many fields and are not blank. It builds no values, and so costs little.
func (l *lexer) keepsWidth(fields, n int) bool {
	row := make([]text.Cell, fields)
	for range n {
		if !l.plainRecord(row) {
			var end ending
			if row, end = l.record(row[:0]); end == unfinished {
				return true
			} else if end != complete || len(row) != fields {
				return false
			}
		}
		if row[0].Len() == 0 && isBlank(l.text, row) {
			return false
		}
	}
	return true
}

// splitRecord returns the values of the one record in src.
func (d dialect) splitRecord(line int, src []byte) text.Record {
	l := d.lexer(&text.Block{Text: src, Final: true})
	if records := l.records(line, 1); len(records) > 0 {
		return records[0].Record
	}
	return text.Record{Line: line}
}

// value cuts a cell from the text of its record, which starts at offset.
func (d dialect) value(source string, cell text.Cell, offset uint32) string {
	value := source[cell.Start-offset:][:cell.Len()]
	quoted := cell.Size&text.Quoted != 0
	if !quoted {
		value = strings.TrimSpace(value)
	}
	if cell.Size&text.Escaped != 0 || !quoted && d.unquotedEscapes {
		unescaped, _ := d.Unescape(nil, []byte(value), quoted)
		return string(unescaped)
	}
	return value
}

// isSpaced tells whether a space follows each separator of r.
func (r record) isSpaced(src []byte) bool {
	return r.Extent > 1 && !slices.ContainsFunc(r.Cells[1:r.Extent], func(c text.Cell) bool {
		return c.Size&text.Quoted != 0 || c.Size == 0 || src[c.Start] != ' '
	})
}

func (r record) allQuoted() bool {
	return !slices.ContainsFunc(r.Cells, func(c text.Cell) bool { return c.Size&text.Quoted == 0 })
}
