package csv

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/berthdata/berth/formats/internal/text"
)

// doubtAbout returns a warning if a well-formed row may have been cut in the wrong
// places because of its quotes, or "" if there is no reason to think so. The marks
// start with those of the row.
func (s syntax) doubtAbout(src []byte, marks []uint32, row []text.Cell, span text.Span, strayQuote bool) string {
	if s.firstLineIsRow(src, marks, span) {
		if lines := s.countRows(src[span.Start:span.End]); lines > 1 {
			return fmt.Sprintf("a quote joins %d lines into one row, although each has the fields of a row; "+
				"if quotes are plain text in this file, set quote to none", lines)
		}
	}
	if !strayQuote {
		return ""
	}
	if part := s.splitQuotation(src, row); part != nil {
		return fmt.Sprintf("%.40q is read as several fields, because its quote does not start a field; "+
			"if it is one value, correct the line, and if quotes are plain text in this file, set quote to none", part)
	}
	return ""
}

// firstLineIsRow reports whether a record has several lines, the first of which
// has as many separators as a whole row. It looks at few marks, to be cheap on
// files in which every row has long quoted text.
func (s syntax) firstLineIsRow(src []byte, marks []uint32, span text.Span) bool {
	fields := 1
	for _, at := range marks {
		switch c := src[at]; {
		case at >= span.End:
			return false
		case c == '\n' || c == '\r':
			return fields == s.fields && at+2 < span.End
		case c == s.separator:
			if fields++; fields > s.fields {
				return false
			}
		}
	}
	return false
}

// countRows returns how many rows a record would be if its quotes were text, or 0
// if one of them would have the wrong number of fields.
func (s syntax) countRows(record []byte) (rows int) {
	for line := range bytes.FieldsFuncSeq(record, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if bytes.Count(line, []byte{s.separator}) != s.fields-1 {
			return 0
		}
		rows++
	}
	return rows
}

// splitQuotation finds a quotation that opens in the middle of one unquoted field
// and closes at the end of a later one, as in $3"Shirt, Plaid". It returns the text
// of those fields, or nil. An inch mark, as in 5" nail, opens no quotation.
func (s syntax) splitQuotation(src []byte, row []text.Cell) []byte {
	quote := []byte{s.quote}
	opens := func(cell text.Cell) bool {
		value := cell.In(src)
		_, after, _ := bytes.Cut(value, quote)
		return cell.Size&text.Quoted == 0 && len(after) > 0 && after[0] != ' ' && bytes.Count(value, quote)%2 == 1
	}
	first := slices.IndexFunc(row, opens)
	if first < 0 {
		return nil
	}
	for _, cell := range row[first+1:] {
		if value := bytes.TrimSpace(cell.In(src)); cell.Size&text.Quoted == 0 && bytes.HasSuffix(value, quote) {
			return src[row[first].Start : cell.Start+cell.Len()]
		}
	}
	return nil
}
