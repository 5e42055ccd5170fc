package encoding

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// HybridDecoder decodes the hybrid encoding of levels and dictionary indexes: runs that
// repeat one number, and runs of bit-packed numbers.
type HybridDecoder struct {
	rest     []byte
	bitWidth int

	runLeft  int    // numbers in the current run
	runValue uint32 // what it repeats, unless it is packed
	packed   []byte
	bit      int // position in packed
}

// NewHybridDecoder decodes numbers of at most 32 bits from data.
func NewHybridDecoder(data []byte, width int) HybridDecoder {
	return HybridDecoder{rest: data, bitWidth: width}
}

// Clone returns runs that have a copy of the data of r, which must be unread.
func (r *HybridDecoder) Clone() HybridDecoder {
	return NewHybridDecoder(bytes.Clone(r.rest), r.bitWidth)
}

// nextRun claims up to n numbers of one run.
func (r *HybridDecoder) nextRun(n int) (int, error) {
	for r.runLeft == 0 {
		header, size := binary.Uvarint(r.rest)
		if size <= 0 || header > math.MaxUint32 {
			return 0, errTruncated
		}
		r.rest, r.runLeft, r.packed, r.runValue = r.rest[size:], int(header>>1), nil, 0
		if header&1 == 0 {
			if size = (r.bitWidth + 7) / 8; size > len(r.rest) {
				return 0, errTruncated
			}
			r.runValue, r.rest = uint32(loadWord(r.rest[:size])), r.rest[size:]
		} else if r.runLeft *= 8; r.bitWidth > 0 {
			// Some writers leave out the padding of the last run.
			size = min(r.runLeft/8*r.bitWidth, len(r.rest))
			r.packed, r.bit, r.runLeft, r.rest = r.rest, 0, size*8/r.bitWidth, r.rest[size:]
		}
	}
	n = min(n, r.runLeft)
	r.runLeft -= n
	return n, nil
}

// Read fills out with the next numbers.
func (r *HybridDecoder) Read(out []uint32) error {
	for len(out) > 0 {
		n, err := r.nextRun(len(out))
		if err != nil {
			return err
		}
		if r.packed == nil {
			Fill(out[:n], r.runValue)
		} else {
			unpack(out[:n], r.packed, uint(r.bit), uint(r.bitWidth))
			r.bit += n * r.bitWidth
		}
		out = out[n:]
	}
	return nil
}

// Skip passes over the next n numbers.
func (r *HybridDecoder) Skip(n int) error {
	for n > 0 {
		step, err := r.nextRun(n)
		if err != nil {
			return err
		}
		n, r.bit = n-step, r.bit+step*r.bitWidth
	}
	return nil
}

// ReadBits copies the next n numbers, which are one bit wide, into a bitmap. From
// at on, that must be zero and have eight bytes to spare.
func (r *HybridDecoder) ReadBits(bitmap []byte, at, n int) error {
	for end := at + n; at < end; at += n {
		var err error
		switch n, err = r.nextRun(end - at); {
		case err != nil:
			return err
		case r.packed != nil:
			copyBits(bitmap, uint(at), r.packed, uint(r.bit), uint(n))
			r.bit += n
		case r.runValue > 1:
			return ErrLevel
		case r.runValue == 1:
			bitutil.SetBitsTo(bitmap, int64(at), int64(n), true)
		}
	}
	return nil
}

// ErrLevel means that a level is above what the schema allows.
const ErrLevel = CorruptError("a page has levels that do not fit the schema")

// CountBelow counts the levels that are lower than the given one.
func CountBelow(levels []uint32, level uint32) (n int) {
	if groups := len(levels) / 8; hasAVX2 && groups > 0 {
		n, levels = belowAVX2(&levels[0], groups, level), levels[8*groups:]
	}
	for _, l := range levels {
		if l < level {
			n++
		}
	}
	return n
}

// AppendHybrid appends numbers to b in the encoding that Runs decodes.
func AppendHybrid(b []byte, numbers []uint32, width int) []byte {
	// A shorter run saves too little to be worth a branch in the reader.
	shortest := max(8, 64/max(width, 1))
	packed, alike := 0, allEqual(numbers)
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

// allEqual is quick for the levels of a page without NULLs: they equal themselves, shifted by one.
func allEqual(numbers []uint32) bool {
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
