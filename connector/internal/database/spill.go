package database

import (
	"cmp"
	"context"
	"io"
	"math"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// spilledRows replays rows from a temporary file. If reading the original rows failed, it returns that error.
type spilledRows struct {
	file   *os.File
	reader *ipc.Reader
	err    error
}

// spill copies the remaining rows to a temporary file, and returns Rows that read them from there.
func spill(ctx context.Context, rows Rows, q Query) *spilledRows {
	s := new(spilledRows)
	if s.file, s.err = os.CreateTemp("", "berth-rows-"); s.err != nil {
		return s
	}
	_ = os.Remove(s.file.Name()) // If the system cannot remove an open file, Close removes it.
	w := ipc.NewWriter(s.file, ipc.WithSchema(q.Schema))
	s.err = drain(rows, func(batch arrow.RecordBatch) error { return cmp.Or(context.Cause(ctx), w.Write(batch)) })
	if s.err = cmp.Or(s.err, w.Close()); s.err == nil {
		s.reader, s.err = s.readFromStart(q.Mem)
	}
	return s
}

// readFromStart returns a reader of all the rows, which is independent of any other.
func (s *spilledRows) readFromStart(mem memory.Allocator) (*ipc.Reader, error) {
	return ipc.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64), ipc.WithAllocator(mem))
}

func (s *spilledRows) Next() (arrow.RecordBatch, error) {
	if s.err != nil {
		return nil, s.err
	}
	batch, err := nextOf(s.reader)
	if err == nil {
		batch.Retain()
	}
	return batch, err
}

func (s *spilledRows) Close() {
	if s.reader != nil {
		s.reader.Release()
	}
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}
