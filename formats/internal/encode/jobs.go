package encode

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/textio"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// WriteRows encodes and packs rows on all cores, and writes them in order. It returns their number.
func WriteRows(ctx context.Context, out formats.Output, rows array.RecordReader, packer textio.Packer, appendRecords AppendFunc) (int64, error) {
	parts := batchSlicer{rows: rows}
	// The size of the last part is a better estimate for rows with keys or lists.
	var lastSize atomic.Int64

	nextJob := func() (func() ([]byte, error), error) {
		part, firstRow, err := parts.next()
		if err != nil {
			return nil, err
		}
		return func() ([]byte, error) {
			defer part.Release()
			capacity := max(estimateSize(part)*3/2, lastSize.Load()*9/8)
			text, err := appendRecords(pool.Get(int(capacity))[:0], part, firstRow)
			if err != nil {
				return text, err
			}
			lastSize.Store(int64(len(text)))
			return packer.Pack(text)
		}, nil
	}
	if err := WriteInOrder(ctx, out, nextJob); err != nil {
		return 0, err
	}
	return parts.rowsReturned, nil
}

// WriteInOrder runs jobs on all cores, and writes their results in order. Each job returns a
// buffer from package pool.
func WriteInOrder(ctx context.Context, out formats.Output, jobs parallel.Source[[]byte]) error {
	results := parallel.Start(ctx, out.Threads, jobs, pool.Put)
	defer results.Close()
	for {
		text, err := results.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return nil
		}
		if err == nil && len(text) > 0 {
			_, err = out.Writer.Write(text)
		}
		pool.Put(text)
		if err != nil {
			return err
		}
	}
}

// A batchSlicer cuts the batches of a reader into parts that are each worth one job.
type batchSlicer struct {
	rows         array.RecordReader
	current      arrow.RecordBatch
	offset       int64 // the first row of current that has not been returned
	rowsPerPart  int64
	rowsReturned int64
}

// next returns the next part and the number of rows before it, or io.EOF at the end.
// The caller must release the part.
func (s *batchSlicer) next() (part arrow.RecordBatch, firstRow int64, err error) {
	for s.current == nil || s.offset == s.current.NumRows() {
		if !s.rows.Next() {
			return nil, 0, cmp.Or(s.rows.Err(), io.EOF)
		}
		s.current, s.offset = s.rows.RecordBatch(), 0
		s.rowsPerPart = rowsPerJob(s.current)
	}
	part = s.current.NewSlice(s.offset, min(s.offset+s.rowsPerPart, s.current.NumRows()))
	firstRow = s.rowsReturned
	s.offset += part.NumRows()
	s.rowsReturned += part.NumRows()
	return part, firstRow, nil
}

// rowsPerJob returns how many rows of batch make about usualBytes of text. A job on a wide
// table is larger, because each column has a fixed cost that needs bytesPerColumn to pay off.
func rowsPerJob(batch arrow.RecordBatch) int64 {
	const usualBytes, bytesPerColumn, maxBytes, minRows = 512 << 10, 4 << 10, 2 << 20, 16
	jobBytes := min(max(usualBytes, bytesPerColumn*batch.NumCols()), maxBytes)
	return max(batch.NumRows()*jobBytes/max(estimateSize(batch), 1), minRows)
}

// estimateSize estimates the length of batch as text.
func estimateSize(batch arrow.RecordBatch) int64 {
	const bytesPerCell = 10 // apart from the content of strings
	size := bytesPerCell * batch.NumRows() * batch.NumCols()
	for _, arr := range batch.Columns() {
		if variable, ok := arr.(interface{ ValueBytes() []byte }); ok && batch.NumRows() > 0 {
			size += int64(len(variable.ValueBytes()))
		}
	}
	return size
}
