// Package fanout groups a stream of rows by partition in bounded memory, for a writer that has one file
// open at a time.
//
// Partitions take turns. During a partition's turn, its rows stream straight through. The rows of other
// partitions are held in the batches that they came in, so holding a row costs the same however many
// partitions there are. Once half of a batch has been given out, the rest is copied, so that a few rows
// do not keep a large batch alive. The turn ends when the held rows reach [HeldBytes], or when the input ends.
//
// If the rows are sorted by partition, or all fit in memory, each partition has one turn. Otherwise the
// next turn goes to the partition with the most rows waiting. A common partition then has up to about
// one turn for each HeldBytes of input, and a rare one waits for the end of the input and has one.
package fanout

import (
	"cmp"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

// HeldBytes bounds the memory of the rows that wait for their turn. One batch may exceed it.
const HeldBytes = 48 << 20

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

	queues  map[P]*queue[P] // the current one, and those that are waiting
	current *queue[P]       // nil between turns
	waiting []*queue[P]     // in the order in which their first rows arrived

	latest   *queue[P] // that of the last row that was read
	unsorted bool      // a partition's rows have arrived on both sides of another's

	held  int // estimated bytes
	limit int // HeldBytes, except in tests
}

// A queue has the rows of one partition that have not been given out.
type queue[P comparable] struct {
	partition P
	chunks    []*chunk
	rows      int
}

// New returns a Fanout that reads batches. The caller must close it.
func New[P comparable](batches iter.Seq2[Batch[P], error]) *Fanout[P] {
	pull, stop := parallel.Pull2(batches)
	return &Fanout[P]{pull: pull, stop: stop, queues: map[P]*queue[P]{}, limit: HeldBytes}
}

// Turn starts the turn of the next partition that has rows, and returns that partition, or io.EOF if
// there is none. If the caller left the previous turn before Next returned io.EOF, and that turn has
// more rows, it continues.
func (f *Fanout[P]) Turn() (none P, _ error) {
	if q := f.current; q != nil {
		if err := f.await(q); err != nil {
			return none, err
		}
		if q.rows > 0 {
			return q.partition, nil
		}
		delete(f.queues, q.partition)
		f.current = nil
	}
	// If there is a choice, it takes a sample of rows to tell the common partitions from the rare ones.
	sampleBytes := f.limit / 16
	for !f.ended && (len(f.waiting) == 0 || len(f.waiting) > 1 && f.held < sampleBytes) {
		if err := f.readBatch(); err != nil {
			return none, err
		}
	}
	if len(f.waiting) == 0 {
		return none, io.EOF
	}
	f.current = f.takeWaiting()
	return f.current.partition, nil
}

// takeWaiting removes and returns the queue whose turn is next. That is the oldest one as long as it
// is likely to be complete, and otherwise the longest one.
func (f *Fanout[P]) takeWaiting() *queue[P] {
	if f.ended || !f.unsorted {
		oldest := f.waiting[0]
		f.waiting = f.waiting[1:]
		return oldest
	}
	longest := slices.MaxFunc(f.waiting, func(a, b *queue[P]) int { return cmp.Compare(a.rows, b.rows) })
	i := slices.Index(f.waiting, longest)
	f.waiting = slices.Delete(f.waiting, i, i+1)
	return longest
}

// Next returns more rows of the current partition, which the caller then owns,
// or io.EOF at the end of its turn. The first call after Turn always has rows.
func (f *Fanout[P]) Next() (arrow.RecordBatch, error) {
	q := f.current
	if q == nil {
		return nil, io.EOF
	}
	if err := f.await(q); err != nil {
		return nil, err
	}
	if q.rows == 0 {
		return nil, io.EOF
	}
	c := q.chunks[0]
	q.chunks[0], q.chunks = nil, q.chunks[1:]
	q.rows -= c.size()

	from := c.from
	bytesBefore := from.bytes
	rows := c.take()
	if !f.ended && from.isSparse() { // After the end, no more rows need the room.
		from.compact()
	}
	f.held += from.bytes - bytesBefore
	return rows, nil
}

// await reads until a queue has rows, the input ends, or no more rows can be held.
func (f *Fanout[P]) await(q *queue[P]) error {
	for q.rows == 0 && !f.ended && f.held < f.limit {
		if err := f.readBatch(); err != nil {
			return err
		}
	}
	return nil
}

// readBatch pulls one more batch, and divides its rows among the queues.
func (f *Fanout[P]) readBatch() error {
	b, err, ok := f.pull()
	f.ended = !ok
	if err != nil || !ok || b.Rows.NumRows() == 0 {
		return err
	}
	from := hold(b.Rows)
	if len(b.Partitions) == 1 {
		q := f.queueFor(b.Partitions[0])
		q.chunkIn(from)
		q.rows += from.liveRows
	} else {
		var q *queue[P]
		var c *chunk
		for row, p := range b.Partitions {
			if q == nil || p != q.partition {
				q = f.queueFor(p)
				c = q.chunkIn(from)
			}
			c.rows = append(c.rows, int32(row))
			q.rows++
		}
	}
	from.measure()
	// A batch this large may be a slice, which keeps all the memory of a larger one alive.
	if len(from.chunks) > 1 && from.bytes > f.limit/4 {
		from.compact()
	}
	f.held += from.bytes
	return nil
}

// queueFor returns the queue for the next row, which is in partition p.
func (f *Fanout[P]) queueFor(p P) *queue[P] {
	q := f.queues[p]
	if q == nil {
		q = &queue[P]{partition: p}
		f.queues[p] = q
		f.waiting = append(f.waiting, q)
	} else if q != f.latest {
		f.unsorted = true
	}
	f.latest = q
	return q
}

// chunkIn returns the queue's chunk in the newest batch, and adds one if it has none.
func (q *queue[P]) chunkIn(from *heldBatch) *chunk {
	if n := len(q.chunks); n == 0 || q.chunks[n-1].from != from {
		q.chunks = append(q.chunks, from.newChunk())
	}
	return q.chunks[len(q.chunks)-1]
}

// Close ends the stream, and releases the rows that still wait.
func (f *Fanout[P]) Close() {
	f.stop()
	for _, q := range f.queues {
		for _, c := range q.chunks {
			c.release()
		}
	}
	clear(f.queues)
	f.current, f.waiting, f.held = nil, nil, 0
}
