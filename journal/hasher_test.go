package journal

import (
	"crypto/sha256"
	"math/rand/v2"
	"testing"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

func TestHasherKeepsTheOrderOfSmallAndLargeBlocks(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	h, plain := newStreamHasher(), sha256.New()
	for i := range 4 * maxQueuedBlocks {
		block := pool.Get([]int{5, blockBytes, 1, 0, blockBytes - 1}[i%5])
		_, _ = source.Read(block)
		plain.Write(block)
		h.add(block)
	}
	if got, want := h.finish(), vfs.ChecksumVersion(plain.Sum(nil)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
