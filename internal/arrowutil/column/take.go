package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// Take returns the given rows of arr, in that order. The row -1 gives a NULL.
// It panics if repeated rows add up to more than the type's offsets can address.
func Take(mem memory.Allocator, arr arrow.Array, rows []int32) arrow.Array {
	return arrayOf(take(mem, arr.Data(), rows))
}

// TakeBatch is [Take] for every column of batch.
func TakeBatch(mem memory.Allocator, batch arrow.RecordBatch, rows []int32) arrow.RecordBatch {
	columns := make([]arrow.Array, batch.NumCols())
	defer Release(columns)
	for i, arr := range batch.Columns() {
		columns[i] = Take(mem, arr, rows)
	}
	return array.NewRecordBatch(batch.Schema(), columns, int64(len(rows)))
}

// Nulls returns n NULLs of any type.
func Nulls(mem memory.Allocator, dt arrow.DataType, n int) arrow.Array {
	b := array.NewBuilder(pool.Zeroed(mem), dt)
	defer b.Release()
	b.AppendNulls(n)
	return b.NewArray()
}

func take(mem memory.Allocator, in arrow.ArrayData, rows []int32) arrow.ArrayData {
	out := arrayBuilder{length: len(rows)}
	defer out.release()
	switch dt := storageOf(in.DataType()).(type) {
	case *arrow.NullType:
		return array.NewData(in.DataType(), len(rows), []*memory.Buffer{nil}, nil, len(rows), 0)
	case *arrow.BooleanType:
		out.add(takeBits(mem, bytesOf(in, 1), in.Offset(), rows))
	case *arrow.StringType, *arrow.BinaryType:
		out.add(takeBytes[int32](mem, in, rows))
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		out.add(takeBytes[int64](mem, in, rows))
	case *arrow.StringViewType, *arrow.BinaryViewType:
		out.add(takeFixed[[2]uint64](mem, in, 1, rows))
		out.share(in.Buffers()[2:]...)
	case *arrow.ListType, *arrow.MapType:
		takeLists[int32](mem, &out, in, rows)
	case *arrow.LargeListType:
		takeLists[int64](mem, &out, in, rows)
	case *arrow.ListViewType:
		out.add(takeFixed[int32](mem, in, 1, rows), takeFixed[int32](mem, in, 2, rows))
		out.shareChildren(in)
	case *arrow.LargeListViewType:
		out.add(takeFixed[int64](mem, in, 1, rows), takeFixed[int64](mem, in, 2, rows))
		out.shareChildren(in)
	case *arrow.FixedSizeListType:
		out.children = append(out.children, take(mem, in.Children()[0], childRows(rows, in.Offset(), dt.Len())))
	case *arrow.StructType:
		shifted := childRows(rows, in.Offset(), 1)
		for _, child := range in.Children() {
			out.children = append(out.children, take(mem, child, shifted))
		}
	case arrow.UnionType:
		takeUnion(mem, &out, in, dt, rows)
		return out.data(in.DataType())
	case arrow.FixedWidthDataType: // Also the indices of a dictionary.
		out.add(takeWidth(mem, in, dt.Bytes(), rows))
		if dt.ID() == arrow.DICTIONARY {
			out.dictionary = in.Dictionary()
		}
	default:
		return takeByConcatenation(mem, in, rows)
	}
	if bits := validity(in); bits != nil {
		out.valid = takeBits(mem, bits, in.Offset(), rows)
	} else if slices.Contains(rows, -1) {
		out.valid = newBitmap(mem, len(rows), func(i int) bool { return rows[i] >= 0 })
	}
	return out.data(in.DataType())
}

// childRows returns the rows of a child that has size elements for each row of its parent.
func childRows(rows []int32, offset int, size int32) []int32 {
	out := make([]int32, 0, len(rows)*int(size))
	for _, row := range rows {
		for i := range size {
			if row < 0 {
				out = append(out, -1)
			} else {
				out = append(out, (row+int32(offset))*size+i)
			}
		}
	}
	return out
}

func takeBits(mem memory.Allocator, bits []byte, offset int, rows []int32) *memory.Buffer {
	buf, out := pool.Buffer[byte](mem, (len(rows)+7)/8)
	clear(out)
	for i, row := range rows {
		if row >= 0 {
			at := uint(offset) + uint(row)
			out[i>>3] |= (bits[at>>3] >> (at & 7) & 1) << (i & 7)
		}
	}
	return buf
}

