package text

import (
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
	"github.com/berthdata/berth/formats/internal/split"
)

// A Source is a file whose syntax and field names are known, but whose types are not yet.
type Source struct {
	split.Body

	// Names are the names of the first fields. Any further fields are always empty.
	Names []string
	// NamesAreGuessed says that Names come from the first JSON object alone. If the sample
	// has any other key, [Open] fails, and the format must look at more rows.
	NamesAreGuessed bool
	// QuotedNulls says that quotes make no difference to a value, so that "" is NULL.
	QuotedNulls bool
	// Notes tell the user what was detected or skipped.
	Notes []string

	// The next three fields are needed only to change the file.

	// NewEncoder returns an encoder for further records in the file's own syntax.
	NewEncoder func(lineEnd string) encode.Encoder
	// HasSameHeader reports whether an edited copy of the file would be read with the same header
	// and fields. It is nil if no edit can change those.
	HasSameHeader func(edited formats.Input) (bool, error)
	// StyleNotKept describes what would change about the file's style if it were written anew.
	StyleNotKept []string

	headerless         bool            // the fields have positional names
	repeatedNames      map[string]bool // the names that the header has more than once
	secondTableIsNoted bool
}

// CheckRowOptions fails if header_row, skip_rows or skip_footer is negative.
func CheckRowOptions(o formats.Options) error {
	if o.HeaderRow != nil && *o.HeaderRow < 0 || o.SkipRows < 0 || o.SkipFooter < 0 {
		return connector.Errorf(connector.ErrInvalid, "header_row, skip_rows and skip_footer cannot be negative")
	}
	return nil
}

// CheckWidth fails if a file has more columns than the limit.
func CheckWidth(in formats.Input, columns int) error {
	if columns > in.Limits.Columns {
		return connector.Errorf(connector.ErrLimit, "%s: has more than the limit of %d columns", in.Name, in.Limits.Columns)
	}
	return nil
}

// SetPlacement records the result of [sniff.FindTable] in the options, so that the same header is
// used when the file is opened with them again. It must be called before the names are set.
func (s *Source) SetPlacement(p sniff.Placement) {
	s.Notes = append(s.Notes, p.Notes...)
	s.secondTableIsNoted = p.SecondTable > 0
	s.headerless = !p.HasHeader
	s.Options.HeaderSource = formats.HeaderDeclared
	if p.HasHeader {
		s.Options.HeaderRow = new(p.Line)
		return
	}
	s.Options.HeaderRow = new(0)
	// Without a header, the declared columns are the first fields in order, unless they are
	// declared by positional names such as column3.
	if declared := s.Options.Columns; len(declared) > 0 && !slices.ContainsFunc(declared, sniff.HasPositionalName) {
		s.Options.ByPosition = true
	}
}

// SetHeader names the fields after the header. Empty and repeated names are replaced, with a note.
func (s *Source) SetHeader(header []string) {
	names, notes := uniqueNames(header)
	s.Names = names
	s.Notes = append(s.Notes, notes...)
	s.repeatedNames = map[string]bool{}
	for i, name := range header {
		if name != names[i] {
			s.repeatedNames[name] = true
		}
	}
}

// SetPositionalNames names the first count fields column1, column2 and so on.
func (s *Source) SetPositionalNames(count int) {
	s.Names = make([]string, count)
	for field := range s.Names {
		s.Names[field] = sniff.PositionalName(field)
	}
	// If every field is declared, put the declarations in file order. They then mean the same
	// under by_position, which is how the options that are stored with a file are read.
	fields, _ := s.matchDeclared()
	if !s.Options.ByPosition && len(fields) == count && !slices.Contains(fields, noField) {
		ordered := make(connector.Columns, count)
		for i, field := range fields {
			ordered[field] = s.Options.Columns[i]
		}
		s.Options.Columns = ordered
	}
}

// uniqueNames gives each empty name a positional name, and each repetition of a name a numeric
// suffix. It returns a note for each name that it replaces.
func uniqueNames(header []string) (names, notes []string) {
	names = slices.Clone(header)
	taken := make(map[string]bool, len(names))
	for _, name := range names {
		taken[name] = true
	}
	occurrences := make(map[string]int, len(names))
	for i, name := range header {
		occurrences[name]++
		var replacement, problem string
		switch {
		case name == "":
			replacement, problem = sniff.PositionalName(i), "has no name"
		case occurrences[name] > 1:
			replacement, problem = fmt.Sprintf("%s_%d", name, occurrences[name]), fmt.Sprintf("repeats the name %q", name)
		default:
			continue
		}
		for taken[replacement] {
			replacement += "_"
		}
		names[i], taken[replacement] = replacement, true
		notes = append(notes, fmt.Sprintf("column %d %s, and is called %q", i+1, problem, replacement))
	}
	return names, notes
}

// FaultError returns the error for a fault of b that ends the read. If the record is really a
// footer, a second header or the start of another table, the error says so.
func (s *Source) FaultError(b *raw.Block, f raw.Fault) error {
	if f.IsFatal() || s.JSON {
		return s.badRowError(b, f)
	}
	advice := sniff.AdviseOnBadRow(s.sniffTable(), s.declaredAreFirstFields(), b, f.Span)
	return b.FaultError(s.Name, f.WithAdvice(advice))
}

// badRowError is like FaultError, but does not examine the surrounding records. That would be too
// slow for a read that skips many bad rows.
func (s *Source) badRowError(b *raw.Block, f raw.Fault) error {
	if f.IsFatal() || s.JSON || f.IsCodeFence() {
		return b.FaultError(s.Name, f.NamingCodeFence())
	}
	return b.FaultError(s.Name, f.WithAdvice(sniff.DescribeBadRow(f.In(b.Text))))
}

func (s *Source) sniffTable() sniff.Table {
	return sniff.Table{Body: &s.Body, Names: s.Names, Headerless: s.headerless, SecondTableIsNoted: s.secondTableIsNoted}
}
