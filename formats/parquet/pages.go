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

// headerReadSize is how much is read in the hope that it holds a page's header.
const headerReadSize = 256

// A pageReader walks the pages of one column chunk.
type pageReader struct {
	table        *table
	codec        meta.CompressionCodec
	offset, end  int64
	budget       int           // the largest page that is held whole, if it can be streamed
	readAhead    []byte        // the bytes from at, as far as they were read with the last page
	buffer       *chunkBuffer  // nil unless the file is distant or the chunk small
	decompressed *atomic.Int64 // by the whole scan
}

// readHeader reads the header of the next page.
func (r *pageReader) readHeader() (*meta.PageHeader, error) {
	for {
		h := new(meta.PageHeader)
		n, err := thrift.Decode(r.readAhead, h)
		if err == nil {
			r.offset += int64(n)
			return h, r.validateHeader(h)
		}
		size := min(int64(max(8*len(r.readAhead), headerReadSize)), r.end-r.offset, int64(max(r.table.Limits.PageBytes, headerReadSize)))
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
		return corruptf("the page at byte %d does not fit in its column", r.offset)
	}
	if limit := r.table.Limits.PageBytes; int(h.UncompressedPageSize) > limit || int(h.CompressedPageSize)/2 > limit {
		return connector.Errorf(connector.ErrLimit, "a page has %d bytes, and page_bytes is %d", max(h.UncompressedPageSize, h.CompressedPageSize), limit)
	}
	return nil
}

// skip passes over the page whose header was just read.
func (r *pageReader) skip(h *meta.PageHeader) {
	r.offset, r.readAhead = r.offset+int64(h.CompressedPageSize), nil
}

// admit counts a page against the limit. It returns its codec, and how many bytes
// at its start that leaves alone.
func (r *pageReader) admit(h *meta.PageHeader) (codec meta.CompressionCodec, levels int, err error) {
	v2 := h.DataPageHeaderV2
	switch {
	case r.decompressed.Add(int64(h.UncompressedPageSize)) > r.table.Limits.Bytes:
		return 0, 0, r.table.errReadTooLarge()
	case v2 == nil:
		return r.codec, 0, nil
	}
	levels = int(v2.DefinitionLevelsByteLength) + int(v2.RepetitionLevelsByteLength)
	switch {
	case v2.DefinitionLevelsByteLength < 0 || v2.RepetitionLevelsByteLength < 0 || levels > int(min(h.UncompressedPageSize, h.CompressedPageSize)):
		return 0, 0, errLevelSize
	case v2.IsCompressed != nil && !*v2.IsCompressed:
		return meta.Uncompressed, levels, nil
	}
	return r.codec, levels, nil
}

func (r *pageReader) errChecksum() error {
	return corruptf("the page at byte %d fails its checksum", r.offset)
}

// readBody reads, verifies and decompresses the page whose header was just read,
// into a buffer of package pool.
func (r *pageReader) readBody(h *meta.PageHeader) ([]byte, error) {
	codec, levels, err := r.admit(h)
	if err != nil {
		return nil, err
	}
	stored := pool.Get(int(min(int64(h.CompressedPageSize)+headerReadSize, r.end-r.offset)))
	if err := r.readAt(stored, r.offset); err != nil {
		return nil, err
	}
	r.readAhead = slices.Clone(stored[h.CompressedPageSize:])
	stored = stored[:h.CompressedPageSize]
	if h.CRC != nil && uint32(*h.CRC) != crc32.ChecksumIEEE(stored) {
		return nil, r.errChecksum()
	}
	r.offset += int64(h.CompressedPageSize)
	if codec == meta.Uncompressed && h.UncompressedPageSize == h.CompressedPageSize {
		return stored, nil
	}
	defer pool.Put(stored)
	page := pool.Get(int(h.UncompressedPageSize))
	if copy(page, stored[:levels]) == len(page) {
		return page, nil
	}
	return page, decompress(codec, page[levels:], stored[levels:])
}
