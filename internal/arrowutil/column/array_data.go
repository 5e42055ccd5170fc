package column

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
)

var errTooLarge = connector.Errorf(connector.ErrLimit, "one column of a batch holds more than 2 GiB")

type offset interface{ int32 | int64 }

// An arrayBuilder owns the buffers and children of an array that is being built, so that a deferred
// release frees them on every path.
type arrayBuilder struct {
	length     int
	valid      *memory.Buffer   // nil if there is no NULL
	buffers    []*memory.Buffer // those after the validity
	children   []arrow.ArrayData
	dictionary arrow.ArrayData // borrowed
}

// builderLike starts an array that has the same length and validity bitmap as in.
func builderLike(mem memory.Allocator, in arrow.ArrayData) arrayBuilder {
	a := arrayBuilder{length: in.Len()}
	switch bits := validity(in); {
	case bits == nil: // There are no NULLs.
	case in.Offset() == 0:
		a.valid = in.Buffers()[0]
		a.valid.Retain()
	default:
		var out []byte
		a.valid, out = pool.Buffer[byte](mem, (in.Len()+7)/8)
		clear(out)
		bitutil.CopyBitmap(bits, in.Offset(), in.Len(), out, 0)
	}
	return a
}

// add takes ownership of buffers, and share retains them.
func (a *arrayBuilder) add(owned ...*memory.Buffer) { a.buffers = append(a.buffers, owned...) }

func (a *arrayBuilder) share(borrowed ...*memory.Buffer) {
	for _, b := range borrowed {
		if b != nil {
			b.Retain()
		}
	}
	a.add(borrowed...)
}

func (a *arrayBuilder) shareChildren(in arrow.ArrayData) {
	for _, child := range in.Children() {
		child.Retain()
		a.children = append(a.children, child)
	}
}

// data returns the finished array, which has its own references. The builder must still be released.
func (a *arrayBuilder) data(dt arrow.DataType) arrow.ArrayData {
	nulls := 0
	if a.valid != nil {
		nulls = a.length - bitutil.CountSetBits(a.valid.Bytes(), 0, a.length)
	}
	out := array.NewData(dt, a.length, append([]*memory.Buffer{a.valid}, a.buffers...), a.children, nulls, 0)
	if a.dictionary != nil {
		out.SetDictionary(a.dictionary)
	}
	return out
}

func (a *arrayBuilder) release() {
	if a.valid != nil {
		a.valid.Release()
	}
	for _, b := range a.buffers {
		if b != nil {
			b.Release()
		}
	}
	for _, child := range a.children {
		child.Release()
	}
}

// Release releases each array that is not nil.
func Release(arrays []arrow.Array) {
	for _, arr := range arrays {
		if arr != nil {
			arr.Release()
		}
	}
}

// arrayOf returns the array for data, and releases data.
func arrayOf(data arrow.ArrayData) arrow.Array {
	defer data.Release()
	return array.MakeFromData(data)
}

// dataOf returns the data of an array, and releases the array.
func dataOf(arr arrow.Array) arrow.ArrayData {
	defer arr.Release()
	data := arr.Data()
	data.Retain()
	return data
}

// retype shares the memory of in under a type with the same layout.
func retype(in arrow.ArrayData, dt arrow.DataType) arrow.ArrayData {
	out := array.NewData(dt, in.Len(), in.Buffers(), in.Children(), in.NullN(), in.Offset())
	if storageOf(dt).ID() == arrow.DICTIONARY {
		out.SetDictionary(in.Dictionary())
	}
	return out
}

// storageOf returns the storage type of an extension type, or else dt itself.
func storageOf(dt arrow.DataType) arrow.DataType {
	if ext, ok := dt.(arrow.ExtensionType); ok {
		return ext.StorageType()
	}
	return dt
}

func bytesOf(in arrow.ArrayData, buffer int) []byte {
	if b := in.Buffers()[buffer]; b != nil {
		return b.Bytes()
	}
	return nil
}

// valuesOf views a buffer from the array's first row to the buffer's end.
func valuesOf[T any](in arrow.ArrayData, buffer int) []T {
	b := bytesOf(in, buffer)
	all := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(*new(T))))
	return all[min(in.Offset(), len(all)):]
}

// validity returns the bitmap of in, or nil if it is known to have no NULL.
func validity(in arrow.ArrayData) []byte {
	if bits := bytesOf(in, 0); in.NullN() != 0 && len(bits) > 0 {
		return bits
	}
	return nil
}

func isNull(in arrow.ArrayData, row int) bool {
	bits := validity(in)
	return bits != nil && bitutil.BitIsNotSet(bits, in.Offset()+row)
}

func newBitmap(mem memory.Allocator, n int, set func(i int) bool) *memory.Buffer {
	buf, bits := pool.Buffer[byte](mem, (n+7)/8)
	clear(bits)
	for i := range n {
		if set(i) {
			bitutil.SetBit(bits, i)
		}
	}
	return buf
}
