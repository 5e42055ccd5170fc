package iceberg

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const (
	maxBufferedBytes = 32 << 20 // of the rows that wait for their partition's turn
	arrayOverhead    = 512      // roughly what an array costs in addition to its buffers
)

// A partitionBuffer reads rows ahead and queues them by partition, so that one data file can be
// written at a time in bounded memory.
//
// Queued rows are copied out of their batch, which package internal/arrowutil/fanout does not do.
// A rare partition therefore keeps no large batch alive, and can wait until the end to get one file.
type partitionBuffer struct {
	ctx         context.Context
	pull        func() (arrow.RecordBatch, error, bool)
	partitioner *partitioner

	queues    []*partitionQueue // in the order in which they first got rows
	bytes     int64             // of all queues
	exhausted bool              // pull has no more rows
}

// A partitionQueue has the buffered rows of one partition.
type partitionQueue struct {
	partition []ice.Literal
	batches   []arrow.RecordBatch
	bytes     int64

	pendingRows []int32 // its rows in the batch that is being split
	listed      bool    // it has been added to partitionBuffer.queues
}

// nextQueue returns the queue to write the next file from, or nil when no rows are left. That is
// the largest queue while there is more input, and after that each queue in turn.
func (b *partitionBuffer) nextQueue() (*partitionQueue, error) {
	for b.bytes == 0 {
		if b.exhausted {
			return nil, nil
		}
		if err := b.fill(); err != nil {
			return nil, err
		}
	}
	if !b.exhausted {
		return slices.MaxFunc(b.queues, func(x, y *partitionQueue) int { return cmp.Compare(x.bytes, y.bytes) }), nil
	}
	for b.queues[0].bytes == 0 {
		b.queues = b.queues[1:]
	}
	return b.queues[0], nil
}

// await reads ahead until a queue has a batch. It returns false if the input ends or the buffer fills up first.
func (b *partitionBuffer) await(q *partitionQueue) (bool, error) {
	for len(q.batches) == 0 && !b.exhausted && b.bytes < maxBufferedBytes {
		if err := b.fill(); err != nil {
			return false, err
		}
	}
	return len(q.batches) > 0, nil
}

// take removes the first batch of a queue. The caller releases it.
func (b *partitionBuffer) take(q *partitionQueue) arrow.RecordBatch {
	batch := q.batches[0]
	q.batches[0] = nil
	q.batches = q.batches[1:]
	size := batchMemory(batch)
	q.bytes -= size
	b.bytes -= size
	return batch
}

// fill splits one more batch of the input among the queues.
func (b *partitionBuffer) fill() error {
	batch, err, ok := b.pull()
	b.exhausted = !ok
	if err != nil || !ok || batch.NumRows() == 0 {
		return cmp.Or(err, context.Cause(b.ctx))
	}
	queues := b.partitioner.split(batch)
	for _, q := range queues {
		rows := batch
		if len(queues) == 1 {
			batch.Retain()
		} else {
			rows = column.TakeBatch(pool.Allocator, batch, q.pendingRows)
		}
		if !q.listed {
			b.queues, q.listed = append(b.queues, q), true
		}
		q.batches, q.pendingRows = append(q.batches, rows), nil
		size := batchMemory(rows)
		q.bytes += size
		b.bytes += size
	}
	return nil
}

func (b *partitionBuffer) release() {
	for _, q := range b.queues {
		for _, batch := range q.batches {
			batch.Release()
		}
	}
}

func batchMemory(batch arrow.RecordBatch) (size int64) {
	for _, arr := range batch.Columns() {
		size += arrayMemory(arr.Data())
	}
	return size
}

// arrayMemory counts the capacity of each buffer, which for a pooled one is up to twice its length.
func arrayMemory(data arrow.ArrayData) int64 {
	size := int64(arrayOverhead)
	for _, b := range data.Buffers() {
		if b != nil {
			size += int64(cap(b.Buf()))
		}
	}
	for _, child := range data.Children() {
		size += arrayMemory(child)
	}
	return size
}
