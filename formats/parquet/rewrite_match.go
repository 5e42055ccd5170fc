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

// rowGroupChanges holds the changes that Edit.Match asked for in one row group. The zero value
// stands for no row group.
type rowGroupChanges struct {
	group      *meta.RowGroup
	groupIndex int
	changes    []batchChange // in row order; each has at least one row
}

// A batchChange is the change to one batch of a row group. Its rows count from firstRow.
type batchChange struct {
	formats.Change // Its NewValues are nil for an update too, if the edit can give them again.
	isUpdate       bool
	firstRow       int64
}

// hasUpdates reports whether any row is updated, as opposed to deleted.
func (g rowGroupChanges) hasUpdates() bool {
	return slices.ContainsFunc(g.changes, func(c batchChange) bool { return c.isUpdate })
}

func (g rowGroupChanges) release() {
	for _, c := range g.changes {
		if c.NewValues != nil {
			c.NewValues.Release()
		}
	}
}

// findChanges matches the row groups in parallel. It yields the changes of each row group that has
// rows, in order, and the caller releases them.
func (r *rewriter) findChanges(yield func(rowGroupChanges, error) bool) {
	mayMatch, err := r.table.newPruner(r.edit.Request).matchRowGroups()
	if err != nil {
		yield(rowGroupChanges{}, err)
		return
	}
	groups, next := r.table.footer.RowGroups, 0
	nextTask := func() (func() (rowGroupChanges, error), error) {
		for next < len(groups) && groups[next].NumRows == 0 {
			next++
		}
		if next == len(groups) {
			return nil, errNoMoreRowGroups
		}
		index := next
		next++
		return func() (rowGroupChanges, error) {
			unchanged := rowGroupChanges{group: &groups[index], groupIndex: index}
			if !mayMatch[index] || r.edit.Match == nil {
				return unchanged, nil
			}
			return r.matchRowGroup(unchanged)
		}, nil
	}
	const allCores = 0
	results := parallel.Start(r.ctx, allCores, nextTask, rowGroupChanges.release)
	defer results.Close()
	for {
		changed, err := results.Next()
		if errors.Is(err, errNoMoreRowGroups) || !yield(changed, err) || err != nil {
			return
		}
	}
}

// matchRowGroup calls Edit.Match on each batch of a row group, and adds the changes to changed.
func (r *rewriter) matchRowGroup(changed rowGroupChanges) (rowGroupChanges, error) {
	firstRow := int64(0)
	for batch, err := range r.readRowGroup(changed.groupIndex, formats.Request{Fields: r.edit.Fields, BatchRows: r.edit.BatchRows, Allocator: r.edit.Allocator}) {
		var change formats.Change
		if err == nil {
			change, err = r.edit.Match(batch)
		}
		isUpdate := change.NewValues != nil
		if isUpdate && (len(change.Rows) == 0 || r.edit.Rematch != nil) {
			change.NewValues.Release()
			change.NewValues = nil
		}
		if len(change.Rows) > 0 {
			change.Rows = slices.Clone(change.Rows)
			changed.changes = append(changed.changes, batchChange{Change: change, isUpdate: isUpdate, firstRow: firstRow})
		}
		if err != nil {
			return changed, err
		}
		firstRow += batch.NumRows()
	}
	return changed, nil
}

// readRowGroup yields every row of a row group. Each batch is only valid until yield returns.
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
			more = yield(batch, err) && err == nil
			if batch != nil {
				batch.Release()
			}
		}
	}
}
