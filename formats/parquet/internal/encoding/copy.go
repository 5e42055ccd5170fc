package encoding

import (
	"encoding/binary"
	"math"
)

// slack is the spare room after the data of a Values, which a copy may overwrite.
const slack = 64

// copyValue copies n bytes into a buffer that has slack. Most values are short, and copying a fixed
// 32 bytes for a short value takes two instructions instead of a call.
func copyValue(out []byte, to int, data []byte, from, n int) {
	const short = 32
	if n > short || from+short > cap(data) {
		copy(out[to:], data[from:from+n])
		return
	}
	dst, src := (*[short]byte)(out[to:to+short]), (*[short]byte)(data[from:from+short])
	*(*[16]byte)(dst[:]) = [16]byte(src[:])
	*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
}

// writablePart returns the part of out that 32-bit offsets can address, and that has slack after it.
func writablePart(out []byte) []byte { return out[:min(max(len(out)-slack, 0), math.MaxInt32)] }

// copyPlain copies plain-encoded byte arrays from data to out, starting at offsets[0], and fills in
// the other offsets. It stops early when it nears the end of out or data. It returns the number of
// values copied, and the bytes of data that they took.
func copyPlain(out []byte, offsets []int32, data []byte) (copied, at int) {
	room := writablePart(out)
	switch {
	case len(room) == 0:
		return 0, 0
	case hasAVX2:
		return copyPlainAVX2(room, offsets, data)
	}
	to, ends := int(offsets[0]), offsets[1:]
	for i := range ends {
		if at+4 > len(data) {
			return i, at
		}
		n := int(binary.LittleEndian.Uint32(data[at : at+4]))
		if n > len(data)-at-4 || n > len(room)-to {
			return i, at
		}
		copyValue(out, to, data, at+4, n)
		at, to = at+4+n, to+n
		ends[i] = int32(to)
	}
	return len(ends), at
}

// copyIndexed is like copyPlain, but copies values of a dictionary. It also stops at an index that
// is out of range.
func copyIndexed(out []byte, offsets []int32, dictionary *Values, indexes []uint32) (copied int) {
	room, data, starts := writablePart(out), dictionary.Data.Buf(), dictionary.Offsets()
	to, ends := int(offsets[0]), offsets[1:][:len(indexes)]
	switch {
	case len(room) == 0:
		return 0
	case hasAVX2:
		return copyIndexedAVX2(room, offsets, data, starts, indexes)
	}
	for i, index := range indexes {
		if int(index)+1 >= len(starts) {
			return i
		}
		from, end := int(starts[index]), int(starts[int(index)+1])
		if end-from > len(room)-to {
			return i
		}
		copyValue(out, to, data, from, end-from)
		to += end - from
		ends[i] = int32(to)
	}
	return len(indexes)
}
