package parquet

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A rowGroupBuilder encodes one row group, field by field. Several jobs can take fields from its
// queue at the same time.
type rowGroupBuilder struct {
	rowGroupEncoder
	arrays  [][]arrow.Array // by field; released once the field is encoded
	group   *outputRowGroup
	queue   chan int       // the fields that no job has taken yet
	pending sync.WaitGroup // counts the fields that are not encoded yet
	errs    []error        // by field
}

// newBuilder takes ownership of batches, which must have at least one row between them.
func (e rowGroupEncoder) newBuilder(batches []arrow.RecordBatch, sorting []meta.SortingColumn) *rowGroupBuilder {
	defer releaseBatches(batches)
	numFields, numLeaves := len(e.schema.fields), len(e.schema.leaves)
	b := &rowGroupBuilder{
		rowGroupEncoder: e,
		arrays:          make([][]arrow.Array, numFields),
		queue:           make(chan int, numFields),
		errs:            make([]error, numFields),
		group: &outputRowGroup{
			RowGroup: meta.RowGroup{Columns: make([]meta.ColumnChunk, numLeaves), SortingColumns: sorting},
			indexes:  make([]pageIndex, numLeaves),
			data:     make([][]byte, numLeaves),
		},
	}
	for _, batch := range batches {
		b.group.NumRows += batch.NumRows()
		for i, arr := range batch.Columns() {
			arr.Retain()
			b.arrays[i] = append(b.arrays[i], arr)
		}
	}
	b.pending.Add(numFields)
	// Variable-length fields are slowest, so they go first. The jobs then finish at about the same time.
	for _, wantFixedWidth := range []bool{false, true} {
		for i, node := range e.schema.fields {
			if isFixedWidth := arrowWidth(node.field.Type) > 0; isFixedWidth == wantFixedWidth {
				b.queue <- i
			}
		}
	}
	close(b.queue)
	return b
}

// finish is the job that returns the row group. It encodes fields itself, and then waits for the
// fields that other jobs have taken.
func (b *rowGroupBuilder) finish() (*outputRowGroup, error) {
	b.encodeQueuedFields()
	b.pending.Wait()
	if err := cmp.Or(b.errs...); err != nil {
		return nil, err
	}
	for _, chunk := range b.group.Columns {
		b.group.TotalByteSize += chunk.MetaData.TotalUncompressedSize
		b.group.TotalCompressedSize += chunk.MetaData.TotalCompressedSize
	}
	return b.group, nil
}

// assist is a job that returns no row group. It only encodes fields for finish.
func (b *rowGroupBuilder) assist() (*outputRowGroup, error) {
	b.encodeQueuedFields()
	return nil, nil
}

func (b *rowGroupBuilder) encodeQueuedFields() {
	for field := range b.queue {
		if err := b.encodeField(field); err != nil {
			b.errs[field] = fmt.Errorf("column %q: %w", b.schema.fields[field].field.Name, err)
		}
		b.pending.Done()
	}
}

// encodeField shreds one field, and encodes a column chunk for each of its leaves.
func (b *rowGroupBuilder) encodeField(field int) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	defer column.Release(b.arrays[field])
	node, stringBytes := b.schema.fields[field], 0
	for _, arr := range b.arrays[field] {
		if arr, ok := arr.(array.BinaryLike); ok {
			stringBytes += shreddedSize(arr, 0, arr.Len())
		}
	}
	s := newShredder(node, int(b.group.NumRows), stringBytes)
	defer s.release()
	for _, arr := range b.arrays[field] {
		if err := s.add(node, arr, 0, arr.Len(), 0); err != nil {
			return err
		}
	}
	for i, leaf := range node.leaves {
		if err := b.group.addChunk(&s.stripes[i], b.properties[leaf.index]); err != nil {
			return err
		}
	}
	return nil
}
