package fanout

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// These estimate the overhead of holding an array, a chunk and a row, beyond the values themselves.
const arrayBytes, chunkBytes, rowBytes = 512, 64, 8

// A heldBatch is an input batch, or a copy of the part of it that has not been given out. It is
// retained until all its chunks have been released.
type heldBatch struct {
	batch    arrow.RecordBatch
	chunks   []*chunk // including those that were released since the last compaction
	liveRows int      // in the chunks that have not been released
	bytes    int      // estimated, or 0 once the batch is released
}

// A chunk is the rows of a batch that belong in one partition.
type chunk struct {
	from *heldBatch // nil once the chunk is released
	rows []int32    // in order, or nil for the whole batch
}

func hold(batch arrow.RecordBatch) *heldBatch {
	batch.Retain()
	return &heldBatch{batch: batch, liveRows: int(batch.NumRows())}
}

func (h *heldBatch) newChunk() *chunk {
	c := &chunk{from: h}
	h.chunks = append(h.chunks, c)
	return c
}

// isSparse reports whether at least half of the rows have been given out, but not all. Compacting
// only then copies no more rows in total than the batch had.
func (h *heldBatch) isSparse() bool {
	return h.liveRows > 0 && 2*h.liveRows <= int(h.batch.NumRows())
}

// compact replaces a batch of several chunks with a copy of its live rows.
func (h *heldBatch) compact() {
	h.chunks = slices.Clone(slices.DeleteFunc(h.chunks, func(c *chunk) bool { return c.from == nil }))
	live := make([]int32, 0, h.liveRows)
	for _, c := range h.chunks {
		for i, row := range c.rows {
			c.rows[i] = int32(len(live))
			live = append(live, row)
		}
	}
	copied := column.TakeBatch(pool.Allocator, h.batch, live)
	h.batch.Release()
	h.batch = copied
	h.measure()
}

// measure sets h.bytes.
func (h *heldBatch) measure() {
	h.bytes = len(h.chunks)*chunkBytes + h.liveRows*rowBytes
	for _, arr := range h.batch.Columns() {
		h.bytes += arrayMemory(arr.Data())
	}
}

// arrayMemory counts the capacity of each buffer, which for a pooled one is up to twice its length.
func arrayMemory(data arrow.ArrayData) int {
	size := arrayBytes
	for _, b := range data.Buffers() {
		if b != nil {
			size += cap(b.Buf())
		}
	}
	for _, child := range data.Children() {
		size += arrayMemory(child)
	}
	if data.DataType().ID() == arrow.DICTIONARY {
		size += arrayMemory(data.Dictionary())
	}
	return size
}

func (c *chunk) size() int {
	if c.rows == nil {
		return int(c.from.batch.NumRows())
	}
	return len(c.rows)
}

// take releases the chunk and returns its rows, which the caller then owns.
func (c *chunk) take() arrow.RecordBatch {
	defer c.release()
	batch := c.from.batch
	if c.size() == int(batch.NumRows()) {
		batch.Retain()
		return batch
	}
	return column.TakeBatch(pool.Allocator, batch, c.rows)
}

func (c *chunk) release() {
	h := c.from
	h.liveRows -= c.size()
	c.from, c.rows = nil, nil
	if h.liveRows == 0 {
		h.batch.Release()
		h.bytes = 0
	}
}
