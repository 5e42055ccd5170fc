// Package fanout groups a stream of rows by partition in bounded memory, for a writer that has one file
// open at a time.
//
// Partitions take turns, in the order in which their first rows arrived. During a partition'c turn, its
// rows stream straight through. The rows of other partitions are held in the batches that they came in,
// so holding a row costs the same however many partitions there are. The turn ends when the held rows
// reach [HeldBytes], or when the input ends.
//
// If the rows are sorted by partition, or all fit in memory, each partition has one turn. Otherwise it
// has about one for each HeldBytes of input.
package fanout

import (
	"cmp"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// HeldBytes bounds the memory of the rows that wait for their turn. One batch may exceed it.
const HeldBytes = 48 << 20

// These estimate the overhead of holding an array, a chunk and a row, beyond the values themselves.
const arrayBytes, chunkBytes, rowBytes = 512, 64, 8

// A Batch is some rows, and the partitions in which they belong.
type Batch[P comparable] struct {
	Rows       arrow.RecordBatch // valid until the next Batch is requested
	Partitions []P               // one for each row, or a single one for all the rows
}

// A Fanout gives out the rows of one partition at a time.
type Fanout[P comparable] struct {
	pull  func() (Batch[P], error, bool)
	stop  func()
	ended bool

	current P
	inTurn  bool
	queues  map[P][]*chunk // for the current partition, and each that is waiting
	waiting []P            // in the order of their turns
	held    int            // estimated bytes
	limit   int            // HeldBytes, except in tests
}

// A chunk is the rows of a batch that belong in one partition.
type chunk struct {
	from *heldBatch
	rows []int32 // nil if the batch has a single partition
}

// A heldBatch is an input batch, which is retained until all its chunks have been taken.
type heldBatch struct {
	batch         arrow.RecordBatch
	chunks, bytes int
}

// New returns a Fanout that reads batches. The caller must close it.
func New[P comparable](batches iter.Seq2[Batch[P], error]) *Fanout[P] {
	pull, stop := parallel.Pull2(batches)
	return &Fanout[P]{pull: pull, stop: stop, queues: map[P][]*chunk{}, limit: HeldBytes}
}

// Turn starts the turn of the next partition that has rows, and returns that partition, or io.EOF if
// there is none. If the caller left the previous turn before Next returned io.EOF, and that partition still
// has rows queued, its turn continues.
func (f *Fanout[P]) Turn() (P, error) {
	if f.inTurn && len(f.queues[f.current]) > 0 {
		return f.current, nil
	} else if f.inTurn {
		delete(f.queues, f.current)
	}
	f.inTurn = false
	for len(f.waiting) == 0 {
		if err := f.readBatch(); err != nil || f.ended {
			return f.current, cmp.Or(err, io.EOF)
		}
	}
	f.current, f.waiting, f.inTurn = f.waiting[0], f.waiting[1:], true
	return f.current, nil
}

// Next returns more rows of the current partition, which the caller then owns,
// or io.EOF at the end of its turn.
func (f *Fanout[P]) Next() (arrow.RecordBatch, error) {
	for len(f.queues[f.current]) == 0 {
		if f.ended || f.held >= f.limit {
			return nil, io.EOF
		} else if err := f.readBatch(); err != nil {
			return nil, err
		}
	}
	queue := f.queues[f.current]
	c := queue[0]
	queue[0], f.queues[f.current] = nil, queue[1:]
	defer f.releaseChunk(c)
	if c.rows == nil || len(c.rows) == int(c.from.batch.NumRows()) {
		c.from.batch.Retain()
		return c.from.batch, nil
	}
	return column.TakeBatch(pool.Allocator, c.from.batch, c.rows), nil
}

// readBatch pulls one more batch, and divides its rows among the queues.
func (f *Fanout[P]) readBatch() error {
	b, err, ok := f.pull()
	f.ended = !ok
	if err != nil || !ok || b.Rows.NumRows() == 0 {
		return err
	}
	b.Rows.Retain()
	from := &heldBatch{batch: b.Rows}
	var c *chunk
	for row, p := range b.Partitions {
		if row == 0 || p != b.Partitions[row-1] {
			c = f.chunkFor(p, from)
		}
		if len(b.Partitions) > 1 {
			c.rows = append(c.rows, int32(row))
		}
	}
	from.bytes = from.chunks*chunkBytes + len(b.Partitions)*rowBytes
	for _, arr := range b.Rows.Columns() {
		from.bytes += int(arr.Data().SizeInBytes()) + arrayBytes
	}
	f.held += from.bytes
	return nil
}

// chunkFor returns the chunk that partition p has in a batch, and queues a new one if it has none.
func (f *Fanout[P]) chunkFor(p P, from *heldBatch) *chunk {
	queue, known := f.queues[p]
	if len(queue) > 0 && queue[len(queue)-1].from == from {
		return queue[len(queue)-1]
	} else if !known {
		f.waiting = append(f.waiting, p)
	}
	c := &chunk{from: from}
	f.queues[p] = append(queue, c)
	from.chunks++
	return c
}

func (f *Fanout[P]) releaseChunk(c *chunk) {
	if c.from.chunks--; c.from.chunks == 0 {
		c.from.batch.Release()
		f.held -= c.from.bytes
	}
}

// Close ends the stream, and releases the rows that still wait.
func (f *Fanout[P]) Close() {
	f.stop()
	for _, queue := range f.queues {
		for _, c := range queue {
			f.releaseChunk(c)
		}
	}
	clear(f.queues)
}
