package sniff

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
)

// An excerpt is consecutive records from the body of a file: good, bad and blank ones alike.
type excerpt []excerptRecord

type excerptRecord struct {
	raw.Record
	endLine int // the line after its last

	// footerLines is how much skip_footer must grow to leave out this record and the lines of
	// bare separators below it. For a blank record, it counts only those lines.
	footerLines int
}

// newExcerpt returns the records spans[first:end] of b.
func newExcerpt(body *split.Body, b *raw.Block, spans []raw.Span, first, end int) (e excerpt) {
	startOf := func(i int) int {
		if i == len(spans) {
			return b.End
		}
		return int(spans[i].Start)
	}
	if first == 0 && body.Sheet == nil && startOf(0) > 0 { // The block starts with empty rows.
		e = append(e, excerptRecord{Record: raw.Record{Line: int(b.Line)}, footerLines: raw.CountFooterLines(b.Text[:startOf(0)])})
	}
	for i := first; i < end; i++ {
		text, line := spans[i].In(b.Text), int(b.LineAt(spans[i].Start))
		if body.Sheet != nil {
			e = append(e, sheetRecord(line, text))
			continue
		}
		e = append(e, excerptRecord{
			Record:      body.ParseRecord(line, text),
			endLine:     line + int(raw.CountLines(text)),
			footerLines: raw.CountFooterLines(b.Text[startOf(i):startOf(i+1)]),
		})
	}
	return e
}

// sheetRecord parses a row of a sheet, whose text has a tab between its cells.
func sheetRecord(line int, text []byte) excerptRecord {
	values := strings.Split(string(text), "\t")
	for field, value := range values {
		values[field] = strings.TrimSpace(value)
	}
	r := raw.NewRecord(line, values)
	return excerptRecord{Record: r, endLine: line + 1, footerLines: min(r.Filled, 1)}
}

// tailRows is the number of rows at the end of a file that are searched for a footer.
const tailRows = 16

// tailStart returns the index of the first of the last tailRows rows of b.
func tailStart(b *raw.Block) int { return max(len(b.Rows)-tailRows, 0) }

// tailExcerpt returns the last tailRows rows of b.
func tailExcerpt(body *split.Body, b *raw.Block) excerpt {
	return newExcerpt(body, b, b.Rows, tailStart(b), len(b.Rows))
}

// records returns the records of e that are not blank, with gaps and totals marked.
func (e excerpt) records() (list recordList) {
	previousEnd := 0
	for _, r := range e {
		if !r.Blank() {
			list = append(list, record{Record: r.Record, afterGap: previousEnd > 0 && r.Line > previousEnd})
			previousEnd = r.endLine
		}
	}
	list.markSummaryByType()
	return list
}

// footerLinesFrom returns how much skip_footer must grow to leave out e from the given line on.
func (e excerpt) footerLinesFrom(line int) (lines int) {
	for _, r := range e {
		if r.Line >= line {
			lines += r.footerLines
		}
	}
	return lines
}

// recordsAbove and recordsBelow are the number of records that are examined around a bad one.
const recordsAbove, recordsBelow = 16, 200

// maxRereadBytes limits how much of a file is read a second time just to improve a message.
const maxRereadBytes = 4 << 20

// excerptAround returns the records around a bad record of b, and whether they reach the end of
// the file. If they are not all in b, it reads a short file again up to that point. In a long
// file it returns only those that are in b.
func excerptAround(body *split.Body, b *raw.Block, bad raw.Span) (e excerpt, reachesEnd bool) {
	spans := allRecords(b)
	at := firstSpanFrom(spans, int64(bad.Start))
	first, end := max(at-recordsAbove, 0), min(at+recordsBelow, len(spans))
	hasAllAbove := at >= recordsAbove || b.Offset == 0
	hasAllBelow := end < len(spans) || b.Final
	if hasAllAbove && hasAllBelow || b.Offset > maxRereadBytes {
		return newExcerpt(body, b, spans, first, end), b.Final && end == len(spans) && !b.HasFatalFault()
	}
	e, reachesEnd, err := rereadAround(body, b.Offset+int64(bad.Start))
	if err != nil {
		return nil, false // The bad record is then reported without advice.
	}
	return e, reachesEnd
}

// rereadAround reads the file from its start, and returns the records around the one at offset.
func rereadAround(body *split.Body, offset int64) (e excerpt, reachesEnd bool, err error) {
	r, err := body.NewReader(false, nil)
	if err != nil {
		return nil, false, err
	}
	for neededBelow := recordsBelow; ; {
		job, err := r.Next()
		if errors.Is(err, io.EOF) {
			return e, true, nil
		}
		if err != nil {
			return nil, false, err
		}
		b := job()
		if b == nil {
			continue
		}

		spans := allRecords(b)
		at := firstSpanFrom(spans, offset-b.Offset)
		if neededBelow == recordsBelow { // Until the record is reached, keep only the last few.
			kept := max(recordsAbove-at, 0)
			e = e[max(len(e)-kept, 0):]
		}
		end := min(at+neededBelow, len(spans))
		e = append(e, newExcerpt(body, b, spans, max(at-recordsAbove, 0), end)...)
		neededBelow -= end - at

		done := end < len(spans) || b.HasFatalFault()
		b.Release()
		if done {
			return e, false, nil
		}
	}
}

// allRecords returns the rows and the bad records of b, in file order.
func allRecords(b *raw.Block) []raw.Span {
	if len(b.Faults) == 0 {
		return b.Rows
	}
	spans := slices.Clone(b.Rows)
	for _, f := range b.Faults {
		if !f.IsFatal() {
			spans = append(spans, f.Span)
		}
	}
	slices.SortFunc(spans, func(x, y raw.Span) int { return cmp.Compare(x.Start, y.Start) })
	return slices.Compact(spans)
}

// firstSpanFrom returns the index of the first span that starts at or after offset.
func firstSpanFrom(spans []raw.Span, offset int64) int {
	return sort.Search(len(spans), func(i int) bool { return int64(spans[i].Start) >= offset })
}
