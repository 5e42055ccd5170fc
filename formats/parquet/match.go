package parquet

import (
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A verdict is what Edit.Match said of a row group.
type verdict struct {
	group   *meta.Group
	number  int      // of the group
	changes []change // in order, and none empty
}

// A change counts its rows from a row of the group.
type change struct {
	formats.Change
	first int64
}

func (v verdict) updates() bool {
	return slices.ContainsFunc(v.changes, func(c change) bool { return c.With != nil })
}

func (v verdict) release() {
	for _, c := range v.changes {
		if c.With != nil {
			c.With.Release()
		}
	}
}

// verdicts yields one, to be released, for each row group that has rows.
func (r *rewriter) verdicts(yield func(verdict, error) bool) {
	may, err := r.table.mayMatch(r.Request)
	if err != nil {
		yield(verdict{}, err)
		return
	}
	groups, next := r.table.footer.Groups, 0
	stream := parallel.Start(r.ctx, 0, func() (func() (verdict, error), error) {
		for next < len(groups) && groups[next].Rows == 0 {
			next++
		}
		if next++; next > len(groups) {
			return nil, errLastGroup
		}
		v, try := verdict{group: &groups[next-1], number: next - 1}, may[next-1] && r.Match != nil
		return func() (verdict, error) {
			if !try {
				return v, nil
			}
			return r.match(v)
		}, nil
	}, verdict.release)
	defer stream.Close()
	for {
		if v, err := stream.Next(); errors.Is(err, errLastGroup) || !yield(v, err) || err != nil {
			return
		}
	}
}

func (r *rewriter) match(v verdict) (verdict, error) {
	first := int64(0)
	for batch, err := range r.batches(v.number, formats.Request{Fields: r.Fields, Allocator: r.Allocator}) {
		var c formats.Change
		if err == nil {
			c, err = r.Match(batch)
		}
		if len(c.Rows) > 0 {
			v.changes = append(v.changes, change{formats.Change{Rows: slices.Clone(c.Rows), With: c.With}, first})
		} else if c.With != nil {
			c.With.Release()
		}
		if err != nil {
			return v, err
		}
		first += batch.NumRows()
	}
	return v, nil
}

// batches lends every row of a group, one batch at a time.
func (r *rewriter) batches(group int, req formats.Request) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		c := r.table.newCursor(r.ctx, req)
		c.groups = []int{group}
		for more := true; more; {
			job, err := c.Next()
			if err == io.EOF { //nolint:errorlint // Only the bare EOF is the end.
				return
			}
			var batch arrow.RecordBatch
			if err == nil {
				batch, err = job()
			}
			if more = yield(batch, err) && err == nil; batch != nil {
				batch.Release()
			}
		}
	}
}
