package cli

import (
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages spares a short job the page faults of a new heap, which can take
// a fifth of its time. The runtime has no setting for that, but advice stays with
// the addresses of a block that is freed, and the heap grows into those first.
func preferHugePages() {
	const size = 96 << 20
	var block strings.Builder
	block.Grow(size) // Unlike make, it never touches the pages, so they cost nothing yet.
	block.WriteByte(0)
	_ = unix.Madvise(unsafe.Slice(unsafe.StringData(block.String()), size), unix.MADV_HUGEPAGE)
	block.Reset()
	runtime.GC()
}
