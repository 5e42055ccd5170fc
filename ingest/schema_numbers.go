package ingest

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A load reads each column with one decimal mark and one currency, in all its files and runs. The marks
// that files have proven are in [learnedSchema.Dialects], and the rest is in [learnedSchema.Numbers].

// A numberStyle is what a load's files have shown of a column of numbers.
type numberStyle struct {
	Hints    formats.NumberHints `json:"hints,omitzero"` // zero once a file proves a decimal mark
	Currency string              `json:"currency,omitempty"`
}

// hasMark reports whether files have proven a decimal mark for a column. A dialect
// whose files disagreed has both marks.
func (s learnedSchema) hasMark(column, mark string) bool {
	for separator, d := range s.Dialects {
		if proven, recorded := d.Marks[column]; recorded && separator != "" && (proven == mark || proven == "") {
			return true
		}
	}
	return false
}

// contradicts reports whether files have proven only the other decimal mark for a column.
func (s learnedSchema) contradicts(column, mark string) bool {
	hasPoint, hasComma := s.hasMark(column, "."), s.hasMark(column, ",")
	onlyComma, onlyPoint := hasComma && !hasPoint, hasPoint && !hasComma
	return (mark == "." && onlyComma) || (mark == "," && onlyPoint)
}

// learnNumbers records what a file shows of a column's numbers, and returns the decimal mark to learn, if
// any. It leaves out what conflicts with other files, since [fileOpener.checkNumbers] will refuse that file.
// loaded has the styles of the rows that are already in the table.
func (s learnedSchema) learnNumbers(separator string, c sourceColumn, loaded map[string]numberStyle) (mark string) {
	style := s.Numbers[c.Source]
	style.Currency = cmp.Or(style.Currency, c.Currency)
	if merged := style.Hints.Merge(c.Numbers); !merged.Ambiguous() {
		style.Hints = merged
	}
	if style != (numberStyle{}) {
		s.Numbers[c.Source] = style
	}
	contradictsLoadedRows := c.DecimalMark == "," && loaded[c.Source].Hints.Points
	if separator != "" && (contradictsLoadedRows || s.contradicts(c.Source, c.DecimalMark)) {
		return ""
	}
	return c.DecimalMark
}

// dropResolvedHints forgets the hints of the columns whose decimal mark is proven.
func (s learnedSchema) dropResolvedHints() {
	for column, style := range s.Numbers {
		if s.hasMark(column, ".") || s.hasMark(column, ",") {
			s.Numbers[column] = numberStyle{Currency: style.Currency}
		}
	}
	maps.DeleteFunc(s.Numbers, func(_ string, style numberStyle) bool { return style == numberStyle{} })
}

// currencies returns the currencies that further files must have.
func (s learnedSchema) currencies() *formats.Currencies {
	all := new(formats.Currencies)
	for column, style := range s.Numbers {
		if style.Currency != "" {
			all.LoadOrStore(column, style.Currency)
		}
	}
	return all
}

// checkNumbers refuses a file that would bring a second decimal mark into a column. source
// is the name by which the schema knows the column.
func (o *fileOpener) checkNumbers(f *file, separator, source string, c *sourceColumn) error {
	learned, given := o.learned, o.cfg.DecimalMark.For(source)
	style, reason := learned.Numbers[source], ""
	switch {
	case learned.skippedFiles && c.Currency != "" && style.Currency == "":
		reason = numbersNotSampled
	case separator == "": // Only separated text has a choice of marks.
	case cmp.Or(given, c.DecimalMark) == "," && style.Hints.Points:
		reason = "has decimal commas, but numbers like 1.234 in earlier files were loaded with a decimal point; " +
			`if that point was a thousands mark, set decimal_mark to "," and make a full refresh, and otherwise write this file with points`
	case given != "": // The load sets the decimal mark, so the files need not agree on one.
	case learned.contradicts(source, c.DecimalMark):
		reason = fmt.Sprintf("has the decimal mark %[1]q, and the load's other files have the other one; "+
			"if its files use %[1]q from now on, set decimal_mark to that", c.DecimalMark)
	case c.Numbers.Points && learned.hasMark(source, ","):
		reason = "has numbers like 1.234, and the load's other files have decimal commas; set decimal_mark"
	case c.Numbers != formats.NumberHints{} && style.Hints.Merge(c.Numbers).Ambiguous():
		reason = "has both whole numbers and numbers like 3.000 in the load's files, so its point may be a thousands mark; set decimal_mark"
	case learned.skippedFiles && c.DecimalMark != "" && !learned.hasMark(source, c.DecimalMark),
		learned.skippedFiles && c.Numbers.Points && !learned.hasMark(source, ".") && style.Hints.Merge(c.Numbers) != style.Hints:
		reason = numbersNotSampled
	}
	if reason == "" {
		return nil
	}
	return &connector.ParseError{File: f.Path, Column: c.Source, Reason: reason}
}

// numbersNotSampled fails only an attempt that skipped files. The full scan that follows records what
// the file shows, so users do not see this reason.
const numbersNotSampled = "writes its numbers in a way that the sample of the files did not show"
