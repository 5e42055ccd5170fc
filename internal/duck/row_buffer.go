package duck

import (
	"errors"
	"fmt"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// maxBufferBytes limits the memory of a rowBuffer whose rows are wide.
const maxBufferBytes = 64 << 20

// A rowBuffer holds the rows that one INSERT takes from a reader. They are numbered from 0.
// DuckDB fetches them by number, through a SQL function called the row function. That lets it insert them
// in parallel and still in order, as [DB.Append] explains.
type rowBuffer struct {
	reader   array.RecordReader
	maxRows  int
	leftover arrow.RecordBatch // rows that have been read, and did not fit
	atEnd    bool              // the reader has no more batches

	batches []arrow.RecordBatch
	ends    []int // for each batch, the number of the row after its last
}

func (b *rowBuffer) len() int {
	if len(b.ends) == 0 {
		return 0
	}
	return b.ends[len(b.ends)-1]
}

// fill replaces the buffer's rows with the next ones. At the end of the input it is left empty.
func (b *rowBuffer) fill() error {
	b.clear()
	for size := 0; b.len() < b.maxRows && size < maxBufferBytes; {
		batch := b.leftover
		b.leftover = nil
		if batch == nil {
			if b.atEnd || !b.reader.Next() {
				b.atEnd = true
				return b.reader.Err()
			}
			batch = b.reader.RecordBatch()
			batch.Retain()
			size += sizeOf(batch)
		}
		taken := min(batch.NumRows(), int64(b.maxRows-b.len()))
		if taken < batch.NumRows() {
			b.leftover = batch.NewSlice(taken, batch.NumRows())
		}
		b.batches = append(b.batches, batch.NewSlice(0, taken))
		b.ends = append(b.ends, b.len()+int(taken))
		batch.Release()
	}
	return nil
}

// structs returns the rows with the given numbers, as an array of structs. The numbers must be
// consecutive. It is safe for concurrent use.
func (b *rowBuffer) structs(row *arrow.StructType, numbers []int32) (arrow.Array, error) {
	first, end := int(numbers[0]), int(numbers[0])+len(numbers)
	for i, n := range numbers {
		if int(n) != first+i {
			return nil, errors.New("DuckDB has asked for rows out of order")
		}
	}
	columns := make([]arrow.Array, row.NumFields())
	defer column.Release(columns)
	for i, f := range row.Fields() {
		values, err := b.columnSlice(i, first, end)
		if err == nil {
			columns[i], err = column.Convert(pool.Allocator, values, f.Type)
			values.Release()
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return array.NewStructArrayWithFields(columns, row.Fields())
}

// columnSlice returns one column of the rows from first up to end. The caller releases it.
func (b *rowBuffer) columnSlice(field, first, end int) (arrow.Array, error) {
	var parts []arrow.Array
	defer func() { column.Release(parts) }()
	for i := sort.SearchInts(b.ends, first+1); first < end; i++ {
		start, stop := b.ends[i]-int(b.batches[i].NumRows()), min(end, b.ends[i])
		parts = append(parts, array.NewSlice(b.batches[i].Column(field), int64(first-start), int64(stop-start)))
		first = stop
	}
	if len(parts) > 1 {
		// Arrow expects new memory to be zeroed, which the pool's is not.
		return array.Concatenate(parts, pool.Zeroed(pool.Allocator))
	}
	parts[0].Retain()
	return parts[0], nil
}

func (b *rowBuffer) clear() {
	batchGroup(b.batches).release()
	b.batches, b.ends = nil, nil
}

func (b *rowBuffer) release() {
	b.clear()
	if b.leftover != nil {
		b.leftover.Release()
	}
	*b = rowBuffer{} // The database's row function keeps b reachable, so drop its references.
}

func sizeOf(batch arrow.RecordBatch) (size int) {
	for _, arr := range batch.Columns() {
		size += int(arr.Data().SizeInBytes())
	}
	return size
}
