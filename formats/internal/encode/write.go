package encode

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/textio"
	"github.com/berthdata/berth/internal/text/render"
)

// An Encoder is the syntax of a file that is being written.
type Encoder struct {
	// Header is the text before the first record.
	Header []byte
	// Append appends the records of a batch. It must be safe for concurrent use.
	Append AppendFunc
	// Footer returns the text that ends a file with the given number of rows, or an error if
	// the format cannot represent such a file.
	Footer func(rows int64) (string, error)

	// Cells returns a function that renders single values as they appear in a record.
	// It is needed only to update rows in place.
	Cells func(arrow.Array) (render.Func, error)
	// FinishUpdated is given the text of a record whose cells were replaced, and returns any text that
	// must follow it. It fails if the record would no longer be read as a row. It may be nil.
	FinishUpdated func(record []byte) (suffix string, err error)
	// Null is the word for NULL in a record, or "" if the syntax has none.
	Null string

	// JSON says that the records are JSON objects.
	JSON bool
	// Array says that they are the elements of one array, and so are separated by commas.
	Array bool
}

// An AppendFunc appends the records of batch to dst. firstRow is the number of rows that precede
// the batch.
type AppendFunc func(dst []byte, batch arrow.RecordBatch, firstRow int64) ([]byte, error)

// RequireRows is the [Encoder.Footer] of a file that has neither a header nor a footer. Such a
// file would be empty without rows, and so would lose its columns.
func RequireRows(rows int64) (footer string, _ error) {
	if rows == 0 {
		return "", connector.Errorf(connector.ErrInvalid, "with no header and no rows, the file would be empty")
	}
	return "", nil
}

// Write writes a whole file, and returns the number of rows.
func Write(ctx context.Context, out formats.Output, rows array.RecordReader, enc Encoder) (int64, error) {
	columns, err := connector.ColumnsOf(rows.Schema())
	if err != nil {
		return 0, err
	}
	if err := checkWritable(columns.Names(), out.Options); err != nil {
		return 0, err
	}
	if charset := out.Style.ByteOrderMark; charset != "" {
		out.Options.Encoding = charset
		enc.Header = append([]byte("\uFEFF"), enc.Header...)
	}
	packer, err := textio.NewPacker(out.Options.Compression, out.Options.Encoding)
	if err != nil {
		return 0, err
	}
	formatter := Formatter{NullValues: out.Options.NullValues, JSON: enc.JSON, ExactDates: out.Style.ExactDates}
	columnFormats, err := formatsOf(columns, out.Options, enc.JSON)
	if err != nil {
		return 0, err
	}

	if err := packer.Write(out.Writer, enc.Header); err != nil {
		return 0, err
	}
	count, err := WriteRows(ctx, out, rows, packer, formatter.Wrap(enc.Append, columnFormats))
	if err != nil {
		return 0, err
	}
	footer, err := enc.Footer(count)
	if err != nil {
		return 0, err
	}
	return count, packer.Write(out.Writer, []byte(footer))
}

// checkWritable fails if a file with the named columns would not read back under the options.
func checkWritable(names []string, o formats.Options) error {
	seen := map[string]bool{}
	for _, name := range names {
		if name == "" || seen[name] || !utf8.ValidString(name) {
			return connector.Errorf(connector.ErrInvalid, "the column name %q is empty, repeated or not UTF-8", name)
		}
		seen[name] = true
	}

	declared := o.Columns.Names()
	isPositional := o.ByPosition || o.HeaderRow != nil && *o.HeaderRow == 0
	startsWithDeclared := slices.Equal(declared, names[:min(len(declared), len(names))])
	switch {
	case len(names) == 0:
		return connector.Errorf(connector.ErrInvalid, "a text file needs at least one column")
	case o.SkipFooter > 0:
		return connector.Errorf(connector.ErrInvalid, "a table with skip_footer cannot be stored: its last rows would be read as the footer")
	case o.SkipRows > 0:
		return connector.Errorf(connector.ErrInvalid, "a table with skip_rows cannot be stored: its first rows would be left out")
	case isPositional && !startsWithDeclared:
		return connector.Errorf(connector.ErrInvalid, "the table is read by position, so the rows must start with the columns %q", declared)
	}
	return nil
}
