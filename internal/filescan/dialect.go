package filescan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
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

	foundNoHeader bool // the old file has no header, although the table does not declare so
}

// DialectOf returns the dialect in which to write columns in place of the file old, or beside it.
// What the table declares takes precedence. Style.NotKept lists what will differ all the same.
func DialectOf(old formats.Table, declared formats.Options, columns connector.Columns) (Dialect, error) {
	style, err := formats.StyleOf(old)
	if err != nil {
		return Dialect{}, err
	}
	layout := old.Layout()
	found, o := layout.Options, declared
	o.Separator, o.Quote, o.Escape = cmp.Or(o.Separator, found.Separator), cmp.Or(o.Quote, found.Quote), cmp.Or(o.Escape, found.Escape)
	o.Encoding, o.Timezone = cmp.Or(o.Encoding, found.Encoding), cmp.Or(o.Timezone, found.Timezone)
	o.DecimalMark = overlayByColumn(decimalMarks(layout), o.DecimalMark)
	o.DateFormat = overlayByColumn(dateFormats(layout, columns), o.DateFormat)
	switch {
	case o.QuotedNulls != nil || found.QuotedNulls == nil:
	case *found.QuotedNulls:
		o.QuotedNulls = found.QuotedNulls
	default:
		style.NotKept = append(style.NotKept, "names and values are quoted only where they need it")
	}
	oldColumns, _ := connector.ColumnsOf(layout.Schema) // Text has only types that map.
	switch {
	case o.HeaderRow != nil || found.HeaderRow == nil:
	case *found.HeaderRow > 1:
		style.NotKept = append(style.NotKept, fmt.Sprintf("what stands above the header on line %d is left out", *found.HeaderRow))
	case *found.HeaderRow == 0 && slices.Equal(oldColumns.Names(), columns.Names()):
		o.HeaderRow = found.HeaderRow
	case *found.HeaderRow == 0:
		style.NotKept = append(style.NotKept, gainsHeader)
	}
	return Dialect{o, style, declared.HeaderRow == nil && o.HeaderRow != nil}, nil
}

// OpenForDialect opens a text file only to look at its dialect. If the file is not UTF-8 and
// no encoding is declared, its punctuation can still be read, as that of a single-byte encoding.
func OpenForDialect(ctx context.Context, kind *Kind, name string, file formats.File) (formats.Table, error) {
	in := formats.Input{Name: name, File: file, Options: kind.Options}
	table, err := formats.Open(ctx, kind.Codec, in)
	if !errors.Is(err, connector.ErrParse) || in.Options.Encoding != "" {
		return table, err
	}
	in.Options.Encoding = "windows-1252"
	if table, err := formats.Open(ctx, kind.Codec, in); err == nil {
		return unknownEncoding{table}, nil
	}
	return nil, err
}

// unknownEncoding hides the encoding that a table was opened with, since that was only a guess.
type unknownEncoding struct{ formats.Table }

func (t unknownEncoding) Layout() formats.Layout {
	layout := t.Table.Layout()
	layout.Options.Encoding = ""
	return layout
}

func (t unknownEncoding) Style() (formats.Style, error) {
	style, err := formats.StyleOf(t.Table)
	style.NotKept = append(style.NotKept, formats.BecomesUTF8)
	return style, err
}

const gainsHeader = "it gains a header line"

// DialectNotFound is a plan's note for a text file that is written in place of one that cannot be read.
const DialectNotFound = "the dialect of the file that is replaced cannot be found, so the new one is written with the table's options alone"

// AddHeaderIfEmpty gives a file that had no header one if there are no rows, since it would
// have no bytes. It returns a reader to use in place of rows, which the caller still releases.
func (d *Dialect) AddHeaderIfEmpty(rows array.RecordReader) array.RecordReader {
	if !d.foundNoHeader {
		return rows
	}
	peeked := rows.Next()
	for peeked && rows.RecordBatch().NumRows() == 0 {
		peeked = rows.Next()
	}
	if !peeked {
		d.Options.HeaderRow, d.Style.NotKept = nil, append(d.Style.NotKept, gainsHeader)
	}
	return feed.Reader(rows.Schema(), func() (arrow.RecordBatch, error) {
		if !peeked && !rows.Next() {
			return nil, cmp.Or(rows.Err(), io.EOF)
		}
		peeked = false
		rows.RecordBatch().Retain()
		return rows.RecordBatch(), nil
	}, nil)
}

// Output returns where and how a codec is to write.
func (d *Dialect) Output(w io.Writer) formats.Output {
	return formats.Output{Writer: w, Options: d.Options, Style: d.Style}
}

