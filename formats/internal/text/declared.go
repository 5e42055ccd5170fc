package text

import (
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/sniff"
)

// This file matches the columns that the user declared to the fields of a file.

// noField is the field of a declared column that the file lacks.
const noField = -1

// matchDeclared returns the field of each declared column, or noField. A column matches by
// position if the options or the lack of a header require that. Otherwise it matches the field
// with exactly its name, or else the only field with a similar name.
func (s *Source) matchDeclared() ([]int, error) {
	declared := s.Options.Columns
	if len(declared) == 0 {
		return nil, nil
	}
	fieldByName := make(map[string]int, len(s.Names))
	for field, name := range s.Names {
		fieldByName[name] = field
	}

	fields := make([]int, len(declared))
	taken := make(map[int]bool, len(declared))
	for i, c := range declared {
		field, found := fieldByName[c.Name]
		if s.Options.ByPosition && !s.JSON || s.headerless && !sniff.HasPositionalName(c) {
			field, found = i, i < len(s.Names)
		}
		if s.headerless && found && taken[field] {
			return nil, s.columnError(c.Name, fmt.Sprintf("matches field %d, and so does another declared column; "+
				"declare the columns in the order of the fields, and set by_position", field+1))
		}
		if s.repeatedNames[c.Name] && !s.Options.ByPosition {
			return nil, s.columnError(c.Name, repeatedNameReason)
		}
		fields[i] = noField
		if found {
			fields[i], taken[field] = field, true
		}
	}

	if slices.Contains(fields, noField) {
		if err := s.matchSimilarNames(fields, taken); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

const repeatedNameReason = "the header has this name twice; rename one, or set by_position"

// matchSimilarNames matches each declared column that has no field yet to a field that is not
// taken, if their names differ only in case, spaces and underscores.
func (s *Source) matchSimilarNames(fields []int, taken map[int]bool) error {
	available := map[string][]int{}
	for field, name := range s.Names {
		if !taken[field] {
			key := sniff.NormalizeName(name)
			available[key] = append(available[key], field)
		}
	}
	for i, c := range s.Options.Columns {
		key := sniff.NormalizeName(c.Name)
		switch candidates := available[key]; {
		case fields[i] != noField, len(candidates) == 0:
		case len(candidates) > 1:
			return s.columnError(c.Name, fmt.Sprintf("could be %q or %q; declare it by its exact name", s.Names[candidates[0]], s.Names[candidates[1]]))
		case s.repeatedNames[s.Names[candidates[0]]]:
			return s.columnError(c.Name, repeatedNameReason)
		default:
			fields[i] = candidates[0]
			delete(available, key)
		}
	}
	return nil
}

func (s *Source) columnError(name, reason string) error {
	return &connector.ParseError{File: s.Name, Column: name, Reason: reason}
}

// CheckDeclared fails if a declared column is missing from the file or matches it ambiguously.
func (s *Source) CheckDeclared() error {
	_, err := s.declaredFields()
	return err
}

// declaredFields is like matchDeclared, but also fails if a column is missing.
func (s *Source) declaredFields() ([]int, error) {
	fields, err := s.matchDeclared()
	if i := slices.Index(fields, noField); i >= 0 {
		const maxNamesShown = 100
		detail := fmt.Sprintf("the file has only the columns %q", s.Names[:min(len(s.Names), maxNamesShown)])
		return nil, &connector.ParseError{
			File: s.Name, Column: s.Options.Columns[i].Name, Reason: "is declared, but " + detail,
			Problem: connector.MissingColumn, Detail: detail,
		}
	}
	return fields, err
}

// MissingColumns returns the names of the declared columns that the file lacks. It returns none
// if the match is ambiguous, which [Open] reports.
func (s *Source) MissingColumns() (names []string) {
	fields, _ := s.matchDeclared()
	for i, field := range fields {
		if field == noField {
			names = append(names, s.Options.Columns[i].Name)
		}
	}
	return names
}

// dropMissingOptional removes from the options the declared columns that the file lacks and is
// allowed to lack.
func (s *Source) dropMissingOptional() {
	if len(s.Siblings.OptionalColumns) == 0 {
		return
	}
	fields, err := s.matchDeclared()
	if err != nil {
		return // Open reports it.
	}
	var kept connector.Columns
	for i, c := range s.Options.Columns {
		if fields[i] != noField || !slices.Contains(s.Siblings.OptionalColumns, c.Name) {
			kept = append(kept, c)
		}
	}
	s.Options.Columns = kept
}

// declaredAreFirstFields reports whether by_position would match the declared columns to the
// same fields that they match now.
func (s *Source) declaredAreFirstFields() bool {
	fields, err := s.matchDeclared()
	for i, field := range fields {
		if field != i {
			return false
		}
	}
	return err == nil
}
