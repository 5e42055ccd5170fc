package ingest

import (
	"regexp"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// Files with a header and files without one share no column, so a load of both would
// fill one set of columns or the other. This file keeps them apart, even where schema
// changes are allowed.

var generatedName = regexp.MustCompile(`^column[1-9]\d*$`)

// areGenerated reports whether names are those that a file without a header gets.
func areGenerated(names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !generatedName.MatchString(name) })
}

// sourceNames returns the names that the table's columns have in its files.
func (sh shape) sourceNames() []string {
	names := make([]string, len(sh.Columns))
	for i, c := range sh.Columns {
		names[i] = c.Source
	}
	return names
}

// lacksHeader reports whether a file has only generated names, and a table with the given
// names has others and not all of those.
func lacksHeader(file, table []string) bool {
	isNew := func(name string) bool { return !slices.Contains(table, name) }
	return areGenerated(file) && len(table) > 0 && !areGenerated(table) && slices.ContainsFunc(file, isNew)
}

// withLikeHeaders leaves out the files that checkHeader will refuse, so that they add no
// columns. In a new table, the files with a header decide.
func withLikeHeaders(sh shape, looks []*look) []*look {
	table := sh.sourceNames()
	if i := slices.IndexFunc(looks, func(l *look) bool { return !areGenerated(l.fields) }); len(table) == 0 && i >= 0 {
		table = looks[i].fields
	}
	return slices.DeleteFunc(looks, func(l *look) bool { return lacksHeader(l.fields, table) || lacksHeader(table, l.fields) })
}

// checkHeader refuses a file without a header among files with one, and the reverse.
func (o *opener) checkHeader(f *file, layout formats.Layout) error {
	names := make([]string, layout.Schema.NumFields())
	for i := range names {
		names[i] = layout.Schema.Field(i).Name
	}
	switch table := o.shape.sourceNames(); {
	case lacksHeader(names, table):
		return &connector.ParseError{File: f.Path, Reason: "has no header, although the table's other files have one; " +
			"add the header to it, or declare the fields in columns, in their order, and set by_position to true"}
	case lacksHeader(table, names):
		return &connector.ParseError{File: f.Path, Reason: "has a header, although the table's other files have none; " +
			"remove the header, or if that line is a row, set header_row to 0"}
	}
	return nil
}
