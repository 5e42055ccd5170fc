package parquet

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// A row group ends at either of these. The bytes are those of its Arrow values.
const (
	groupRows  = 1 << 17
	groupBytes = 32 << 20
)

// arrayOverhead is about what holding an array costs beside its values.
const arrayOverhead = 256

// A cutter regroups batches of any size into row groups.
type cutter struct {
	rows   array.RecordReader
	schema *arrow.Schema     // that each batch must have
	batch  arrow.RecordBatch // the reader's current one
	taken  int64             // rows of batch
	ended  bool
}

// next returns the batches of a row group, to be released, or io.EOF.
func (c *cutter) next() (group []arrow.RecordBatch, err error) {
	for rows, room := int64(groupRows), groupBytes; rows > 0 && room > 0; {
		if err = c.fill(); err != nil {
			break
		}
		n := min(rows, c.batch.NumRows()-c.taken)
		size := c.size(n)
		for ; size > room && n > 1; size = c.size(n) {
			n, rows = n/2, n/2
		}
		group = append(group, c.batch.NewSlice(c.taken, c.taken+n))
		c.taken, rows, room = c.taken+n, rows-n, room-size
	}
	if err != nil && (len(group) == 0 || !c.ended) {
		release(group)
		return nil, err
	}
	return group, nil
}

// fill moves on to a batch that has rows left.
func (c *cutter) fill() error {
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
		if !sameTypes(c.batch.Schema(), c.schema) {
			return connector.Errorf(connector.ErrInvalid, "a batch does not have the types of the schema that is being written")
		}
	}
	return nil
}

func sameTypes(a, b *arrow.Schema) bool {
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

// size counts the largest column twice, since each is copied while it is encoded.
func (c *cutter) size(rows int64) int {
	var all, largest int
	for _, column := range c.batch.Columns() {
		size := sizeOf(column, int(c.taken), int(c.taken+rows))
		all, largest = all+arrayOverhead+size, max(largest, size)
	}
	return all + largest
}

// sizeOf returns about how many bytes a range of arr takes once it is shredded.
func sizeOf(arr arrow.Array, from, to int) (size int) {
	if from >= to {
		return 0
	}
	switch arr := arr.(type) {
	case array.ExtensionArray:
		return sizeOf(arr.Storage(), from, to)
	case array.BinaryLike:
		return 4*(to-from) + int(arr.ValueOffset64(to-1)-arr.ValueOffset64(from)) + arr.ValueLen(to-1)
	case *array.Struct:
		for i := range arr.NumField() {
			size += sizeOf(arr.Field(i), from, to)
		}
		return size
	case *array.Dictionary, array.ViewLike, array.ListLike:
		for i := from; i < to; i++ {
			if size += 4; arr.IsValid(i) {
				size += sizeOfValue(arr, i)
			}
		}
		return size
	}
	return (to - from) * max(arrowWidth(arr.DataType()), 4)
}

func sizeOfValue(arr arrow.Array, i int) int {
	switch arr := arr.(type) {
	case *array.Dictionary:
		return sizeOf(arr.Dictionary(), arr.GetValueIndex(i), arr.GetValueIndex(i)+1)
	case array.ListLike:
		start, end := arr.ValueOffsets(i)
		return 8*int(end-start) + sizeOf(arr.ListValues(), int(start), int(end))
	}
	return arr.(array.ViewLike).ValueHeader(i).Len()
}

func release(batches []arrow.RecordBatch) {
	for _, batch := range batches {
		batch.Release()
	}
}
