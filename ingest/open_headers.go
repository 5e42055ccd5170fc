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
func areGeneratedNames(names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !generatedName.MatchString(name) })
}

// sourceNames returns the names that the table's columns have in its files.
func (learned learnedSchema) sourceNames() []string {
	names := make([]string, len(learned.Columns))
	for i, c := range learned.Columns {
		names[i] = c.Source
	}
	return names
}

// lacksHeader reports whether a file has only generated names, and a table with the given
// names has others and not all of those.
func lacksHeader(file, table []string) bool {
	isNew := func(name string) bool { return !slices.Contains(table, name) }
	return areGeneratedNames(file) && len(table) > 0 && !areGeneratedNames(table) && slices.ContainsFunc(file, isNew)
}

// withLikeHeaders leaves out the files that checkHeader will refuse, so that they add no
// columns. In a new table, the files with a header decide.
func withoutHeaderMismatches(learned learnedSchema, samples []*fileSample) []*fileSample {
	table := learned.sourceNames()
	if i := slices.IndexFunc(samples, func(l *fileSample) bool { return !areGeneratedNames(l.fields) }); len(table) == 0 && i >= 0 {
		table = samples[i].fields
	}
	return slices.DeleteFunc(samples, func(l *fileSample) bool { return lacksHeader(l.fields, table) || lacksHeader(table, l.fields) })
}

// checkHeader refuses a file without a header among files with one, and the reverse.
func (o *fileOpener) checkHeader(f *file, layout formats.Layout) error {
	names := make([]string, layout.Schema.NumFields())
	for i := range names {
		names[i] = layout.Schema.Field(i).Name
	}
	switch table := o.learned.sourceNames(); {
	case lacksHeader(names, table):
		return &connector.ParseError{File: f.Path, Reason: "has no header, although the table's other files have one; " +
			"add the header to it, or declare the fields in columns, in their order, and set by_position to true"}
	case lacksHeader(table, names):
		return &connector.ParseError{File: f.Path, Reason: "has a header, although the table's other files have none; " +
			"remove the header, or if that line is a row, set header_row to 0"}
	}
	return nil
}
