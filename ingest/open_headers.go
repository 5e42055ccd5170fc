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

// areGeneratedNames reports whether names are those that a file without a header gets.
func areGeneratedNames(names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !generatedName.MatchString(name) })
}

// sourceNames returns the names that the table's columns have in its files.
func (s learnedSchema) sourceNames() []string {
	names := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		names[i] = c.Source
	}
	return names
}

// lacksHeader takes the column names of a file and of a table. It reports whether the file has only
// generated names, while the table has real names and lacks some of the file's.
func lacksHeader(file, table []string) bool {
	isNew := func(name string) bool { return !slices.Contains(table, name) }
	return areGeneratedNames(file) && len(table) > 0 && !areGeneratedNames(table) && slices.ContainsFunc(file, isNew)
}

// withoutHeaderMismatches leaves out the files that checkHeader will refuse, so that they add no
// columns. In a new table, the files with a header decide.
func withoutHeaderMismatches(learned learnedSchema, samples []*fileSample) []*fileSample {
	table := learned.sourceNames()
	hasHeader := func(sample *fileSample) bool { return !areGeneratedNames(sample.fields) }
	if i := slices.IndexFunc(samples, hasHeader); len(table) == 0 && i >= 0 {
		table = samples[i].fields
	}
	return slices.DeleteFunc(samples, func(sample *fileSample) bool {
		return lacksHeader(sample.fields, table) || lacksHeader(table, sample.fields)
	})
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
