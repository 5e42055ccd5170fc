package column

import (
	"errors"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// isObject reports whether the values of a type are objects in JSON.
func isObject(dt arrow.DataType) bool { return dt.ID() == arrow.STRUCT || dt.ID() == arrow.MAP }

func nestedKernel(from, to arrow.DataType) kernel {
	switch from := from.(type) {
	case arrow.ListLikeType:
		if to, ok := to.(arrow.ListLikeType); ok {
			return listKernel(to, kernelFor(from.Elem(), to.Elem()))
		}
	case *arrow.StructType:
		if to, ok := to.(*arrow.StructType); ok {
			return structKernel(from, to, kernelFor)
		}
	}
	return nil
}

// listKernel converts between any two list layouts. Child elements that belong to no row are left out, so they
// cannot cause an error.
func listKernel(to arrow.ListLikeType, element kernel) kernel {
	if element == nil {
		return nil
	}
	fixed, _ := to.(*arrow.FixedSizeListType)
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		arr := array.MakeFromData(in).(array.ListLike)
		defer arr.Release()
		var shown []int32
		offsets := make([]int, in.Len()+1)
		for row := range in.Len() {
			if arr.IsValid(row) {
				for i, end := arr.ValueOffsets(row); i < end; i++ {
					shown = append(shown, int32(i))
				}
			}
			if offsets[row+1] = len(shown); fixed != nil && arr.IsValid(row) && offsets[row+1]-offsets[row] != int(fixed.Len()) {
				return nil, misfit(in, row, to)
			}
		}
		elements := gather(mem, in.Children()[0], shown)
		defer elements.Release()
		out := like(mem, in)
		defer out.release()
		if err := out.addChild(mem, elements, element, to.ElemField(), nil); err != nil {
			if e, ok := errors.AsType[*ValueError](err); ok {
				e.Row = int64(sort.SearchInts(offsets, int(e.Row)+1) - 1)
			}
			return nil, err
		}
		out.layOut(mem, to, offsets)
		return out.data(to), nil
	}
}

// gather is take, without a copy if the rows are consecutive.
func gather(mem memory.Allocator, in arrow.ArrayData, rows []int32) arrow.ArrayData {
	for i, row := range rows {
		if row < 0 || row != rows[0]+int32(i) {
			return take(mem, in, rows)
		}
	}
	if len(rows) == 0 {
		return take(mem, in, nil)
	}
	return array.NewSliceData(in, int64(rows[0]), int64(rows[0])+int64(len(rows)))
}

func (p *parts) addChild(mem memory.Allocator, in arrow.ArrayData, k kernel, field arrow.Field, parent arrow.ArrayData) error {
	child, err := k(mem, in)
	if err != nil {
		return err
	}
	if p.children = append(p.children, child); field.Nullable {
		return nil
	}
	return required(child, parent)
}

// layOut adds the buffers of a list whose elements lie end to end in its child.
func (p *parts) layOut(mem memory.Allocator, to arrow.ListLikeType, offsets []int) {
	start := func(row int) int { return offsets[row] }
	size := func(row int) int { return offsets[row+1] - offsets[row] }
	switch to := to.(type) {
	case *arrow.ListType, *arrow.MapType:
		p.add(fill[int32](mem, p.length+1, start))
	case *arrow.LargeListType:
		p.add(fill[int64](mem, p.length+1, start))
	case *arrow.ListViewType:
		p.add(fill[int32](mem, p.length, start), fill[int32](mem, p.length, size))
	case *arrow.LargeListViewType:
		p.add(fill[int64](mem, p.length, start), fill[int64](mem, p.length, size))
	case *arrow.FixedSizeListType: // A NULL takes up room too.
		rows := make([]int32, p.length)
		for row := range rows {
			if rows[row] = -1; size(row) > 0 {
				rows[row] = int32(start(row)) / to.Len()
			}
		}
		packed := p.children[0]
		defer packed.Release()
		p.children[0] = take(mem, packed, spread(rows, 0, to.Len()))
	}
}

func fill[O offset](mem memory.Allocator, n int, value func(int) int) *memory.Buffer {
	buf, out := pool.Buffer[O](mem, n)
	for i := range out {
		out[i] = O(value(i))
	}
	return buf
}

// structKernel converts between structs, matching their fields by name. A nullable field that
// from lacks becomes NULL. There is no kernel if from has a field that would be dropped.
func structKernel(from, to *arrow.StructType, kernelFor func(from, to arrow.DataType) kernel) kernel {
	for _, f := range from.Fields() {
		if !hasField(to, f.Name) {
			return nil
		}
	}
	places, kernels := make([]int, to.NumFields()), make([]kernel, to.NumFields())
	for i, f := range to.Fields() {
		found := from.FieldIndices(f.Name)
		if len(found) == 0 && f.Nullable {
			continue
		}
		if len(found) != 1 || len(to.FieldIndices(f.Name)) != 1 {
			return nil
		}
		if places[i], kernels[i] = found[0], kernelFor(from.Field(found[0]).Type, f.Type); kernels[i] == nil {
			return nil
		}
	}
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		shown := make([]int32, in.Len())
		for row := range shown {
			if shown[row] = -1; !isNull(in, row) {
				shown[row] = int32(in.Offset() + row)
			}
		}
		out := like(mem, in)
		defer out.release()
		for i, k := range kernels {
			if k == nil {
				out.children = append(out.children, dataOf(Nulls(mem, to.Field(i).Type, in.Len())))
				continue
			}
			child := gather(mem, in.Children()[places[i]], shown)
			defer child.Release()
			if err := out.addChild(mem, child, k, to.Field(i), in); err != nil {
				return nil, err
			}
		}
		return out.data(to), nil
	}
}

func hasField(dt *arrow.StructType, name string) bool {
	_, found := dt.FieldIdx(name)
	return found
}
