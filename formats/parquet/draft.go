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

// A draft is a row group that is being encoded, field by field, by one job or several.
type draft struct {
	encoder
	parts   [][]arrow.Array // by field, until it is encoded
	group   *rowGroup
	queue   chan int // of the fields that no job has taken
	pending sync.WaitGroup
	errs    []error // by field
}

// newDraft takes over batches, which together are not empty.
func (e encoder) newDraft(batches []arrow.RecordBatch, sorting []meta.Sorting) *draft {
	n := len(e.leaves)
	g := &rowGroup{Group: meta.Group{Chunks: make([]meta.Chunk, n), Sorting: sorting}, indexes: make([]pageIndex, n), data: make([][]byte, n)}
	d := &draft{encoder: e, parts: make([][]arrow.Array, len(e.fields)), group: g, errs: make([]error, len(e.fields))}
	defer release(batches)
	for _, batch := range batches {
		g.Rows += batch.NumRows()
		for i, arr := range batch.Columns() {
			arr.Retain()
			d.parts[i] = append(d.parts[i], arr)
		}
	}
	d.pending.Add(len(e.fields))
	d.queue = make(chan int, len(e.fields))
	defer close(d.queue)
	for _, fixed := range []bool{false, true} { // The slow ones go first, so that jobs end together.
		for i, n := range e.fields {
			if arrowWidth(n.field.Type) > 0 == fixed {
				d.queue <- i
			}
		}
	}
	return d
}

// finish is the job that returns the row group.
func (d *draft) finish() (*rowGroup, error) {
	d.work()
	d.pending.Wait()
	if err := cmp.Or(d.errs...); err != nil {
		return nil, err
	}
	for _, chunk := range d.group.Chunks {
		d.group.Bytes += chunk.Column.Bytes
		d.group.StoredBytes += chunk.Column.StoredBytes
	}
	return d.group, nil
}

// assist is a job that returns no row group, but encodes fields for finish.
func (d *draft) assist() (*rowGroup, error) {
	d.work()
	return nil, nil
}

func (d *draft) work() {
	for field := range d.queue {
		if err := d.encode(field); err != nil {
			d.errs[field] = fmt.Errorf("column %q: %w", d.fields[field].field.Name, err)
		}
		d.pending.Done()
	}
}

func (d *draft) encode(field int) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	defer column.Release(d.parts[field])
	n, size := d.fields[field], 0
	for _, arr := range d.parts[field] {
		if arr, ok := arr.(array.BinaryLike); ok {
			size += sizeOf(arr, 0, arr.Len())
		}
	}
	s := newShredder(n, int(d.group.Rows), size)
	defer s.release()
	for _, arr := range d.parts[field] {
		if err := s.add(n, arr, 0, arr.Len(), 0); err != nil {
			return err
		}
	}
	for i, l := range n.leaves {
		if err := d.group.addChunk(&s.stripes[i], d.styles[l.index]); err != nil {
			return err
		}
	}
	return nil
}
