package formats

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// EditColumns implements [ColumnEditor]. If the format's own table does not, it goes through the
// format's reader and writer.
func (t *meteredTable) EditColumns(ctx context.Context, w io.Writer, edit ColumnEdit) (_ Options, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	if editor, ok := t.Table.(ColumnEditor); ok {
		return editor.EditColumns(ctx, w, edit)
	}
	r, err := newColumnRewriter(ctx, t)
	if err != nil {
		return Options{}, err
	}
	if err := r.checkNothingIsLost(ctx); err != nil {
		return Options{}, err
	}
	layout := t.Layout()
	next := layout.Options
	if layout.Evidence != nil {
		next = edit.OptionsAfter(layout)
	}
	if r.copiesCells {
		if err := checkCellsFit(ctx, t, edit.Widen); err != nil {
			return Options{}, err
		}
		edit.Widen = nil // The cells stay as they are, and the options give them their new types.
	}
	return next, r.write(ctx, w, next, edit)
}

// A columnRewriter edits the columns of a file by reading all its rows and writing them again.
type columnRewriter struct {
	format Format
	in     Input
	table  Table
	style  Style

	// copiesCells says that table reads every cell of a text file as a string, so that it is written as it was.
	copiesCells bool
}

func newColumnRewriter(ctx context.Context, t *meteredTable) (_ *columnRewriter, err error) {
	layout := t.Layout()
	_, isText := t.Table.(Styled)
	r := &columnRewriter{format: t.format, in: t.in, table: t, copiesCells: isText && layout.Evidence != nil}
	r.in.Options = layout.Options
	if r.style, err = StyleOf(t.Table); err != nil || !r.copiesCells {
		return r, err
	}
	o := &r.in.Options
	o.Columns, o.Inferred, o.NullValues = nil, nil, nil
	for _, field := range layout.Schema.Fields() {
		o.Columns = append(o.Columns, connector.Column{Name: field.Name, Type: connector.String})
	}
	r.table, err = Open(ctx, r.format, r.in)
	return r, err
}

// checkNothingIsLost fails unless writing the rows unchanged gives back the bytes of the file.
func (r *columnRewriter) checkNothingIsLost(ctx context.Context) error {
	options, content := r.in.Options, io.Reader(io.NewSectionReader(r.in.File, 0, r.in.File.Size()))
	if r.copiesCells { // The same text can be compressed in many ways, so the text itself is compared.
		decompressed, err := decompress(content, options.Compression)
		if err != nil {
			return &connector.ParseError{File: r.in.Name, Reason: err.Error()}
		}
		defer decompressed.Close()
		options.Compression, content = "", decompressed
	}
	original, rewritten := sha256.New(), sha256.New()
	if err := r.write(ctx, rewritten, options, ColumnEdit{}); err != nil {
		return err
	}
	if _, err := io.Copy(original, content); err != nil {
		return err
	}
	if !bytes.Equal(original.Sum(nil), rewritten.Sum(nil)) {
		return connector.Errorf(connector.ErrUnsupported, "%s: its format can change columns only by writing the whole file anew, which would lose "+
			"or change something besides them; if that is acceptable, store the table again from a query that has the new columns", r.in.Name)
	}
	return nil
}

