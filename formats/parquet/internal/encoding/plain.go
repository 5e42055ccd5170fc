package encoding

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Decoder decodes the values of one page.
type Decoder interface {
	// Read appends the next n values to out.
	Read(out *Values, n int) error

	// Skip passes over the next n values.
	Skip(n int) error
}

// A LengthReader is a Decoder of variable-length values that can return their lengths without decoding them.
type LengthReader interface {
	// Lengths fills out with the lengths of the next values, and passes over them. Read and
	// Skip must not be called afterwards.
	Lengths(out []int32) error
}

// blockSize is how many values are decoded in one step, so that a second pass over them finds them
// in the L1 cache.
const blockSize = 512

// ErrNotText means that a value of a text column is not UTF-8.
const ErrNotText = CorruptError("a string is not valid UTF-8")

// PlainDecoder decodes the PLAIN encoding, in which values are stored back to back. A value of
// variable length follows its length in four bytes.
type PlainDecoder struct {
	Data  []byte
	Width int  // of each value, or 0 if they vary
	Text  bool // whether values must be UTF-8
}

// Read implements Decoder.
func (p *PlainDecoder) Read(out *Values, n int) error {
	if data := p.Data; p.Width > 0 {
		err := p.Skip(n)
		if err == nil {
			copy(out.Extend(n), data)
		}
		return err
	}
	for n > 0 {
		first := out.Len
		copied, size := copyPlain(out.Data.Buf(), out.extendOffsets(min(n, blockSize)), p.Data)
		out.truncate(first + copied)
		p.Data = p.Data[size:]
		if copied == 0 { // The slow path grows the buffer, or finds the page cut off.
			if err := p.readOne(out); err != nil {
				return err
			}
		}
		n -= out.Len - first
		if p.Text && !out.IsValidUTF8(first) {
			return ErrNotText
		}
	}
	return nil
}

func (p *PlainDecoder) readOne(out *Values) error {
	data := p.Data
	if err := p.Skip(1); err != nil {
		return err
	}
	return out.Append(data[4 : len(data)-len(p.Data)])
}

// ReadAll returns the first n values, which the caller releases. It takes ownership of p.Data, which
// must come from [pool.Get]. Fixed-width values are not copied.
func (p *PlainDecoder) ReadAll(n int) (*Values, error) {
	data := p.Data
	if p.Width > 0 && p.Skip(n) == nil {
		data = pool.Grow(data, slack)
		v := &Values{Width: p.Width, Data: memory.NewBufferWithAllocator(data[:len(data)+slack], pool.Allocator)}
		v.truncate(n)
		return v, nil
	}
	defer pool.Put(data)
	v := NewValues(pool.Allocator, p.Width)
	v.Reserve(min(n, len(data)/max(p.Width, 4)), len(data))
	return v, p.Read(v, n)
}

// Skip implements Decoder.
func (p *PlainDecoder) Skip(n int) error {
	size := n * p.Width
	for ; p.Width == 0 && n > 0; n-- {
		if size += 4; size > len(p.Data) {
			return errTruncated
		}
		size += int(binary.LittleEndian.Uint32(p.Data[size-4:]))
	}
	if size > len(p.Data) {
		return errTruncated
	}
	p.Data = p.Data[size:]
	return nil
}

// Lengths implements LengthReader.
func (p *PlainDecoder) Lengths(out []int32) error {
	for i := range out {
		before := len(p.Data)
		if err := p.Skip(1); err != nil {
			return err
		}
		out[i] = int32(before - len(p.Data) - 4)
	}
	return nil
}

// PlainSize returns the size of a range of values in the plain encoding.
func (v *Values) PlainSize(from, to int) int {
	if v.Width > 0 {
		return (to - from) * v.Width
	}
	return len(v.rangeBytes(from, to)) + 4*(to-from)
}

// AppendPlain appends a range of values to b in the plain encoding.
func (v *Values) AppendPlain(b []byte, from, to int) []byte {
	if v.Width > 0 {
		return append(b, v.rangeBytes(from, to)...)
	}
	b = slices.Grow(b, v.PlainSize(from, to)+slack)
	out, at := b[:cap(b)], len(b)
	data, offsets := v.Data.Buf(), v.Offsets()[from:to+1]
	for i, end := range offsets[1:] {
		n := int(end - offsets[i])
		binary.LittleEndian.PutUint32(out[at:], uint32(n))
		copyValue(out, at+4, data, int(offsets[i]), n)
		at += 4 + n
	}
	return out[:at]
}
