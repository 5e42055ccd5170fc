package rowedit

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/arrowutil/keys"
)

// rowGroups numbers rows in the order in which they are added, and groups those that are equal. The columns
// may have any type, and NULL equals NULL. It holds a 128-bit hash for each group, and none of the values.
type rowGroups struct {
	hashes *keys.Set
	sizes  []int32 // by group, how many rows it has

	// The rows of each group form a linked list, from the last that was added to the first.
	heads    []int32 // by group, its last row that has not been taken, or -1
	previous []int32 // by row, the row of the same group that was added before it, or -1
}

var hashSchema = arrow.NewSchema([]arrow.Field{{Name: "high", Type: arrow.PrimitiveTypes.Int64}, {Name: "low", Type: arrow.PrimitiveTypes.Int64}}, nil)

// add adds the rows of some columns.
func (g *rowGroups) add(columns []arrow.Array) (err error) {
	if g.hashes == nil {
		if g.hashes, err = keys.New(hashSchema, []string{"high", "low"}); err != nil {
			return err
		}
	}
	hashes := hashRows(columns, rowNumbers(columns[0].Len()))
	defer hashes.Release()
	groups, err := g.hashes.Intern(nil, hashes)
	for _, group := range groups {
		if int(group) == len(g.sizes) {
			g.sizes, g.heads = append(g.sizes, 0), append(g.heads, -1)
		}
		g.sizes[group]++
		g.previous = append(g.previous, g.heads[group])
		g.heads[group] = int32(len(g.previous) - 1)
	}
	return err
}

// find returns the group that each of the given rows is equal to, or -1. Calls of find may run concurrently.
func (g *rowGroups) find(columns []arrow.Array, rows []int32) ([]int32, error) {
	if g.hashes == nil {
		groups := make([]int32, len(rows))
		for i := range groups {
			groups[i] = -1
		}
		return groups, nil
	}
	hashes := hashRows(columns, rows)
	defer hashes.Release()
	return g.hashes.Match(nil, hashes)
}

// take returns a row of a group that it has not returned before, or -1.
func (g *rowGroups) take(group int32) int32 {
	row := g.heads[group]
	if row >= 0 {
		g.heads[group] = g.previous[row]
	}
	return row
}

func hashRows(columns []arrow.Array, rows []int32) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, hashSchema)
	defer b.Release()
	high, low := b.Field(0).(*array.Int64Builder), b.Field(1).(*array.Int64Builder)
	var encoded []byte
	for _, row := range rows {
		encoded = cellEncoding{}.appendRow(encoded[:0], columns, int(row))
		sum := xxh3.Hash128(encoded)
		high.Append(int64(sum.Hi))
		low.Append(int64(sum.Lo))
	}
	return b.NewRecordBatch()
}
