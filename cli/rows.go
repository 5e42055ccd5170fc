package cli

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/local"
)

// formatFlag goes with a command that prints rows.
type formatFlag struct {
	Format string `enum:"table,csv,jsonl,arrow" default:"table" help:"How rows print: table, csv, jsonl or arrow (an IPC stream)."`
}

// printRows prints and releases rows.
func (a *app) printRows(rows array.RecordReader, flag formatFlag) error {
	defer rows.Release()
	if a.outTerminal {
		a.hideProgress()
	}
	switch flag.Format {
	case "table":
		return writeTable(a.out, rows)
	case "arrow":
		if a.outTerminal {
			return usagef("--format arrow is not text: send it to a file or a pipe")
		}
		return writeArrow(a.out, rows)
	}
	_, err := a.encode(a.out, local.Table{Format: flag.Format}, rows)
	return err
}

// encode writes rows in the format of table.
func (a *app) encode(w io.Writer, table local.Table, rows array.RecordReader) (int64, error) {
	codec, options, err := table.Codec()
	if err != nil {
		return 0, err
	}
	if len(options.Columns) > 0 {
		if rows, err = inDeclaredTypes(rows, options.Columns); err != nil {
			return 0, err
		}
		defer rows.Release()
		options.Columns = nil // They give types, and no order.
	}
	if err := checkDateOptions(options, rows.Schema()); err != nil {
		return 0, err
	}
	return codec.Write(a.ctx, formats.Output{Writer: w, Options: options, Style: formats.Style{ExactDates: true}}, rows)
}

// inDeclaredTypes returns rows with their columns in the same order, and the declared ones in
// their types. Cells of text are parsed in those types. The caller releases the result, and rows too.
func inDeclaredTypes(rows array.RecordReader, declared connector.Columns) (array.RecordReader, error) {
	rows, err := plans.RequestColumns(rows, declared, declared.Names())
	if err != nil {
		return nil, err
	}
	conformed, err := formats.Conform(rows.Schema(), declared)
	if err != nil {
		return nil, err
	}
	fields := rows.Schema().Fields()
	for i := range declared { // Conform puts them first.
		field := conformed.Field(i)
		fields[rows.Schema().FieldIndices(field.Name)[0]] = field
	}
	return formats.Cast(rows, arrow.NewSchema(fields, nil))
}

// writeArrow leaves out the end of the stream if the rows fail.
func writeArrow(w io.Writer, rows array.RecordReader) error {
	stream := ipc.NewWriter(w, ipc.WithSchema(rows.Schema()))
	for rows.Next() {
		if err := stream.Write(rows.RecordBatch()); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return stream.Close()
}

// whereOf parses a --where flag.
func whereOf(text *string) (connector.Filter, error) {
	if text == nil {
		return nil, nil
	}
	filter, err := connector.ParseFilter(*text)
	if err != nil {
		return nil, usagef("--where: %w", err)
	}
	return filter, nil
}
