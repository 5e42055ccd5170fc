package cli

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// formatFlag goes with a command that prints rows.
type formatFlag struct {
	Format string `enum:"${print_formats}" default:"table" help:"How to print rows: ${print_formats} (an Arrow IPC stream)."`
}

// printFormats returns the values of --format. They include every registered format that writes
// lines of text. The help text relies on "arrow" being last.
func printFormats() []string {
	names := []string{"table"}
	for _, format := range formats.Registered() {
		if format.PlainText && !format.ReadOnly {
			names = append(names, format.Name)
		}
	}
	return append(names, "arrow")
}

// printRows prints rows on standard output, and releases them.
func (a *app) printRows(rows array.RecordReader, flag formatFlag) error {
	defer rows.Release()
	if a.outIsTerminal {
		a.hideProgress()
	}
	switch flag.Format {
	case "table":
		return writeTable(a.out, rows)
	case "arrow":
		if a.outIsTerminal {
			return usagef("--format arrow is binary; send it to a file or a pipe")
		}
		return writeArrow(a.out, rows)
	}
	return encodeRows(a.ctx, a.out, local.Table{Format: flag.Format}, rows)
}

// encodeRows writes rows to w, in the format and with the options of a file.
func encodeRows(ctx context.Context, w io.Writer, file local.Table, rows array.RecordReader) error {
	codec, options, err := file.Codec()
	if err != nil {
		return err
	}
	if len(options.Columns) > 0 {
		if rows, err = withOutputTypes(rows, options.Columns); err != nil {
			return err
		}
		defer rows.Release()
		options.Columns = nil // The writer would also put these columns first.
	}
	if err := checkDateOptions(options, rows.Schema()); err != nil {
		return err
	}
	_, err = codec.Write(ctx, formats.Output{Writer: w, Options: options, Style: formats.Style{ExactDates: true}}, rows)
	return err
}

// writeArrow writes an Arrow IPC stream. If reading fails, it leaves out the end-of-stream marker,
// so that the stream does not look complete.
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
