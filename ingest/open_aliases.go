package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// The options of a format know a column by its name in the file. A file may have another name
// for it than the load's fields or earlier files had: one that differs in case, or one that
// is renamed to the same column of the table. This file carries the settings over to that name.

// A respelling maps the names of a file's columns to those by which the load knows them.
type nameMap map[string]string

// respelling finds the names that differ in case alone.
func (o *fileOpener) caseVariants(layout formats.Layout) nameMap {
	r, absent := nameMap{}, map[string]string{}
	for name := range o.knownNames {
		if !layout.Schema.HasField(name) {
			absent[strings.ToLower(name)] = max(name, absent[strings.ToLower(name)])
		}
	}
	for _, field := range layout.Schema.Fields() {
		if name, ok := absent[strings.ToLower(field.Name)]; ok && !o.knownNames[field.Name] {
			r[field.Name] = name
		}
	}
	return r
}

// aliases are the other names that the load has for the columns of one file.
type aliases struct {
	fields  nameMap // to the name of the field whose type and date format apply
	columns nameMap // to the name by which the shape knows the column
}

func (a aliases) isEmpty() bool { return len(a.fields)+len(a.columns) == 0 }

func (o *fileOpener) aliasesOf(layout formats.Layout) aliases {
	a, respelled := aliases{nameMap{}, nameMap{}}, o.caseVariants(layout)
	sources := make(map[string]string, len(o.learned.Columns))
	for _, c := range o.learned.Columns {
		sources[strings.ToLower(c.Name)] = c.Source
	}
	for _, field := range layout.Schema.Fields() {
		source := cmp.Or(respelled[field.Name], field.Name)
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

// apply makes what options say of a column hold for the file's name as well.
func (a aliases) apply(options formats.Options) formats.Options {
	if a.isEmpty() {
		return options
	}
	options.Columns, options.Defined = slices.Clone(options.Columns), slices.Clone(options.Defined)
	options.Inferred, options.Shapes = slices.Clone(options.Inferred), slices.Clone(options.Shapes)
	options.DateFormat, options.DecimalMark = maps.Clone(options.DateFormat), maps.Clone(options.DecimalMark)
	for name, known := range a.fields {
		renameColumn(options.Columns, known, name)
		copySetting(options.DateFormat, known, name)
	}
	for name, known := range a.columns {
		renameColumn(options.Inferred, known, name)
		renameColumn(options.Shapes, known, name)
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

// copySetting leaves alone a name that has a setting of its own.
func copySetting(settings formats.ByColumn, from, to string) {
	if value, ok := settings[from]; ok && settings[to] == "" {
		settings[to] = value
	}
}
