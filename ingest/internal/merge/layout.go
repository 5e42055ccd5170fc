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

	// Order is the index of the column that tells the latest row of a key. If it
	// is -1, the first row to arrive is the one that counts.
	Order int

	// LoadedAt and File are the indexes of the columns that make a row's [Stamp].
	LoadedAt, File int
}

// A Stamp tells which run loaded a row, and from which file.
type Stamp struct {
	File     string
	LoadedAt int64 // in microseconds since 1970
}

// A place is where a row stands among the rows of its key. Rows have the same place
// only if one run read them from one file, and then their lines order them.
type place struct {
	order rank
	Stamp
}

func (p place) compare(q place) int {
	return cmp.Or(p.order.compare(q.order), cmp.Compare(p.LoadedAt, q.LoadedAt), strings.Compare(p.File, q.File))
}

// own returns a place that outlives its batch.
func (p place) own() place {
	return place{p.order.own(), Stamp{strings.Clone(p.File), p.LoadedAt}}
}

// ranks returns the rank of each row in the Order column.
func (l Layout) ranks(batch arrow.RecordBatch) func(row int) rank {
	if l.Order < 0 {
		return func(int) rank { return rank{} }
	}
	return ranker(batch.Column(l.Order))
}

// places returns the place of each row. It may share the memory of the batch.
func (l Layout) places(batch arrow.RecordBatch) func(row int) place {
	order, loadedAt, file := l.ranks(batch), ranker(batch.Column(l.LoadedAt)), ranker(batch.Column(l.File))
	return func(row int) place {
		return place{order(row), Stamp{file(row).text, loadedAt(row).number}}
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
