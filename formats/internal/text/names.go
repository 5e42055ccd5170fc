package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// Loose returns what is left of a name without its case, spaces and underscores.
func Loose(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}

// Place takes over what [FindTable] found, and records it in the options.
func (s *Source) Place(p Placement) {
	s.Notes, s.notedSecondTable, s.headerless = append(s.Notes, p.Notes...), p.SecondTable > 0, !p.HasHeader
	s.Options.HeaderSource = formats.HeaderDeclared
	if p.HasHeader {
		s.Options.HeaderRow = new(p.Line)
		return
	}
	s.Options.HeaderRow = new(0)
	// Without a header, declared columns are the first fields in order, unless they
	// are called by the names that the fields get, such as column3.
	if declared := s.Options.Columns; len(declared) > 0 && !slices.ContainsFunc(declared, hasPlaceName) {
		s.Options.ByPosition = true
	}
}

// SetPlaceNames names so many fields by their place.
func (s *Source) SetPlaceNames(fields int) {
	s.Names = make([]string, fields)
	for field := range s.Names {
		s.Names[field] = PlaceName(field)
	}
	// Columns that name every field are put in file order. The options then mean the
	// same by position, which is how those stored with a file are read.
	if matched, _ := s.match(); !s.Options.ByPosition && len(matched) == fields && !slices.Contains(matched, -1) {
		ordered := make(connector.Columns, fields)
		for i, field := range matched {
			ordered[field] = s.Options.Columns[i]
		}
		s.Options.Columns = ordered
	}
}

// SetHeader names the fields.
func (s *Source) SetHeader(header []string) {
	names, notes := distinct(header)
	s.Names, s.Notes, s.repeated = names, append(s.Notes, notes...), map[string]bool{}
	for i, name := range header {
		if name != names[i] {
			s.repeated[name] = true
		}
	}
}

// distinct names the empty and repeated names of a header by their place, and
// says so in notes.
func distinct(header []string) (names, notes []string) {
	names = slices.Clone(header)
	taken := make(map[string]bool, len(names))
	for _, name := range names {
		taken[name] = true
	}
	seen := make(map[string]int, len(names))
	for i, name := range header {
		if seen[name]++; name != "" && seen[name] == 1 {
			continue
		}
		fresh, why := fmt.Sprintf("%s_%d", name, seen[name]), fmt.Sprintf("repeats the name %q", name)
		if name == "" {
			fresh, why = PlaceName(i), "has no name"
		}
		for taken[fresh] {
			fresh += "_"
		}
		names[i], taken[fresh] = fresh, true
		notes = append(notes, fmt.Sprintf("column %d %s, and is called %q", i+1, why, fresh))
	}
	return names, notes
}

// PlaceName is the name of a column that has none.
func PlaceName(field int) string { return fmt.Sprintf("column%d", field+1) }

func hasPlaceName(c connector.Column) bool {
	digits, found := strings.CutPrefix(c.Name, "column")
	return found && digits != "" && digits[0] != '0' && strings.Trim(digits, "0123456789") == ""
}

func allPlaceNames(columns connector.Columns) bool {
	return !slices.ContainsFunc(columns, func(c connector.Column) bool { return !hasPlaceName(c) })
}

// match returns the field of each declared column: the one with its very name,
// or else the only one with nearly that name. A missing column has the field -1.
func (s *Source) match() ([]int, error) {
	declared := s.Options.Columns
	fields := make([]int, len(declared))
	if len(declared) == 0 {
		return fields, nil
	}
	exact := make(map[string]int, len(s.Names))
	for field, name := range s.Names {
		exact[name] = field + 1
	}
	taken := make(map[int]bool, len(declared))
	for i, c := range declared {
		if fields[i] = exact[c.Name] - 1; s.Options.ByPosition && !s.JSON || s.headerless && !hasPlaceName(c) {
			if fields[i] = i; i >= len(s.Names) {
				fields[i] = -1
			}
		}
		if s.headerless && fields[i] >= 0 && taken[fields[i]] {
			return nil, s.parseError(c.Name, fmt.Sprintf("would be field %d, as another declared column is; "+
				"declare the columns in the order of the fields, and set by_position", fields[i]+1))
		}
		taken[fields[i]] = true
		if s.repeated[c.Name] && !s.Options.ByPosition {
			return nil, s.parseError(c.Name, "the header has this name twice; rename one, or set by_position")
		}
	}
	if !taken[-1] {
		return fields, nil
	}
	near := map[string][]int{}
	for field, name := range s.Names {
		if !taken[field] {
			near[Loose(name)] = append(near[Loose(name)], field)
		}
	}
	for i, c := range declared {
		switch candidates := near[Loose(c.Name)]; {
		case fields[i] >= 0:
		case len(candidates) > 1:
			return nil, s.parseError(c.Name, fmt.Sprintf("could be %q or %q; declare it by its exact name",
				s.Names[candidates[0]], s.Names[candidates[1]]))
		case len(candidates) == 1 && s.repeated[s.Names[candidates[0]]]:
			return nil, s.parseError(c.Name, "the header has this name twice; rename one, or set by_position")
		case len(candidates) == 1:
			fields[i] = candidates[0]
			delete(near, Loose(c.Name))
		}
	}
	return fields, nil
}

// Absent returns the declared names that the file lacks.
func (s *Source) Absent() (names []string) {
	fields, _ := s.match() // Missing reports that.
	for i, field := range fields {
		if field < 0 {
			names = append(names, s.Options.Columns[i].Name)
		}
	}
	return names
}

// Missing returns the error for the first declared column that the file lacks, if any.
func (s *Source) Missing() error {
	fields, err := s.match()
	if i := slices.Index(fields, -1); i >= 0 {
		const shown = 100
		detail := fmt.Sprintf("the file has only the columns %q", s.Names[:min(len(s.Names), shown)])
		return &connector.ParseError{
			File: s.Name, Column: s.Options.Columns[i].Name, Reason: "is declared, but " + detail,
			Problem: connector.MissingColumn, Detail: detail,
		}
	}
	return err
}

func (s *Source) parseError(column, reason string) error {
	return &connector.ParseError{File: s.Name, Column: column, Reason: reason}
}
