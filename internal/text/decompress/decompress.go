// Package decompress opens the content of a compressed text file.
package decompress

import (
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// ErrUnknown is the error for any compression but "gzip" and "zstd".
var ErrUnknown = errors.New("unknown compression")

// NewReader returns a reader that decompresses packed. It starts no goroutine, and needs no Close.
func NewReader(compression string, packed io.Reader) (io.Reader, error) {
	switch compression {
	case "gzip":
		return gzip.NewReader(packed)
	case "zstd":
		return zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	}
	return nil, ErrUnknown
}
