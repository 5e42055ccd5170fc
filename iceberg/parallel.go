package iceberg

import (
	"errors"
	"iter"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

// errEnd stands for io.EOF, with which a job could fail.
var errEnd = errors.New("no more jobs")

// pieces lends each piece of some files to prepare, on all cores, and yields the
// results in order. A piece with no rows gives the zero result.
func pieces[T any](f *fetcher, tasks []*task, s *selection, prepare func(piece) (T, error), discard func(T)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		c := f.newCursor(tasks, s)
		defer c.Close()
		stream := parallel.Start(f.ctx, 0, func() (func() (T, error), error) {
			job, err := c.next()
			return func() (none T, _ error) {
				p, err := job()
				defer p.release()
				if err != nil || p.batch == nil || p.batch.NumRows() == 0 {
					return none, err
				}
				return prepare(p)
			}, err
		}, discard)
		defer stream.Close()
		for {
			if result, err := stream.Next(); errors.Is(err, errEnd) || !yield(result, err) || err != nil {
				return
			}
		}
	}
}
