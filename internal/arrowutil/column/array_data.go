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

// parts owns the pieces of an array under construction, so that a deferred
// release frees them on every path.
type parts struct {
	length     int
	valid      *memory.Buffer   // nil if there is no NULL
	buffers    []*memory.Buffer // those after the validity
	children   []arrow.ArrayData
	dictionary arrow.ArrayData // borrowed
}

// like starts an array that has the same length and validity bitmap as in.
func like(mem memory.Allocator, in arrow.ArrayData) parts {
	p := parts{length: in.Len()}
	switch bits := validity(in); {
	case bits == nil:
	case in.Offset() == 0:
		p.valid = in.Buffers()[0]
		p.valid.Retain()
	default:
		var out []byte
		p.valid, out = pool.Buffer[byte](mem, (in.Len()+7)/8)
		clear(out)
		bitutil.CopyBitmap(bits, in.Offset(), in.Len(), out, 0)
	}
	return p
}

func (p *parts) add(owned ...*memory.Buffer) { p.buffers = append(p.buffers, owned...) }

func (p *parts) share(borrowed ...*memory.Buffer) {
	for _, b := range borrowed {
		if b != nil {
			b.Retain()
		}
	}
	p.add(borrowed...)
}

func (p *parts) shareChildren(in arrow.ArrayData) {
	for _, child := range in.Children() {
		child.Retain()
		p.children = append(p.children, child)
	}
}

func (p *parts) data(dt arrow.DataType) arrow.ArrayData {
	nulls := 0
	if p.valid != nil {
		nulls = p.length - bitutil.CountSetBits(p.valid.Bytes(), 0, p.length)
	}
	out := array.NewData(dt, p.length, append([]*memory.Buffer{p.valid}, p.buffers...), p.children, nulls, 0)
	if p.dictionary != nil {
		out.SetDictionary(p.dictionary)
	}
	return out
}

func (p *parts) release() {
	if p.valid != nil {
		p.valid.Release()
	}
	for _, b := range p.buffers {
		if b != nil {
			b.Release()
		}
	}
	for _, child := range p.children {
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

// finish returns the array for data, and releases data.
func finish(data arrow.ArrayData) arrow.Array {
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

func bitmap(mem memory.Allocator, n int, set func(i int) bool) *memory.Buffer {
	buf, bits := pool.Buffer[byte](mem, (n+7)/8)
	clear(bits)
	for i := range n {
		if set(i) {
			bitutil.SetBit(bits, i)
		}
	}
	return buf
}
