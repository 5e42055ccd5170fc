package sniff

import (
	"fmt"
	"slices"
)

// placement describes the winning candidate. It adds a note for each decision that skips lines
// or could be wrong.
func (s *tableSearch) placement(c candidate) Placement {
	top, table := s.records[c.top], s.measure(c)
	p := Placement{
		Line: top.Line, HasHeader: c.isHeader, Unnamed: table.fields - len(top.Values), Skipped: c.top,
		Proven: c.isHeader && s.isProvenHeader(c.top),
		Notes:  preambleNotes(s.records[:c.top], s.isComment, top.Line),
	}
	if note := s.headerNote(c, p.Proven); note != "" {
		p.Notes = append(p.Notes, fmt.Sprintf("line %d %s", top.Line, note))
	}

	if p.Unnamed > 0 {
		p.RowNames = hasRowNames(top, s.records[c.top+1:table.end], s.known)
		decision := "the names are given to the first fields"
		if p.RowNames {
			decision = "the first field is read as the name of the row"
		}
		p.Notes = append(p.Notes, fmt.Sprintf("the header has %d names and the rows have %d fields, so %s; to override this, declare the columns in order and set by_position",
			len(top.Values), table.fields, decision))
	}

	// A second table of another width needs no note, because its first line fails the read.
	if table.end < len(s.records) && len(s.records[table.end].Values) == table.fields && s.records.isSetOff(table.end) {
		p.SecondTable = s.records[table.end].Line
		p.Notes = append(p.Notes, secondTableNote(p.SecondTable))
	}
	return p
}

// headerNote completes a sentence about the first line of the table. It returns "" if there is
// no reason to doubt whether that line is a header.
func (s *tableSearch) headerNote(c candidate, isProven bool) string {
	switch top := s.records[c.top]; {
	case s.headerRowIsSet, c.isHeader && s.known.allDeclaredIn(top):
	case !c.isHeader:
		return "looks like data, so the file is read without a header; header_row overrides this"
	case !top.hasOnlyNames():
		return "is the header, although it has numbers or dates; if it is data, set header_row to 0"
	case s.isComment[c.top]:
		return "is the header, although it starts like a comment; header_row overrides this"
	case s.types.headerEvidence(c.top) < 0:
		return "is the header, although it resembles the rows below it; if it is data, set header_row to 0"
	case s.known.byPosition && !isProven && s.known.noneDeclaredIn(top):
		return "is taken for the header, although it has none of the declared names; if it is data, set header_row to 0"
	}
	return ""
}

// preambleNotes reports the records that are skipped above the table at tableLine, and each
// other table among them.
func preambleNotes(skipped recordList, isComment []bool, tableLine int) []string {
	if len(skipped) == 0 {
		return nil
	}
	if !slices.Contains(isComment[:len(skipped)], false) {
		return []string{fmt.Sprintf("the comments above line %d are skipped; header_row overrides this", tableLine)}
	}

	notes := []string{SkippedTextNote(tableLine)}
	isTabular := func(i int) bool { return skipped[i].Filled > 1 && !isComment[i] }
	for first := 0; first < len(skipped); first++ {
		if !isTabular(first) {
			continue
		}
		last := first
		for last+1 < len(skipped) && isTabular(last+1) && !skipped[last+1].afterGap {
			last++
		}
		if last > first {
			notes = append(notes, fmt.Sprintf("lines %d to %d look like another table, which is not read; to read that one, set header_row and set skip_footer",
				skipped[first].Line, skipped[last].Line))
		}
		first = last
	}
	return notes
}

// SkippedTextNote returns the note for a title above the table that starts at the given line.
func SkippedTextNote(line int) string {
	return fmt.Sprintf("the text above line %d is skipped as a title or summary; header_row overrides this", line)
}

func secondTableNote(line int) string {
	return fmt.Sprintf("line %[1]d looks like the header of a second table, whose lines are read as rows of the first; "+
		"set header_row to %[1]d to start there, or set skip_footer so that it is left out", line)
}
