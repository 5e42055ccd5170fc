// Package lines makes a file format of a text syntax in which each line is one row, such as
// fixed-width text or a log.
//
// You supply a [Syntax], which splits a line into cells and joins cells into a line. Everything
// else is the code that reads and writes CSV: type inference, exact parsing of numbers and dates,
// character sets, compression, bad rows, and parsing on all cores. Files in the format therefore
// behave as CSV files do in folders, effects and loads, except that rows cannot be updated in place.
package lines

import "github.com/berthdata/berth/formats"

// A Syntax splits and joins the lines of a file. Its methods must be safe for concurrent use.
// No line includes its line end, and an empty cell is NULL.
//
// The methods that write need not check their input. Each line is split again before it
// is written, and a value that would not read back the same is refused.
type Syntax interface {
	// Columns returns the names of the columns, given the first line of a file. isHeader
	// says that this line is not a row.
	Columns(firstLine string) (names []string, isHeader bool, err error)

	// Split returns one cell for each of names. The cells must be substrings of line, in order
	// and without overlap. An error makes the line a bad row, and is shown to the user.
	Split(names []string, line string) (cells []string, err error)

	// Header returns the first line of a new file, or "" if the format has no header.
	Header(names []string) string

	// Join returns the line that has the cells.
	Join(names, cells []string) string
}

// Define returns the definition of a format for [formats.Register]. newSyntax gets a table's
// "format_options", which have only the keys that customOptions lists.
func Define(name, extension string, customOptions []string, newSyntax func(options map[string]string) (Syntax, error)) formats.Definition {
	return formats.Definition{
		Name: name, Extensions: []string{extension}, Codec: codec{newSyntax},
		Untyped: true, PlainText: true, Editable: true, CustomOptions: customOptions,
		OptionKeys: []string{"sample", "compression", "encoding", "null_values", "decimal_mark", "date_format", "timezone"},
	}
}

// A codec is the [formats.Format] of a [Syntax].
type codec struct {
	newSyntax func(options map[string]string) (Syntax, error)
}
