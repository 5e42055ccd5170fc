package encoding

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Runs decodes the hybrid encoding of levels and dictionary indexes: runs that
// repeat one number, and runs of bit-packed numbers.
type Runs struct {
	rest  []byte
	width int

	left   int    // numbers in the current run
	value  uint32 // what it repeats, unless it is packed
	packed []byte
	bit    int // position in packed
}

// NewRuns decodes numbers of at most 32 bits from data.
func NewRuns(data []byte, width int) Runs { return Runs{rest: data, width: width} }

// Clone returns runs that have a copy of the data of r, which must be unread.
func (r *Runs) Clone() Runs { return NewRuns(bytes.Clone(r.rest), r.width) }

// take claims up to n numbers of one run.
func (r *Runs) take(n int) (int, error) {
	for r.left == 0 {
		header, size := binary.Uvarint(r.rest)
		if size <= 0 || header > math.MaxUint32 {
			return 0, errShort
		}
		r.rest, r.left, r.packed, r.value = r.rest[size:], int(header>>1), nil, 0
		if header&1 == 0 {
			if size = (r.width + 7) / 8; size > len(r.rest) {
				return 0, errShort
			}
			r.value, r.rest = uint32(load(r.rest[:size])), r.rest[size:]
		} else if r.left *= 8; r.width > 0 {
			// Some writers leave out the padding of the last run.
			size = min(r.left/8*r.width, len(r.rest))
			r.packed, r.bit, r.left, r.rest = r.rest, 0, size*8/r.width, r.rest[size:]
		}
	}
	n = min(n, r.left)
	r.left -= n
	return n, nil
}

// Read fills out with the next numbers.
func (r *Runs) Read(out []uint32) error {
	for len(out) > 0 {
		n, err := r.take(len(out))
		if err != nil {
			return err
		}
		if r.packed == nil {
			Fill(out[:n], r.value)
		} else {
			unpack(out[:n], r.packed, uint(r.bit), uint(r.width))
			r.bit += n * r.width
		}
		out = out[n:]
	}
	return nil
}

// Skip passes over the next n numbers.
func (r *Runs) Skip(n int) error {
	for n > 0 {
		step, err := r.take(n)
		if err != nil {
			return err
		}
		n, r.bit = n-step, r.bit+step*r.width
	}
	return nil
}

// ReadBits copies the next n numbers, which are one bit wide, into a bitmap. From
// at on, that must be zero and have eight bytes to spare.
func (r *Runs) ReadBits(bitmap []byte, at, n int) error {
	for end := at + n; at < end; at += n {
		var err error
		switch n, err = r.take(end - at); {
		case err != nil:
			return err
		case r.packed != nil:
			copyBits(bitmap, uint(at), r.packed, uint(r.bit), uint(n))
			r.bit += n
		case r.value > 1:
			return ErrLevel
		case r.value == 1:
			bitutil.SetBitsTo(bitmap, int64(at), int64(n), true)
		}
	}
	return nil
}

// ErrLevel means that a level is above what the schema allows.
const ErrLevel = Damage("a page has levels that do not fit the schema")

// Below counts the levels that are lower than the given one.
func Below(levels []uint32, level uint32) (n int) {
	if groups := len(levels) / 8; vectors && groups > 0 {
		n, levels = belowAVX2(&levels[0], groups, level), levels[8*groups:]
	}
	for _, l := range levels {
		if l < level {
			n++
		}
	}
	return n
}

// AppendRuns appends numbers to b in the encoding that Runs decodes.
func AppendRuns(b []byte, numbers []uint32, width int) []byte {
	// A shorter run saves too little to be worth a branch in the reader.
	shortest := max(8, 64/max(width, 1))
	packed, alike := 0, allAlike(numbers)
	for i := 0; i < len(numbers); {
		n := len(numbers)
		if !alike {
			n = runLength(numbers[i:])
		}
		if n < shortest && n < len(numbers) {
			i += 8
			continue
		}
		b = appendPackedRun(b, numbers[packed:i], width)
		b = binary.AppendUvarint(b, uint64(n)<<1)
		b = binary.LittleEndian.AppendUint32(b, numbers[i])[:len(b)+(width+7)/8]
		i += n
		packed = i
	}
	return appendPackedRun(b, numbers[packed:], width)
}

// allAlike is quick for the levels of a page without NULLs: they equal themselves, shifted by one.
func allAlike(numbers []uint32) bool {
	b := arrow.GetBytes(numbers)
	return len(b) > 0 && bytes.Equal(b[4:], b[:len(b)-4])
}

func runLength(numbers []uint32) int {
	for i, n := range numbers {
		if n != numbers[0] {
			return i
		}
	}
	return len(numbers)
}

func appendPackedRun(b []byte, numbers []uint32, width int) []byte {
	if len(numbers) == 0 {
		return b
	}
	groups := (len(numbers) + 7) / 8
	b = binary.AppendUvarint(b, uint64(groups)<<1|1)
	start := len(b)
	b = append(b, make([]byte, groups*width+4)...)
	pack(b[start:], numbers, uint(width))
	return b[:len(b)-4]
}
