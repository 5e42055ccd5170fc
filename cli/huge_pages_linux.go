package cli

import (
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages makes the first part of the heap use transparent huge pages. The page faults of
// a new heap can take a fifth of a short job's time.
//
// The runtime has no setting for this. So it allocates a block, marks it with madvise and frees
// it. The mark stays on those addresses, and the heap grows into them first.
func preferHugePages() {
	const size = 96 << 20
	var block strings.Builder
	block.Grow(size) // Unlike make, it never touches the pages, so they cost nothing yet.
	block.WriteByte(0)
	_ = unix.Madvise(unsafe.Slice(unsafe.StringData(block.String()), size), unix.MADV_HUGEPAGE)
	block.Reset()
	runtime.GC()
}
