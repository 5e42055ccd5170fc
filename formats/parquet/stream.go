package parquet

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const streamStep = 32 << 10

// streams reports whether a page is to be decompressed as it is decoded. Some
// writers make one page of a whole column chunk.
func (r *pageReader) streams(h *meta.Page, enc meta.Encoding, l *leaf) bool {
	share := r.share
	if r.codec == meta.Zstd || r.codec == meta.Brotli {
		share = largestShare // Their decoders would hold all of a smaller page themselves.
	}
	return int(h.Bytes) > share && l.canStream(enc) && streamDecoders[r.codec] != nil
}

// A pageStream yields the decompressed bytes of a page.
type pageStream struct {
	pages   *pageReader
	failure error // of the file, which a codec may disguise
	decoded io.Reader
	left    int
}

// stream is like body, but returns only the levels as bytes.
func (r *pageReader) stream(h *meta.Page, l *leaf) (s *pageStream, levels []byte, err error) {
	codec, bare, err := r.admit(h)
	if err != nil {
		return nil, nil, err
	}
	s, start := &pageStream{pages: r, left: int(h.Bytes) - bare}, r.at
	if h.CRC != nil {
		sum := crc32.NewIEEE()
		if _, err := io.CopyBuffer(sum, io.NewSectionReader(s, start, int64(h.StoredBytes)), make([]byte, streamStep)); err != nil {
			return nil, nil, err
		}
		if sum.Sum32() != uint32(*h.CRC) {
			return nil, nil, r.errChecksum()
		}
	}
	r.skip(h)
	stored := io.NewSectionReader(s, start+int64(bare), int64(int(h.StoredBytes)-bare))
	if s.decoded, err = streamDecoders[codec](stored, s.left); err != nil {
		return nil, nil, s.blame()
	}
	if levels = pool.Get(bare); h.DataV2 != nil {
		return s, levels, r.readAt(levels, start)
	}
	for _, highest := range []uint32{l.rep, l.def} {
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
	if n > s.left {
		return nil, errLevelSize
	}
	b = pool.Grow(b, n)[:len(b)+n]
	_, err := s.Read(b[len(b)-n:])
	return b, err
}

// ReadAt gives the codec the stored bytes.
func (s *pageStream) ReadAt(b []byte, offset int64) (int, error) {
	if s.failure = cmp.Or(s.failure, s.pages.readAt(b, offset)); s.failure != nil {
		return 0, s.failure
	}
	return len(b), nil
}

// Read fills b as far as the page goes.
func (s *pageStream) Read(b []byte) (int, error) {
	b = b[:min(len(b), s.left)]
	var ok bool
	if s.left -= len(b); s.left == 0 {
		ok = drain(b, s.decoded)
	} else {
		_, err := io.ReadFull(s.decoded, b)
		ok = err == nil
	}
	if !ok {
		return 0, s.blame()
	}
	return len(b), nil
}

func (s *pageStream) blame() error { return cmp.Or[error](s.failure, errDecompress) }
