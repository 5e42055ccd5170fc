package json

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/render"
)

// Write encodes each row as an object with every key, on a line of its own.
func (f Format) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	out.Options.HeaderRow, out.Options.ByPosition, out.Options.SkipRows, out.Options.SkipFooter = nil, false, 0, 0
	layout := &syntax{array: *cmp.Or(out.Style.JSONArray, &f.Array)}
	return text.Write(ctx, out, rows, layout.Encoder(cmp.Or(out.Style.LineEnd, "\n")))
}

// Encoder writes objects in the layout of s.
func (s *syntax) Encoder(lineEnd string) text.Encoder {
	enc := text.Encoder{JSON: true, Array: s.array, Cells: render.JSON, Null: "null"}
	enc.Append = func(dst []byte, batch arrow.RecordBatch, first int64) ([]byte, error) {
		columns, err := render.Columns(batch, render.JSONColumn)
		if err != nil {
			return dst, err
		}
		before, after := "", lineEnd
		if s.array {
			before, after = ","+lineEnd, ""
		}
		gaps := append(render.Keys(batch.Schema().Fields()), "}"+after)
		gaps[0] = before + "{" + gaps[0]
		start := len(dst)
		dst = render.NewForm(gaps, enc.Null).Append(dst, columns, int(batch.NumRows()))
		if s.array && first == 0 && len(dst) > start {
			dst = slices.Delete(dst, start, start+1) // No comma precedes the first record.
		}
		return dst, nil
	}
	enc.Footer = func(rows int64) (string, error) {
		switch {
		case s.array:
			return lineEnd + "]" + lineEnd, nil
		case rows == 0: // A file of no bytes is taken for a failed export.
			return lineEnd, nil
		}
		return "", nil
	}
	if s.array {
		enc.Header = []byte{'['}
	}
	return enc
}
