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

// A rowGroupBuilder is a row group that is being encoded, field by field, by one job or several.
type rowGroupBuilder struct {
	rowGroupEncoder
	arrays  [][]arrow.Array // by field, until it is encoded
	group   *outputRowGroup
	queue   chan int // of the fields that no job has taken
	pending sync.WaitGroup
	errs    []error // by field
}

// newBuilder takes over batches, which together are not empty.
func (e rowGroupEncoder) newBuilder(batches []arrow.RecordBatch, sorting []meta.SortingColumn) *rowGroupBuilder {
	n := len(e.schema.leaves)
	g := &outputRowGroup{RowGroup: meta.RowGroup{Columns: make([]meta.ColumnChunk, n), SortingColumns: sorting}, indexes: make([]pageIndex, n), data: make([][]byte, n)}
	d := &rowGroupBuilder{rowGroupEncoder: e, arrays: make([][]arrow.Array, len(e.schema.fields)), group: g, errs: make([]error, len(e.schema.fields))}
	defer releaseBatches(batches)
	for _, batch := range batches {
		g.NumRows += batch.NumRows()
		for i, arr := range batch.Columns() {
			arr.Retain()
			d.arrays[i] = append(d.arrays[i], arr)
		}
	}
	d.pending.Add(len(e.schema.fields))
	d.queue = make(chan int, len(e.schema.fields))
	defer close(d.queue)
	for _, fixed := range []bool{false, true} { // The slow ones go first, so that jobs end together.
		for i, n := range e.schema.fields {
			if arrowWidth(n.field.Type) > 0 == fixed {
				d.queue <- i
			}
		}
	}
	return d
}

// finish is the job that returns the row group.
func (d *rowGroupBuilder) finish() (*outputRowGroup, error) {
	d.encodeQueuedFields()
	d.pending.Wait()
	if err := cmp.Or(d.errs...); err != nil {
		return nil, err
	}
	for _, chunk := range d.group.Columns {
		d.group.TotalByteSize += chunk.MetaData.TotalUncompressedSize
		d.group.TotalCompressedSize += chunk.MetaData.TotalCompressedSize
	}
	return d.group, nil
}

// assist is a job that returns no row group, but encodes fields for finish.
func (d *rowGroupBuilder) assist() (*outputRowGroup, error) {
	d.encodeQueuedFields()
	return nil, nil
}

func (d *rowGroupBuilder) encodeQueuedFields() {
	for field := range d.queue {
		if err := d.encodeField(field); err != nil {
			d.errs[field] = fmt.Errorf("column %q: %w", d.schema.fields[field].field.Name, err)
		}
		d.pending.Done()
	}
}

func (d *rowGroupBuilder) encodeField(field int) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	defer column.Release(d.arrays[field])
	n, size := d.schema.fields[field], 0
	for _, arr := range d.arrays[field] {
		if arr, ok := arr.(array.BinaryLike); ok {
			size += shreddedSize(arr, 0, arr.Len())
		}
	}
	s := newShredder(n, int(d.group.NumRows), size)
	defer s.release()
	for _, arr := range d.arrays[field] {
		if err := s.add(n, arr, 0, arr.Len(), 0); err != nil {
			return err
		}
	}
	for i, l := range n.leaves {
		if err := d.group.addChunk(&s.stripes[i], d.properties[l.index]); err != nil {
			return err
		}
	}
	return nil
}
