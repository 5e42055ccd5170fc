package csv

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/sniff"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/formats/internal/textio"
)

const spacedNote = "the space after each separator is left out"

// newSource describes the table that was detected to package text. It records what was detected
// in the source's options and notes.
func newSource(in formats.Input, t tableStart) (*text.Source, error) {
	src := &text.Source{Body: split.Body{Input: in, Line: 1, ParseRecord: t.parseRecord}}
	recordDialect(src, t)
	src.SetPlacement(t.placement)

	var err error
	rows := t.records
	if t.placement.HasHeader {
		rows, err = rows[1:], setHeader(src, t)
	} else {
		err = setHeaderless(src, t, in)
	}
	if err != nil {
		return nil, err
	}

	src.QuotedNulls = hasQuotedNulls(src.Options)
	hasEmptyField := func(r record) bool { return r.Filled < len(r.Cells) }
	if src.QuotedNulls && in.Options.QuotedNulls == nil && slices.ContainsFunc(rows, hasEmptyField) {
		src.Notes = append(src.Notes, `every field is quoted, so "" is NULL; quoted_nulls overrides this`)
	}

	s := syntax{
		dialect: t.dialect, fields: src.Fields, namedFields: len(src.Names),
		keepEmptyRows: in.Options.KeepEmptyRows, quotedNulls: src.QuotedNulls, nullValues: in.Options.NullValues,
	}
	src.Syntax = s
	src.NewEncoder = func(lineEnd string) encode.Encoder { return newWriter(s, lineEnd).encoder() }
	src.HasSameHeader = headerOf(t, src).isSameIn
	if t.spaced {
		src.StyleNotKept = []string{spacedNote}
	}
	return src, nil
}

func hasQuotedNulls(o formats.Options) bool { return o.QuotedNulls != nil && *o.QuotedNulls }

func recordDialect(src *text.Source, t tableStart) {
	if src.Options.Separator == "" && t.separator != ',' && t.width() > 1 {
		src.Notes = append(src.Notes, fmt.Sprintf("the separator is %q", t.separator))
	}
	src.Options.Separator = string(t.separator)
	if t.escapeNote != "" {
		src.Notes = append(src.Notes, t.escapeNote)
	}
	if t.escape != t.quote && !t.unquotedEscapes {
		src.Options.UnquotedEscapes = new(false)
	}
	if t.spaced {
		src.Notes = append(src.Notes, spacedNote)
	}
}

// setHeaderless sets the position and the fields of a table that has no header.
func setHeaderless(src *text.Source, t tableStart, in formats.Input) error {
	if len(t.records) > 0 {
		notes, err := sniff.CheckStillHeaderless(in, withoutSpans(t.records))
		if err != nil {
			return err
		}
		src.Notes = append(src.Notes, notes...)
		src.Start, src.Line = int64(t.records[0].Start), int64(t.records[0].Line)
		if t.placement.Skipped > 0 {
			// Do not record header_row 0. Under it, a title that is padded with separators would be a row.
			src.Options.HeaderRow = in.Options.HeaderRow
		}
	}
	src.Fields = cmp.Or(t.width(), len(src.Options.Columns))
	src.SetPositionalNames(src.Fields)
	return nil
}

// setHeader sets the position and the fields of a table whose first record is its header.
func setHeader(src *text.Source, t tableStart) error {
	header := t.records[0]
	if err := checkHeader(src.Input, t); err != nil {
		return err
	}
	src.Start, src.Line = int64(header.End), int64(header.Line+header.lineEnds)

	// A program that quotes a name without need may quote every field, including the NULLs.
	if src.Options.QuotedNulls == nil && header.isFullyQuoted() && slices.ContainsFunc(header.Values, isPlainName) {
		lacksQuotes := func(r record) bool { return !r.isFullyQuoted() && (!r.Blank() || len(r.Cells) == t.width()) }
		src.Options.QuotedNulls = new(!slices.ContainsFunc(t.records, lacksQuotes))
	}

	names := header.Values
	if t.placement.RowNames {
		names = slices.Concat([]string{""}, names)
	} else if t.placement.Unnamed > 0 {
		names = slices.Concat(names, make([]string, t.placement.Unnamed))
	}
	var columns int
	src.Fields, columns = countFields(t, src.Options)
	if columns < max(src.Fields, len(names)) {
		src.Notes = append(src.Notes, "empty columns without a name are left out at the end")
	}
	src.SetHeader(names[:columns])
	return nil
}

func checkHeader(in formats.Input, t tableStart) error {
	header := t.records[0]
	names := strings.Join(header.Values, ",")
	err := &connector.ParseError{File: in.Name, Line: int64(header.Line), Cell: names}
	switch {
	case !utf8.ValidString(names), in.Options.Encoding != "" && strings.ContainsRune(names, utf8.RuneError):
		err.Reason = textio.NotUTF8
	case header.Broken && t.hasSpaceBetweenQuotes:
		err.Reason = "the header has quoted names with spaces between them; set separator to space"
	case header.Broken:
		err.Reason = "the header has a quote that is left open or followed by text; see the options quote and escape"
	default:
		return nil
	}
	return err
}

// countFields returns the number of fields in each row of a table with a header, and how many of
// them are columns. Trailing fields that have no name and no value are not columns. They come from
// trailing separators, which may be in the header, in the rows or in both.
func countFields(t tableStart, o formats.Options) (fields, columns int) {
	header, rows := t.records[0], t.records[1:]
	headerWidth, rowWidth := t.width(), mostCommonWidth(rows)

	columns = max(header.Extent+oneIf(t.placement.RowNames), 1)
	for _, r := range rows {
		if len(r.Cells) == rowWidth || len(r.Cells) == headerWidth {
			columns = max(columns, r.Extent)
		}
	}
	// A known column stays one, even if all its values have been deleted.
	for field := columns; field < headerWidth && (rowWidth == 0 || field < rowWidth); field++ {
		if sniff.IsKnownColumn(o, sniff.PositionalName(field)) {
			columns = field + 1
		}
	}

	rowsAgree := !slices.ContainsFunc(rows, func(r record) bool { return !r.Blank() && len(r.Cells) != rowWidth })
	switch {
	case columns > headerWidth: // The rows with further values are bad rows.
		return headerWidth, headerWidth
	case rowsAgree && rowWidth >= columns:
		return rowWidth, columns
	}
	return headerWidth, columns
}

// mostCommonWidth returns the most common number of fields among the rows that are not blank.
// In a tie, the width that reached the count last wins.
func mostCommonWidth(rows []record) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		if r.Blank() {
			continue
		}
		counts[len(r.Cells)]++
		if counts[len(r.Cells)] >= counts[width] {
			width = len(r.Cells)
		}
	}
	return width
}
