package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

// A hashAlgorithm is a way to compute a checksum. Its value is the prefix of its checksums.
type hashAlgorithm string

const (
	// hashSHA256 is for checksums that a plan shows or a caller gives.
	hashSHA256 hashAlgorithm = vfs.ChecksumPrefix

	// hashXXH3 is for checksums that only have to reveal a concurrent write. It is the 128-bit
	// XXH3 of the XXH3 sums of a file's segments. That costs a tenth of SHA-256, and can use
	// every core.
	hashXXH3 hashAlgorithm = "xxh3:"
)

const segmentBytes = 256 << 10

// algorithmOf returns the algorithm that produced a checksum.
func algorithmOf(checksum string) hashAlgorithm {
	if strings.HasPrefix(checksum, string(hashXXH3)) {
		return hashXXH3
	}
	return hashSHA256
}

// isSHA256 reports whether a checksum or a file's version is a SHA-256 sum.
func isSHA256(version string) bool { return strings.HasPrefix(version, string(hashSHA256)) }

// sum hashes the first size bytes of r, or all of r if it is shorter.
func (a hashAlgorithm) sum(ctx context.Context, r io.ReaderAt, size int64) (string, error) {
	if a == hashSHA256 {
		h := sha256.New()
		err := hashRange(ctx, h, r, 0, size)
		return vfs.ChecksumVersion(h.Sum(nil)), err
	}
	segmentSums := make([][]byte, (size+segmentBytes-1)/segmentBytes)
	err := inParallelChunks(segmentSums, func(first int, chunk [][]byte) error {
		h := xxh3.New128()
		for i := range chunk {
			start := int64(first+i) * segmentBytes
			h.Reset()
			if err := hashRange(ctx, h, r, start, min(start+segmentBytes, size)); err != nil {
				return err
			}
			chunk[i] = h.Sum(nil)
		}
		return nil
	})
	sum := xxh3.Hash128(slices.Concat(segmentSums...)).Bytes()
	return string(hashXXH3) + hex.EncodeToString(sum[:]), err
}

// hashRange writes the bytes of r from start up to end to h.
func hashRange(ctx context.Context, h hash.Hash, r io.ReaderAt, start, end int64) error {
	buf := pool.Get(int(min(end-start, segmentBytes)))
	defer pool.Put(buf)
	for at := start; at < end; at += int64(len(buf)) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n, err := r.ReadAt(buf[:min(int64(len(buf)), end-at)], at)
		if ignore(err, io.EOF) != nil {
			return err
		}
		h.Write(buf[:n])
	}
	return nil
}
