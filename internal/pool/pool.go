// Package pool recycles large buffers, which spares a scan the garbage
// collector, page faults and clearing.
package pool

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Buffers come in about powers of two, which the runtime aligns to at least Arrow's
// 64 bytes. Larger ones than maxClass are left to the garbage collector.
const minClass, maxClass = 6, 26

// sizeOf gives a large class a little more, since so many buffers are a power of
// two and a header or a margin, and would otherwise leave half of theirs empty.
func sizeOf(class int) int {
	if class < 19 { // The extra would be less than a page of the runtime.
		return 1 << class
	}
	return 1<<class + 1<<class/64
}

// A class holds pointers to first bytes: unlike a slice, a pointer fits in an
// interface without allocating.
var classes [maxClass + 1]sync.Pool

// Get returns n bytes of arbitrary content.
func Get(n int) []byte {
	class := bits.Len(uint(max(n, 1<<minClass) - 1))
	if n <= sizeOf(class-1) && class > minClass {
		class--
	}
	if class > maxClass {
		return make([]byte, n)
	}
	if p, ok := classes[class].Get().(*byte); ok {
		return unsafe.Slice(p, sizeOf(class))[:n]
	}
	return make([]byte, n, sizeOf(class))
}

// Put recycles b, of which nothing may be used afterwards.
func Put(b []byte) {
	if class := bits.Len(uint(cap(b))) - 1; minClass <= class && class <= maxClass && cap(b) == sizeOf(class) {
		classes[class].Put(unsafe.SliceData(b))
	}
}

// Grow returns b with room for n more bytes, and recycles b if it had to move.
func Grow(b []byte, n int) []byte {
	if cap(b)-len(b) >= n {
		return b
	}
	grown := Get(max(len(b)+n, 2*cap(b)))[:len(b)]
	copy(grown, b)
	Put(b)
	return grown
}

// Allocator is an Arrow allocator on Get and Put. Its memory is not zeroed,
// which arrow-go's own builders and kernels need: give those [Zeroed].
var Allocator memory.Allocator = recycler{}

type recycler struct{}

func (recycler) Allocate(size int) []byte { return Get(size) }
func (recycler) Free(b []byte)            { Put(b) }

func (recycler) Reallocate(size int, b []byte) []byte { return Grow(b, size-len(b))[:size] }

// Zeroed returns an allocator like mem whose memory is always zeroed.
func Zeroed(mem memory.Allocator) memory.Allocator {
	if mem == Allocator {
		return zeroing{}
	}
	return mem
}

type zeroing struct{ recycler }

func (z zeroing) Allocate(size int) []byte { return z.Reallocate(size, Get(size)[:0]) }

func (z zeroing) Reallocate(size int, b []byte) []byte {
	grown := z.recycler.Reallocate(size, b)
	clear(grown[min(len(b), size):])
	return grown
}

// Buffer returns an Arrow buffer from mem, and its n elements, of arbitrary content.
func Buffer[T any](mem memory.Allocator, n int) (*memory.Buffer, []T) {
	buf := memory.NewResizableBuffer(mem)
	buf.Resize(n * int(unsafe.Sizeof(*new(T))))
	return buf, unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(buf.Bytes()))), n)
}
