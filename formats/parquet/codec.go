package parquet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/snappy"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// codecsByName maps each value of the option compression to its codec.
var codecsByName = map[string]meta.CompressionCodec{
	"snappy": meta.Snappy, "zstd": meta.Zstd, "gzip": meta.Gzip, "brotli": meta.Brotli, "lz4": meta.LZ4Raw,
	"none": meta.Uncompressed, "uncompressed": meta.Uncompressed,
}

// checkCompression fails with [connector.ErrInvalid] unless name is empty, or is a value that
// the option compression can have for Parquet.
func checkCompression(name string) error {
	if _, ok := codecsByName[strings.ToLower(name)]; !ok && name != "" {
		return connector.Errorf(connector.ErrInvalid, "the compression of Parquet must be snappy, zstd, gzip, brotli, lz4 or none, not %q", name)
	}
	return nil
}

// decodeSnappy is a variable so that BenchmarkSnappyDecoders can replace it.
var decodeSnappy = snappy.Decode

// zstdEncoder is shared by all writes. It starts no goroutine, because only EncodeAll is called.
var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithZeroFrames(true), zstd.WithWindowSize(targetPageBytes)) // It fails only on an invalid option.
	return e
})

// zstdDecoder is shared by all reads. It starts no goroutine, because only DecodeAll is called.
var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // It fails only on an invalid option.
	return d
})

const errDecompress = encoding.CorruptError("a page does not decompress to its stated size")

func errCodec(codec meta.CompressionCodec) error {
	if codec == meta.LZO {
		return connector.Errorf(connector.ErrUnsupported, "LZO compression is not supported")
	}
	return corruptf("the compression codec %d is unknown", codec)
}

// hadoopHeaderSize is the size of the header that Hadoop puts before an LZ4 block: the
// uncompressed and the compressed size, each in four big-endian bytes.
const hadoopHeaderSize = 8

// compress returns the compressed form of a page. The caller returns the buffer with [pool.Put].
func compress(codec meta.CompressionCodec, page []byte) ([]byte, error) {
	buf := pool.Get(hadoopHeaderSize + max(s2.MaxEncodedLen(len(page)), lz4.CompressBlockBound(len(page))))
	stream := bytes.NewBuffer(buf[:0])
	compressWith := func(w io.WriteCloser) ([]byte, error) {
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
		return compressWith(gzip.NewWriter(stream))
	case meta.Brotli:
		return compressWith(brotli.NewWriter(stream))
	case meta.LZ4Raw:
		n, err := lz4.CompressBlock(page, buf, nil)
		return buf[:n], err
	case meta.LZ4:
		n, err := lz4.CompressBlock(page, buf[hadoopHeaderSize:], nil)
		binary.BigEndian.PutUint64(buf, uint64(len(page))<<32|uint64(n))
		return buf[:hadoopHeaderSize+n], err
	}
	return nil, errCodec(codec)
}

// decompress fills out from data. It fails unless data decompresses to exactly len(out) bytes,
// and it never produces more than that, whatever data claims.
func decompress(codec meta.CompressionCodec, out, data []byte) error {
	var ok bool
	switch codec {
	case meta.Uncompressed:
		ok = copy(out, data) == len(data) && len(data) == len(out)
	case meta.Snappy:
		ok = decodeSnappy(out, data)
	case meta.Zstd:
		got, err := zstdDecoder().DecodeAll(data, out[:0])
		ok = err == nil && len(got) == len(out)
	case meta.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(data))
		ok = err == nil && readExactly(out, r)
	case meta.Brotli:
		ok = readExactly(out, brotli.NewReader(bytes.NewReader(data)))
	case meta.LZ4: // Some writers use Hadoop's framing for this codec, and others do not.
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

// streamDecoders has the codecs that can decompress incrementally. size is the expected size of the output.
var streamDecoders = map[meta.CompressionCodec]func(r io.ReadSeeker, size int) (io.Reader, error){
	meta.Uncompressed: func(r io.ReadSeeker, _ int) (io.Reader, error) { return r, nil },
	meta.Snappy:       func(r io.ReadSeeker, size int) (io.Reader, error) { return snappy.NewReader(r, size), nil },
	meta.Gzip: func(r io.ReadSeeker, _ int) (io.Reader, error) {
		return gzip.NewReader(bufio.NewReaderSize(r, streamBufferSize))
	},
	meta.Brotli: func(r io.ReadSeeker, _ int) (io.Reader, error) { return brotli.NewReader(r), nil },
	meta.Zstd: func(r io.ReadSeeker, size int) (io.Reader, error) {
		// With a concurrency of one the decoder starts no goroutine, so it need not be closed.
		const widestWindow = 128 << 20 // the most that the standard compression levels use
		return zstd.NewReader(bufio.NewReaderSize(r, streamBufferSize), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(size, widestWindow))))
	},
}

// readExactly fills out from r, and reports whether r then ends. Reading to the end makes a
// decompressor verify its checksum.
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

// lz4Frames decompresses a sequence of LZ4 blocks that each have Hadoop's header.
func lz4Frames(out, data []byte) bool {
	for len(data) >= hadoopHeaderSize {
		size, compressedSize := int(binary.BigEndian.Uint32(data)), int(binary.BigEndian.Uint32(data[4:]))
		data = data[hadoopHeaderSize:]
		if size > len(out) || compressedSize > len(data) || !lz4Block(out[:size], data[:compressedSize]) {
			return false
		}
		out, data = out[size:], data[compressedSize:]
	}
	return len(out) == 0 && len(data) == 0
}
