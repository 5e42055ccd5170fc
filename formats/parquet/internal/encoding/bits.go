package encoding

import "encoding/binary"

// loadWord returns the first eight bytes of b as a little-endian number, padded with zeros if b is shorter.
func loadWord(b []byte) (word uint64) {
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	for i, c := range b {
		word |= uint64(c) << (8 * i)
	}
	return word
}

// unpack fills out with the bit-packed numbers that start at the given bit of data.
func unpack(out []uint32, data []byte, bit, width uint) {
	done := unpackVector(out, data[bit>>3:], bit&7, width)
	unpackWords(out[done:], data, bit+uint(done)*width, width)
}

// unpackVector unpacks as many groups of eight numbers as AVX2 can, and returns how many numbers
// that was. bit must be below 8. Each number must lie within four bytes, which limits the width to 25.
func unpackVector(out []uint32, data []byte, bit, width uint) (done int) {
	const reach = 32 // the bytes that the loads for one group may touch
	if !hasAVX2 || width == 0 || width > 25 || len(out) < 8 || len(data) < reach {
		return 0
	}
	groups := len(out) / 8
	if (groups-1)*int(width)+reach > len(data) {
		groups = (len(data)-reach)/int(width) + 1
	}
	unpackAVX2(&out[0], &data[0], groups, bit, width)
	return 8 * groups
}

// unpackWords is the portable form of unpack. A 64-bit load at any bit yields at least 57 usable
// bits, which is four numbers of up to 14 bits, or two of up to 28.
func unpackWords(out []uint32, data []byte, bit, width uint) {
	mask := uint32(1<<width - 1)
	width &= 63 // This changes nothing, but lets the compiler drop its checks for an oversized shift.
	for ; width <= 14 && len(out) >= 4; out, bit = out[4:], bit+4*width {
		word := loadWord(data[bit>>3:]) >> (bit & 7)
		out[0] = uint32(word) & mask
		word >>= width
		out[1] = uint32(word) & mask
		word >>= width
		out[2] = uint32(word) & mask
		out[3] = uint32(word>>width) & mask
	}
	for ; width <= 28 && len(out) >= 2; out, bit = out[2:], bit+2*width {
		word := loadWord(data[bit>>3:]) >> (bit & 7)
		out[0], out[1] = uint32(word)&mask, uint32(word>>width)&mask
	}
	for i := range out {
		out[i] = uint32(loadWord(data[bit>>3:])>>(bit&7)) & mask
		bit += width
	}
}

// pack is the inverse of unpack. out must have four spare bytes, which pack may overwrite.
func pack(out []byte, numbers []uint32, width uint) {
	var word uint64
	var bits uint
	for _, n := range numbers {
		word |= uint64(n) << (bits & 63)
		if bits += width; bits >= 32 {
			binary.LittleEndian.PutUint32(out, uint32(word))
			out, word, bits = out[4:], word>>32, bits-32
		}
	}
	binary.LittleEndian.PutUint32(out, uint32(word))
}

// AppendBits appends a bitmap of flags, which are 0 or 1, to b.
func AppendBits(b, flags []byte) []byte {
	start := len(b)
	b = append(b, make([]byte, (len(flags)+7)/8)...)
	PackBits(b[start:], flags)
	return b
}

// PackBits fills a bitmap from flags, which are 0 or 1. The multiplication
// gathers the low bits of eight bytes in the top one.
func PackBits(bitmap, flags []byte) {
	for i := range bitmap {
		bitmap[i] = byte(loadWord(flags[8*i:]) * 0x0102040810204080 >> 56)
	}
}

// copyBits copies n bits into a bitmap. The bitmap must be zero from the bit to on, and must have
// eight spare bytes at its end.
func copyBits(bitmap []byte, to uint, data []byte, from, n uint) {
	for n > 0 {
		step := min(n, 56) // This many bits fit in one word, at any offset within a byte.
		word := loadWord(data[from>>3:]) >> (from & 7) & (1<<step - 1)
		binary.LittleEndian.PutUint64(bitmap[to>>3:], uint64(bitmap[to>>3])|word<<(to&7))
		to, from, n = to+step, from+step, n-step
	}
}

// Fill sets every element of s to v. It sets the first few in a loop, and then doubles the filled
// part with each copy.
func Fill[T any](s []T, v T) {
	const firstElements = 32
	for i := range s[:min(len(s), firstElements)] {
		s[i] = v
	}
	for n := firstElements; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}
