package json

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/internal/text/render"
)

// Write writes each row as an object on a line of its own. Every object has every key.
func (f Format) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	o := &out.Options
	o.HeaderRow, o.ByPosition, o.SkipRows, o.SkipFooter = nil, false, 0, 0 // These do not apply to JSON.
	isArray := f.Array
	if out.Style.JSONArray != nil {
		isArray = *out.Style.JSONArray
	}
	return encode.Write(ctx, out, rows, newEncoder(isArray, cmp.Or(out.Style.LineEnd, "\n")))
}

const nullWord = "null"

func newEncoder(isArray bool, lineEnd string) encode.Encoder {
	w := writer{isArray: isArray, lineEnd: lineEnd}
	enc := encode.Encoder{Append: w.appendRecords, Footer: w.footer, Cells: render.JSON, Null: nullWord, JSON: true, Array: isArray}
	if isArray {
		enc.Header = []byte{'['}
	}
	return enc
}

// A writer encodes records as JSON lines, or as the elements of an array.
type writer struct {
	isArray bool
	lineEnd string
}

func (w writer) appendRecords(dst []byte, batch arrow.RecordBatch, firstRow int64) ([]byte, error) {
	columns, err := render.Columns(batch, render.JSONColumn)
	if err != nil {
		return dst, err
	}
	opening, closing := "{", "}"+w.lineEnd
	if w.isArray {
		opening, closing = ","+w.lineEnd+"{", "}"
	}
	gaps := append(render.Keys(batch.Schema().Fields()), closing) // the text around the values
	gaps[0] = opening + gaps[0]

	start := len(dst)
	dst = render.NewRecordTemplate(gaps, nullWord).Append(dst, columns, int(batch.NumRows()))
	if w.isArray && firstRow == 0 && len(dst) > start {
		dst = slices.Delete(dst, start, start+1) // No comma precedes the first record.
	}
	return dst, nil
}

func (w writer) footer(rows int64) (string, error) {
	switch {
	case w.isArray:
		return w.lineEnd + "]" + w.lineEnd, nil
	case rows == 0: // A file of no bytes would be rejected as a failed export when it is read.
		return w.lineEnd, nil
	}
	return "", nil
}
