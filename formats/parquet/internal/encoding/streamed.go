package encoding

import (
	"encoding/binary"
	"io"
	"slices"
)

// Streamed is Plain for a page that is not in memory as a whole.
type Streamed struct {
	Plain
	Source io.Reader // fills what it is given, unless the page ends; then it gives nothing
	buf    []byte
}

// Read implements Decoder.
func (s *Streamed) Read(out *Values, n int) error {
	return s.each(n, func(n int) error { return s.Plain.Read(out, n) })
}

// Skip implements Decoder.
func (s *Streamed) Skip(n int) error { return s.each(n, s.Plain.Skip) }

// Lengths implements Measurer.
func (s *Streamed) Lengths(out []int32) error {
	return s.each(len(out), func(n int) error {
		part := out[:n]
		out = out[n:]
		return s.Plain.Lengths(part)
	})
}

// each brings the next n values into Data, some at a time, for take to consume.
func (s *Streamed) each(n int, take func(n int) error) (err error) {
	for n > 0 && err == nil {
		if whole := s.whole(min(n, 8*block)); whole > 0 {
			n, err = n-whole, take(whole)
		} else {
			err = s.refill()
		}
	}
	return err
}

// whole returns how many of the next n values are wholly in Data.
func (s *Streamed) whole(n int) int {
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

// refill at least doubles Data, so that a long value takes few steps.
func (s *Streamed) refill() error {
	kept := append(s.buf[:0], s.Data...)
	s.buf = slices.Grow(kept, max(len(kept), 32<<10))
	n, err := s.Source.Read(s.buf[len(kept):cap(s.buf)])
	if s.Data = s.buf[:len(kept)+n]; n == 0 && err == nil {
		return errShort
	}
	return err
}
