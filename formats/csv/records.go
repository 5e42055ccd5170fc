package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
)

// A record is one of the first records of a file, parsed for the detection of its dialect and header.
type record struct {
	raw.Span
	raw.Record
	lineEnds int // the number within it and at its end
}

func withoutSpans(records []record) []raw.Record {
	result := make([]raw.Record, len(records))
	for i, r := range records {
		result[i] = r.Record
	}
	return result
}

// Detection looks at the first maxRecords of a file, or at only fewRecords if those leave no doubt.
const maxRecords, fewRecords = sniff.HeadRecords, 6

// readRecords reads records until it has count of them, not counting blank ones and comments.
// The first is on the given line. Of several blank records in a row, it returns only the first.
func (l *lexer) readRecords(line, count int) []record {
	var counter sniff.HeadCounter
	var allCells []raw.Cell // of all the records, so that they share an allocation
	records := make([]record, 0, min(count, fewRecords))
	for counter.Rows() < count {
		start, firstCell := l.next, len(allCells)
		var end ending
		allCells, end = l.appendRecord(allCells)
		if end == unfinished {
			break
		}
		span, cells := raw.Span{Start: start, End: l.next}, allCells[firstCell:]
		lineEnds := int(raw.CountLines(span.In(l.text)))

		followsBlank := len(records) > 0 && records[len(records)-1].Blank()
		if followsBlank && end == complete && areBlank(l.text, cells) {
			allCells = allCells[:firstCell]
		} else {
			r := record{Span: span, Record: raw.NewRecord(line, l.valuesOf(span, cells)), lineEnds: lineEnds}
			r.Cells, r.Broken = cells, end != complete
			r.Spaced = r.hasSpaceAfterEachSeparator(l.text)
			if !r.Blank() {
				counter.Add(r.Record)
			}
			records = append(records, r)
		}
		line += lineEnds
	}
	return records
}

// valuesOf returns the cells of a record, unescaped, and trimmed unless they are quoted.
func (l *lexer) valuesOf(span raw.Span, cells []raw.Cell) []string {
	recordText := string(span.In(l.text)) // The values share this one allocation.
	values := make([]string, len(cells))
	for i, cell := range cells {
		value := recordText[cell.Start-span.Start:][:cell.Len()]
		if !cell.IsQuoted() {
			value = strings.TrimSpace(value)
		}
		if cell.Size&raw.Escaped != 0 || !cell.IsQuoted() && l.unquotedEscapes {
			unescaped, _ := l.Unescape(nil, []byte(value), cell.IsQuoted())
			value = string(unescaped)
		}
		values[i] = value
	}
	return values
}

func areBlank(src []byte, cells []raw.Cell) bool {
	return !slices.ContainsFunc(cells, func(c raw.Cell) bool { return len(bytes.TrimSpace(c.In(src))) > 0 })
}

// nextRecordsFit reports whether the next count records, or as many as there are, all have the
// given number of fields and are not blank. It builds no values, and so is cheap.
func (l *lexer) nextRecordsFit(fields, count int) bool {
	row := make([]raw.Cell, fields)
	for range count {
		if !l.tryRegularRecord(row) {
			var end ending
			row, end = l.appendRecord(row[:0])
			if end == unfinished {
				return true
			}
			if end != complete || len(row) != fields {
				return false
			}
		}
		if row[0].Len() == 0 && areBlank(l.text, row) {
			return false
		}
	}
	return true
}

// parseRecord parses the text of a single record.
func (d dialect) parseRecord(line int, src []byte) raw.Record {
	l := newLexer(d, &raw.Block{Text: src, Final: true})
	if records := l.readRecords(line, 1); len(records) > 0 {
		return records[0].Record
	}
	return raw.Record{Line: line}
}

func (r record) hasSpaceAfterEachSeparator(src []byte) bool {
	lacksSpace := func(c raw.Cell) bool { return c.IsQuoted() || c.Size == 0 || src[c.Start] != ' ' }
	return r.Extent > 1 && !slices.ContainsFunc(r.Cells[1:r.Extent], lacksSpace)
}

func (r record) isFullyQuoted() bool {
	return !slices.ContainsFunc(r.Cells, func(c raw.Cell) bool { return !c.IsQuoted() })
}
