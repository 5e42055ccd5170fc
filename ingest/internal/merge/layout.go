package merge

import (
	"cmp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Layout says which columns of a table play which part in a merge.
type Layout struct {
	Schema *arrow.Schema
	Key    []string

	// Order is the index of the column that says which row of a key is the latest. If it is -1, the
	// first row to arrive wins.
	Order int

	// LoadedAt and File are the indexes of the columns that make a row's [Stamp].
	LoadedAt, File int
}

// A Stamp tells which run loaded a row, and from which file.
type Stamp struct {
	File     string
	LoadedAt int64 // in microseconds since 1970
}

// A rowOrder is the sort key of a row among the rows with its key. Two rows tie only if one run read them
// from one file, and then the order of their lines decides.
type rowOrder struct {
	value rank // of the Order column
	Stamp
}

func (p rowOrder) compare(q rowOrder) int {
	return cmp.Or(p.value.compare(q.value), cmp.Compare(p.LoadedAt, q.LoadedAt), strings.Compare(p.File, q.File))
}

// clone returns a copy that shares no memory with a batch.
func (p rowOrder) clone() rowOrder {
	return rowOrder{p.value.clone(), Stamp{strings.Clone(p.File), p.LoadedAt}}
}

// ranks returns the rank of each row in the Order column.
func (l Layout) ranks(batch arrow.RecordBatch) func(row int) rank {
	if l.Order < 0 {
		return func(int) rank { return rank{} }
	}
	return ranksOf(batch.Column(l.Order))
}

// rowOrders returns a function that gives the rowOrder of each row. Its results may share the memory of the batch.
func (l Layout) rowOrders(batch arrow.RecordBatch) func(row int) rowOrder {
	order, loadedAt, file := l.ranks(batch), ranksOf(batch.Column(l.LoadedAt)), ranksOf(batch.Column(l.File))
	return func(row int) rowOrder {
		return rowOrder{order(row), Stamp{file(row).text, loadedAt(row).number}}
	}
}

// rowsWhere returns the rows of a batch for which keep is true. The caller releases them.
func rowsWhere(batch arrow.RecordBatch, keep func(row int) bool) arrow.RecordBatch {
	rows := make([]int32, 0, batch.NumRows())
	for row := range int(batch.NumRows()) {
		if keep(row) {
			rows = append(rows, int32(row))
		}
	}
	if len(rows) == int(batch.NumRows()) {
		batch.Retain()
		return batch
	}
	return column.TakeBatch(pool.Allocator, batch, rows)
}
