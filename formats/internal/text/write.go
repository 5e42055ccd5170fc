package text

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
)

// An Encoder is the syntax of a file being written.
type Encoder struct {
	// Append appends the records of batch, whose first is row number first of the
	// file. It is called on many goroutines.
	Append func(dst []byte, batch arrow.RecordBatch, first int64) ([]byte, error)

	// Cells renders single values as they stand in a record.
	Cells func(arrow.Array) (render.Func, error)

	// Null is the word for NULL in a record, if the syntax has one.
	Null string

	Header []byte
	// Footer ends a file of so many rows, or refuses it.
	Footer func(rows int64) (string, error)

	JSON bool
	// Array says that commas part the records.
	Array bool
}

const (
	// A job encodes about jobBytes. In a wide table it takes up to widestJob, so that
	// each column has the columnBytes that repay preparing it.
	jobBytes, columnBytes, widestJob = 512 << 10, 4 << 10, 2 << 20

	cellBytes = 10 // what a cell is reckoned to take beside its string
)

// textSize guesses how long the records of batch are.
func textSize(batch arrow.RecordBatch) int64 {
	size := cellBytes * batch.NumRows() * batch.NumCols()
	for _, arr := range batch.Columns() {
		if arr, ok := arr.(interface{ ValueBytes() []byte }); ok && batch.NumRows() > 0 {
			size += int64(len(arr.ValueBytes()))
		}
	}
	return size
}

// Write encodes rows on all cores, and writes them in order.
func Write(ctx context.Context, out formats.Output, rows array.RecordReader, enc Encoder) (int64, error) {
	if err := checkWritable(rows.Schema(), out.Options); err != nil {
		return 0, err
	}
	if mark := out.Style.ByteOrderMark; mark != "" {
		out.Options.Encoding, enc.Header = mark, append([]byte("\uFEFF"), enc.Header...)
	}
	pack, err := newPacker(out.Options)
	if err != nil {
		return 0, err
	}
	spell, err := newSpeller(rows.Schema(), out.Options, enc.JSON)
	if err != nil {
		return 0, err
	}
	spell.exactDates = out.Style.ExactDates
	if err := pack.write(out.Writer, enc.Header); err != nil {
		return 0, err
	}
	count, err := writeRows(ctx, out, rows, pack, func(dst []byte, batch arrow.RecordBatch, first int64) ([]byte, error) {
		return spell.encode(dst, batch, first, enc)
	})
	if err != nil {
		return 0, err
	}
	footer, err := enc.Footer(count)
	if err != nil {
		return 0, err
	}
	return count, pack.write(out.Writer, []byte(footer))
}

// writeRows encodes and packs rows in parts, and counts them.
func writeRows(ctx context.Context, out formats.Output, rows array.RecordReader, pack packer,
	encode func(dst []byte, part arrow.RecordBatch, first int64) ([]byte, error),
) (int64, error) {
	var (
		current         arrow.RecordBatch
		at, count, step int64
		lastSize        atomic.Int64 // of a part; keys and lists make it larger than textSize knows
	)
	next := func() (func() ([]byte, error), error) {
		for current == nil || at == current.NumRows() {
			if !rows.Next() {
				return nil, cmp.Or(rows.Err(), io.EOF)
			}
			current, at = rows.RecordBatch(), 0
			size := min(max(jobBytes, columnBytes*current.NumCols()), widestJob)
			step = max(current.NumRows()*size/max(textSize(current), 1), 16)
		}
		batch, number := current.NewSlice(at, min(at+step, current.NumRows())), count
		at, count = at+batch.NumRows(), count+batch.NumRows()
		return func() ([]byte, error) {
			defer batch.Release()
			text, err := encode(pool.Get(int(max(textSize(batch)*3/2, lastSize.Load()*9/8)))[:0], batch, number)
			if err != nil {
				return text, err
			}
			lastSize.Store(int64(len(text)))
			return pack.pack(text)
		}, nil
	}
	if err := drain(ctx, out, next); err != nil {
		return 0, err
	}
	return count, nil
}

// drain runs jobs that return buffers from package pool, and writes those in order.
func drain(ctx context.Context, out formats.Output, jobs parallel.Source[[]byte]) error {
	stream := parallel.Start(ctx, out.Threads, jobs, pool.Put)
	defer stream.Close()
	for {
		text, err := stream.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return nil
		}
		if err == nil && len(text) > 0 {
			_, err = out.Writer.Write(text)
		}
		if pool.Put(text); err != nil {
			return err
		}
	}
}

// checkWritable refuses columns that would not read back under o.
func checkWritable(schema *arrow.Schema, o formats.Options) error {
	columns, err := connector.ColumnsOf(schema)
	if err != nil {
		return err
	}
	names, seen := columns.Names(), map[string]bool{}
	for _, name := range names {
		if name == "" || seen[name] || !utf8.ValidString(name) {
			return connector.Errorf(connector.ErrInvalid, "the column name %q is empty, repeated or not UTF-8", name)
		}
		seen[name] = true
	}
	positional := o.ByPosition || o.HeaderRow != nil && *o.HeaderRow == 0
	switch declared := o.Columns.Names(); {
	case len(names) == 0:
		err = errors.New("a text file needs at least one column")
	case o.SkipFooter > 0:
		err = errors.New("a table with skip_footer cannot be stored: its last rows would be taken for the footer")
	case o.SkipRows > 0:
		err = errors.New("a table with skip_rows cannot be stored: its first rows would be left out")
	case positional && !slices.Equal(declared, names[:min(len(declared), len(names))]):
		err = fmt.Errorf("the table is read by position, so the rows must start with the columns %q", declared)
	default:
		return nil
	}
	return connector.Errorf(connector.ErrInvalid, "%w", err)
}
