package text

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

// An excerpt is consecutive records from the body of a file, good and bad alike.
// Errors and notes use one to tell a footer or a second table from rows of data.
type excerpt []excerptRecord

type excerptRecord struct {
	Record
	endLine int // the line after its last
	// footerLines is what skip_footer must count to leave out the record and the rows
	// of bare separators below it. In a blank record, it counts only such rows.
	footerLines int
}

// spansOf returns the rows and the bad records of b in file order.
func spansOf(b *Block) []Span {
	if len(b.Faults) == 0 {
		return b.Rows
	}
	spans := slices.Clone(b.Rows)
	for _, f := range b.Faults {
		if f.Kind == nil {
			spans = append(spans, f.Span)
		}
	}
	slices.SortFunc(spans, func(x, y Span) int { return cmp.Compare(x.Start, y.Start) })
	return slices.Compact(spans)
}

// excerptOf returns the records of b from spans[first] up to spans[end].
func (s *Source) excerptOf(b *Block, spans []Span, first, end int) (e excerpt) {
	startOf := func(i int) int {
		if i == len(spans) {
			return b.End
		}
		return int(spans[i].Start)
	}
	if first == 0 && s.Sheet == nil && startOf(0) > 0 {
		e = append(e, excerptRecord{Record: Record{Line: int(b.Line)}, footerLines: countFilledLines(b.Text[:startOf(0)])})
	}
	for i := first; i < end; i++ {
		text, line := b.Text[spans[i].Start:spans[i].End], int(b.lineAt(spans[i].Start))
		var r excerptRecord
		if s.Sheet == nil {
			r = excerptRecord{s.SplitRecord(line, text), line + int(CountLines(text)), countFilledLines(b.Text[startOf(i):startOf(i+1)])}
		} else {
			values := strings.Split(string(text), "\t")
			for field, value := range values {
				values[field] = strings.TrimSpace(value)
			}
			r = excerptRecord{Record: NewRecord(line, values), endLine: line + 1}
			r.footerLines = min(r.Filled, 1)
		}
		e = append(e, r)
	}
	return e
}

// countFilledLines counts lines as [WithoutFooter] does.
func countFilledLines(text []byte) (lines int) {
	for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if len(bytes.Trim(line, " \t")) > 0 {
			lines++
		}
	}
	return lines
}

// records returns the records of e that are not blank, with the gaps between them marked.
func (e excerpt) records() (records []Record) {
	endLine := 0
	for _, r := range e {
		if !r.Blank() {
			r.afterGap = endLine > 0 && r.Line > endLine
			records, endLine = append(records, r.Record), r.endLine
		}
	}
	markSummaryByType(records)
	return records
}

// footerLinesFrom returns the lines that skip_footer must count to leave out the
// end of e, from a line on.
func (e excerpt) footerLinesFrom(line int) (lines int) {
	for _, r := range e {
		if r.Line >= line {
			lines += r.footerLines
		}
	}
	return lines
}

// The records that are looked at above and below a bad one.
const recordsAbove, recordsBelow = 16, 200

// maxRereadBytes bounds what is read again to explain an error.
const maxRereadBytes = 4 << 20

// surroundings returns the records around a bad one, and whether they reach the end
// of the file. If b does not hold them all, a short file is read again up to that
// place. In a long one, those that b has must do.
func (s *Source) surroundings(b *Block, bad Span) (e excerpt, reachesEnd bool) {
	spans := spansOf(b)
	at, _ := slices.BinarySearchFunc(spans, bad.Start, func(span Span, start uint32) int { return cmp.Compare(span.Start, start) })
	first, end := max(at-recordsAbove, 0), min(at+recordsBelow, len(spans))
	if (at >= recordsAbove || b.Offset == 0) && (end < len(spans) || b.Final) || b.Offset > maxRereadBytes {
		return s.excerptOf(b, spans, first, end), b.Final && end == len(spans) && !b.hasFatal()
	}
	e, reachesEnd, err := s.readAround(b.Offset + int64(bad.Start))
	if err != nil {
		return nil, false // The error goes without advice.
	}
	return e, reachesEnd
}

// readAround reads the records around the one at an offset from the first.
func (s *Source) readAround(offset int64) (e excerpt, reachesEnd bool, err error) {
	r, err := s.relay(false, nil)
	if err != nil {
		return nil, false, err
	}
	for wanted := recordsBelow; ; {
		split, err := r.next()
		if errors.Is(err, io.EOF) {
			return e, true, nil
		} else if err != nil {
			return nil, false, err
		}
		b := split()
		if b == nil {
			continue
		}
		spans := spansOf(b)
		at, _ := slices.BinarySearchFunc(spans, offset-b.Offset, func(span Span, start int64) int { return cmp.Compare(int64(span.Start), start) })
		if wanted == recordsBelow {
			e = e[max(len(e)-max(recordsAbove-at, 0), 0):]
		}
		end := min(at+wanted, len(spans))
		e = append(e, s.excerptOf(b, spans, max(at-recordsAbove, 0), end)...)
		wanted -= end - at
		stop := end < len(spans) || b.hasFatal()
		if b.Release(); stop {
			return e, false, nil
		}
	}
}
