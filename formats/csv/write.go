package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/render"
)

// Write encodes rows under a header, with quotes only where they are needed.
func (Format) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	d, err := dialectOf(out.Options)
	if err != nil {
		return 0, err
	}
	o := out.Options
	w := newWriter(syntax{dialect: d, fields: rows.Schema().NumFields(), keepEmpty: true, allQuoted: quotedNulls(o), nulls: o.NullValues}, cmp.Or(out.Style.LineEnd, "\n"))
	enc := w.encoder()
	if enc.Header, err = w.header(rows.Schema(), o.HeaderRow); err != nil {
		return 0, err
	}
	if len(enc.Header) > 0 {
		enc.Footer = func(int64) (string, error) { return "", nil }
	}
	return text.Write(ctx, out, rows, enc)
}

// Encoder writes records in the dialect of s.
func (s syntax) Encoder(lineEnd string) text.Encoder { return newWriter(s, lineEnd).encoder() }

func (w *writer) encoder() text.Encoder {
	return text.Encoder{Append: w.appendRows, Cells: w.cells, Null: w.nullWord(), Footer: func(rows int64) (string, error) {
		if rows == 0 {
			return "", connector.Errorf(connector.ErrInvalid, "with no header and no rows, the file would be empty")
		}
		return "", nil
	}}
}

// A writer encodes records in one syntax.
type writer struct {
	syntax
	lineEnd  string
	null     []byte
	form     render.Form
	specials []byte    // the bytes that call for quotes
	special  [256]bool // the same, as a table
	general  bool      // even a number could need them
}

func newWriter(s syntax, lineEnd string) *writer {
	w, d := &writer{syntax: s, lineEnd: lineEnd}, s.dialect
	w.specials = []byte{d.separator, d.quote, '\r', '\n'}
	if d.escape != d.quote && (d.quote != 0 || d.unquotedEscapes) { // A value that has the escape then reads back whatever unquoted_escapes says.
		w.specials = append(w.specials, d.escape)
	}
	if s.fields == 1 && d.quote != 0 { // No header shows which of these is the separator.
		w.specials = append(w.specials, separators...)
	}
	for _, c := range w.specials {
		w.special[c] = true
	}
	w.general = s.allQuoted || !strings.ContainsRune(separators, rune(d.separator)) || !strings.ContainsRune("\x00\"'", rune(d.quote))
	if s.allQuoted && d.quote != 0 {
		w.null = w.appendQuoted(nil, nil)
	}
	if d.escapesOnly() {
		w.null = []byte(d.nullWord())
	}
	between := string([]byte{d.separator})
	if s.spaced {
		between += " "
	}
	w.form = render.NewForm(slices.Concat([]string{""}, slices.Repeat([]string{between}, max(s.fields-1, 0)), []string{lineEnd}), string(w.null))
	return w
}

// isPlainName tells whether a name is written without quotes.
func isPlainName(name string) bool {
	return name != "" && strings.TrimSpace(name) == name && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_ .-()", r)
	})
}

func (w *writer) header(schema *arrow.Schema, row *int) (header []byte, err error) {
	if row != nil {
		if *row <= 0 {
			return nil, nil
		}
		header = bytes.Repeat([]byte(w.lineEnd), *row-1)
	}
	for i, field := range schema.Fields() {
		if i > 0 {
			header = append(header, w.separator)
		}
		name := []byte(field.Name)
		if w.escapesOnly() && strings.TrimSpace(field.Name) == field.Name {
			header = w.appendEscaped(header, name)
			continue
		}
		if w.quote == 0 && (w.hasSpecial(name) || strings.TrimSpace(field.Name) != field.Name) {
			return nil, connector.Errorf(connector.ErrInvalid, "the column name %q needs quotes", name)
		}
		if w.quote != 0 && (w.allQuoted || !isPlainName(field.Name) || w.hasSpecial(name)) {
			header = w.appendQuoted(header, name)
		} else {
			header = append(header, name...)
		}
	}
	return append(header, w.lineEnd...), nil
}

func (w *writer) appendRows(dst []byte, batch arrow.RecordBatch, _ int64) ([]byte, error) {
	columns, err := render.Columns(batch, w.column)
	if err != nil {
		return dst, err
	}
	if !w.keepEmpty && !w.escapesOnly() && w.fields > 1 && hasEmptyRow(batch) {
		return dst, errors.New("a row of only NULLs would be skipped when it is read, unless keep_empty_rows is set")
	}
	return w.form.Append(dst, columns, int(batch.NumRows())), nil
}

func hasEmptyRow(batch arrow.RecordBatch) bool {
	if slices.ContainsFunc(batch.Columns(), func(arr arrow.Array) bool { return arr.NullN() == 0 }) {
		return false
	}
	for row := range int(batch.NumRows()) {
		if !slices.ContainsFunc(batch.Columns(), func(arr arrow.Array) bool { return arr.NullN() < arr.Len() && arr.IsValid(row) }) {
			return true
		}
	}
	return false
}
