package lines

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/internal/text/render"
)

// Write writes the header, if the syntax has one, and a line for each row.
func (c codec) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	syntax, err := c.newSyntax(out.Options.FormatOptions)
	if err != nil {
		return 0, connector.Errorf(connector.ErrInvalid, "%v", err)
	}
	file := fileSyntax{syntax: syntax}
	for _, field := range rows.Schema().Fields() {
		file.names = append(file.names, field.Name)
	}
	lineEnd := cmp.Or(out.Style.LineEnd, "\n")
	encoder := file.encoder(lineEnd, out.Options.NullValues)

	if header := syntax.Header(file.names); header != "" {
		if !file.namesReadBack(header, true) {
			return 0, connector.Errorf(connector.ErrInvalid, "the column names %q would not read back from the header %q", file.names, header)
		}
		encoder.Header = []byte(header + lineEnd)
		encoder.Footer = func(int64) (string, error) { return "", nil }
	}
	return encode.Write(ctx, out, rows, encoder)
}

// namesReadBack reports whether a file that starts with firstLine would be read with the columns of f.
func (f fileSyntax) namesReadBack(firstLine string, wantHeader bool) bool {
	names, isHeader, err := f.syntax.Columns(firstLine)
	return err == nil && isHeader == wantHeader && slices.Equal(names, f.names) && !strings.ContainsAny(firstLine, "\r\n")
}

// encoder returns an encoder that writes no header.
func (f fileSyntax) encoder(lineEnd string, nullValues []string) encode.Encoder {
	appendLines := func(dst []byte, batch arrow.RecordBatch, firstRow int64) ([]byte, error) {
		renderers := make([]render.Func, batch.NumCols())
		for i, column := range batch.Columns() {
			var err error
			if renderers[i], err = render.Text(column); err != nil {
				return dst, err
			}
		}
		cells := make([]string, len(renderers))
		for row := range int(batch.NumRows()) {
			for i, column := range batch.Columns() {
				cells[i] = ""
				if column.IsNull(row) || column.DataType().ID() == arrow.NULL {
					continue
				}
				cells[i] = string(renderers[i](nil, row))
				if cells[i] == "" || slices.Contains(nullValues, cells[i]) {
					return dst, fmt.Errorf("column %q: %q would read back as NULL", f.names[i], cells[i])
				}
			}
			line, err := f.join(cells, firstRow+int64(row) == 0)
			if err != nil {
				return dst, err
			}
			dst = append(append(dst, line...), lineEnd...)
		}
		return dst, nil
	}
	return encode.Encoder{Append: appendLines, Footer: encode.RequireRows}
}

// join returns the line of one row, and fails unless reading that line gives the same cells.
func (f fileSyntax) join(cells []string, isFirstRow bool) (string, error) {
	line := f.syntax.Join(f.names, cells)
	readBack, err := f.syntax.Split(f.names, line)
	isOneLine := line != "" && !strings.ContainsAny(line, "\r\n")
	if err != nil || !isOneLine || !slices.Equal(readBack, cells) {
		return "", fmt.Errorf("the values %.60q would not read back the same in this format", cells)
	}
	startsFile := isFirstRow && f.syntax.Header(f.names) == ""
	if startsFile && !f.namesReadBack(line, false) {
		return "", fmt.Errorf("the column names %q would not read back in this format", f.names)
	}
	return line, nil
}
