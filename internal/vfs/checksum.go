package vfs

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// Checksum returns the SHA-256 sum of the first size bytes of a file, as a version.
func Checksum(ctx context.Context, content io.ReaderAt, size int64) (string, error) {
	const maxReadBytes = 256 << 10
	sum := sha256.New()
	buffer := pool.Get(int(min(size, maxReadBytes)))
	defer pool.Put(buffer)
	for at := int64(0); at < size && ctx.Err() == nil; {
		part := buffer[:min(size-at, int64(len(buffer)))]
		n, err := content.ReadAt(part, at)
		endedExactly := n >= len(part) && errors.Is(err, io.EOF) // ReadAt may return EOF with the last bytes.
		if err != nil && !endedExactly {
			return "", err
		}
		sum.Write(part)
		at += int64(len(part))
	}
	return ChecksumVersion(sum.Sum(nil)), context.Cause(ctx)
}
