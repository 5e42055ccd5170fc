package filescan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berthdata/berth/formats"
)

// DialectChanges compares the dialects of two files. It returns the notes for a plan that replaces
// old, which is at path, with the bytes of replacement.
func DialectChanges(path string, old, replacement formats.Table) (notes []string) {
	before, after := describeDialect(old), describeDialect(replacement)
	for _, property := range slices.Sorted(maps.Keys(before)) {
		if newValue, known := after[property]; known && newValue != before[property] {
			notes = append(notes, dialectNote(path, fmt.Sprintf("its %s goes from %q to %q", property, before[property], newValue)))
		}
	}
	return notes
}

// describeDialect maps the name of each property of a file's dialect to its value, in the words of a note.
// It leaves out the properties that the file does not show, such as the separator of a single column.
func describeDialect(file formats.Table) map[string]string {
	layout := file.Layout()
	properties := map[string]string{}
	if style, err := formats.StyleOf(file); err == nil {
		properties["line end"] = style.LineEnd
		properties["byte-order mark"] = cmp.Or(style.ByteOrderMark, "none")
	}
	if layout.Schema.NumFields() > 1 {
		properties["separator"] = layout.Options.Separator
		properties["quoting"] = "where needed"
	}
	if quoted := layout.Options.QuotedNulls; quoted != nil && *quoted {
		properties["quoting"] = "every field"
	}
	for _, c := range textColumns(layout) {
		switch {
		case isFractional(c.Type):
			properties["decimal mark"] = cmp.Or(decimalMarks(layout)[otherColumns], ".")
		case hasDate(c.Type):
			properties[fmt.Sprintf("date format in column %q", c.Name)] = cmp.Or(layout.Options.DateFormat.For(c.Name), "ISO 8601")
		}
	}
	return properties
}
