package snappy

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/s2"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// EncodeIntegers encodes a page whose bytes from start on are 8-byte integers. The caller returns
// the block with [pool.Put]. The result is nil if the integers do not suit this encoder: if many of
// them equal their neighbor, or differ from it in the high four bytes.
//
// Each integer becomes a literal of its low bytes and a copy of its high bytes. A general encoder
// arrives at the same elements, but takes several times as long to find them.
func EncodeIntegers(page []byte, start int) []byte {
	numbers := page[start:]
	low := literalWidth(numbers)
	if low == 0 {
		return nil
	}
	// The levels and the first integer go through the general encoder.
	head := s2.EncodeSnappy(nil, page[:start+8])
	_, lengthBytes := binary.Uvarint(head)
	// An integer takes at most 9 bytes, and putIntegers writes through a window of 16.
	block := pool.Get(binary.MaxVarintLen32 + len(head) + len(numbers)/8*9 + 16)
	n := binary.PutUvarint(block, uint64(len(page)))
	n += copy(block[n:], head[lengthBytes:])
	return block[:n+putIntegers(block[n:], numbers, low)]
}

// sampleStride is the distance in bytes between samples. It is a prime number of integers, so that
// it is unlikely to coincide with a cycle in the data.
const sampleStride = 8 * 61

// literalWidth returns how many low bytes of each integer to store as a literal, so that the high
// bytes take only a few hundred distinct values. It returns 0 if a sample shows that no width does.
func literalWidth(numbers []byte) int {
	const copiedBits = 9 // the varying bits that may be left to the copy
	// Of the sampled pairs of neighbors, far counts those that differ in the high four bytes.
	// sum adds up the number of low bits in which each pair differs.
	var far, equal, pairs, sum int
	for at := 0; at+16 <= len(numbers); at, pairs = at+sampleStride, pairs+1 {
		differ := bits.Len64(binary.LittleEndian.Uint64(numbers[at:]) ^ binary.LittleEndian.Uint64(numbers[at+8:]))
		sum += min(differ, 32)
		if differ > 32 {
			far++
		} else if differ == 0 {
			equal++
		}
	}
	tooManyFar, tooManyEqual := 32*far >= pairs, 8*equal > pairs
	if len(numbers)%8 != 0 || tooManyFar || tooManyEqual {
		return 0
	}
	varyingBits := sum/pairs + 2 // Two neighbors differ in fewer bits than the whole page does.
	return max((varyingBits-copiedBits+7)/8, 1)
}

// putIntegers encodes all integers but the first into out, and returns the bytes written. The high
// bytes of each are copied from the latest integer that had the same ones, or else from its neighbor.
func putIntegers(out, numbers []byte, low int) (n int) {
	const slotBits = 12
	const reach = 1<<13 - 1            // how many integers back the 16-bit offset of a copy can point
	var lastSeen [1 << slotBits]uint16 // by hash of the high bytes: the low bits of an index, which must be verified
	at := func(i int) uint64 { return binary.LittleEndian.Uint64(numbers[8*i : 8*i+8]) }
	shift, previous := uint(8*low)&63, at(0)
	for i := 1; i < len(numbers)/8; i++ {
		v, to := at(i), (*[16]byte)(out[n:n+16])
		slot := &lastSeen[(v>>shift)*0x9E3779B97F4A7C15>>(64-slotBits)]
		back := int(uint16(i) - *slot)
		*slot = uint16(i)
		binary.LittleEndian.PutUint64(to[1:], v)
		// Use the neighbor if the candidate is out of reach or has other high bytes, or if v repeats.
		if uint(back-1) >= reach || (v^at(i-back))>>shift != 0 || v == previous {
			n += encodeAgainstPrevious(to, v^previous)
		} else {
			// far is -1 if the distance needs a copy2, and 0 if a copy1 reaches. Distances are
			// random, so the choice must not be a branch.
			far := (1<<8 - 1 - back) >> 63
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

// encodeAgainstPrevious completes the elements of an integer that has been stored at to[1], given
// its XOR with the previous integer. It returns the size of the elements.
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
