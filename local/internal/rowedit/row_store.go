package rowedit

import (
	"bufio"
	"math"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A rowStore holds rows, and returns them by their numbers in any order.
type rowStore interface {
	// take returns the given rows, which may be repeated. It is safe for concurrent use.
	// The caller releases the result.
	take(rows []int32) (arrow.RecordBatch, error)

	// meanRowBytes estimates the memory that a row takes.
	meanRowBytes() int64

	Release()
}

// maxStoreMemory is how many bytes of rows [storeRows] keeps in memory.
const maxStoreMemory = 16 << 20

// storeRows reads rows to their end. If they are too large for memory, it keeps them in a temporary file.
func storeRows(rows array.RecordReader) (rowStore, error) {
	head := &limitedReader{RecordReader: rows, remaining: maxStoreMemory}
	first, err := readAll(head)
	if err != nil {
		return nil, err
	}
	if head.remaining >= 0 {
		return memoryStore{first}, nil
	}
	defer first.Release()
	store, err := newFileStore(rows.Schema())
	if err != nil {
		return nil, err
	}
	if err := store.fill(first, rows); err != nil {
		store.Release()
		return nil, err
	}
	return store, nil
}

// A limitedReader ends after the batch that makes remaining negative. The reader under it can go on from there.
type limitedReader struct {
	array.RecordReader
	remaining int64 // in bytes
}

func (r *limitedReader) Next() bool {
	if r.remaining < 0 || !r.RecordReader.Next() {
		return false
	}
	r.remaining -= sizeOf(r.RecordBatch())
	return true
}

// sizeOf returns the bytes in the buffers of a batch.
func sizeOf(batch arrow.RecordBatch) (bytes int64) {
	for _, values := range batch.Columns() {
		bytes += int64(values.Data().SizeInBytes())
	}
	return bytes
}

// A memoryStore is a [rowStore] of one batch.
type memoryStore struct{ arrow.RecordBatch }

func (s memoryStore) take(rows []int32) (arrow.RecordBatch, error) {
	return column.TakeBatch(pool.Allocator, s.RecordBatch, rows), nil
}

func (s memoryStore) meanRowBytes() int64 { return sizeOf(s.RecordBatch) / max(s.NumRows(), 1) }

// A fileStore is a [rowStore] that encodes its rows one after another in a temporary file.
// Each row takes eight bytes of memory.
type fileStore struct {
	schema  *arrow.Schema
	encoded *arrow.Schema // the same columns in types that pass [isEncodable]
	file    *os.File
	offsets []int64 // where each row starts, and then where the last one ends
}

func newFileStore(schema *arrow.Schema) (*fileStore, error) {
	fields := schema.Fields()
	for i, field := range fields {
		if isEncodable(field.Type) {
			continue
		}
		typ, err := connector.NestedTypeOf(field.Type)
		if err != nil {
			return nil, connector.Errorf(connector.ErrLimit, "column %q has too many new values for one item of its type: %v", field.Name, err)
		}
		fields[i].Type = typ.Arrow()
	}
	file, err := createTemporaryFile()
	if err != nil {
		return nil, err
	}
	return &fileStore{schema: schema, encoded: arrow.NewSchema(fields, nil), file: file, offsets: []int64{0}}, nil
}

func (s *fileStore) Release() { removeTemporaryFile(s.file) }

func (s *fileStore) meanRowBytes() int64 {
	rows := len(s.offsets) - 1
	return s.offsets[rows] / int64(max(rows, 1))
}

// fill writes first, and then the rest of the rows.
func (s *fileStore) fill(first arrow.RecordBatch, rest array.RecordReader) error {
	out := bufio.NewWriterSize(s.file, 256<<10)
	if err := s.write(out, first); err != nil {
		return err
	}
	for rest.Next() {
		if err := s.write(out, rest.RecordBatch()); err != nil {
			return err
		}
	}
	if err := rest.Err(); err != nil {
		return err
	}
	return spoolError(out.Flush())
}

func (s *fileStore) write(out *bufio.Writer, batch arrow.RecordBatch) error {
	batch, err := convertBatch(batch, s.encoded)
	if err != nil {
		return err
	}
	defer batch.Release()
	var encoded []byte
	for row := range int(batch.NumRows()) {
		encoded = exactCells.appendRow(encoded[:0], batch.Columns(), row)
		if _, err := out.Write(encoded); err != nil {
			return spoolError(err)
		}
		s.offsets = append(s.offsets, s.offsets[len(s.offsets)-1]+int64(len(encoded)))
	}
	return nil
}

func (s *fileStore) take(rows []int32) (arrow.RecordBatch, error) {
	encoded, err := s.read(rows)
	if err != nil {
		return nil, err
	}
	decoders := make([]*cellDecoder, s.encoded.NumFields())
	for i := range decoders {
		decoders[i] = newCellDecoder(s.encoded.Field(i).Type)
	}
	for range rows {
		for _, decoder := range decoders {
			encoded = decoder.add(encoded)
		}
	}
	columns := make([]arrow.Array, len(decoders))
	for i, decoder := range decoders {
		columns[i] = array.MakeFromData(decoder.data())
	}
	return convertBatch(array.NewRecordBatch(s.encoded, columns, int64(len(rows))), s.schema)
}

// read returns the bytes of the given rows. Rows that follow each other in the file take one system call.
func (s *fileStore) read(rows []int32) ([]byte, error) {
	var size int64
	for _, row := range rows {
		size += s.offsets[row+1] - s.offsets[row]
	}
	if size > math.MaxInt32 {
		return nil, connector.Errorf(connector.ErrLimit, "the new values of one batch of rows take more than 2 GiB; update fewer rows at a time")
	}
	encoded := make([]byte, size)
	for unread := encoded; len(rows) > 0; {
		run := 1
		for run < len(rows) && rows[run] == rows[run-1]+1 {
			run++
		}
		start, end := s.offsets[rows[0]], s.offsets[rows[run-1]+1]
		if _, err := s.file.ReadAt(unread[:end-start], start); err != nil {
			return nil, spoolError(err)
		}
		unread, rows = unread[end-start:], rows[run:]
	}
	return encoded, nil
}
