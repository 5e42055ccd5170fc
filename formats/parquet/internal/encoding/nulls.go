package encoding

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Spread lengthens v to n values by opening a gap for each NULL. The existing values move to the
// slots whose bit is set in valid, and the other slots become zero or empty. It works in place,
// from back to front.
func (v *Values) Spread(valid []byte, n int) {
	unmoved := v.Len
	if v.Width == 0 {
		v.extendOffsets(n - unmoved)
		spreadOffsets(v.Offsets(), valid, unmoved)
		return
	}
	v.Extend(n - unmoved)
	switch data := v.Data.Bytes(); v.Width {
	case 1:
		spread(data, valid, unmoved)
	case 4:
		spread(Cast[uint32](data), valid, unmoved)
	case 8:
		spread(Cast[uint64](data), valid, unmoved)
	case 16:
		spread(Cast[[2]uint64](data), valid, unmoved)
	default:
		for i := n - 1; i >= unmoved; i-- {
			if bitutil.BitIsSet(valid, i) {
				unmoved--
				copy(v.At(i), v.At(unmoved))
			} else {
				clear(v.At(i))
			}
		}
	}
}

// spread moves the first unmoved elements of values to their slots. It takes 64 slots at a time,
// and visits only their set bits. NULLs are hard to predict, so a branch on each slot would be slow.
func spread[T any](values []T, valid []byte, unmoved int) {
	var kept [64]T
	for end := len(values); end > unmoved; end = (end - 1) &^ 63 {
		first := (end - 1) &^ 63
		word, rows := loadWord(valid[first>>3:])&(1<<(end-first)-1), values[first:end]
		n := bits.OnesCount64(word)
		unmoved -= n
		copy(kept[:n], values[unmoved:])
		clear(rows)
		for _, value := range kept[:n] {
			rows[bits.TrailingZeros64(word)] = value
			word &= word - 1
		}
	}
}

// spreadOffsets is spread for values of varying length. Only the offsets change: a NULL repeats
// the offset before it.
func spreadOffsets(offsets []int32, valid []byte, unmoved int) {
	for end := len(offsets) - 1; end > unmoved; end = (end - 1) &^ 63 {
		first := (end - 1) &^ 63
		word, ends := loadWord(valid[first>>3:])<<(first+64-end), offsets[first+1:end+1]
		for i := len(ends) - 1; i >= 0; i-- {
			ends[i] = offsets[unmoved]
			unmoved -= int(word >> 63)
			word <<= 1
		}
	}
}

// Compact is the inverse of Spread. Of the last len(levels) values, it keeps only those whose
// level equals keep.
func (v *Values) Compact(levels []uint32, keep uint32) {
	first := v.Len - len(levels)
	var kept int
	switch data := v.rangeBytes(first, v.Len); v.Width {
	case 0:
		kept = compactBytes(v.Data.Bytes(), v.Offsets()[first:], levels, keep)
	case 4:
		kept = compact(Cast[uint32](data), levels, keep)
	case 8:
		kept = compact(Cast[uint64](data), levels, keep)
	default:
		for i, level := range levels {
			if level == keep {
				copy(data[kept*v.Width:], data[i*v.Width:][:v.Width])
				kept++
			}
		}
	}
	v.truncate(first + kept)
}

func compact[T uint32 | uint64](values []T, levels []uint32, keep uint32) (kept int) {
	for i, level := range levels {
		values[kept] = values[i]
		if level == keep {
			kept++
		}
	}
	return kept
}

// compactBytes is compact for variable-length values. It moves no data until it meets a NULL that
// occupies bytes.
func compactBytes(data []byte, offsets []int32, levels []uint32, keep uint32) (kept int) {
	start := offsets[0]
	for i, level := range levels {
		end := offsets[i+1]
		if level == keep {
			to := offsets[kept]
			if to != start {
				copy(data[to:], data[start:end])
			}
			kept++
			offsets[kept] = to + end - start
		}
		start = end
	}
	return kept
}
