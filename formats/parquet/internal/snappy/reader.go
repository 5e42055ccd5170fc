package snappy

import (
	"encoding/binary"
	"errors"
	"io"
)

// ErrMalformed means that a block is not well formed, or not of the expected size.
var ErrMalformed = errors.New("malformed Snappy block")

const (
	windowSize    = 64 << 10 // how far back the copies of nearly all encoders reach
	outputStep    = 64 << 10 // how much is decoded between moves of the window
	inputSize     = 32 << 10
	maxCopyLength = 64
)

// A Reader decodes one block incrementally, and keeps only a window of its output. If a copy reaches
// behind that window, the Reader starts again from the beginning and keeps all of its output.
type Reader struct {
	block io.ReadSeeker
	size  int

	in          []byte
	inPos       int
	inputEnded  bool // in holds the end of the block
	literalLeft int  // bytes of a literal that are still to come

	out      []byte
	outPos   int // how much of out is decoded
	dropped  int // decoded bytes that have left the window
	returned int // bytes that Read has returned
}

// NewReader reads a block that must decode to size bytes.
func NewReader(block io.ReadSeeker, size int) *Reader {
	return &Reader{block: block, size: size, out: make([]byte, windowSize+outputStep)}
}

func (r *Reader) Read(p []byte) (int, error) {
	for r.returned >= r.dropped+r.outPos {
		if err := r.decode(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.out[r.returned-r.dropped:r.outPos])
	r.returned += n
	return n, nil
}

// refill moves the unread input to the front of its buffer, and reads more. The first call also
// checks the size at the start of the block.
func (r *Reader) refill() error {
	first := r.in == nil
	if first {
		r.in = make([]byte, 0, inputSize)
	}
	kept := copy(r.in[:inputSize], r.in[r.inPos:])
	n, err := io.ReadFull(r.block, r.in[kept:inputSize])
	r.in, r.inPos, r.inputEnded = r.in[:kept+n], 0, err != nil
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	if first {
		var size uint64
		if size, r.inPos = binary.Uvarint(r.in); r.inPos <= 0 || size != uint64(r.size) {
			return ErrMalformed
		}
	}
	return nil
}

// decode decodes until the input runs low or the output buffer is full.
func (r *Reader) decode() error {
	if !r.inputEnded && len(r.in)-r.inPos <= maxCopyLength {
		if err := r.refill(); err != nil {
			return err
		}
	}
	if r.inPos == len(r.in) {
		if r.literalLeft > 0 || r.dropped+r.outPos != r.size {
			return ErrMalformed
		}
		return io.EOF
	}
	if len(r.out)-r.outPos < maxCopyLength {
		r.dropped += r.outPos - windowSize
		r.outPos = copy(r.out, r.out[r.outPos-windowSize:r.outPos])
	}
	for len(r.out)-r.outPos >= maxCopyLength && r.inPos < len(r.in) && (r.inputEnded || len(r.in)-r.inPos > maxCopyLength) {
		if r.literalLeft > 0 {
			n := copy(r.out[r.outPos:], r.in[r.inPos:min(r.inPos+r.literalLeft, len(r.in))])
			r.outPos += n
			r.inPos += n
			r.literalLeft -= n
			continue
		}
		r.outPos, r.inPos = decodeFast(r.out[:min(len(r.out)-maxCopyLength, r.outPos+outputStep)], r.in, r.outPos, r.inPos)
		e, size := parseElement(r.in[r.inPos:])
		r.inPos += size
		switch {
		case size == 0 || r.dropped+r.outPos+e.length > r.size:
			return ErrMalformed
		case e.isLiteral:
			r.literalLeft = e.length
		case e.copyInto(r.out, r.outPos):
			r.outPos += e.length
		case r.dropped == 0:
			return ErrMalformed
		default: // The copy reaches behind the window.
			*r = Reader{block: r.block, size: r.size, returned: r.returned, out: make([]byte, r.size+maxCopyLength)}
			_, err := r.block.Seek(0, io.SeekStart)
			return err
		}
	}
	return nil
}
