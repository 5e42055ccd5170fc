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
	foundMarks := slices.Collect(maps.Values(marks))
	hasCommas, hasPoints := slices.Contains(foundMarks, ","), slices.Contains(foundMarks, ".")
	defaultsToComma := layout.Options.DecimalMark[otherColumns] == ","
	hasOnlyCommas := hasCommas && !hasPoints
	switch {
	case defaultsToComma || hasOnlyCommas:
		marks[otherColumns] = ","
	case !hasCommas:
		return nil
	}
	return marks
}

// ImpliedDecimalCommas is for a file in which every column that shows a decimal mark has a comma. It gives
// a comma to each float or decimal column that shows no mark itself. For any other file it returns nil.
func ImpliedDecimalCommas(layout formats.Layout) formats.ByColumn {
	if decimalMarks(layout)[otherColumns] != "," {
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
// in which the file has dates keeps its format. Any other column takes the format of the file's columns
// of the same kind, if they all have the same one.
func dateFormats(layout formats.Layout, newColumns connector.Columns) formats.ByColumn {
	byColumn := formats.ByColumn{}
	maps.Copy(byColumn, layout.Options.DateFormat)

	commonFormat := map[connector.Kind]string{} // "" if the columns of the kind disagree
	hadDates := map[string]bool{}
	for _, c := range textColumns(layout) {
		if !hasDate(c.Type) {
			continue
		}
		hadDates[c.Name] = true
		format := byColumn.For(c.Name)
		if earlier, seen := commonFormat[c.Type.Kind()]; seen && earlier != format {
			format = ""
		}
		commonFormat[c.Type.Kind()] = format
	}
	for _, c := range newColumns {
		format := commonFormat[c.Type.Kind()]
		needsFormat := !hadDates[c.Name] && byColumn.For(c.Name) == ""
		if needsFormat && format != "" {
			byColumn[c.Name] = format
		}
	}
	return byColumn
}
