package encoding

import (
	"encoding/binary"
	"io"
	"slices"
)

// StreamDecoder is a PlainDecoder for a page that is not held in memory as a whole.
type StreamDecoder struct {
	PlainDecoder

	// Source must fill each buffer as far as the page goes, and return 0 and no error at its end.
	Source io.Reader

	buf []byte
}

// Read implements Decoder.
func (s *StreamDecoder) Read(out *Values, n int) error {
	return s.consume(n, func(n int) error { return s.PlainDecoder.Read(out, n) })
}

// Skip implements Decoder.
func (s *StreamDecoder) Skip(n int) error { return s.consume(n, s.PlainDecoder.Skip) }

// Lengths implements LengthReader.
func (s *StreamDecoder) Lengths(out []int32) error {
	return s.consume(len(out), func(n int) error {
		part := out[:n]
		out = out[n:]
		return s.PlainDecoder.Lengths(part)
	})
}

// consume brings the next n values into Data, some at a time, and calls take to consume each part.
func (s *StreamDecoder) consume(n int, take func(n int) error) (err error) {
	for n > 0 && err == nil {
		if whole := s.countBuffered(min(n, 8*blockSize)); whole > 0 {
			n, err = n-whole, take(whole)
		} else {
			err = s.refill()
		}
	}
	return err
}

// countBuffered returns how many of the next n values are completely in Data.
func (s *StreamDecoder) countBuffered(n int) int {
	if s.Width > 0 {
		return min(n, len(s.Data)/s.Width)
	}
	for i, at := 0, 0; i < n; i++ {
		if at += 4; at > len(s.Data) {
			return i
		}
		if at += int(binary.LittleEndian.Uint32(s.Data[at-4:])); at > len(s.Data) {
			return i
		}
	}
	return n
}

// refill reads more of the page. It at least doubles Data, so that a long value takes few steps.
func (s *StreamDecoder) refill() error {
	const minReadSize = 32 << 10
	kept := append(s.buf[:0], s.Data...)
	s.buf = slices.Grow(kept, max(len(kept), minReadSize))
	n, err := s.Source.Read(s.buf[len(kept):cap(s.buf)])
	if s.Data = s.buf[:len(kept)+n]; n == 0 && err == nil {
		return errTruncated
	}
	return err
}
