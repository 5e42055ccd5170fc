package csv

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
)

// source describes the rows that follow the header.
func (s shape) source(in formats.Input) (*text.Source, error) {
	src := &text.Source{Input: in, Line: 1}
	s.noteDialect(src)
	src.Place(s.place)
	rows, header := s.records, []string(nil)
	if s.place.HasHeader {
		top := rows[0]
		if err := s.checkHeader(in, top); err != nil {
			return nil, err
		}
		rows, header = rows[1:], s.names()
		src.Start, src.Line = int64(top.End), int64(top.Line+top.lines)
		if src.Options.QuotedNulls == nil && s.quotesPlainName() {
			src.Options.QuotedNulls = new(s.quotesAll())
		}
	} else if len(rows) > 0 {
		notes, err := text.CheckStillHeaderless(in, plain(rows))
		if err != nil {
			return nil, err
		}
		src.Notes = append(src.Notes, notes...)
		src.Start, src.Line = int64(rows[0].Start), int64(rows[0].Line)
		if s.place.Skipped > 0 {
			// Under header_row 0, a title that is padded with separators would be a row.
			src.Options.HeaderRow = in.Options.HeaderRow
		}
	}
	named := s.countFields(src, header, rows)
	if s.place.HasHeader {
		src.SetHeader(header[:named])
	} else {
		src.SetPlaceNames(named)
	}
	src.SplitRecord = s.splitRecord
	src.KeepsShape = s.outline(src).isKeptIn
	src.AllQuoted = quotedNulls(src.Options)
	if src.AllQuoted && in.Options.QuotedNulls == nil && slices.ContainsFunc(rows, func(r record) bool { return r.Filled < len(r.Cells) }) {
		src.Notes = append(src.Notes, `every field is quoted, so "" is NULL; quoted_nulls overrides this`)
	}
	src.Syntax = syntax{s.dialect, src.Fields, named, in.Options.KeepEmptyRows, src.AllQuoted, in.Options.NullValues}
	return src, nil
}

func (s shape) noteDialect(src *text.Source) {
	if src.Options.Separator == "" && s.separator != ',' && s.width() > 1 {
		src.Notes = append(src.Notes, fmt.Sprintf("the separator is %q", s.separator))
	}
	src.Options.Separator = string(s.separator)
	if s.escapeNote != "" {
		src.Notes = append(src.Notes, s.escapeNote)
	}
	if s.escape != s.quote && !s.unquotedEscapes {
		src.Options.UnquotedEscapes = new(false)
	}
	if s.spaced {
		src.Notes = append(src.Notes, "the space after each separator is left out")
	}
}

// names returns the header, with an empty name for each field that it does not name.
func (s shape) names() []string {
	names := s.records[0].Values
	switch {
	case s.place.RowNames:
		return slices.Concat([]string{""}, names)
	case s.place.Unnamed > 0:
		return slices.Concat(names, make([]string, s.place.Unnamed))
	}
	return names
}

func (s shape) checkHeader(in formats.Input, header record) error {
	names := strings.Join(header.Values, ",")
	err := &connector.ParseError{File: in.Name, Line: int64(header.Line), Cell: names}
	switch {
	case !utf8.ValidString(names), in.Options.Encoding != "" && strings.ContainsRune(names, utf8.RuneError):
		err.Reason = text.NotUTF8
	case header.Broken && s.spaceBetweenQuotes:
		err.Reason = "the header has quoted names with spaces between them; set separator to space"
	case header.Broken:
		err.Reason = "the header has a quote that is left open or followed by text; see the options quote and escape"
	default:
		return nil
	}
	return err
}

func quotedNulls(o formats.Options) bool { return o.QuotedNulls != nil && *o.QuotedNulls }

// quotesPlainName tells whether the header is all in quotes, although a name needs none.
func (s shape) quotesPlainName() bool {
	return s.records[0].allQuoted() && slices.ContainsFunc(s.records[0].Values, isPlainName)
}

func (s shape) quotesAll() bool {
	return !slices.ContainsFunc(s.records, func(r record) bool { return !r.allQuoted() && (!r.Blank() || len(r.Cells) == s.width()) })
}

// countFields sets the fields of a row, and returns how many of them are
// columns. Unnamed, empty ones at the end are not, and the header or the rows
// may have them alone.
func (s shape) countFields(src *text.Source, header []string, rows []record) (named int) {
	src.Fields = s.width()
	if header == nil {
		src.Fields = cmp.Or(src.Fields, len(src.Options.Columns))
		return src.Fields
	}
	width, named := usualWidth(rows), max(s.records[0].Extent+rank(s.place.RowNames), 1)
	for _, r := range rows {
		if len(r.Cells) == width || len(r.Cells) == src.Fields {
			named = max(named, r.Extent)
		}
	}
	for field := named; field < src.Fields && (width == 0 || field < width); field++ {
		if text.IsKnownColumn(src.Options, text.PlaceName(field)) { // Its values may have been deleted.
			named = field + 1
		}
	}
	unanimous := !slices.ContainsFunc(rows, func(r record) bool { return !r.Blank() && len(r.Cells) != width })
	if named > src.Fields {
		return src.Fields
	}
	if unanimous && width >= named {
		src.Fields = width
	}
	if named < max(src.Fields, len(header)) {
		src.Notes = append(src.Notes, "empty columns without a name are left out at the end")
	}
	return named
}

// usualWidth returns the most common number of fields, and of equals the latest to get there.
func usualWidth(rows []record) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		if !r.Blank() {
			if counts[len(r.Cells)]++; counts[len(r.Cells)] >= counts[width] {
				width = len(r.Cells)
			}
		}
	}
	return width
}
