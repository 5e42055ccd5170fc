package render

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
)

// A validity records which rows of an array are not NULL.
type validity struct {
	bitmap []byte // nil if no row is NULL, or if every row is
	offset int
	all    bool // no row is NULL
}

func validityOf(arr arrow.Array) validity {
	if nulls := arr.NullN(); nulls == 0 || nulls == arr.Len() {
		return validity{all: nulls == 0}
	}
	return validity{bitmap: arr.NullBitmapBytes(), offset: arr.Data().Offset()}
}

// firstBits returns a word whose lowest n bits are set.
func firstBits(n int) uint64 { return ^uint64(0) >> (64 - n) }

// word returns the validity bits of n rows, starting at first. n is at most 64.
func (v validity) word(first, n int) uint64 {
	mask := firstBits(n)
	if v.all {
		return mask
	} else if v.bitmap == nil {
		return 0
	}
	return bitsAt(v.bitmap, v.offset+first) & mask
}

// bitsAt returns 64 bits of a bitmap, with zeros past its end.
func bitsAt(bitmap []byte, at int) uint64 {
	b, shift := bitmap[at>>3:], at&7
	if len(b) < 9 {
		b = append(make([]byte, 0, 9), b...)[:9]
	}
	return binary.LittleEndian.Uint64(b)>>shift | uint64(b[8])<<(64-shift)
}

// ValidRows yields the rows of arr that are not NULL, and spends no time on the others.
func ValidRows(arr arrow.Array) iter.Seq[int] {
	return func(yield func(int) bool) {
		v, rows := validityOf(arr), arr.Len()
		for first := 0; first < rows; first += 64 {
			for w := v.word(first, min(64, rows-first)); w != 0; w &= w - 1 {
				if !yield(first + bits.TrailingZeros64(w)) {
					return
				}
			}
		}
	}
}
