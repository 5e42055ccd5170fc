package journal

import (
	"crypto/sha256"
	"hash"
	"sync"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

// mostBehind is how many pieces may wait to be hashed.
const mostBehind = 8

// A hasher finds a checksum a little behind its caller. SHA-256 is the slowest
// step of most writes and cannot be shared out, so it has one goroutine, which
// keeps its core for as long as pieces are waiting.
type hasher struct {
	hash    hash.Hash
	pieces  chan []byte // nil unless that goroutine runs
	running sync.WaitGroup
}

func newHasher() *hasher { return &hasher{hash: sha256.New()} }

// add takes over a buffer from package pool.
func (h *hasher) add(piece []byte) {
	const overlapFrom = 64 << 10 // the size that repays a goroutine
	if h.pieces == nil && len(piece) < overlapFrom {
		h.consume(piece)
		return
	}
	if h.pieces == nil {
		h.pieces = make(chan []byte, mostBehind)
		h.running.Go(func() {
			for piece := range h.pieces {
				h.consume(piece)
			}
		})
	}
	h.pieces <- piece
}

func (h *hasher) consume(piece []byte) {
	h.hash.Write(piece)
	pool.Put(piece)
}

// finish must be called, and returns the checksum.
func (h *hasher) finish() string {
	if h.pieces != nil {
		close(h.pieces)
		h.running.Wait()
		h.pieces = nil
	}
	return vfs.ChecksumVersion(h.hash.Sum(nil))
}