// Notes returns what a plan says about writing the file at path in this dialect.
func (d *Dialect) Notes(path string) (notes []string) {
	for _, change := range d.Style.NotKept {
		notes = append(notes, dialectNote(path, change))
	}
	return notes
}

func dialectNote(path, change string) string {
	return fmt.Sprintf("the dialect of %s changes: %s", path, change)
}

// decimalMarks returns the mark of each column that shows one. If all those are commas, so is
// the mark of the other columns. It returns nil for a file that has only points.
func decimalMarks(layout formats.Layout) formats.ByColumn {
	marks := formats.ByColumn{}
	maps.Copy(marks, layout.Options.DecimalMark)
	delete(marks, "*")
	for i, evidence := range layout.Evidence {
		if evidence.DecimalMark != "" {
			marks[layout.Schema.Field(i).Name] = evidence.DecimalMark
		}
	}
	shown := slices.Collect(maps.Values(marks))
	switch hasCommas := slices.Contains(shown, ","); {
	case layout.Options.DecimalMark["*"] == ",", hasCommas && !slices.Contains(shown, "."):
		marks["*"] = ","
	case !hasCommas:
		return nil
	}
	return marks
}

// UnmarkedColumns returns a decimal comma for each column of fractions that shows no mark
// itself, in a file whose other columns all have commas.
func UnmarkedColumns(layout formats.Layout) formats.ByColumn {
	if decimalMarks(layout)["*"] != "," {
		return nil
	}
	marks := formats.ByColumn{}
	columns, _ := connector.ColumnsOf(layout.Schema) // Text has only types that map.
	for _, c := range columns {
		if layout.Options.DecimalMark.For(c.Name) == "" && (c.Type == connector.Float64 || c.Type.Kind() == connector.KindDecimal) {
			marks[c.Name] = ","
		}
	}
	return marks
}

// dateFormats returns the format of each of the file's columns. One of columns that the file
// lacks, or has with no dates, gets the format that all the file's columns of its kind share.
func dateFormats(layout formats.Layout, columns connector.Columns) formats.ByColumn {
	found := formats.ByColumn{}
	maps.Copy(found, layout.Options.DateFormat)
	oldColumns, _ := connector.ColumnsOf(layout.Schema) // Text has only types that map.
	shared, hadDates := map[connector.Kind]string{}, map[string]bool{}
	for _, c := range oldColumns {
		kind := c.Type.Kind()
		if kind != connector.KindDate && kind != connector.KindDatetime && kind != connector.KindTimestamp {
			continue
		}
		format := found.For(c.Name)
		if earlier, seen := shared[kind]; seen && earlier != format {
			format = ""
		}
		shared[kind], hadDates[c.Name] = format, true
	}
	for _, c := range columns {
		if format := shared[c.Type.Kind()]; format != "" && !hadDates[c.Name] && found.For(c.Name) == "" {
			found[c.Name] = format
		}
	}
	return found
}

// DialectChanges returns what a plan says when the file old, at path, is replaced by the bytes of another.
func DialectChanges(path string, old, replacement formats.Table) (notes []string) {
	before, after := traitsOf(old), traitsOf(replacement)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if now, shown := after[name]; shown && now != before[name] {
			notes = append(notes, dialectNote(path, fmt.Sprintf("its %s goes from %q to %q", name, before[name], now)))
		}
	}
	return notes
}

// traitsOf describes each part of its dialect that a file shows.
func traitsOf(file formats.Table) map[string]string {
	layout, traits := file.Layout(), map[string]string{}
	if style, err := formats.StyleOf(file); err == nil {
		traits["line end"], traits["byte-order mark"] = style.LineEnd, cmp.Or(style.ByteOrderMark, "none")
	}
	if layout.Schema.NumFields() > 1 {
		traits["separator"], traits["quoting"] = layout.Options.Separator, "where needed"
	}
	if quoted := layout.Options.QuotedNulls; quoted != nil && *quoted {
		traits["quoting"] = "every field"
	}
	columns, _ := connector.ColumnsOf(layout.Schema) // Text has only types that map.
	for _, c := range columns {
		switch c.Type.Kind() {
		case connector.KindFloat64, connector.KindDecimal:
			traits["decimal mark"] = cmp.Or(decimalMarks(layout)["*"], ".")
		case connector.KindDate, connector.KindDatetime, connector.KindTimestamp:
			traits[fmt.Sprintf("date format in column %q", c.Name)] = cmp.Or(layout.Options.DateFormat.For(c.Name), "ISO 8601")
		}
	}
	return traits
}
