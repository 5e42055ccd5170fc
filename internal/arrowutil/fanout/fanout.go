// Package fanout sorts a stream of rows into partitions in bounded memory, for a
// writer that has one file open at a time.
//
// Partitions take turns in the order in which their rows came. The rows of the
// one whose turn it is stream through, and the others wait in the batches that
// brought them, so that a waiting row costs the same among any number of
// partitions. A turn ends when too much waits. A partition has one turn if the
// rows come sorted or all fit, and otherwise about one for each [HeldBytes].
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

// HeldBytes bounds the rows that wait, to within one batch.
const HeldBytes = 48 << 20

// About what holding each of these costs, beside the values.
const arrayBytes, shareBytes, rowBytes = 512, 64, 8

// A Batch is some rows, and the partitions in which they belong.
type Batch[P comparable] struct {
	Rows       arrow.RecordBatch // lent until the next is asked for
	Partitions []P               // for each row, or one for them all
}

// A Fanout gives out the rows of one partition at a time.
type Fanout[P comparable] struct {
	pull  func() (Batch[P], error, bool)
	stop  func()
	ended bool

	current P
	started bool
	queues  map[P][]*share // of the current partition, and of those in line
	line    []P
	held    int
	limit   int
}

// A share is the rows of a batch that belong in one partition.
type share struct {
	of   *source
	rows []int32
}

// A source is a batch of which some shares are yet to be taken.
type source struct {
	batch         arrow.RecordBatch
	shares, bytes int
}

// New returns a Fanout of batches, which must be closed.
func New[P comparable](batches iter.Seq2[Batch[P], error]) *Fanout[P] {
	pull, stop := parallel.Pull2(batches)
	return &Fanout[P]{pull: pull, stop: stop, queues: map[P][]*share{}, limit: HeldBytes}
}

// Turn moves on to a partition that has rows, or returns io.EOF. If the last one
// was left before its rows ran out, that is the same again.
func (f *Fanout[P]) Turn() (P, error) {
	if f.started && len(f.queues[f.current]) > 0 {
		return f.current, nil
	} else if f.started {
		delete(f.queues, f.current)
	}
	for f.started = false; len(f.line) == 0; {
		if err := f.fill(); err != nil || f.ended {
			return f.current, cmp.Or(err, io.EOF)
		}
	}
	f.current, f.line, f.started = f.line[0], f.line[1:], true
	return f.current, nil
}

// Next returns more rows of the current partition, which the caller then owns,
// or io.EOF at the end of its turn.
func (f *Fanout[P]) Next() (arrow.RecordBatch, error) {
	for len(f.queues[f.current]) == 0 {
		if f.ended || f.held >= f.limit {
			return nil, io.EOF
		} else if err := f.fill(); err != nil {
			return nil, err
		}
	}
	queue := f.queues[f.current]
	s := queue[0]
	queue[0], f.queues[f.current] = nil, queue[1:]
	defer f.drop(s)
	if s.rows == nil || len(s.rows) == int(s.of.batch.NumRows()) {
		s.of.batch.Retain()
		return s.of.batch, nil
	}
	return column.TakeBatch(pool.Allocator, s.of.batch, s.rows), nil
}

// fill divides one more batch among the queues.
func (f *Fanout[P]) fill() error {
	b, err, ok := f.pull()
	if f.ended = !ok; err != nil || !ok || b.Rows.NumRows() == 0 {
		return err
	}
	b.Rows.Retain()
	from := &source{batch: b.Rows}
	var s *share
	for row, p := range b.Partitions {
		if row == 0 || p != b.Partitions[row-1] {
			s = f.shareOf(p, from)
		}
		if len(b.Partitions) > 1 {
			s.rows = append(s.rows, int32(row))
		}
	}
	from.bytes = from.shares*shareBytes + len(b.Partitions)*rowBytes
	for _, arr := range b.Rows.Columns() {
		from.bytes += int(arr.Data().SizeInBytes()) + arrayBytes
	}
	f.held += from.bytes
	return nil
}

func (f *Fanout[P]) shareOf(p P, from *source) *share {
	queue, known := f.queues[p]
	if len(queue) > 0 && queue[len(queue)-1].of == from {
		return queue[len(queue)-1]
	} else if !known {
		f.line = append(f.line, p)
	}
	s := &share{of: from}
	f.queues[p] = append(queue, s)
	from.shares++
	return s
}

func (f *Fanout[P]) drop(s *share) {
	if s.of.shares--; s.of.shares == 0 {
		s.of.batch.Release()
		f.held -= s.of.bytes
	}
}

// Close ends the stream, and releases the rows that still wait.
func (f *Fanout[P]) Close() {
	f.stop()
	for _, queue := range f.queues {
		for _, s := range queue {
			f.drop(s)
		}
	}
	clear(f.queues)
}
