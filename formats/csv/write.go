package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/internal/text/render"
)

// Write writes a header and the rows, with quotes only where they are needed.
func (Format) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	o := out.Options
	d, err := dialectOf(o)
	if err != nil {
		return 0, err
	}
	s := syntax{dialect: d, fields: rows.Schema().NumFields(), keepEmptyRows: true, quotedNulls: hasQuotedNulls(o), nullValues: o.NullValues}
	w := newWriter(s, cmp.Or(out.Style.LineEnd, "\n"))

	enc := w.encoder()
	if enc.Header, err = w.header(rows.Schema(), o.HeaderRow); err != nil {
		return 0, err
	}
	if len(enc.Header) > 0 { // With a header, a file of no rows is valid.
		enc.Footer = func(int64) (string, error) { return "", nil }
	}
	return encode.Write(ctx, out, rows, enc)
}

// A writer encodes records in one syntax. It is safe for concurrent use.
type writer struct {
	syntax
	lineEnd string
	quoter  *quoter
	form    render.RecordTemplate // the text around the fields of a record
}

func newWriter(s syntax, lineEnd string) *writer {
	separator := string([]byte{s.separator})
	if s.spaced {
		separator += " "
	}
	gaps := slices.Concat([]string{""}, slices.Repeat([]string{separator}, max(s.fields-1, 0)), []string{lineEnd})
	q := newQuoter(s)
	return &writer{syntax: s, lineEnd: lineEnd, quoter: q, form: render.NewRecordTemplate(gaps, string(q.null))}
}

// encoder returns an encoder that writes no header.
func (w *writer) encoder() encode.Encoder {
	return encode.Encoder{
		Append: w.appendRecords, Footer: encode.RequireRows, Cells: w.quoter.renderCells, FinishUpdated: w.finishUpdated, Null: w.nullWord(),
	}
}

var errRowOfNulls = errors.New("a row of only NULLs would be skipped when it is read, unless keep_empty_rows is set")

// finishUpdated implements [encode.Encoder.FinishUpdated].
func (w *writer) finishUpdated(record []byte) (suffix string, _ error) {
	if w.skipsEmptyRows() && w.isEmptyRecord(record) {
		return "", connector.Errorf(connector.ErrInvalid, "%v", errRowOfNulls)
	}
	// The last line of a file may have no line end. If its only field becomes NULL, it needs one to be a line at all.
	if len(record) == 0 {
		return w.lineEnd, nil
	}
	return "", nil
}

// isEmptyRecord is [syntax.areEmpty] for the text of a whole record.
func (w *writer) isEmptyRecord(record []byte) bool {
	for field := range bytes.SplitSeq(record, []byte{w.separator}) {
		field = bytes.TrimSpace(field)
		if isQuoted := len(field) >= 2 && field[0] == w.quote && field[len(field)-1] == w.quote; isQuoted && w.quotedNulls {
			field = bytes.TrimSpace(field[1 : len(field)-1])
		}
		if len(field) > 0 {
			return false
		}
	}
	return true
}

// header returns the header, after as many blank lines as put it on headerRow.
// It returns nil if headerRow is 0.
func (w *writer) header(schema *arrow.Schema, headerRow *int) (header []byte, err error) {
	if headerRow != nil {
		if *headerRow <= 0 {
			return nil, nil
		}
		header = bytes.Repeat([]byte(w.lineEnd), *headerRow-1)
	}
	for i, field := range schema.Fields() {
		if i > 0 {
			header = append(header, w.separator)
		}
		if header, err = w.quoter.appendName(header, field.Name); err != nil {
			return nil, err
		}
	}
	return append(header, w.lineEnd...), nil
}

func (w *writer) appendRecords(dst []byte, batch arrow.RecordBatch, _ int64) ([]byte, error) {
	columns, err := render.Columns(batch, w.quoter.renderColumn)
	if err != nil {
		return dst, err
	}
	if w.skipsEmptyRows() && hasRowOfNulls(batch) {
		return dst, errRowOfNulls
	}
	return w.form.Append(dst, columns, int(batch.NumRows())), nil
}

func hasRowOfNulls(batch arrow.RecordBatch) bool {
	if slices.ContainsFunc(batch.Columns(), func(arr arrow.Array) bool { return arr.NullN() == 0 }) {
		return false
	}
	for row := range int(batch.NumRows()) {
		// An array of the null type has no bitmap, so IsValid alone would be true for it.
		hasValue := func(arr arrow.Array) bool { return arr.NullN() < arr.Len() && arr.IsValid(row) }
		if !slices.ContainsFunc(batch.Columns(), hasValue) {
			return true
		}
	}
	return false
}
