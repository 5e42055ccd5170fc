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

// slabBytes ends a slab of wide rows early.
const slabBytes = 64 << 20

// A slab is the rows of a reader that one statement inserts.
type slab struct {
	rows  array.RecordReader
	most  int
	rest  arrow.RecordBatch // read, and left for the next
	ended bool

	batches []arrow.RecordBatch
	ends    []int // the number of the row after each
}

func (s *slab) len() int {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

// fill moves on to the next rows, of which there are none at the end.
func (s *slab) fill() error {
	s.empty()
	for size := 0; s.len() < s.most && size < slabBytes; {
		batch := s.rest
		if s.rest = nil; batch == nil {
			if s.ended = s.ended || !s.rows.Next(); s.ended {
				return s.rows.Err()
			}
			batch = s.rows.RecordBatch()
			batch.Retain()
			size += sizeOf(batch)
		}
		taken := min(batch.NumRows(), int64(s.most-s.len()))
		if taken < batch.NumRows() {
			s.rest = batch.NewSlice(taken, batch.NumRows())
		}
		s.batches, s.ends = append(s.batches, batch.NewSlice(0, taken)), append(s.ends, s.len()+int(taken))
		batch.Release()
	}
	return nil
}

// slice returns the rows of some consecutive numbers as structs. It is safe for concurrent use.
func (s *slab) slice(row *arrow.StructType, numbers []int32) (arrow.Array, error) {
	first, end := int(numbers[0]), int(numbers[0])+len(numbers)
	for i, n := range numbers {
		if int(n) != first+i {
			return nil, errors.New("DuckDB has asked for rows out of order")
		}
	}
	columns := make([]arrow.Array, row.NumFields())
	defer column.Release(columns)
	for i, f := range row.Fields() {
		given, err := s.cells(i, first, end)
		if err == nil {
			columns[i], err = column.Convert(pool.Allocator, given, f.Type)
			given.Release()
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return array.NewStructArrayWithFields(columns, row.Fields())
}

func (s *slab) cells(field, first, end int) (arrow.Array, error) {
	var parts []arrow.Array
	defer func() { column.Release(parts) }()
	for i := sort.SearchInts(s.ends, first+1); first < end; i++ {
		start, stop := s.ends[i]-int(s.batches[i].NumRows()), min(end, s.ends[i])
		parts, first = append(parts, array.NewSlice(s.batches[i].Column(field), int64(first-start), int64(stop-start))), stop
	}
	if len(parts) > 1 {
		return array.Concatenate(parts, pool.Zeroed(pool.Allocator))
	}
	parts[0].Retain()
	return parts[0], nil
}

func (s *slab) empty() {
	bundle(s.batches).release()
	s.batches, s.ends = nil, nil
}

func (s *slab) release() {
	if s.empty(); s.rest != nil {
		s.rest.Release()
	}
	*s = slab{} // The database keeps its function.
}

func sizeOf(batch arrow.RecordBatch) (size int) {
	for _, arr := range batch.Columns() {
		size += int(arr.Data().SizeInBytes())
	}
	return size
}
