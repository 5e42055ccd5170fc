package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/snappy"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// zstdEncoder starts no goroutine as long as it is given only whole blocks.
var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithZeroFrames(true), zstd.WithWindowSize(targetPageBytes)) // Only a wrong option fails.
	return e
})

// compressBody is [compress] for a body whose values start at an offset.
func (e *chunkEncoder) compressBody(values int) ([]byte, error) {
	if e.metadata.Codec == meta.Snappy && e.stripe.column.physical == meta.Int64 && e.dictionary == nil {
		if block := snappy.EncodeIntegers(e.body, values); block != nil {
			return block, nil
		}
	}
	return compress(e.metadata.Codec, e.body)
}

// compress returns a page as it is stored, in a buffer of package pool.
func compress(codec meta.CompressionCodec, page []byte) ([]byte, error) {
	const frame = 8 // Hadoop's: the two sizes of a block
	buf := pool.Get(frame + max(s2.MaxEncodedLen(len(page)), lz4.CompressBlockBound(len(page))))
	stream := bytes.NewBuffer(buf[:0])
	through := func(w io.WriteCloser) ([]byte, error) {
		_, err := w.Write(page)
		err = errors.Join(err, w.Close())
		return stream.Bytes(), err
	}
	switch codec {
	case meta.Uncompressed:
		return append(buf[:0], page...), nil
	case meta.Snappy:
		return s2.EncodeSnappy(buf, page), nil
	case meta.Zstd:
		return zstdEncoder().EncodeAll(page, buf[:0]), nil
	case meta.Gzip:
		return through(gzip.NewWriter(stream))
	case meta.Brotli:
		return through(brotli.NewWriter(stream))
	case meta.LZ4Raw:
		n, err := lz4.CompressBlock(page, buf, nil)
		return buf[:n], err
	case meta.LZ4:
		n, err := lz4.CompressBlock(page, buf[frame:], nil)
		binary.BigEndian.PutUint64(buf, uint64(len(page))<<32|uint64(n))
		return buf[:frame+n], err
	}
	return nil, errCodec(codec)
}
