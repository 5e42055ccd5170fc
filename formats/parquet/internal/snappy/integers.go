package snappy

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/s2"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// EncodeIntegers returns the block of a page that has integers of eight bytes from
// start on, in a buffer of package pool. It returns nil if many of them equal their
// neighbour, or differ from it in the high four bytes.
//
// Such an integer is a literal of its low bytes and a copy of the others. A general
// encoder comes to the same, but takes several times as long to find it.
func EncodeIntegers(page []byte, start int) []byte {
	numbers := page[start:]
	low := literalWidth(numbers)
	if low == 0 {
		return nil
	}
	head := s2.EncodeSnappy(nil, page[:start+8])
	_, lengthBytes := binary.Uvarint(head)
	block := pool.Get(binary.MaxVarintLen32 + len(head) + len(numbers)/8*9 + 16)
	n := binary.PutUvarint(block, uint64(len(page)))
	n += copy(block[n:], head[lengthBytes:])
	return block[:n+putIntegers(block[n:], numbers, low)]
}

// sampleStride is one that cycles are unlikely to share.
const sampleStride = 8 * 61

// literalWidth says how many bytes to take as a literal, so that the others have only some
// hundreds of values, or 0 if that cannot be.
func literalWidth(numbers []byte) int {
	const copiedBits = 9
	var far, equal, pairs, sum int
	for at := 0; at+16 <= len(numbers); at, pairs = at+sampleStride, pairs+1 {
		differ := bits.Len64(binary.LittleEndian.Uint64(numbers[at:]) ^ binary.LittleEndian.Uint64(numbers[at+8:]))
		if sum += min(differ, 32); differ > 32 {
			far++
		} else if differ == 0 {
			equal++
		}
	}
	if len(numbers)%8 != 0 || 32*far >= pairs || 8*equal > pairs {
		return 0
	}
	return max((sum/pairs+2-copiedBits+7)/8, 1) // Two numbers differ in fewer bits than all do.
}

// putIntegers encodes all numbers but the first. Each is copied from the last one
// that had the same high bytes, or else from its neighbour.
func putIntegers(out, numbers []byte, low int) (n int) {
	const slotBits, reach = 12, 1<<13 - 1
	var lastSeen [1 << slotBits]uint16 // the low bits of an index, which is only a guess
	at := func(i int) uint64 { return binary.LittleEndian.Uint64(numbers[8*i : 8*i+8]) }
	shift, previous := uint(8*low)&63, at(0)
	for i := 1; i < len(numbers)/8; i++ {
		v, to := at(i), (*[16]byte)(out[n:n+16])
		slot := &lastSeen[(v>>shift)*0x9E3779B97F4A7C15>>(64-slotBits)]
		back := int(uint16(i) - *slot)
		*slot = uint16(i)
		binary.LittleEndian.PutUint64(to[1:], v)
		if uint(back-1) >= reach || (v^at(i-back))>>shift != 0 || v == previous {
			n += encodeAgainstPrevious(to, v^previous)
		} else {
			far := (1<<8 - 1 - back) >> 63 // Distances are random, so this must not branch.
			tag := (back>>5<<5|(4-low)<<2|tagCopy1)&^far | ((7-low)<<2|tagCopy2)&far
			to[0] = literalTag(low)
			binary.LittleEndian.PutUint32(to[(1+low)&7:], uint32(back<<11|tag))
			n += 3 + low - far
		}
		previous = v
	}
	return n
}

func literalTag(length int) byte { return byte(length-1)<<2 + tagLiteral }

// encodeAgainstPrevious finishes the elements of a number that stands at to[1], given the
// bits in which it differs from the one before. It returns their size.
func encodeAgainstPrevious(to *[16]byte, differ uint64) int {
	low := (bits.Len64(differ) + 7) / 8
	switch {
	case low == 0:
		to[0], to[1] = (8-4)<<2|tagCopy1, 8
		return 2
	case low > 4: // No copy is shorter than four bytes.
		to[0] = literalTag(8)
		return 9
	}
	to[0], to[1+low], to[2+low] = literalTag(low), byte(4-low)<<2|tagCopy1, 8
	return 3 + low
}
