package text

import (
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// This file turns the choice of [FindTable] into a [Placement] with its notes.

// place describes the winning candidate, with a note for each decision that
// leaves out lines or could be wrong.
func (s *tableSearch) place(c candidate) Placement {
	top, table := s.records[c.top], s.measure(c)
	p := Placement{Line: top.Line, HasHeader: c.isHeader, Unnamed: table.fields - len(top.Values), Skipped: c.top}
	p.Proven = c.isHeader && s.hasProvenNames(c.top)
	p.Notes = s.notesOnSkipped(c.top)
	note := func(format string, args ...any) { p.Notes = append(p.Notes, fmt.Sprintf(format, args...)) }
	switch {
	case s.options.HeaderRow != nil, c.isHeader && s.hasDeclaredNames(c.top):
	case !c.isHeader:
		note("line %d looks like data, so the file is read without a header; header_row overrides this", top.Line)
	case !top.hasOnlyNames():
		note("line %d is the header, although it has numbers or dates; if it is data, set header_row to 0", top.Line)
	case s.comments[c.top]:
		note("line %d is the header, although it starts like a comment; header_row overrides this", top.Line)
	case s.typeEvidence(c.top) < 0:
		note("line %d is the header, although it resembles the rows below it; if it is data, set header_row to 0", top.Line)
	case s.options.ByPosition && !p.Proven && hasNoDeclaredName(top, s.options.Columns):
		note("line %d is taken for the header, although it has none of the declared names; if it is data, set header_row to 0", top.Line)
	}
	if p.Unnamed > 0 {
		p.RowNames = s.hasRowNames(top, s.records[c.top+1:table.end])
		which := "the names are given to the first fields"
		if p.RowNames {
			which = "the first field is taken for the name of the row"
		}
		note("the header has %d names and the rows have %d fields, so %s; columns with by_position overrides this", len(top.Values), table.fields, which)
	}
	// A second table of another width is named by the error at its first line.
	if table.end < len(s.records) && len(s.records[table.end].Values) == table.fields && s.isSetOff(table.end) {
		p.SecondTable = s.records[table.end].Line
		note("%s", secondTableNote(p.SecondTable))
	}
	return p
}

// hasNoDeclaredName reports whether columns are declared, and r has none of their names.
func hasNoDeclaredName(r Record, declared connector.Columns) bool {
	return len(declared) > 0 && !slices.ContainsFunc(declared, func(c connector.Column) bool { return r.HasNames(connector.Columns{c}) })
}

// CheckStillHeaderless looks for a header in a file that had none when an effect
// wrote it, and that another program has changed since. It fails if the first record
// is plainly a header, and returns a note if it could be one.
func CheckStillHeaderless(in formats.Input, records []Record) (notes []string, _ error) {
	if in.Options.HeaderSource != formats.HeaderStoredBeforeEdit {
		return nil, nil
	}
	s := newTableSearch(withoutBlanks(records), in.Options)
	if len(s.records) == 0 {
		return nil, nil
	}
	const advice = "if it is a row, set header_row to 0, and if it is a header, read the file with the table option ignore_stored_types"
	switch top := s.records[0]; {
	case s.isProvenHeader(0) || s.hasDeclaredNames(0):
		return nil, &connector.ParseError{File: in.Name, Line: int64(top.Line),
			Reason: "this looks like a header, but the file had none when it was stored; " + advice}
	case s.typeEvidence(0)+headerPrior >= 0:
		return []string{fmt.Sprintf("line %d is read as a row, because the file had no header when it was stored, but it has been changed since; %s", top.Line, advice)}, nil
	}
	return nil, nil
}

// isSetOff reports whether a blank line is above a record, or above its title.
func (s *tableSearch) isSetOff(record int) bool {
	for record > 0 && !s.records[record].afterGap && s.records[record-1].Filled == 1 {
		record--
	}
	return s.records[record].afterGap
}

func secondTableNote(line int) string {
	return fmt.Sprintf("line %[1]d looks like the header of a second table, whose lines are read as rows of the first; "+
		"set header_row to %[1]d to start there, or set skip_footer so that it is left out", line)
}
