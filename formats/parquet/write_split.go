package parquet

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// A row group ends when it reaches either of these. The bytes are those of its Arrow values.
const (
	maxRowGroupRows  = 1 << 17
	maxRowGroupBytes = 32 << 20
)

// arrayOverhead is roughly the memory that an array takes apart from its values.
const arrayOverhead = 256

// A rowGroupSplitter regroups batches of any size into row groups.
type rowGroupSplitter struct {
	rows   array.RecordReader
	schema *arrow.Schema     // every batch must have its types
	batch  arrow.RecordBatch // the reader's current batch
	taken  int64             // the rows of batch that are already in a row group
	ended  bool              // the reader has ended without an error
}

// next returns the batches of the next row group, which the caller releases. After the last row
// group it returns io.EOF and s.ended is set.
func (s *rowGroupSplitter) next() (group []arrow.RecordBatch, err error) {
	rowsLeft, bytesLeft := int64(maxRowGroupRows), maxRowGroupBytes
	for rowsLeft > 0 && bytesLeft > 0 {
		if err = s.advance(); err != nil {
			break
		}
		n := min(rowsLeft, s.batch.NumRows()-s.taken)
		size := s.sizeOfNext(n)
		for size > bytesLeft && n > 1 {
			n /= 2
			rowsLeft = n // This slice is the last of the row group.
			size = s.sizeOfNext(n)
		}
		group = append(group, s.batch.NewSlice(s.taken, s.taken+n))
		s.taken += n
		rowsLeft -= n
		bytesLeft -= size
	}
	if err != nil && (len(group) == 0 || !s.ended) {
		releaseBatches(group)
		return nil, err
	}
	return group, nil
}

// advance makes sure that s.batch has rows left, by reading the next batch if necessary.
func (s *rowGroupSplitter) advance() error {
	for s.batch == nil || s.taken == s.batch.NumRows() {
		s.batch, s.taken = nil, 0
		if s.ended {
			return io.EOF
		}
		if !s.rows.Next() {
			if err := s.rows.Err(); err != nil {
				return err
			}
			s.ended = true
			return io.EOF
		}
		s.batch = s.rows.RecordBatch()
		if !haveSameTypes(s.batch.Schema(), s.schema) {
			return connector.Errorf(connector.ErrInvalid, "a batch does not have the types of the schema that is being written")
		}
	}
	return nil
}

func haveSameTypes(a, b *arrow.Schema) bool {
	if a == b || a.NumFields() != b.NumFields() {
		return a == b
	}
	for i, f := range a.Fields() {
		if !arrow.TypeEqual(f.Type, b.Field(i).Type) {
			return false
		}
	}
	return true
}

// sizeOfNext estimates the memory that encoding the next rows takes. It counts the largest column
// twice, because each column is copied while it is encoded.
func (s *rowGroupSplitter) sizeOfNext(rows int64) int {
	var total, largest int
	for _, column := range s.batch.Columns() {
		size := shreddedSize(column, int(s.taken), int(s.taken+rows))
		total, largest = total+arrayOverhead+size, max(largest, size)
	}
	return total + largest
}

// shreddedSize estimates the bytes that a range of arr takes once it is shredded into values
// and levels. It counts 4 bytes for an offset or a level, and 8 for both levels of a list element.
func shreddedSize(arr arrow.Array, from, to int) (size int) {
	if from >= to {
		return 0
	}
	switch arr := arr.(type) {
	case array.ExtensionArray:
		return shreddedSize(arr.Storage(), from, to)
	case array.BinaryLike:
		return 4*(to-from) + int(arr.ValueOffset64(to-1)-arr.ValueOffset64(from)) + arr.ValueLen(to-1)
	case *array.Struct:
		for i := range arr.NumField() {
			size += shreddedSize(arr.Field(i), from, to)
		}
		return size
	case *array.Dictionary, array.ViewLike, array.ListLike:
		for i := from; i < to; i++ {
			if size += 4; arr.IsValid(i) {
				size += shreddedValueSize(arr, i)
			}
		}
		return size
	}
	return (to - from) * max(arrowWidth(arr.DataType()), 4)
}

// shreddedValueSize is shreddedSize for one value of a dictionary, list or view array.
func shreddedValueSize(arr arrow.Array, i int) int {
	switch arr := arr.(type) {
	case *array.Dictionary:
		return shreddedSize(arr.Dictionary(), arr.GetValueIndex(i), arr.GetValueIndex(i)+1)
	case array.ListLike:
		start, end := arr.ValueOffsets(i)
		return 8*int(end-start) + shreddedSize(arr.ListValues(), int(start), int(end))
	}
	return arr.(array.ViewLike).ValueHeader(i).Len()
}

func releaseBatches(batches []arrow.RecordBatch) {
	for _, batch := range batches {
		batch.Release()
	}
}
