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

// headerGuess is how much is read in the hope that it holds a page's header.
const headerGuess = 256

// A pageReader walks the pages of one column chunk.
type pageReader struct {
	table    *table
	codec    meta.Codec
	at, end  int64
	share    int           // the largest page that is held whole, if it can be streamed
	ahead    []byte        // the bytes from at, as far as they were read with the last page
	buffer   *chunkBuffer  // nil unless the file is distant or the chunk small
	unpacked *atomic.Int64 // by the whole scan
}

// header reads the header of the next page.
func (r *pageReader) header() (*meta.Page, error) {
	for {
		h := new(meta.Page)
		n, err := thrift.Decode(r.ahead, h)
		if err == nil {
			r.at += int64(n)
			return h, r.check(h)
		}
		size := min(int64(max(8*len(r.ahead), headerGuess)), r.end-r.at, int64(max(r.table.Limits.PageBytes, headerGuess)))
		if !errors.Is(err, thrift.ErrShort) || size <= int64(len(r.ahead)) {
			return nil, damagef("the page header at byte %d cannot be read: %v", r.at, err)
		}
		r.ahead = make([]byte, size)
		if err := r.readAt(r.ahead, r.at); err != nil {
			return nil, err
		}
	}
}

func (r *pageReader) check(h *meta.Page) error {
	if h.Bytes < 0 || h.StoredBytes < 0 || int64(h.StoredBytes) > r.end-r.at {
		return damagef("the page at byte %d does not fit in its column", r.at)
	}
	if limit := r.table.Limits.PageBytes; int(h.Bytes) > limit || int(h.StoredBytes)/2 > limit {
		return connector.Errorf(connector.ErrLimit, "a page has %d bytes, and page_bytes is %d", max(h.Bytes, h.StoredBytes), limit)
	}
	return nil
}

// skip passes over the page whose header was just read.
func (r *pageReader) skip(h *meta.Page) {
	r.at, r.ahead = r.at+int64(h.StoredBytes), nil
}

// admit counts a page against the limit. It returns its codec, and how many bytes
// at its start that leaves alone.
func (r *pageReader) admit(h *meta.Page) (codec meta.Codec, levels int, err error) {
	v2 := h.DataV2
	switch {
	case r.unpacked.Add(int64(h.Bytes)) > r.table.Limits.Bytes:
		return 0, 0, r.table.errTooLarge()
	case v2 == nil:
		return r.codec, 0, nil
	}
	levels = int(v2.DefBytes) + int(v2.RepBytes)
	switch {
	case v2.DefBytes < 0 || v2.RepBytes < 0 || levels > int(min(h.Bytes, h.StoredBytes)):
		return 0, 0, errLevelSize
	case v2.Compressed != nil && !*v2.Compressed:
		return meta.Uncompressed, levels, nil
	}
	return r.codec, levels, nil
}

func (r *pageReader) errChecksum() error {
	return damagef("the page at byte %d fails its checksum", r.at)
}

// body reads, verifies and decompresses the page whose header was just read,
// into a buffer of package pool.
func (r *pageReader) body(h *meta.Page) ([]byte, error) {
	codec, levels, err := r.admit(h)
	if err != nil {
		return nil, err
	}
	stored := pool.Get(int(min(int64(h.StoredBytes)+headerGuess, r.end-r.at)))
	if err := r.readAt(stored, r.at); err != nil {
		return nil, err
	}
	r.ahead = slices.Clone(stored[h.StoredBytes:])
	stored = stored[:h.StoredBytes]
	if h.CRC != nil && uint32(*h.CRC) != crc32.ChecksumIEEE(stored) {
		return nil, r.errChecksum()
	}
	r.at += int64(h.StoredBytes)
	if codec == meta.Uncompressed && h.Bytes == h.StoredBytes {
		return stored, nil
	}
	defer pool.Put(stored)
	page := pool.Get(int(h.Bytes))
	if copy(page, stored[:levels]) == len(page) {
		return page, nil
	}
	return page, decompress(codec, page[levels:], stored[levels:])
}
