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

// A rowGroupChanges is what Edit.Match said of a row group.
type rowGroupChanges struct {
	group      *meta.RowGroup
	groupIndex int           // of the group
	changes    []batchChange // in order, and none empty
}

// A batchChange counts its rows from a row of the group.
type batchChange struct {
	formats.Change
	firstRow int64
}

func (v rowGroupChanges) hasUpdates() bool {
	return slices.ContainsFunc(v.changes, func(c batchChange) bool { return c.With != nil })
}

func (v rowGroupChanges) release() {
	for _, c := range v.changes {
		if c.With != nil {
			c.With.Release()
		}
	}
}

// findChanges yields one, to be released, for each row group that has rows.
func (r *rewriter) findChanges(yield func(rowGroupChanges, error) bool) {
	may, err := r.table.mayMatch(r.edit.Request)
	if err != nil {
		yield(rowGroupChanges{}, err)
		return
	}
	groups, next := r.table.footer.RowGroups, 0
	stream := parallel.Start(r.ctx, 0, func() (func() (rowGroupChanges, error), error) {
		for next < len(groups) && groups[next].NumRows == 0 {
			next++
		}
		if next++; next > len(groups) {
			return nil, errNoMoreRowGroups
		}
		v, try := rowGroupChanges{group: &groups[next-1], groupIndex: next - 1}, may[next-1] && r.edit.Match != nil
		return func() (rowGroupChanges, error) {
			if !try {
				return v, nil
			}
			return r.matchRowGroup(v)
		}, nil
	}, rowGroupChanges.release)
	defer stream.Close()
	for {
		if v, err := stream.Next(); errors.Is(err, errNoMoreRowGroups) || !yield(v, err) || err != nil {
			return
		}
	}
}

func (r *rewriter) matchRowGroup(v rowGroupChanges) (rowGroupChanges, error) {
	first := int64(0)
	for batch, err := range r.readRowGroup(v.groupIndex, formats.Request{Fields: r.edit.Fields, Allocator: r.edit.Allocator}) {
		var c formats.Change
		if err == nil {
			c, err = r.edit.Match(batch)
		}
		if len(c.Rows) > 0 {
			v.changes = append(v.changes, batchChange{formats.Change{Rows: slices.Clone(c.Rows), With: c.With}, first})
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

// readRowGroup lends every row of a group, one batch at a time.
func (r *rewriter) readRowGroup(group int, req formats.Request) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		c := r.table.newCursor(r.ctx, req)
		c.pendingGroups = []int{group}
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
