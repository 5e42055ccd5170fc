//go:build unix

package testenv

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// GuardedBytes returns at least n bytes that lie between two guard pages, so that reading or writing past
// either end crashes the test. It is for testing assembly code.
func GuardedBytes(t testing.TB, n int) []byte {
	t.Helper()
	page := os.Getpagesize()
	end := (n/page + 2) * page
	pages, err := unix.Mmap(-1, 0, end+page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(pages) })
	if err := unix.Mprotect(pages[page:end], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return pages[page:end:end]
}
