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
		var used []int32 // the child elements that belong to some row
		offsets := make([]int, in.Len()+1)
		for row := range in.Len() {
			if arr.IsValid(row) {
				for i, end := arr.ValueOffsets(row); i < end; i++ {
					used = append(used, int32(i))
				}
			}
			offsets[row+1] = len(used)
			if fixed != nil && arr.IsValid(row) && offsets[row+1]-offsets[row] != int(fixed.Len()) {
				return nil, errDoesNotFit(in, row, to)
			}
		}
		elements := takeOrSlice(mem, in.Children()[0], used)
		defer elements.Release()
		out := builderLike(mem, in)
		defer out.release()
		if err := out.addChild(mem, elements, element, to.ElemField(), nil); err != nil {
			if e, ok := errors.AsType[*ValueError](err); ok {
				e.Row = int64(sort.SearchInts(offsets, int(e.Row)+1) - 1) // the list that has the bad element
			}
			return nil, err
		}
		out.addListBuffers(mem, to, offsets)
		return out.data(to), nil
	}
}

// takeOrSlice is take, without a copy if the rows are consecutive.
func takeOrSlice(mem memory.Allocator, in arrow.ArrayData, rows []int32) arrow.ArrayData {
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

// addChild converts in with k, and adds the result as a child. If field is not nullable, the child may be
// NULL only in rows where parent is.
func (a *arrayBuilder) addChild(mem memory.Allocator, in arrow.ArrayData, k kernel, field arrow.Field, parent arrow.ArrayData) error {
	child, err := k(mem, in)
	if err != nil {
		return err
	}
	a.children = append(a.children, child)
	if field.Nullable {
		return nil
	}
	return checkNotNull(child, parent)
}

// addListBuffers adds the buffers of a list whose elements lie end to end in its child.
func (a *arrayBuilder) addListBuffers(mem memory.Allocator, to arrow.ListLikeType, offsets []int) {
	start := func(row int) int { return offsets[row] }
	size := func(row int) int { return offsets[row+1] - offsets[row] }
	switch to := to.(type) {
	case *arrow.ListType, *arrow.MapType:
		a.add(offsetBuffer[int32](mem, a.length+1, start))
	case *arrow.LargeListType:
		a.add(offsetBuffer[int64](mem, a.length+1, start))
	case *arrow.ListViewType:
		a.add(offsetBuffer[int32](mem, a.length, start), offsetBuffer[int32](mem, a.length, size))
	case *arrow.LargeListViewType:
		a.add(offsetBuffer[int64](mem, a.length, start), offsetBuffer[int64](mem, a.length, size))
	case *arrow.FixedSizeListType: // A NULL list has elements too, so insert NULLs for it.
		rows := make([]int32, a.length)
		for row := range rows {
			rows[row] = -1
			if size(row) > 0 {
				rows[row] = int32(start(row)) / to.Len()
			}
		}
		packed := a.children[0]
		defer packed.Release()
		a.children[0] = take(mem, packed, childRows(rows, 0, to.Len()))
	}
}

func offsetBuffer[O offset](mem memory.Allocator, n int, value func(int) int) *memory.Buffer {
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
	sources, kernels := make([]int, to.NumFields()), make([]kernel, to.NumFields())
	for i, f := range to.Fields() {
		found := from.FieldIndices(f.Name)
		if len(found) == 0 && f.Nullable {
			continue
		}
		if len(found) != 1 || len(to.FieldIndices(f.Name)) != 1 {
			return nil
		}
		sources[i], kernels[i] = found[0], kernelFor(from.Field(found[0]).Type, f.Type)
		if kernels[i] == nil {
			return nil
		}
	}
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		used := make([]int32, in.Len())
		for row := range used {
			used[row] = -1
			if !isNull(in, row) {
				used[row] = int32(in.Offset() + row)
			}
		}
		out := builderLike(mem, in)
		defer out.release()
		for i, k := range kernels {
			if k == nil {
				out.children = append(out.children, dataOf(Nulls(mem, to.Field(i).Type, in.Len())))
				continue
			}
			child := takeOrSlice(mem, in.Children()[sources[i]], used)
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