func takeWidth(mem memory.Allocator, in arrow.ArrayData, width int, rows []int32) *memory.Buffer {
	switch width {
	case 4:
		return takeFixed[uint32](mem, in, 1, rows)
	case 8:
		return takeFixed[uint64](mem, in, 1, rows)
	case 16:
		return takeFixed[[2]uint64](mem, in, 1, rows)
	}
	buf, out := pool.Buffer[byte](mem, width*len(rows))
	clear(out)
	for i, row := range rows {
		if row >= 0 {
			copy(out[i*width:][:width], bytesOf(in, 1)[(in.Offset()+int(row))*width:])
		}
	}
	return buf
}

func takeFixed[T any](mem memory.Allocator, in arrow.ArrayData, buffer int, rows []int32) *memory.Buffer {
	values := valuesOf[T](in, buffer)
	buf, out := pool.Buffer[T](mem, len(rows))
	for i, row := range rows {
		if row >= 0 {
			out[i] = values[row]
		} else {
			out[i] = *new(T)
		}
	}
	return buf
}

// takeOffsets returns the offsets of the given rows when they are laid end to end. A NULL gets no length.
func takeOffsets[O offset](mem memory.Allocator, in arrow.ArrayData, rows []int32) (*memory.Buffer, []O) {
	from, bits, shift := valuesOf[O](in, 1), validity(in), in.Offset()
	buf, out := pool.Buffer[O](mem, len(rows)+1)
	var end int64
	for i, row := range rows {
		out[i] = O(end)
		if row >= 0 && (bits == nil || bitutil.BitIsSet(bits, shift+int(row))) {
			end += int64(from[row+1] - from[row])
		}
	}
	out[len(rows)] = O(end)
	if int64(O(end)) != end {
		buf.Release()
		panic(errTooLarge)
	}
	return buf, out
}

func takeBytes[O offset](mem memory.Allocator, in arrow.ArrayData, rows []int32) (offsets, values *memory.Buffer) {
	from, src := valuesOf[O](in, 1), bytesOf(in, 2)
	offsets, to := takeOffsets[O](mem, in, rows)
	values, dst := pool.Buffer[byte](mem, int(to[len(rows)]))
	for i, row := range rows {
		if to[i] < to[i+1] {
			copy(dst[to[i]:to[i+1]], src[from[row]:])
		}
	}
	return offsets, values
}

func takeLists[O offset](mem memory.Allocator, out *arrayBuilder, in arrow.ArrayData, rows []int32) {
	from := valuesOf[O](in, 1)
	offsets, to := takeOffsets[O](mem, in, rows)
	out.add(offsets)
	elements := make([]int32, 0, to[len(rows)])
	for i, row := range rows {
		for j := range int32(to[i+1] - to[i]) {
			elements = append(elements, int32(from[row])+j)
		}
	}
	out.children = append(out.children, take(mem, in.Children()[0], elements))
}

// takeUnion is take for a union. A union has no validity bitmap, so the row -1 becomes a NULL of its first member.
func takeUnion(mem memory.Allocator, out *arrayBuilder, in arrow.ArrayData, dt arrow.UnionType, rows []int32) {
	buf, codes := pool.Buffer[arrow.UnionTypeCode](mem, len(rows))
	out.add(buf)
	for i, row := range rows {
		codes[i] = dt.TypeCodes()[0]
		if row >= 0 {
			codes[i] = valuesOf[arrow.UnionTypeCode](in, 1)[row]
		}
	}
	members := slices.Repeat([][]int32{childRows(rows, in.Offset(), 1)}, len(in.Children()))
	if dt.Mode() == arrow.DenseMode {
		clear(members)
		out.add(offsetBuffer[int32](mem, len(rows), func(i int) int {
			member, row := &members[dt.ChildIDs()[codes[i]]], rows[i]
			if row >= 0 {
				row = valuesOf[int32](in, 2)[row]
			}
			*member = append(*member, row)
			return len(*member) - 1
		}))
	}
	for i, child := range in.Children() {
		out.children = append(out.children, take(mem, child, members[i]))
	}
}

// takeByConcatenation is a slow take that works for any type. Run-end encoded arrays need it.
func takeByConcatenation(mem memory.Allocator, in arrow.ArrayData, rows []int32) arrow.ArrayData {
	pieces := make([]arrow.Array, len(rows)+1)
	defer Release(pieces)
	pieces[len(rows)] = Nulls(mem, in.DataType(), 0) // Concatenate needs at least one.
	for i, row := range rows {
		if row < 0 {
			pieces[i] = Nulls(mem, in.DataType(), 1)
		} else {
			pieces[i] = arrayOf(array.NewSliceData(in, int64(row), int64(row)+1))
		}
	}
	out, err := array.Concatenate(pieces, pool.Zeroed(mem))
	if err != nil {
		panic(err) // The pieces have one type, so the only possible error is an overflow.
	}
	return dataOf(out)
}
