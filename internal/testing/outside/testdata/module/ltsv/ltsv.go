// Package ltsv is a file format from outside Berth: labelled tab-separated values, in
// which a line is "host:example.com<TAB>status:200". Every column is a string.
package ltsv

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

func init() {
	formats.Register(formats.Definition{Name: "ltsv", Extensions: []string{".ltsv"}, Codec: format{}, CustomOptions: []string{"label_end"}})
}

type format struct{}

func labelEnd(options formats.Options) string { return cmp.Or(options.FormatOptions["label_end"], ":") }

func linesOf(file formats.File) *bufio.Scanner {
	return bufio.NewScanner(io.NewSectionReader(file, 0, file.Size()))
}

// Open takes the columns from the first line.
func (format) Open(_ context.Context, in formats.Input) (formats.Table, error) {
	lines := linesOf(in.File)
	if !lines.Scan() {
		return nil, cmp.Or[error](lines.Err(), &connector.ParseError{File: in.Name, Reason: "the file is empty", Problem: connector.EmptyFile})
	}
	var fields []arrow.Field
	for pair := range strings.SplitSeq(lines.Text(), "\t") {
		label, _, _ := strings.Cut(pair, labelEnd(in.Options))
		fields = append(fields, arrow.Field{Name: label, Type: arrow.BinaryTypes.String, Nullable: true})
	}
	schema := arrow.NewSchema(fields, nil)
	return formats.FromBatches(schema, func(_ context.Context, req formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			batch := array.NewRecordBuilder(req.Allocator, schema)
			defer batch.Release()
			lines := linesOf(in.File)
			for line := int64(1); lines.Scan(); line++ {
				if !appendLine(batch, lines.Text(), labelEnd(in.Options)) {
					yield(nil, &connector.ParseError{File: in.Name, Line: line, Reason: "its labels are not those of the first line"})
					return
				}
				if line%4096 == 0 && !yield(batch.NewRecordBatch(), nil) {
					return
				}
			}
			yield(batch.NewRecordBatch(), lines.Err())
		}
	}), nil
}

func appendLine(batch *array.RecordBuilder, line, labelEnd string) bool {
	pairs := strings.Split(line, "\t")
	if len(pairs) != batch.Schema().NumFields() {
		return false
	}
	for i, pair := range pairs {
		value, ok := strings.CutPrefix(pair, batch.Schema().Field(i).Name+labelEnd)
		if !ok {
			return false
		}
		batch.Field(i).(*array.StringBuilder).Append(value)
	}
	return true
}

// Write refuses whatever would not read back the same.
func (format) Write(_ context.Context, out formats.Output, rows array.RecordReader) (count int64, _ error) {
	w, end := bufio.NewWriter(out.Writer), labelEnd(out.Options)
	for rows.Next() {
		batch := rows.RecordBatch()
		pairs := make([]string, batch.NumCols())
		for row := range int(batch.NumRows()) {
			for i, column := range batch.Columns() {
				label := batch.ColumnName(i)
				text, ok := column.(*array.String)
				if !ok || text.IsNull(row) || strings.Contains(label, end) || strings.ContainsAny(label+text.Value(row), "\t\r\n") {
					return 0, connector.Errorf(connector.ErrInvalid, "column %q: LTSV holds only strings without tabs or line breaks", label)
				}
				pairs[i] = label + end + text.Value(row)
			}
			w.WriteString(strings.Join(pairs, "\t") + "\n") // Flush reports an error.
		}
		count += batch.NumRows()
	}
	return count, cmp.Or(rows.Err(), w.Flush())
}
