package iceberg

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const (
	heldBytes     = 32 << 20 // of the rows that wait for their partition's turn
	arrayOverhead = 512      // about what holding an array costs beside its values
)

// A fanout writes one file at a time, in bounded memory. The rows of that file's
// partition stream through, and the others wait in queues; when those are full
// the file ends, and the longest queue is next. Waiting rows are copies, unlike
// those of package internal/arrowutil/fanout, so that a rare partition holds up no batch,
// and can wait for the end and get one file.
type fanout struct {
	*draft
	pull   func() (arrow.RecordBatch, error, bool)
	routes [][]field // to the source of each partition field
	byKey  map[string]*queue
	queues []*queue // in order of arrival
	held   int64
	ended  bool
}

// A queue is the waiting rows of one partition.
type queue struct {
	values  []value
	batches []arrow.RecordBatch
	bytes   int64
	rows    []int32 // of the batch that is being divided
}

// writeRows stages data files, and returns their entries.
func (d *draft) writeRows(rows batches) (entries []*entry, _ error) {
	if err := cmp.Or(d.spec.checkWritable(), checkReadable(d.schema.Fields)); err != nil {
		return nil, err
	}
	o := &fanout{draft: d, byKey: map[string]*queue{}}
	for _, f := range d.spec.Fields {
		route := routeTo(d.schema.Fields, f.Source)
		if o.routes = append(o.routes, route); route == nil && f.kind != "void" {
			return nil, d.badMetadata("the partition field %q has no column", f.Name)
		}
	}
	pull, stop := parallel.Pull2(rows)
	o.pull = pull
	defer o.release()
	defer stop()
	for !o.ended || o.held > 0 {
		if o.held == 0 {
			if err := o.fill(); err != nil {
				return nil, err
			}
			continue
		}
		e, err := o.writeFile(o.choose())
		if err != nil {
			return nil, err
		}
		entries, d.result.Rows = append(entries, e), d.result.Rows+e.rows
	}
	return entries, nil
}

// choose returns a queue that has rows.
func (o *fanout) choose() *queue {
	for o.ended && o.queues[0].bytes == 0 {
		o.queues = o.queues[1:]
	}
	if o.ended {
		return o.queues[0]
	}
	return slices.MaxFunc(o.queues, func(a, b *queue) int { return cmp.Compare(a.bytes, b.bytes) })
}

// fill divides one more batch among the queues.
func (o *fanout) fill() error {
	batch, err, ok := o.pull()
	if o.ended = !ok; err != nil || !ok || batch.NumRows() == 0 {
		return cmp.Or(err, context.Cause(o.ctx))
	}
	touched := o.divide(batch)
	for _, q := range touched {
		part := batch
		if len(touched) == 1 {
			batch.Retain()
		} else {
			part = column.TakeBatch(pool.Allocator, batch, q.rows)
		}
		size := sizeOf(part)
		q.batches, q.bytes, q.rows, o.held = append(q.batches, part), q.bytes+size, nil, o.held+size
	}
	return nil
}

func sizeOf(batch arrow.RecordBatch) (size int64) {
	for _, arr := range batch.Columns() {
		size += heldBy(arr.Data())
	}
	return size
}

// heldBy counts the room of buffers, which in recycled ones is up to twice what they use.
func heldBy(data arrow.ArrayData) int64 {
	size := int64(arrayOverhead)
	for _, b := range data.Buffers() {
		if b != nil {
			size += int64(cap(b.Buf()))
		}
	}
	for _, child := range data.Children() {
		size += heldBy(child)
	}
	return size
}

func (o *fanout) release() {
	for _, q := range o.queues {
		for _, batch := range q.batches {
			batch.Release()
		}
	}
}
