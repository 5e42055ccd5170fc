package query

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"os"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
)

// maxSpoolMemory is how many bytes a spool holds before it moves them to a temporary file.
const maxSpoolMemory = 1 << 20

// A spool keeps the rows of an effect, so that they are computed once and can be read many times: by
// Preview, and by the later statements that must see the effect. It is filled once, and may then be
// read by several goroutines.
type spool struct {
	allocator memory.Allocator

	// isRead says that a later statement reads the rows. Otherwise they may go straight to Preview.
	isRead bool

	schema  *arrow.Schema
	origins []connector.Origin
	rows    int64
	store   spillBuffer // the rows, as an Arrow IPC stream
}

// fill stores the rows of a reader that keep selects, or all of them if keep is nil. It gives them the
// names and the metadata of schema, whose types must be theirs. keep returns a batch that fill releases.
func (s *spool) fill(schema *arrow.Schema, rows array.RecordReader, keep func(arrow.RecordBatch) (arrow.RecordBatch, error)) error {
	s.schema = schema
	buffered := bufio.NewWriterSize(&s.store, 64<<10)
	// The writer must not get pooled memory. For a column that is all NULL, it takes a new buffer to be zeroed.
	writer := ipc.NewWriter(buffered, ipc.WithSchema(schema))
	write := func(batch arrow.RecordBatch) error {
		if batch.NumRows() == 0 {
			return nil
		}
		s.rows += batch.NumRows()
		renamed := array.NewRecordBatch(schema, batch.Columns(), batch.NumRows())
		defer renamed.Release()
		return spoolError(writer.Write(renamed))
	}
	err := eachBatch(rows, func(batch arrow.RecordBatch) error {
		if keep == nil {
			return write(batch)
		}
		kept, err := keep(batch)
		if err != nil {
			return err
		}
		defer kept.Release()
		return write(kept)
	})
	return cmp.Or(err, spoolError(writer.Close()), spoolError(buffered.Flush()))
}

// eachBatch passes each batch of a reader to visit, and stops at the first error.
func eachBatch(rows array.RecordReader, visit func(arrow.RecordBatch) error) error {
	for rows.Next() {
		if err := visit(rows.RecordBatch()); err != nil {
			return err
		}
	}
	return rows.Err()
}

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return connector.Errorf(connector.ErrLimit, "the rows of the statement could not be kept in the temporary folder %s: %v", os.TempDir(), err)
}

// reader returns the rows. The caller releases the Reader.
func (s *spool) reader() *connector.Reader {
	return connector.NewReader(s.schema, connector.Origin{}, &spoolBatches{spool: s})
}

// each passes each batch of the rows to visit.
func (s *spool) each(visit func(arrow.RecordBatch) error) error {
	rows := s.reader()
	defer rows.Release()
	return eachBatch(rows, visit)
}

func (s *spool) close() { s.store.close() }

// spoolBatches is one read of a spool. It implements [connector.Batches].
type spoolBatches struct {
	spool *spool

	mu       sync.Mutex
	stream   *ipc.Reader // opened by the first Next
	isClosed bool
}

func (b *spoolBatches) Next() (_ arrow.RecordBatch, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isClosed || b.spool.store.isClosed() {
		return nil, errClosed
	}
	if b.stream == nil {
		if b.stream, err = ipc.NewReader(b.spool.store.reader(), ipc.WithAllocator(b.spool.allocator)); err != nil {
			return nil, spoolError(err)
		}
	}
	if !b.stream.Next() {
		return nil, cmp.Or(spoolError(b.stream.Err()), io.EOF)
	}
	batch := b.stream.RecordBatch()
	return array.NewRecordBatch(b.spool.schema, batch.Columns(), batch.NumRows()), nil
}

func (b *spoolBatches) Origins() []connector.Origin { return b.spool.origins }
func (*spoolBatches) Notes() []string               { return nil }
func (*spoolBatches) Stats() connector.Stats        { return connector.Stats{} }

func (b *spoolBatches) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stream != nil {
		b.stream.Release()
	}
	b.stream, b.isClosed = nil, true
}

// A spillBuffer holds bytes in memory, or in a temporary file once there are many.
// It is safe for concurrent use.
type spillBuffer struct {
	mu     sync.Mutex
	memory []byte
	file   *os.File
	size   int64
	closed bool
}

func (b *spillBuffer) Write(p []byte) (_ int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return 0, os.ErrClosed
	}
	b.size += int64(len(p))
	if b.size <= maxSpoolMemory {
		b.memory = append(b.memory, p...)
		return len(p), nil
	}
	if b.file == nil {
		if b.file, err = os.CreateTemp("", "berth-sql-rows-"); err != nil {
			return 0, err
		}
		os.Remove(b.file.Name()) // Where an open file can be removed, not even a crash leaves the rows behind.
		if _, err := b.file.Write(b.memory); err != nil {
			return 0, err
		}
		b.memory = nil
	}
	return b.file.Write(p)
}

func (b *spillBuffer) reader() io.Reader {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file == nil {
		return bytes.NewReader(b.memory)
	}
	return io.NewSectionReader(b.file, 0, b.size)
}

func (b *spillBuffer) isClosed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.closed
}

func (b *spillBuffer) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file != nil {
		b.file.Close()
		os.Remove(b.file.Name())
	}
	b.memory, b.file, b.closed = nil, nil, true
}
