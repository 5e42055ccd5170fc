package parquet

import (
	"errors"
	"hash/crc32"
	"slices"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// headerReadSize is how many bytes are read for a page header at first. The size of a header is
// only known once it has been decoded.
const headerReadSize = 256

// A pageReader walks the pages of one column chunk. After each readHeader, call exactly one of
// skip, readBody and openStream. A copy of a pageReader continues independently from the same place.
type pageReader struct {
	input        *inputFile
	codec        meta.CompressionCodec
	offset, end  int64         // the current position in the file, and the end of the chunk
	budget       int           // a page larger than this is streamed if possible; see columnBudget
	readAhead    []byte        // the bytes at offset, if they were read together with the previous page
	buffer       *chunkBuffer  // nil unless the file is remote or the chunk was prefetched
	decompressed *atomic.Int64 // the bytes that the whole scan has decompressed
}

// newPageReader returns a reader at the first page of a chunk. decompressed may be nil if only
// headers will be read.
func newPageReader(input *inputFile, chunk *meta.ColumnMetaData, decompressed *atomic.Int64) pageReader {
	start := chunk.FirstPageOffset()
	r := pageReader{input: input, codec: chunk.Codec, offset: start, end: start + chunk.TotalCompressedSize, budget: maxColumnBudget, decompressed: decompressed}
	if input.isRemote() {
		r.buffer = new(chunkBuffer)
	}
	return r
}

func (r *pageReader) hasNext() bool { return r.offset < r.end }

// readHeader reads the header of the next page. While the header is incomplete, it reads eight
// times as many bytes and tries again.
func (r *pageReader) readHeader() (*meta.PageHeader, error) {
	for {
		header := new(meta.PageHeader)
		n, err := thrift.Decode(r.readAhead, header)
		if err == nil {
			r.offset += int64(n)
			return header, r.validateHeader(header)
		}
		maxSize := min(r.end-r.offset, int64(max(r.input.Limits.PageBytes, headerReadSize)))
		size := min(int64(max(8*len(r.readAhead), headerReadSize)), maxSize)
		if !errors.Is(err, thrift.ErrTruncated) || size <= int64(len(r.readAhead)) {
			return nil, corruptf("the page header at byte %d cannot be read: %v", r.offset, err)
		}
		r.readAhead = make([]byte, size)
		if err := r.readAt(r.readAhead, r.offset); err != nil {
			return nil, err
		}
	}
}

func (r *pageReader) validateHeader(h *meta.PageHeader) error {
	if h.UncompressedPageSize < 0 || h.CompressedPageSize < 0 || int64(h.CompressedPageSize) > r.end-r.offset {
		return corruptf("the page at byte %d does not fit in its column chunk", r.offset)
	}
	limit := r.input.Limits.PageBytes
	// Compression can enlarge a page, so the stored size may be up to twice the limit.
	if int(h.UncompressedPageSize) > limit || int(h.CompressedPageSize)/2 > limit {
		return connector.Errorf(connector.ErrLimit, "a page has %d bytes, and page_bytes is %d", max(h.UncompressedPageSize, h.CompressedPageSize), limit)
	}
	return nil
}

// skip passes over the page whose header was just read.
func (r *pageReader) skip(header *meta.PageHeader) {
	r.offset, r.readAhead = r.offset+int64(header.CompressedPageSize), nil
}

// admit counts a page toward the limit on decompressed bytes. It returns the page's codec, and the
// size of the uncompressed levels at its start, which only a version 2 page has.
func (r *pageReader) admit(header *meta.PageHeader) (codec meta.CompressionCodec, levelsSize int, err error) {
	if r.decompressed.Add(int64(header.UncompressedPageSize)) > r.input.Limits.Bytes {
		return 0, 0, r.input.errReadTooLarge()
	}
	v2 := header.DataPageHeaderV2
	if v2 == nil {
		return r.codec, 0, nil
	}
	defSize, repSize := int(v2.DefinitionLevelsByteLength), int(v2.RepetitionLevelsByteLength)
	levelsSize = defSize + repSize
	if defSize < 0 || repSize < 0 || levelsSize > int(min(header.UncompressedPageSize, header.CompressedPageSize)) {
		return 0, 0, errLevelSize
	}
	if v2.IsCompressed != nil && !*v2.IsCompressed {
		return meta.Uncompressed, levelsSize, nil
	}
	return r.codec, levelsSize, nil
}

func (r *pageReader) errChecksum() error {
	return corruptf("the page at byte %d fails its checksum", r.offset)
}

// readBody reads, verifies and decompresses the page whose header was just read. The caller returns
// the buffer with [pool.Put].
func (r *pageReader) readBody(header *meta.PageHeader) ([]byte, error) {
	codec, levelsSize, err := r.admit(header)
	if err != nil {
		return nil, err
	}
	// Read a little more than the page, which usually saves a read for the next header.
	stored := pool.Get(int(min(int64(header.CompressedPageSize)+headerReadSize, r.end-r.offset)))
	if err := r.readAt(stored, r.offset); err != nil {
		return nil, err
	}
	r.readAhead = slices.Clone(stored[header.CompressedPageSize:])
	stored = stored[:header.CompressedPageSize]
	if header.CRC != nil && uint32(*header.CRC) != crc32.ChecksumIEEE(stored) {
		return nil, r.errChecksum()
	}
	r.offset += int64(header.CompressedPageSize)
	if codec == meta.Uncompressed && header.UncompressedPageSize == header.CompressedPageSize {
		return stored, nil
	}
	defer pool.Put(stored)
	page := pool.Get(int(header.UncompressedPageSize))
	if copy(page, stored[:levelsSize]) == len(page) {
		return page, nil // The page has levels, but no values.
	}
	return page, decompress(codec, page[levelsSize:], stored[levelsSize:])
}

// readAt fills b with bytes of the chunk. With a buffer, it fetches many pages in one read, but
// never reads ahead into the next chunk.
func (r *pageReader) readAt(b []byte, offset int64) error {
	buffer := r.buffer
	if buffer == nil {
		return r.input.readAt(b, offset)
	}
	if start := offset - buffer.offset; start >= 0 && start < int64(len(buffer.data)) {
		n := copy(b, buffer.data[start:])
		b, offset = b[n:], offset+int64(n)
	}
	if len(b) == 0 {
		return nil
	}
	data := make([]byte, max(int64(len(b)), min(r.end-offset, remoteReadSize)))
	if err := r.input.readAt(data, offset); err != nil {
		return err
	}
	buffer.offset, buffer.data = offset, data
	copy(b, data)
	return nil
}

// remoteReadSize is how much of a column chunk is requested from a remote file at once.
const remoteReadSize = 4 << 20

// A chunkBuffer holds the bytes that were last fetched for a column chunk, or for its whole row
// group. The bytes are never modified, so several chunks may share them.
type chunkBuffer struct {
	offset int64
	data   []byte
}

// prefetchSmallChunks reads the chunks of the given fields in one read, if they are small and
// adjacent. Streaming writers produce many tiny row groups, and reading their pages one by one would
// cost more than decoding them. For any other chunks, and on an error, it returns an empty buffer.
func prefetchSmallChunks(input *inputFile, group *meta.RowGroup, fields []*schemaNode) chunkBuffer {
	const maxAverageSize, maxTotalSize = 32 << 10, 1 << 20
	var start, end, numChunks int64
	for _, field := range fields {
		for _, column := range field.leaves {
			chunk := group.Columns[column.index].MetaData
			offset := chunk.FirstPageOffset()
			if numChunks == 0 {
				start = offset
			} else if offset < end || offset > end+headerReadSize {
				return chunkBuffer{}
			}
			end = offset + chunk.TotalCompressedSize
			numChunks++
		}
	}
	if numChunks == 0 || end-start > min(numChunks*maxAverageSize, maxTotalSize) {
		return chunkBuffer{}
	}
	data := make([]byte, end-start)
	if input.readAt(data, start) != nil {
		return chunkBuffer{}
	}
	return chunkBuffer{offset: start, data: data}
}
