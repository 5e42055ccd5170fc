package filescan

import (
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// otherColumns is the key in a [formats.ByColumn] for the columns that have no entry of their own.
const otherColumns = "*"

// textColumns returns the columns of a text file.
func textColumns(layout formats.Layout) connector.Columns {
	columns, _ := connector.ColumnsOf(layout.Schema) // This cannot fail, since a text file has only Berth's own types.
	return columns
}

func isFractional(t connector.Type) bool {
	return t.Kind() == connector.KindFloat64 || t.Kind() == connector.KindDecimal
}

func hasDate(t connector.Type) bool {
	return t.Kind() == connector.KindDate || t.Kind() == connector.KindDatetime || t.Kind() == connector.KindTimestamp
}

// decimalMarks returns the decimal mark of each column whose values have one. If all those marks are commas,
// the comma becomes the default for the other columns too. It returns nil if the file has no decimal commas.
func decimalMarks(layout formats.Layout) formats.ByColumn {
	marks := formats.ByColumn{}
	maps.Copy(marks, layout.Options.DecimalMark)
	delete(marks, otherColumns)
	for i, evidence := range layout.Evidence {
		if evidence.DecimalMark != "" {
			marks[layout.Schema.Field(i).Name] = evidence.DecimalMark
		}
	}
	if layout.SharesDecimalComma() {
		marks[otherColumns] = ","
	} else if !slices.Contains(slices.Collect(maps.Values(marks)), ",") {
		return nil
	}
	return marks
}

// ImpliedDecimalCommas is for a file in which every column that shows a decimal mark has a comma. It gives
// a comma to each float or decimal column that shows no mark itself. For any other file it returns nil.
func ImpliedDecimalCommas(layout formats.Layout) formats.ByColumn {
	if !layout.SharesDecimalComma() {
		return nil
	}
	marks := formats.ByColumn{}
	for _, c := range textColumns(layout) {
		if isFractional(c.Type) && layout.Options.DecimalMark.For(c.Name) == "" {
			marks[c.Name] = ","
		}
	}
	return marks
}

// dateFormats returns the date formats for writing newColumns in the dialect of a file. A column
// in which the file has dates keeps its format. Any other column takes the format that the file's columns share.
func dateFormats(layout formats.Layout, newColumns connector.Columns) formats.ByColumn {
	byColumn := formats.ByColumn{}
	maps.Copy(byColumn, layout.Options.DateFormat)

	hadDates := map[string]bool{}
	for _, c := range textColumns(layout) {
		hadDates[c.Name] = hasDate(c.Type)
	}
	for _, c := range newColumns {
		if hadDates[c.Name] || byColumn.For(c.Name) != "" {
			continue
		}
		if format := layout.SharedDateFormat(c.Type.Kind()); format != "" {
			byColumn[c.Name] = format
		}
	}
	return byColumn
}
