package parquet

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// A row group ends at either of these. The bytes are those of its Arrow values.
const (
	maxRowGroupRows  = 1 << 17
	maxRowGroupBytes = 32 << 20
)

// arrayOverhead is about what holding an array costs beside its values.
const arrayOverhead = 256

// A rowGroupSplitter regroups batches of any size into row groups.
type rowGroupSplitter struct {
	rows   array.RecordReader
	schema *arrow.Schema     // that each batch must have
	batch  arrow.RecordBatch // the reader's current one
	taken  int64             // rows of batch
	ended  bool
}

// next returns the batches of a row group, to be released, or io.EOF.
func (c *rowGroupSplitter) next() (group []arrow.RecordBatch, err error) {
	for rows, room := int64(maxRowGroupRows), maxRowGroupBytes; rows > 0 && room > 0; {
		if err = c.advance(); err != nil {
			break
		}
		n := min(rows, c.batch.NumRows()-c.taken)
		size := c.sizeOfNext(n)
		for ; size > room && n > 1; size = c.sizeOfNext(n) {
			n, rows = n/2, n/2
		}
		group = append(group, c.batch.NewSlice(c.taken, c.taken+n))
		c.taken, rows, room = c.taken+n, rows-n, room-size
	}
	if err != nil && (len(group) == 0 || !c.ended) {
		releaseBatches(group)
		return nil, err
	}
	return group, nil
}

// advance moves on to a batch that has rows left.
func (c *rowGroupSplitter) advance() error {
	for c.batch == nil || c.taken == c.batch.NumRows() {
		if c.batch, c.taken = nil, 0; c.ended {
			return io.EOF
		}
		if !c.rows.Next() {
			if err := c.rows.Err(); err != nil {
				return err
			}
			c.ended = true
			return io.EOF
		}
		c.batch = c.rows.RecordBatch()
		if !haveSameTypes(c.batch.Schema(), c.schema) {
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

// sizeOfNext counts the largest column twice, since each is copied while it is encoded.
func (c *rowGroupSplitter) sizeOfNext(rows int64) int {
	var all, largest int
	for _, column := range c.batch.Columns() {
		size := shreddedSize(column, int(c.taken), int(c.taken+rows))
		all, largest = all+arrayOverhead+size, max(largest, size)
	}
	return all + largest
}

// shreddedSize returns about how many bytes a range of arr takes once it is shredded.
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
