package pool_test

import (
	"bytes"
	"runtime"
	"testing"
	"unsafe"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestGetIsSizedAndAligned(t *testing.T) {
	for _, n := range []int{0, 1, 64, 65, 1000, 1 << 20, 1<<20 + 1, 1<<26 + 1, 1<<26 + 1<<21} {
		for range 3 {
			b := pool.Get(n)
			if len(b) != n || uintptr(unsafe.Pointer(unsafe.SliceData(b)))%64 != 0 {
				t.Fatalf("Get(%d) has %d bytes at %p", n, len(b), b)
			}
			pool.Put(b)
		}
	}
}

func TestGrowKeepsTheContent(t *testing.T) {
	var got, want []byte
	for i := range 5000 {
		got, want = append(pool.Grow(got, 1), byte(i)), append(want, byte(i))
	}
	if got = pool.Allocator.Reallocate(100_000, got); !bytes.HasPrefix(got, want) || len(got) != 100_000 {
		t.Error("the content changed")
	}
}

func TestZeroedClearsRecycledMemory(t *testing.T) {
	mem := pool.Zeroed(pool.Allocator)
	for range 10 {
		pool.Put(bytes.Repeat([]byte{255}, 128))
		pool.Put(bytes.Repeat([]byte{255}, 256))
		b := mem.Allocate(100)
		b[0] = 1
		if b = mem.Reallocate(250, b); b[0] != 1 || !bytes.Equal(b[1:], make([]byte, 249)) {
			t.Fatalf("got %v", b)
		}
	}
}

func TestBufferViewsItsBytes(t *testing.T) {
	for _, n := range []int{0, 3} {
		buf, values := pool.Buffer[int32](arrowtest.Allocator(t), n)
		for i := range values {
			values[i] = -1
		}
		if !bytes.Equal(buf.Bytes(), bytes.Repeat([]byte{255}, 4*n)) {
			t.Errorf("got %v", buf.Bytes())
		}
		buf.Release()
	}
}

func TestANewBufferHasLittleToSpare(t *testing.T) {
	runtime.GC() // Two collections empty the pool.
	runtime.GC()
	for n := 4 << 10; n < 8<<20; n += n / 9 {
		if b := pool.Get(n); cap(b) > n+n*3/10 || uintptr(unsafe.Pointer(&b[0]))%64 != 0 {
			t.Errorf("Get(%d) has room for %d bytes at %p", n, cap(b), b)
		}
	}
	if b := pool.Get(1<<20 + 64); cap(b) > 1<<20+1<<15 {
		t.Errorf("a margin gave a megabyte room for %d bytes", cap(b))
	}
}
