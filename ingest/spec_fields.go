package ingest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// mapFields checks the Fields, and adds their types and date formats to the Options.
func (s *spec) mapFields() error {
	s.fields, s.Columns, s.DateFormat = map[string]Field{}, slices.Clone(s.Columns), withLearnedFormats(s.DateFormat, nil)
	if s.OnlyFields && len(s.Fields) == 0 {
		return invalid(`only_fields needs "fields"`)
	}
	s.fieldsByColumn = map[string][]Field{}
	for _, f := range s.Fields {
		if _, twice := s.fields[f.Name]; twice || f.Name == "" {
			return invalid("each field needs a name of its own, which %q is not", f.Name)
		}
		if s.fields[f.Name] = f; f.Skip {
			continue
		}
		name, _ := s.columnName(f.Name)
		if err := new(takenNames).claim(name, f.Name); err != nil { // Two fields may share a name; a file that has both is refused.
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

// destination returns the name in the table of a file's column, unless that is left out.
func (s *spec) columnName(column string) (name string, included bool) {
	f, mapped := s.fields[column]
	if name = column; s.SnakeCase {
		name = cmp.Or(snakeCase(column), column)
	}
	return cmp.Or(f.Rename, name), !f.Skip && (mapped || !s.OnlyFields)
}

// leavesOut reports whether skip or only_fields keeps the files from filling a column that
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

// fieldFor returns the field that says how to parse a file's column, or the zero Field. That
// is its own field if it says anything of that, and otherwise one that goes into the same column.
func (s *spec) fieldFor(column string) Field {
	affectsParsing := func(f Field) bool { return f.Type.Kind() != 0 || f.DateFormat != "" || f.Substitute != nil }
	name, included := s.columnName(column)
	if own := s.fields[column]; affectsParsing(own) || !included {
		return own
	}
	others := s.fieldsByColumn[strings.ToLower(name)]
	if i := slices.IndexFunc(others, affectsParsing); i >= 0 {
		return others[i]
	}
	return Field{}
}

// declared returns the type in which a file's column has to be read.
func (o *fileOpener) declaredType(column string) (connector.Type, bool) {
	if len(o.options.Columns) == 0 {
		return connector.Type{}, false
	}
	column = cmp.Or(o.cfg.fieldFor(column).Name, column)
	i := slices.IndexFunc(o.options.Columns, func(c connector.Column) bool { return c.Name == column })
	if i < 0 {
		return connector.Type{}, false
	}
	return o.options.Columns[i].Type, true
}

// destinations map the names that are taken in a table, in lower case as some
// databases see them, to the columns of the file that go there.
type takenNames map[string]string

func (d *takenNames) claim(name, column string) error {
	folded := strings.ToLower(name)
	if other, taken := (*d)[folded]; taken {
		return invalid("the fields %q and %q would both be the column %q; rename or skip one", other, column, name)
	} else if slices.Contains(reservedNames, folded) {
		return invalid("the field %q would be the tracking column %s; rename or skip it", column, folded)
	} else if *d == nil {
		*d = takenNames{}
	}
	(*d)[folded] = column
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

// merged returns a copy of given, completed with what was found and is not disputed.
func withLearnedFormats(given, found formats.ByColumn) formats.ByColumn {
	all := formats.ByColumn{}
	for column, spelling := range found {
		if spelling != "" && given.For(column) == "" {
			all[column] = spelling
		}
	}
	maps.Copy(all, given)
	return all
}
