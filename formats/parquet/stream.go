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

// shouldStream reports whether a page is to be decompressed as it is decoded. Some
// writers make one page of a whole column chunk.
func (r *pageReader) shouldStream(h *meta.PageHeader, enc meta.Encoding, l *leafColumn) bool {
	share := r.budget
	if r.codec == meta.Zstd || r.codec == meta.Brotli {
		share = maxColumnBudget // Their decoders would hold all of a smaller page themselves.
	}
	return int(h.UncompressedPageSize) > share && l.canStream(enc) && streamDecoders[r.codec] != nil
}

// A pageStream yields the decompressed bytes of a page.
type pageStream struct {
	pages     *pageReader
	fileErr   error // of the file, which a codec may disguise
	decoded   io.Reader
	remaining int
}

// openStream is like body, but returns only the levels as bytes.
func (r *pageReader) openStream(h *meta.PageHeader, l *leafColumn) (s *pageStream, levels []byte, err error) {
	codec, bare, err := r.admit(h)
	if err != nil {
		return nil, nil, err
	}
	s, start := &pageStream{pages: r, remaining: int(h.UncompressedPageSize) - bare}, r.offset
	if h.CRC != nil {
		sum := crc32.NewIEEE()
		if _, err := io.CopyBuffer(sum, io.NewSectionReader(s, start, int64(h.CompressedPageSize)), make([]byte, streamBufferSize)); err != nil {
			return nil, nil, err
		}
		if sum.Sum32() != uint32(*h.CRC) {
			return nil, nil, r.errChecksum()
		}
	}
	r.skip(h)
	stored := io.NewSectionReader(s, start+int64(bare), int64(int(h.CompressedPageSize)-bare))
	if s.decoded, err = streamDecoders[codec](stored, s.remaining); err != nil {
		return nil, nil, s.cause()
	}
	if levels = pool.Get(bare); h.DataPageHeaderV2 != nil {
		return s, levels, r.readAt(levels, start)
	}
	for _, highest := range []uint32{l.repLevel, l.defLevel} {
		if highest > 0 && err == nil {
			levels, err = s.appendLevels(levels)
		}
	}
	return s, levels, err
}

// appendLevels appends runs together with the length that they follow.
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

// ReadAt gives the codec the stored bytes.
func (s *pageStream) ReadAt(b []byte, offset int64) (int, error) {
	if s.fileErr = cmp.Or(s.fileErr, s.pages.readAt(b, offset)); s.fileErr != nil {
		return 0, s.fileErr
	}
	return len(b), nil
}

// Read fills b as far as the page goes.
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

func (s *pageStream) cause() error { return cmp.Or[error](s.fileErr, errDecompress) }
