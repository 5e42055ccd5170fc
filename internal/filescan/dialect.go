package filescan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/feed"
)

// A Dialect says how to write a text file so that it looks like an existing one.
type Dialect struct {
	Options formats.Options
	Style   formats.Style

	// omitsHeader says that the header is left out only because the existing file has none,
	// and not because the table declares so.
	omitsHeader bool
}

// DialectNotFoundNote is the note in a plan that replaces a text file which cannot be read.
const DialectNotFoundNote = "the dialect of the file that is replaced cannot be found, so the new one is written with the table's options alone"

// gainsHeader is the entry of [formats.Style.NotKept] for a new file that has a header where the old file had none.
const gainsHeader = "it gains a header line"

// DialectOf returns the dialect for writing columns to a file that replaces old, or that joins it
// in a folder. The declared options take precedence over the options that are detected in old. In the result,
// Style.NotKept lists the ways in which the new file will still differ from old.
func DialectOf(old formats.Table, declared formats.Options, columns connector.Columns) (Dialect, error) {
	style, err := formats.StyleOf(old)
	if err != nil {
		return Dialect{}, err
	}
	layout := old.Layout()
	detected := layout.Options

	d := Dialect{Options: declared, Style: style}
	d.Options.Separator = cmp.Or(declared.Separator, detected.Separator)
	d.Options.Quote = cmp.Or(declared.Quote, detected.Quote)
	d.Options.Escape = cmp.Or(declared.Escape, detected.Escape)
	d.Options.Encoding = cmp.Or(declared.Encoding, detected.Encoding)
	d.Options.Timezone = cmp.Or(declared.Timezone, detected.Timezone)
	d.Options.DecimalMark = overlayByColumn(decimalMarks(layout), declared.DecimalMark)
	d.Options.DateFormat = overlayByColumn(dateFormats(layout, columns), declared.DateFormat)

	if declared.QuotedNulls == nil && detected.QuotedNulls != nil {
		if quotesEveryField := *detected.QuotedNulls; quotesEveryField {
			d.Options.QuotedNulls = detected.QuotedNulls
		} else {
			d.addChange("names and values are quoted only where they need it")
		}
	}
	if declared.HeaderRow == nil && detected.HeaderRow != nil {
		sameColumns := slices.Equal(textColumns(layout).Names(), columns.Names())
		switch headerRow := *detected.HeaderRow; {
		case headerRow > 1:
			d.addChange(fmt.Sprintf("the lines above the header on line %d are left out", headerRow))
		case headerRow == 0 && sameColumns:
			d.Options.HeaderRow, d.omitsHeader = detected.HeaderRow, true
		case headerRow == 0:
			d.addChange(gainsHeader)
		}
	}
	return d, nil
}

// addChange records a way in which the new file will differ from the existing one.
func (d *Dialect) addChange(change string) { d.Style.NotKept = append(d.Style.NotKept, change) }

// AddHeaderIfEmpty turns the header back on if there are no rows, because a file with neither
// would have no bytes at all. It may have to read ahead, so it returns a reader to use in place
// of rows. The caller still releases rows.
func (d *Dialect) AddHeaderIfEmpty(rows array.RecordReader) array.RecordReader {
	if !d.omitsHeader {
		return rows
	}
	hasPeekedBatch := rows.Next()
	for hasPeekedBatch && rows.RecordBatch().NumRows() == 0 {
		hasPeekedBatch = rows.Next()
	}
	if !hasPeekedBatch {
		d.Options.HeaderRow = nil
		d.addChange(gainsHeader)
	}
	return feed.Reader(rows.Schema(), func() (arrow.RecordBatch, error) {
		if !hasPeekedBatch && !rows.Next() {
			return nil, cmp.Or(rows.Err(), io.EOF)
		}
		hasPeekedBatch = false
		rows.RecordBatch().Retain()
		return rows.RecordBatch(), nil
	}, nil)
}

// Output returns the [formats.Output] that writes to w in this dialect.
func (d *Dialect) Output(w io.Writer) formats.Output {
	return formats.Output{Writer: w, Options: d.Options, Style: d.Style}
}

// Notes returns the notes for a plan that writes the file at path in this dialect.
func (d *Dialect) Notes(path string) (notes []string) {
	for _, change := range d.Style.NotKept {
		notes = append(notes, dialectNote(path, change))
	}
	return notes
}

func dialectNote(path, change string) string {
	return fmt.Sprintf("the dialect of %s changes: %s", path, change)
}

// OpenForDialect opens a text file only to look at its dialect. If the file cannot be parsed and no
// encoding is declared, it tries a single-byte encoding, which is enough to read the punctuation.
func OpenForDialect(ctx context.Context, fileType *FileType, name string, file formats.File) (formats.Table, error) {
	in := formats.Input{Name: name, File: file, Options: fileType.Options}
	table, err := formats.Open(ctx, fileType.Codec, in)
	if !errors.Is(err, connector.ErrParse) || in.Options.Encoding != "" {
		return table, err
	}
	in.Options.Encoding = "windows-1252"
	table, retryErr := formats.Open(ctx, fileType.Codec, in)
	if retryErr != nil {
		return nil, err
	}
	return guessedEncodingTable{table}, nil
}

// A guessedEncodingTable hides the encoding that its table was opened with, so that a new file
// is not written in an encoding that was only a guess.
type guessedEncodingTable struct{ formats.Table }

func (t guessedEncodingTable) Layout() formats.Layout {
	layout := t.Table.Layout()
	layout.Options.Encoding = ""
	return layout
}

func (t guessedEncodingTable) Style() (formats.Style, error) {
	style, err := formats.StyleOf(t.Table)
	style.NotKept = append(style.NotKept, formats.BecomesUTF8)
	return style, err
}
