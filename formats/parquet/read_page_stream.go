package parquet

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const streamBufferSize = 32 << 10

// shouldStream reports whether a page is so large that it should be decompressed piece by piece, as
// it is decoded. Some writers put a whole column chunk in one page.
func (r *pageReader) shouldStream(header *meta.PageHeader) bool {
	budget := r.budget
	if r.codec == meta.Zstd || r.codec == meta.Brotli {
		budget = maxColumnBudget // Their streaming decoders would hold all of a smaller page anyway.
	}
	return int(header.UncompressedPageSize) > budget && streamDecoders[r.codec] != nil
}

// A pageStream decompresses the values of a page incrementally.
type pageStream struct {
	pages     *pageReader
	fileErr   error // the first error of the file, which a decompressor may report as corruption
	decoded   io.Reader
	remaining int // decompressed bytes
}

// openStream is the streaming form of readBody. It returns the levels in a pooled buffer, and a
// stream that is positioned at the values.
func (r *pageReader) openStream(header *meta.PageHeader, column levelInfo) (s *pageStream, levels []byte, err error) {
	codec, levelsSize, err := r.admit(header)
	if err != nil {
		return nil, nil, err
	}
	start, storedSize := r.offset, int64(header.CompressedPageSize)
	s = &pageStream{pages: r, remaining: int(header.UncompressedPageSize) - levelsSize}
	if header.CRC != nil {
		sum := crc32.NewIEEE()
		if _, err := io.CopyBuffer(sum, io.NewSectionReader(s, start, storedSize), make([]byte, streamBufferSize)); err != nil {
			return nil, nil, err
		}
		if sum.Sum32() != uint32(*header.CRC) {
			return nil, nil, r.errChecksum()
		}
	}
	r.skip(header)
	compressed := io.NewSectionReader(s, start+int64(levelsSize), storedSize-int64(levelsSize))
	if s.decoded, err = streamDecoders[codec](compressed, s.remaining); err != nil {
		return nil, nil, s.cause()
	}
	levels = pool.Get(levelsSize)
	if header.DataPageHeaderV2 != nil {
		return s, levels, r.readAt(levels, start)
	}
	// In a version 1 page, the levels are compressed together with the values.
	for _, maxLevel := range []uint32{column.repLevel, column.defLevel} {
		if maxLevel > 0 && err == nil {
			levels, err = s.appendLevels(levels)
		}
	}
	return s, levels, err
}

// appendLevels appends the next levels of the stream to b, together with their length prefix.
func (s *pageStream) appendLevels(b []byte) (_ []byte, err error) {
	if b, err = s.appendNext(b, 4); err != nil {
		return nil, err
	}
	return s.appendNext(b, int(binary.LittleEndian.Uint32(b[len(b)-4:])))
}

func (s *pageStream) appendNext(b []byte, n int) ([]byte, error) {
	if n > s.remaining {
		return nil, errLevelSize
	}
	b = pool.Grow(b, n)[:len(b)+n]
	_, err := s.Read(b[len(b)-n:])
	return b, err
}

// ReadAt reads compressed bytes for the decompressor, and remembers the first error.
func (s *pageStream) ReadAt(b []byte, offset int64) (int, error) {
	s.fileErr = cmp.Or(s.fileErr, s.pages.readAt(b, offset))
	if s.fileErr != nil {
		return 0, s.fileErr
	}
	return len(b), nil
}

// Read fills b with decompressed bytes, or with as many as the page has left. At the end of the page
// it returns 0 and no error.
func (s *pageStream) Read(b []byte) (int, error) {
	b = b[:min(len(b), s.remaining)]
	var ok bool
	if s.remaining -= len(b); s.remaining == 0 {
		ok = readExactly(b, s.decoded)
	} else {
		_, err := io.ReadFull(s.decoded, b)
		ok = err == nil
	}
	if !ok {
		return 0, s.cause()
	}
	return len(b), nil
}

// cause returns the reason why decompression failed: an error of the file, or else corruption.
func (s *pageStream) cause() error { return cmp.Or[error](s.fileErr, errDecompress) }
