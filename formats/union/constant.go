package union

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// constant returns n times the value of a field that is not in a member's file.
func (t *Table) constant(mem memory.Allocator, index, at, n int) (arrow.Array, error) {
	field := t.fields[at]
	var one arrow.Array
	switch k := t.key(field.Name); {
	case at == len(t.fields)-len(virtual):
		one = paths(t.in.Members[index : index+1])
	case k == nil || at == len(t.fields)-1:
		return column.Nulls(mem, field.Type, n), nil
	default:
		text := array.NewSlice(k.texts, int64(index), int64(index)+1)
		defer text.Release()
		var err error
		if one, err = column.Convert(mem, text, field.Type); err != nil {
			return nil, err
		}
	}
	defer one.Release()
	return column.Take(mem, one, make([]int32, n)), nil
}

func paths(members []Member) arrow.Array {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for _, m := range members {
		b.Append(strings.ToValidUTF8(m.Path, "\uFFFD"))
	}
	return b.NewArray()
}

// Matching returns the members that a request does not rule out by their paths.
func (t *Table) Matching(req formats.Request) (members []int) {
	var may []bool
	if req.MayMatch != nil {
		may = req.MayMatch(len(t.in.Members), t.bounds)
	}
	for i := range t.in.Members {
		if may == nil || may[i] {
			members = append(members, i)
		}
	}
	return members
}

// bounds has a part for each member.
func (t *Table) bounds(at int) (b formats.Bounds) {
	switch {
	case at < t.stored || at == len(t.fields)-1:
		return b
	case at == len(t.fields)-len(virtual):
		b.Min = paths(t.in.Members)
	default:
		b.Min = t.key(t.fields[at].Name).values
	}
	b.Max, b.NoNulls, b.AllNulls = b.Min, make([]bool, b.Min.Len()), make([]bool, b.Min.Len())
	for i := range b.NoNulls {
		b.NoNulls[i], b.AllNulls[i] = b.Min.IsValid(i), b.Min.IsNull(i)
	}
	return b
}
