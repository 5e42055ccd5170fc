package parquet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/snappy"
)

const errDecompress = encoding.CorruptError("a page does not decompress to its stated size")

// zstdDecoder starts no goroutine as long as it is given only whole blocks.
var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // Only a wrong option fails.
	return d
})

// decompress fills out exactly from data, and never makes more than that.
func decompress(codec meta.CompressionCodec, out, data []byte) error {
	var ok bool
	switch codec {
	case meta.Uncompressed:
		ok = copy(out, data) == len(data) && len(data) == len(out)
	case meta.Snappy:
		ok = snappy.Decode(out, data)
	case meta.Zstd:
		got, err := zstdDecoder().DecodeAll(data, out[:0])
		ok = err == nil && len(got) == len(out)
	case meta.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(data))
		ok = err == nil && readExactly(out, r)
	case meta.Brotli:
		ok = readExactly(out, brotli.NewReader(bytes.NewReader(data)))
	case meta.LZ4: // Writers disagreed on whether this has Hadoop's frames.
		ok = lz4Frames(out, data) || lz4Block(out, data)
	case meta.LZ4Raw:
		ok = lz4Block(out, data)
	default:
		return errCodec(codec)
	}
	if !ok {
		return errDecompress
	}
	return nil
}

func errCodec(codec meta.CompressionCodec) error {
	if codec == meta.LZO {
		return connector.Errorf(connector.ErrUnsupported, "LZO compression is not supported")
	}
	return corruptf("there is no compression with the number %d", codec)
}

// streamDecoders has the codecs that can decompress bit by bit, to the given size.
var streamDecoders = map[meta.CompressionCodec]func(r io.ReadSeeker, size int) (io.Reader, error){
	meta.Uncompressed: func(r io.ReadSeeker, _ int) (io.Reader, error) { return r, nil },
	meta.Snappy:       func(r io.ReadSeeker, size int) (io.Reader, error) { return snappy.NewReader(r, size), nil },
	meta.Gzip: func(r io.ReadSeeker, _ int) (io.Reader, error) {
		return gzip.NewReader(bufio.NewReaderSize(r, streamBufferSize))
	},
	meta.Brotli: func(r io.ReadSeeker, _ int) (io.Reader, error) { return brotli.NewReader(r), nil },
	meta.Zstd: func(r io.ReadSeeker, size int) (io.Reader, error) {
		// With a concurrency of one it has no goroutine, and so needs no closing.
		const widestWindow = 128 << 20 // of the standard levels
		return zstd.NewReader(bufio.NewReaderSize(r, streamBufferSize), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(size, widestWindow))))
	},
}

// readExactly reads r to its end, where it verifies its checksum.
func readExactly(out []byte, r io.Reader) bool {
	if _, err := io.ReadFull(r, out); err != nil {
		return false
	}
	extra, err := io.ReadAll(io.LimitReader(r, 1))
	return err == nil && len(extra) == 0
}

func lz4Block(out, data []byte) bool {
	n, err := lz4.UncompressBlock(data, out)
	return err == nil && n == len(out)
}

// lz4Frames decodes blocks that each follow their two sizes, decompressed and stored.
func lz4Frames(out, data []byte) bool {
	for len(data) >= 8 {
		size, stored := int(binary.BigEndian.Uint32(data)), int(binary.BigEndian.Uint32(data[4:]))
		if data = data[8:]; size > len(out) || stored > len(data) || !lz4Block(out[:size], data[:stored]) {
			return false
		}
		out, data = out[size:], data[stored:]
	}
	return len(out) == 0 && len(data) == 0
}
