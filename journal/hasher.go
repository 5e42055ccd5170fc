package journal

import (
	"crypto/sha256"
	"hash"
	"sync"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

const (
	// maxQueuedBlocks is how many blocks may wait to be hashed.
	maxQueuedBlocks = 8

	// minAsyncBytes is the size of block for which starting a goroutine pays off.
	minAsyncBytes = 64 << 10
)

// A streamHasher computes the SHA-256 of a file while the file is being written. Hashing is the
// slowest step of most writes, and cannot be split between cores. So the hashing runs on a goroutine of
// its own, which keeps its core for as long as blocks are queued.
type streamHasher struct {
	hash    hash.Hash
	queue   chan []byte // nil unless the goroutine is running
	running sync.WaitGroup
}

func newStreamHasher() *streamHasher { return &streamHasher{hash: sha256.New()} }

// add hashes the next block. It takes ownership of block, which must come from package pool.
func (h *streamHasher) add(block []byte) {
	if h.queue == nil && len(block) < minAsyncBytes {
		h.consume(block)
		return
	}
	if h.queue == nil {
		h.queue = make(chan []byte, maxQueuedBlocks)
		h.running.Go(func() {
			for block := range h.queue {
				h.consume(block)
			}
		})
	}
	h.queue <- block
}

func (h *streamHasher) consume(block []byte) {
	h.hash.Write(block)
	pool.Put(block)
}

// finish returns the checksum. It must always be called, because it ends the goroutine.
func (h *streamHasher) finish() string {
	if h.queue != nil {
		close(h.queue)
		h.running.Wait()
		h.queue = nil
	}
	return vfs.ChecksumVersion(h.hash.Sum(nil))
}
