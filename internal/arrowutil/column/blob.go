package column

import (
	"math"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// blobKernel converts between the layouts of strings and bytes.
func blobKernel(from, to arrow.DataType) kernel {
	k := repackKernel(to)
	// Types with offsets of the same width have the same layout.
	if a, b := from.Layout(), to.Layout(); len(a.Buffers) == 3 && len(b.Buffers) == 3 && a.Buffers[1] == b.Buffers[1] {
		k = relabelKernel(to)
	}
	if isString(to) && !isString(from) {
		return chain(checkKernel(to, utf8.Valid), k)
	}
	return k
}

// checkKernel returns a kernel that passes an array of strings or bytes through unchanged, and fails if a value is
// not valid.
func checkKernel(to arrow.DataType, valid func([]byte) bool) kernel {
	return func(_ memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		arr := array.MakeFromData(in)
		value := blobsOf(arr)
		for row := range in.Len() {
			if arr.IsValid(row) && !valid(value(row)) {
				arr.Release()
				return nil, errDoesNotFit(in, row, to)
			}
		}
		return dataOf(arr), nil
	}
}

// blobsOf gives the bytes of each value of a string or binary array, uncopied.
func blobsOf(arr arrow.Array) func(row int) []byte {
	if texts, ok := arr.(array.StringLike); ok {
		return func(row int) []byte {
			s := texts.Value(row)
			return unsafe.Slice(unsafe.StringData(s), len(s))
		}
	}
	return arr.(interface{ Value(int) []byte }).Value
}

// repackKernel copies strings or bytes into another layout.
func repackKernel(to arrow.DataType) kernel {
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		arr := array.MakeFromData(in)
		defer arr.Release()
		value := blobsOf(arr)
		appendValue := func(dst []byte, row int) []byte { return append(dst, value(row)...) }
		switch to.ID() {
		case arrow.STRING, arrow.BINARY:
			return buildBlobs[int32](mem, in, to, appendValue)
		case arrow.LARGE_STRING, arrow.LARGE_BINARY:
			return buildBlobs[int64](mem, in, to, appendValue)
		}
		b := array.NewBuilder(pool.Zeroed(mem), to)
		defer b.Release()
		fixed, _ := to.(*arrow.FixedSizeBinaryType)
		for row := range in.Len() {
			switch views, isView := b.(*array.StringViewBuilder); {
			case arr.IsNull(row):
				b.AppendNull()
			case isView:
				views.BinaryViewBuilder.Append(value(row))
			case fixed != nil && len(value(row)) != fixed.ByteWidth:
				return nil, errDoesNotFit(in, row, to)
			default:
				b.(interface{ Append([]byte) }).Append(value(row))
			}
		}
		return dataOf(b.NewArray()), nil
	}
}

// buildBlobs makes strings or bytes from what value appends for each row that is not NULL.
func buildBlobs[O offset](mem memory.Allocator, in arrow.ArrayData, to arrow.DataType, value func(dst []byte, row int) []byte) (arrow.ArrayData, error) {
	out := builderLike(mem, in)
	defer out.release()
	buf, offsets := pool.Buffer[O](mem, in.Len()+1)
	out.add(buf)
	all := pool.Get(16 * in.Len())[:0]
	defer func() { pool.Put(all) }()
	offsets[0] = 0
	for row := range in.Len() {
		if out.valid == nil || !isNull(in, row) {
			all = value(pool.Grow(all, 256), row)
		}
		offsets[row+1] = O(len(all))
		if len(all) > math.MaxInt32 && int(O(len(all))) != len(all) {
			return nil, errTooLarge
		}
	}
	buf, values := pool.Buffer[byte](mem, len(all))
	out.add(buf)
	copy(values, all)
	return out.data(to), nil
}
