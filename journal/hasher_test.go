package journal

import (
	"crypto/sha256"
	"math/rand/v2"
	"testing"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

func TestHasherKeepsTheOrderOfSmallAndLargePieces(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	h, plain := newHasher(), sha256.New()
	for i := range 4 * mostBehind {
		piece := pool.Get([]int{5, pieceBytes, 1, 0, pieceBytes - 1}[i%5])
		_, _ = source.Read(piece)
		plain.Write(piece)
		h.add(piece)
	}
	if got, want := h.finish(), vfs.ChecksumVersion(plain.Sum(nil)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
