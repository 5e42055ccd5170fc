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

// fastPrefix marks the 128-bit XXH3 sum of those of a file's segments. It serves
// where a sum is shown to nobody and has only to reveal a racing write, at a
// tenth of the cost of SHA-256 and on every core.
const (
	fastPrefix = "xxh3:"
	segment    = 256 << 10
)

// sumOf hashes the first size bytes of r, or as many as it has, in the way that
// the prefix of like says.
func sumOf(ctx context.Context, r io.ReaderAt, size int64, like string) (string, error) {
	if !strings.HasPrefix(like, fastPrefix) {
		h := sha256.New()
		err := feed(ctx, h, r, 0, size)
		return vfs.ChecksumVersion(h.Sum(nil)), err
	}
	sums := make([][]byte, (size+segment-1)/segment)
	err := inChunks(sums, func(first int, run [][]byte) (err error) {
		h := xxh3.New128()
		for i := 0; i < len(run) && err == nil; i++ {
			at := int64(first+i) * segment
			h.Reset()
			err = feed(ctx, h, r, at, min(at+segment, size))
			run[i] = h.Sum(nil)
		}
		return err
	})
	sum := xxh3.Hash128(slices.Concat(sums...)).Bytes()
	return fastPrefix + hex.EncodeToString(sum[:]), err
}

func feed(ctx context.Context, h hash.Hash, r io.ReaderAt, at, end int64) error {
	buf := pool.Get(int(min(end-at, segment)))
	defer pool.Put(buf)
	for ; at < end; at += int64(len(buf)) {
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
