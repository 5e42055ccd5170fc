package main

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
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
		schema, err := formats.Conform(rows.Schema(), options.Columns)
		if err != nil {
			return 0, err
		}
		if rows, err = formats.Cast(rows, schema); err != nil {
			return 0, err
		}
		defer rows.Release()
	}
	return codec.Write(a.ctx, formats.Output{Writer: w, Options: options}, rows)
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
