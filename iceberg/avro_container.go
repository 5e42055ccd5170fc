package iceberg

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// An avroContainer is an Avro object container file whose records are still encoded:
//
//	file  = magic, header, sync marker, block...
//	block = count of records, size in bytes, compressed records, sync marker
//
// iceberg-go decodes the records, but is given each file only after it has been unpacked here. Its
// reader takes no limit on the decompressed size of a file, so it could not enforce the limit footer_bytes,
// which bounds Iceberg's metadata files as well as Parquet's footers. It also refuses a header value that
// is larger than 1 MiB, and the schema of a very wide table is larger than that.
type avroContainer struct {
	header map[string][]byte
	blocks []avroBlock
}

type avroBlock struct {
	count   int64  // of records; at least 1
	records []byte // not compressed
}

const (
	avroMagic      = "Obj\x01"
	avroSyncBytes  = 16
	avroSchemaKey  = "avro.schema"
	avroCodecKey   = "avro.codec"
	avroDeflate    = "deflate"
	avroNoCompress = "null"
)

var (
	errAvroCutOff   = errors.New("it is cut off or damaged")
	errAvroTooLarge = errors.New("it decompresses to more than the limit")
)

// unpackAvro fails with errAvroTooLarge if the records have more than limit bytes in all.
func unpackAvro(file []byte, limit int64) (avroContainer, error) {
	rest, ok := bytes.CutPrefix(file, []byte(avroMagic))
	if !ok {
		return avroContainer{}, errors.New("it is not an Avro file")
	}
	in := &avroInput{rest: rest}
	c := avroContainer{header: in.readHeader()}
	marker := in.readFixed(avroSyncBytes)
	for len(in.rest) > 0 {
		count, compressed := in.readLong(), in.readBytes()
		if !bytes.Equal(in.readFixed(avroSyncBytes), marker) {
			return c, errAvroCutOff
		}
		records, err := decompressAvro(string(c.header[avroCodecKey]), compressed, limit)
		if limit -= int64(len(records)); limit < 0 {
			return c, errAvroTooLarge
		}
		if err != nil {
			return c, err
		}
		if count > 0 {
			c.blocks = append(c.blocks, avroBlock{count: count, records: records})
		} else if count < 0 || len(records) > 0 {
			return c, errAvroCutOff
		}
	}
	if in.failed {
		return c, errAvroCutOff
	}
	return c, nil
}

// pack returns the bytes of the file. The codec is avroDeflate or avroNoCompress.
func (c avroContainer) pack(codec string) []byte {
	header := maps.Clone(c.header)
	header[avroCodecKey] = []byte(codec)
	marker := []byte(rand.Text()[:avroSyncBytes])
	file := appendAvroHeader(nil, header, marker)
	for _, block := range c.blocks {
		data := block.records
		if codec == avroDeflate {
			var compressed bytes.Buffer
			_ = flate.StatelessDeflate(&compressed, data, true, nil) // A bytes.Buffer does not fail.
			data = compressed.Bytes()
		}
		file = appendAvroBlock(file, block.count, data, marker)
	}
	return file
}

// appendAvroHeader appends all that comes before the first block.
func appendAvroHeader(dst []byte, header map[string][]byte, marker []byte) []byte {
	dst = append(dst, avroMagic...)
	dst = binary.AppendVarint(dst, int64(len(header)))
	for _, key := range slices.Sorted(maps.Keys(header)) {
		dst = appendAvroBytes(dst, []byte(key))
		dst = appendAvroBytes(dst, header[key])
	}
	dst = binary.AppendVarint(dst, 0)
	return append(dst, marker...)
}

func appendAvroBlock(dst []byte, count int64, data, marker []byte) []byte {
	dst = binary.AppendVarint(dst, count)
	dst = appendAvroBytes(dst, data)
	return append(dst, marker...)
}

func appendAvroBytes(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

// An avroInput consumes the framing of a container. After a failure it is empty, and returns zeros.
type avroInput struct {
	rest   []byte
	failed bool
}

func (in *avroInput) readLong() int64 {
	n, size := binary.Varint(in.rest)
	if size <= 0 {
		in.rest, in.failed = nil, true
		return 0
	}
	in.rest = in.rest[size:]
	return n
}

func (in *avroInput) readFixed(size int64) []byte {
	if size < 0 || size > int64(len(in.rest)) {
		in.rest, in.failed = nil, true
		return nil
	}
	data := in.rest[:size:size]
	in.rest = in.rest[size:]
	return data
}

func (in *avroInput) readBytes() []byte { return in.readFixed(in.readLong()) }

// readHeader reads an Avro map, which is groups of entries that end with an empty group.
func (in *avroInput) readHeader() map[string][]byte {
	header := map[string][]byte{}
	for count := in.readLong(); count != 0; count = in.readLong() {
		if count < 0 { // A negative count is followed by the size of the group.
			count = -count
			in.readLong()
		}
		for ; count > 0 && !in.failed; count-- {
			key := in.readBytes()
			header[string(key)] = in.readBytes()
		}
	}
	return header
}

var flateReaders = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// decompressAvro decompresses one block. It stops as soon as it has more than limit bytes.
func decompressAvro(codec string, compressed []byte, limit int64) ([]byte, error) {
	switch codec {
	case "", avroNoCompress:
		return compressed, nil
	case avroDeflate:
		r := flateReaders.Get().(io.Reader)
		defer flateReaders.Put(r)
		if err := r.(flate.Resetter).Reset(bytes.NewReader(compressed), nil); err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(r, limit+1))
	case "zstandard":
		r, err := zstd.NewReader(bytes.NewReader(compressed), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return io.ReadAll(io.LimitReader(r, limit+1))
	case "snappy": // The block ends with the CRC-32 of the decompressed bytes.
		end := max(len(compressed)-crc32.Size, 0)
		if size, _ := snappy.DecodedLen(compressed[:end]); int64(size) > limit {
			return nil, errAvroTooLarge
		}
		data, err := snappy.Decode(nil, compressed[:end])
		if err != nil || crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(compressed[end:]) {
			return nil, errAvroCutOff
		}
		return data, nil
	}
	return nil, fmt.Errorf("it is compressed with %q, which cannot be read", codec)
}
