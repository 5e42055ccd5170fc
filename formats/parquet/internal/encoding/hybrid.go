package encoding

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// HybridDecoder decodes the RLE/bit-packing hybrid encoding of levels and dictionary indexes. The
// data is a sequence of runs, each of which starts with a varint:
//
//	count<<1       an RLE run: one number, in whole bytes, that is repeated count times
//	groups<<1 | 1  a bit-packed run: groups of eight numbers of bitWidth bits each
type HybridDecoder struct {
	rest     []byte
	bitWidth int

	runLeft  int    // the numbers left in the current run
	runValue uint32 // the number that an RLE run repeats
	packed   []byte // the data of a bit-packed run; nil in an RLE run
	bit      int    // position in packed
}

// NewHybridDecoder decodes numbers of at most 32 bits from data.
func NewHybridDecoder(data []byte, width int) HybridDecoder {
	return HybridDecoder{rest: data, bitWidth: width}
}

// Clone returns a decoder with its own copy of the data. Nothing must have been read from r.
func (r *HybridDecoder) Clone() HybridDecoder {
	return NewHybridDecoder(bytes.Clone(r.rest), r.bitWidth)
}

// nextRun consumes up to n numbers of the current run, and returns how many. If that run is
// exhausted, it first starts the next one.
func (r *HybridDecoder) nextRun(n int) (int, error) {
	for r.runLeft == 0 {
		header, size := binary.Uvarint(r.rest)
		if size <= 0 || header > math.MaxUint32 {
			return 0, errTruncated
		}
		r.rest = r.rest[size:]
		r.runLeft, r.packed, r.runValue = int(header>>1), nil, 0
		if header&1 == 0 { // an RLE run
			if size = (r.bitWidth + 7) / 8; size > len(r.rest) {
				return 0, errTruncated
			}
			r.runValue, r.rest = uint32(loadWord(r.rest[:size])), r.rest[size:]
		} else if r.runLeft *= 8; r.bitWidth > 0 {
			// Some writers leave out the padding of the last run.
			size = min(r.runLeft/8*r.bitWidth, len(r.rest))
			r.packed, r.bit = r.rest, 0
			r.runLeft = size * 8 / r.bitWidth
			r.rest = r.rest[size:]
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

// ReadBits copies the next n numbers, which must be one bit wide, into a bitmap. The copy starts
// at the bit position at. The bitmap must be zero from there, and must have eight spare bytes at its end.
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

// AppendHybrid appends numbers to b in the encoding that [HybridDecoder] decodes.
func AppendHybrid(b []byte, numbers []uint32, width int) []byte {
	// An RLE run must replace at least 8 numbers and about 64 packed bits. A shorter run saves too
	// little to be worth a branch in the reader.
	minRunLength := max(8, 64/max(width, 1))
	packed := 0 // the first number that has not been written yet
	isOneRun := allEqual(numbers)
	for i := 0; i < len(numbers); {
		n := len(numbers)
		if !isOneRun {
			n = runLength(numbers[i:])
		}
		if n < minRunLength && n < len(numbers) {
			i += 8 // A bit-packed run consists of whole groups.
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

// allEqual reports whether all numbers are the same, as the levels of a page without NULLs are. It
// compares the slice with itself shifted by one, which is much faster than a loop.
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
