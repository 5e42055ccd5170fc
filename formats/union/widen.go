package union

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A finding is what the members of a survey show of one column.
type finding struct {
	field   arrow.Field // as the first has it
	first   int
	members int

	fixed   arrow.DataType // from the files that carry or declare a type
	fixedBy int
	guessed arrow.DataType // from the others
	shape   arrow.DataType // from all, with their structs merged; only under Options.Nested
	inText  bool           // a text file leaves its type open
	typed   bool           // some member has values of a type other than string

	numbers    formats.NumberHints // of the text files that prove no decimal mark
	paddedBy   int                 // the first of them with a number like 3.000
	provenMark bool                // some other text file proves one
	commas     bool                // some text file proves decimal commas
}

func (t *Table) weigh(f *finding, index int, field arrow.Field, e formats.Evidence) error {
	f.members++
	if t.in.Options.Nested {
		f.addShape(field, e)
	}
	f.field.Nullable, f.inText = f.field.Nullable || field.Nullable, f.inText || e.Inferred
	if !f.numbers.PaddedDecimals {
		f.paddedBy = index
	}
	f.numbers, f.provenMark = f.numbers.Merge(e.Numbers), f.provenMark || e.DecimalMark != ""
	f.commas = f.commas || e.DecimalMark == ","
	f.typed = f.typed || !e.Empty && field.Type.ID() != arrow.NULL && field.Type.ID() != arrow.STRING
	switch {
	case e.Empty || e.Ambiguous || field.Type.ID() == arrow.NULL:
	case e.Inferred && f.guessed == nil:
		f.guessed = field.Type
	case e.Inferred:
		f.guessed = column.WiderGuess(f.guessed, field.Type)
	case f.fixed == nil:
		f.fixed, f.fixedBy = field.Type, index
	default:
		both := column.Wider(f.fixed, field.Type)
		if i := slices.IndexFunc(t.in.Options.Columns, func(c connector.Column) bool { return c.Name == field.Name }); both == nil && i >= 0 {
			both = column.Declared(t.in.Options.Columns[i].Type, f.fixed)
		}
		if both == nil {
			return t.differs(index, field.Name, "has the type %s, and in %s %s; declare its type in columns",
				typeName(field.Type), t.in.Members[f.fixedBy].Path, typeName(f.fixed))
		}
		f.fixed = both
	}
	return nil
}

// checkNumbers refuses a member that proves no decimal mark for a column, if the other
// members leave the meaning of its points in doubt.
func (t *Table) checkNumbers(index int, column string, hints formats.NumberHints) error {
	switch f := t.findings[column]; {
	case f == nil || hints == formats.NumberHints{}:
	case hints.Points && f.commas:
		return t.differs(index, column, "has numbers like 1.234, and other files have decimal commas; set decimal_mark")
	case !f.provenMark && f.numbers.Merge(hints).Ambiguous():
		return t.differs(index, column, "%s", ambiguousPoint)
	}
	return nil
}

func typeName(dt arrow.DataType) string {
	if t, err := connector.TypeOf(dt); err == nil && t != connector.JSON {
		return t.String()
	}
	return dt.String()
}

// conclude returns the table's field, and the type in which text is to be read.
// A type that a file carries wins over a guess, unless the guess only adds to it.
func (f *finding) conclude() (arrow.Field, connector.Type) {
	field := f.field
	switch {
	case f.fixed == nil && f.guessed != nil:
		field.Type = f.guessed
	case f.fixed == nil && f.inText:
		field.Type = arrow.BinaryTypes.String
	case f.fixed != nil:
		if field.Type = f.fixed; f.guessed != nil && !arrow.IsDecimal(f.fixed.ID()) {
			if both := column.WiderValues(f.fixed, f.guessed); both != nil {
				field.Type = both
			}
		}
	}
	text, err := connector.TypeOf(field.Type)
	if err == nil && f.inText {
		field.Type = text.Arrow()
	}
	return field, text
}
