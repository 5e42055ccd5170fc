package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// The options of a format refer to a column by its name in the file. But a file may have another name
// for a column than the load's fields or earlier files had: one that differs in case, or one that is
// renamed to the same column of the table. The code here carries the options over to such an alias.

// A nameMap maps the names of a file's columns to the names by which the load knows them.
type nameMap map[string]string

// caseVariants finds the columns of a file whose names differ only in case from a name that the load knows.
func (o *fileOpener) caseVariants(layout formats.Layout) nameMap {
	absent := map[string]string{} // the known names that the file lacks, by their lower case
	for name := range o.knownNames {
		if !layout.Schema.HasField(name) {
			folded := strings.ToLower(name)
			absent[folded] = max(name, absent[folded]) // This keeps the choice independent of the map's order.
		}
	}
	variants := nameMap{}
	for _, field := range layout.Schema.Fields() {
		if name, ok := absent[strings.ToLower(field.Name)]; ok && !o.knownNames[field.Name] {
			variants[field.Name] = name
		}
	}
	return variants
}

// aliases are the other names that the load has for the columns of one file.
type aliases struct {
	fields  nameMap // to the name of the field whose type and date format apply
	columns nameMap // to the name by which the schema knows the column
}

func (a aliases) isEmpty() bool { return len(a.fields)+len(a.columns) == 0 }

func (o *fileOpener) aliasesOf(layout formats.Layout) aliases {
	a, variants := aliases{nameMap{}, nameMap{}}, o.caseVariants(layout)
	sources := make(map[string]string, len(o.learned.Columns))
	for _, c := range o.learned.Columns {
		sources[strings.ToLower(c.Name)] = c.Source
	}
	for _, field := range layout.Schema.Fields() {
		source := cmp.Or(variants[field.Name], field.Name)
		name, included := o.cfg.columnName(source)
		if !included {
			continue
		}
		if known := o.cfg.fieldFor(source).Name; known != "" && !layout.Schema.HasField(known) {
			a.fields[field.Name] = known
		}
		if known := sources[strings.ToLower(name)]; known != "" && !layout.Schema.HasField(known) {
			a.columns[field.Name] = known
		}
	}
	return a
}

// apply returns a copy of options in which the settings of each column also hold for its name in the file.
func (a aliases) apply(options formats.Options) formats.Options {
	if a.isEmpty() {
		return options
	}
	options.Columns, options.Defined = slices.Clone(options.Columns), slices.Clone(options.Defined)
	options.Inferred, options.NestedTypes = slices.Clone(options.Inferred), slices.Clone(options.NestedTypes)
	options.DateFormat, options.DecimalMark = maps.Clone(options.DateFormat), maps.Clone(options.DecimalMark)
	for name, known := range a.fields {
		renameColumn(options.Columns, known, name)
		copySetting(options.DateFormat, known, name)
	}
	for name, known := range a.columns {
		renameColumn(options.Inferred, known, name)
		renameColumn(options.NestedTypes, known, name)
		if i := slices.Index(options.Defined, known); i >= 0 {
			options.Defined[i] = name
		}
		copySetting(options.DateFormat, known, name)
		copySetting(options.DecimalMark, known, name)
	}
	return options
}

func renameColumn(columns connector.Columns, from, to string) {
	if i := slices.IndexFunc(columns, func(c connector.Column) bool { return c.Name == from }); i >= 0 {
		columns[i].Name = to
	}
}

// copySetting copies the setting of the column from to the column to, unless to already has a setting.
func copySetting(settings formats.ByColumn, from, to string) {
	if value, ok := settings[from]; ok && settings[to] == "" {
		settings[to] = value
	}
}
