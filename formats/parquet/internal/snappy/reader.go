package snappy

import (
	"encoding/binary"
	"errors"
	"io"
)

// ErrMalformed means that a block is not well formed, or not of the expected size.
var ErrMalformed = errors.New("malformed Snappy block")

const (
	window  = 64 << 10 // how far back the copies of nearly all encoders reach
	step    = 64 << 10
	intake  = 32 << 10
	longest = 64 // copy
)

// A Reader decodes a block bit by bit. It keeps only a window of its output,
// unless a copy reaches beyond that: then it starts again and keeps it all.
type Reader struct {
	block io.ReadSeeker
	size  int

	in      []byte
	from    int
	ended   bool // whether in has the end of the block
	literal int  // bytes of a literal that are still to come

	out     []byte
	to      int // how much of out is decoded
	dropped int // bytes before out
	given   int // bytes that Read has returned
}

// NewReader reads a block that must decode to size bytes.
func NewReader(block io.ReadSeeker, size int) *Reader {
	return &Reader{block: block, size: size, out: make([]byte, window+step)}
}

func (r *Reader) Read(p []byte) (int, error) {
	for r.given >= r.dropped+r.to {
		if err := r.decode(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.out[r.given-r.dropped:r.to])
	r.given += n
	return n, nil
}

// refill keeps what is left of the input, and adds to it.
func (r *Reader) refill() error {
	first := r.in == nil
	if first {
		r.in = make([]byte, 0, intake)
	}
	kept := copy(r.in[:intake], r.in[r.from:])
	n, err := io.ReadFull(r.block, r.in[kept:intake])
	r.in, r.from, r.ended = r.in[:kept+n], 0, err != nil
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	if first {
		var size uint64
		if size, r.from = binary.Uvarint(r.in); r.from <= 0 || size != uint64(r.size) {
			return ErrMalformed
		}
	}
	return nil
}

// decode goes on until the input runs low or the output is full.
func (r *Reader) decode() error {
	if !r.ended && len(r.in)-r.from <= longest {
		if err := r.refill(); err != nil {
			return err
		}
	}
	if r.from == len(r.in) {
		if r.literal > 0 || r.dropped+r.to != r.size {
			return ErrMalformed
		}
		return io.EOF
	}
	if len(r.out)-r.to < longest {
		r.dropped += r.to - window
		r.to = copy(r.out, r.out[r.to-window:r.to])
	}
	for len(r.out)-r.to >= longest && r.from < len(r.in) && (r.ended || len(r.in)-r.from > longest) {
		if r.literal > 0 {
			n := copy(r.out[r.to:], r.in[r.from:min(r.from+r.literal, len(r.in))])
			r.to, r.from, r.literal = r.to+n, r.from+n, r.literal-n
			continue
		}
		r.to, r.from = run(r.out[:min(len(r.out)-longest, r.to+step)], r.in, r.to, r.from)
		e, size := parse(r.in[r.from:])
		switch r.from += size; {
		case size == 0 || r.dropped+r.to+e.length > r.size:
			return ErrMalformed
		case e.isLiteral:
			r.literal = e.length
		case e.repeat(r.out, r.to):
			r.to += e.length
		case r.dropped == 0:
			return ErrMalformed
		default:
			*r = Reader{block: r.block, size: r.size, given: r.given, out: make([]byte, r.size+longest)}
			_, err := r.block.Seek(0, io.SeekStart)
			return err
		}
	}
	return nil
}
