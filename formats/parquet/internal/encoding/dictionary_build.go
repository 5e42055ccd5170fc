package encoding

import (
	"bytes"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/runtime/pool"
)

const (
	maxDictionaryBytes  = 4 << 20            // A reader holds one dictionary for each column.
	fibonacciMultiplier = 0x9E3779B97F4A7C15 // 2^64 divided by the golden ratio, for multiplicative hashing
)

// BuildDictionary returns the distinct values of v, and fills indexes with the position of each value
// among them. It returns nil if too few values repeat for a dictionary to pay.
func (v *Values) BuildDictionary(indexes []uint32) *Values {
	if v.Len == 0 || !v.sampleHasRepeats(indexes) {
		return nil
	}
	return v.distinct(indexes, v.Len/2)
}

// sampleHasRepeats avoids building a dictionary of values that are nearly all distinct. It samples one
// value from each stretch of consecutive values. The position within the stretch is pseudo-random,
// so that the sample also notices values that repeat in a cycle.
func (v *Values) sampleHasRepeats(scratch []uint32) bool {
	const stretch = 16
	const minSampleSize = 256 // With fewer values, the full attempt is cheap and the sample says little.
	picks := scratch[:v.Len/stretch]
	if len(picks) < minSampleSize {
		return true
	}
	for i := range picks {
		// Hash i in two rounds, and use the hash as the position within stretch i.
		hash := uint64(i) * fibonacciMultiplier
		picks[i] = uint32(i*stretch) + uint32((hash^hash>>32)*fibonacciMultiplier>>32)%stretch
	}
	sample := NewValues(pool.Allocator, v.Width)
	defer sample.Release()
	_ = sample.gather(v, picks) // It cannot fail: the picks are in range, and a part of v fits wherever v does.
	// A sample has far fewer repeats than the whole, so it passes if one value in 16 is a repeat.
	maxDistinct := len(picks) * 15 / 16
	found := sample.distinct(picks, maxDistinct)
	defer found.Release()
	return found != nil
}

// distinct does the work of BuildDictionary. It returns nil if there are more than limit distinct
// values, or if they take more than maxDictionaryBytes.
func (v *Values) distinct(indexes []uint32, limit int) *Values {
	// The hash table uses open addressing and is at most half full. A slot holds a position in found
	// plus one, or zero if it is empty.
	const slotBytes = 4
	log2Slots := bits.Len(uint(2*limit + 1))
	buf := pool.Get(slotBytes << log2Slots)
	defer pool.Put(buf)
	clear(buf)
	table, found := Cast[uint32](buf), NewValues(pool.Allocator, v.Width)
	// The top bits of a hash choose its slot. The loops mask this shift with 63, which changes
	// nothing but lets the compiler drop its check for an oversized shift.
	shift := uint(64 - log2Slots)
	var ok bool
	switch v.Width {
	case 4:
		ok = indexWords[uint32](v, found, table, shift, indexes, limit)
	case 8:
		ok = indexWords[uint64](v, found, table, shift, indexes, limit)
	default:
		ok = indexBytes(v, found, table, shift, indexes, limit)
	}
	if !ok {
		found.Release()
		return nil
	}
	return found
}

// indexWords is the loop of distinct for values of 4 or 8 bytes. It reports whether it kept within the limits.
func indexWords[T uint32 | uint64](v, found *Values, table []uint32, shift uint, indexes []uint32, limit int) bool {
	distinctWords, n := Cast[T](found.Extend(limit)), 0
	for i, word := range Cast[T](v.Data.Bytes()) {
		slot := int(uint64(word) * fibonacciMultiplier >> (shift & 63))
		for table[slot] != 0 && distinctWords[table[slot]-1] != word {
			slot = (slot + 1) & (len(table) - 1)
		}
		if table[slot] == 0 {
			if n == limit {
				return false
			}
			distinctWords[n] = word
			n++
			table[slot] = uint32(n)
		}
		indexes[i] = table[slot] - 1
	}
	found.truncate(n)
	return found.Data.Len() <= maxDictionaryBytes
}

// A valuePrefix is the length and the first eight bytes of a value. It identifies a short value completely.
type valuePrefix struct {
	word uint64
	len  int
}

// indexBytes is the loop of distinct for values of any other width.
func indexBytes(v, found *Values, table []uint32, shift uint, indexes []uint32, limit int) bool {
	buf := pool.Get(limit * int(unsafe.Sizeof(valuePrefix{})))
	defer pool.Put(buf)
	prefixes, data := Cast[valuePrefix](buf), v.Data.Buf()
	var offsets []int32
	if v.Width == 0 { // The values vary in length.
		offsets = v.Offsets()
	}
	for i := range v.Len {
		from, to := i*v.Width, (i+1)*v.Width
		if offsets != nil {
			from, to = int(offsets[i]), int(offsets[i+1])
		}
		value := data[from:to]
		// The load may run past a short value, so the mask keeps only the value's own bytes.
		prefix := valuePrefix{loadWord(data[from:]) & (1<<(8*min(len(value), 8)) - 1), len(value)}
		hash := prefix.word * fibonacciMultiplier
		if prefix.len > 8 {
			hash = xxh3.Hash(value)
		}
		slot := int(hash >> (shift & 63))
		for ; table[slot] != 0; slot = (slot + 1) & (len(table) - 1) {
			if k := int(table[slot] - 1); prefixes[k] == prefix && (prefix.len <= 8 || bytes.Equal(found.At(k), value)) {
				break
			}
		}
		if table[slot] == 0 {
			if found.Len == limit || found.Data.Len()+len(value) > maxDictionaryBytes {
				return false
			}
			prefixes[found.Len] = prefix
			_ = found.Append(value) // It cannot fail, because the total is within maxDictionaryBytes.
			table[slot] = uint32(found.Len)
		}
		indexes[i] = table[slot] - 1
	}
	return true
}
