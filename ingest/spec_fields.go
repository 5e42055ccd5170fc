package ingest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// mapFields checks the Fields, and adds their types and date formats to the Options.
func (s *spec) mapFields() error {
	s.fields = map[string]Field{}
	// Copy the options that are extended below, since they belong to the caller.
	s.Columns, s.DateFormat = slices.Clone(s.Columns), withLearnedFormats(s.DateFormat, nil)
	if s.OnlyFields && len(s.Fields) == 0 {
		return invalid(`only_fields needs "fields"`)
	}
	s.fieldsByColumn = map[string][]Field{}
	for _, f := range s.Fields {
		if _, twice := s.fields[f.Name]; twice || f.Name == "" {
			return invalid("each field needs a name of its own, which %q is not", f.Name)
		}
		s.fields[f.Name] = f
		if f.Skip {
			continue
		}
		name, _ := s.columnName(f.Name)
		// This checks only for reserved names. Two fields may share a column, as long as no file has both.
		if err := (takenNames{}).claim(name, f.Name); err != nil {
			return err
		}
		s.fieldsByColumn[strings.ToLower(name)] = append(s.fieldsByColumn[strings.ToLower(name)], f)
		if f.DateFormat != "" {
			s.DateFormat[f.Name] = f.DateFormat
		}
		if f.Type.Kind() == 0 && f.Substitute == nil {
			continue
		}
		if slices.Contains(s.Columns.Names(), f.Name) {
			return invalid(`the field %q is also in "columns"; give its type in the field alone`, f.Name)
		}
		if err := cmp.Or(f.Type, connector.String).Validate(); err != nil {
			return invalid("the field %q: %v", f.Name, err)
		}
		if f.Substitute != nil {
			f.Type = connector.String
		}
		s.Columns = append(s.Columns, connector.Column{Name: f.Name, Type: f.Type})
	}
	return nil
}

// columnName returns the name in the table for a column of a file, and whether the load includes that column.
func (s *spec) columnName(column string) (name string, included bool) {
	f, mapped := s.fields[column]
	name = column
	if s.SnakeCase {
		name = cmp.Or(snakeCase(column), column)
	}
	included = !f.Skip && (mapped || !s.OnlyFields)
	return cmp.Or(f.Rename, name), included
}

// excludes reports whether skip or only_fields keeps the files from filling a column that
// they filled before.
func (s *spec) excludes(c learnedColumn) bool {
	if len(s.fieldsByColumn[strings.ToLower(c.Name)]) > 0 {
		return false
	}
	source := c.Source
	if _, isField := s.fields[source]; !isField { // The files may write the field's name in another case.
		if i := slices.IndexFunc(s.Fields, func(f Field) bool { return strings.EqualFold(f.Name, source) }); i >= 0 {
			source = s.Fields[i].Name
		}
	}
	_, included := s.columnName(source)
	return !included
}

// fieldFor returns the field that says how to parse a file's column, or the zero Field. That is the column's
// own field if it has a type, a date format or substitutes. Otherwise it is another field that goes into the
// same column of the table.
func (s *spec) fieldFor(column string) Field {
	affectsParsing := func(f Field) bool { return f.Type.Kind() != 0 || f.DateFormat != "" || f.Substitute != nil }
	name, included := s.columnName(column)
	if ownField := s.fields[column]; affectsParsing(ownField) || !included {
		return ownField
	}
	others := s.fieldsByColumn[strings.ToLower(name)]
	if i := slices.IndexFunc(others, affectsParsing); i >= 0 {
		return others[i]
	}
	return Field{}
}

// takenNames maps the names that are taken in a table to the columns of the file that go there. The names are
// in lower case, since some databases ignore case.
type takenNames map[string]string

// claim takes a name for a column of the file. It fails if the name is taken or reserved.
func (t takenNames) claim(name, column string) error {
	folded := strings.ToLower(name)
	if other, taken := t[folded]; taken {
		return invalid("the fields %q and %q would both be the column %q; rename or skip one", other, column, name)
	}
	if slices.Contains(reservedNames, folded) {
		return invalid("the field %q would be the tracking column %s; rename or skip it", column, folded)
	}
	t[folded] = column
	return nil
}

var (
	camelHump = regexp.MustCompile(`([\p{Ll}\pN])(\p{Lu})`)
	nonWord   = regexp.MustCompile(`[^\pL\pM\pN]+`)
)

func snakeCase(name string) string {
	name = nonWord.ReplaceAllString(camelHump.ReplaceAllString(name, "${1}_$2"), "_")
	return strings.ToLower(strings.Trim(name, "_"))
}