func decompress(content io.Reader, compression string) (io.ReadCloser, error) {
	switch compression {
	case "gzip":
		return gzip.NewReader(content)
	case "zstd":
		decoder, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(content), nil
}

// write writes the file's rows to w, with their columns edited.
func (r *columnRewriter) write(ctx context.Context, w io.Writer, options Options, edit ColumnEdit) error {
	rows, err := Read(ctx, r.table, connector.Scan{Native: true}, connector.RunOptions{}, connector.Origin{Resource: r.in.Name})
	if err != nil {
		return err
	}
	defer rows.Release()
	if r.copiesCells {
		options.NullValues = nil
	}
	edited := editRows(rows, edit)
	defer edited.Release()
	if edited.Schema().NumFields() == 0 {
		return NoColumnLeftError(r.in.Name)
	}
	_, err = r.format.Write(ctx, Output{Writer: w, Options: options, Style: r.style}, edited)
	return err
}

// NoColumnLeftError returns the error for a [ColumnEdit] that drops all the columns of one file of a folder.
func NoColumnLeftError(file string) error {
	return connector.Errorf(connector.ErrInvalid, "%s has no other column, and a file needs one; add a column in the same effect, or delete the file first", file)
}

// editRows returns rows with their columns edited. The caller releases both.
func editRows(rows array.RecordReader, edit ColumnEdit) array.RecordReader {
	var fields []arrow.Field
	var sources []int // for each field that is not added, its index in rows
	for i, field := range rows.Schema().Fields() {
		if wider, ok := edit.WiderType(field.Name); ok {
			field.Type = wider.Arrow()
		}
		var kept bool
		if field.Name, kept = edit.NewName(field.Name); kept {
			fields, sources = append(fields, field), append(sources, i)
		}
	}
	metadata := rows.Schema().Metadata()
	schema := arrow.NewSchema(append(fields, edit.Add.Schema().Fields()...), &metadata)

	var rowsDone int64
	return feed.Reader(schema, func() (_ arrow.RecordBatch, err error) {
		if !rows.Next() {
			return nil, cmp.Or(rows.Err(), io.EOF)
		}
		batch := rows.RecordBatch()
		arrays := make([]arrow.Array, schema.NumFields())
		defer column.Release(arrays)
		for i, field := range schema.Fields() {
			if i >= len(sources) {
				arrays[i] = column.Nulls(pool.Allocator, field.Type, int(batch.NumRows()))
			} else if arrays[i], err = column.Convert(pool.Allocator, batch.Column(sources[i]), field.Type); err != nil {
				if bad, ok := errors.AsType[*column.ValueError](err); ok {
					bad.Row, bad.Column = bad.Row+rowsDone, batch.ColumnName(sources[i])
				}
				return nil, err
			}
		}
		rowsDone += batch.NumRows()
		return array.NewRecordBatch(schema, arrays, batch.NumRows()), nil
	}, nil)
}

// checkCellsFit fails unless the cells of each widened column of a text file have the same values in the wider type.
func checkCellsFit(ctx context.Context, t Table, widened connector.Columns) error {
	for _, c := range widened {
		layout := t.Layout()
		fields := layout.Schema.FieldIndices(c.Name)
		if len(fields) == 0 {
			continue
		}
		reparsed, err := Reparse(ctx, t, []connector.TypeRequest{{Column: c.Name, Type: c.Type, Strict: layout.IsInferred(fields[0])}})
		if err != nil {
			return err
		}
		scan := connector.Scan{Columns: []string{c.Name, ReparsedName(c.Name)}, Native: true}
		rows, err := Read(ctx, reparsed, scan, connector.RunOptions{}, connector.Origin{})
		if err != nil {
			return err
		}
		for err == nil && rows.Next() {
			err = checkSameValues(rows.RecordBatch().Column(0), rows.RecordBatch().Column(1))
		}
		err = cmp.Or(err, rows.Err())
		rows.Release()
		if err != nil {
			return fmt.Errorf("the column %q cannot become %s: %w", c.Name, c.Type, err)
		}
	}
	return nil
}

// checkSameValues compares the values of some cells in their old type and in a wider one. As strings
// they are the cells as written, so only their NULLs are compared.
func checkSameValues(old, wider arrow.Array) error {
	converted, err := column.Convert(pool.Allocator, old, wider.DataType())
	if err != nil {
		return err
	}
	defer converted.Release()
	if wider.DataType().ID() == arrow.STRING && old.NullN() == wider.NullN() || array.Equal(converted, wider) {
		return nil
	}
	return connector.Errorf(connector.ErrInvalid, "a cell would be read as another value; store the table again from a query that converts the column")
}
