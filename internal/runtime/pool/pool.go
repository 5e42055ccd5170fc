// Package pool recycles large buffers, so that a scan does not pay for garbage collection, page faults and
// zeroing memory. Buffers are kept in one sync.Pool for each size class. [Allocator] offers them to Arrow.
package pool

import (
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// sizes has the capacity of each class of buffers. The runtime aligns them all to at
// least Arrow's 64 bytes. Larger buffers are left to the garbage collector.
var sizes = func() (sizes []int) {
	const page = 8 << 10 // the Go runtime's page size
	for size := 64; size <= 64<<20; {
		// Many large buffers hold a power of two plus a header, so the large classes get some extra pages.
		sizes = append(sizes, size+size/(64*page)*page)
		step := 1 << (bits.Len(uint(size)) - 1)
		if size >= page/2 { // From here on, four classes lead to the next power of two.
			step /= 4
		}
		size += step
	}
	return sizes
}()

// classes has the pool of each size class. The pools hold pointers to the buffers' first bytes, because a
// pointer, unlike a slice, fits in an interface without an allocation.
var classes = make([]sync.Pool, len(sizes))

// Get returns a buffer of n bytes with arbitrary content. It prefers an idle buffer of a slightly larger class
// to allocating a new one.
func Get(n int) []byte {
	least, _ := slices.BinarySearch(sizes, n)
	if least == len(sizes) {
		return make([]byte, n)
	}
	for class := least; class < len(sizes) && sizes[class] < sizes[least]*15/8; class++ {
		if p, ok := classes[class].Get().(*byte); ok {
			return unsafe.Slice(p, sizes[class])[:n]
		}
	}
	return make([]byte, n, sizes[least])
}

// Put recycles b. The caller must not use b afterwards.
func Put(b []byte) {
	if class, ok := slices.BinarySearch(sizes, cap(b)); ok {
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
