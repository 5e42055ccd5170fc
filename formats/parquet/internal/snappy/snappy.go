// Package snappy decodes Snappy blocks, which is most of the work of a Parquet scan,
// and encodes those of integers.
//
// Columns compress to elements of a few bytes, in which literals and copies
// alternate at random. General decoders branch on the kind of each element, and
// spend their time on wrong predictions. This one does not, where there is AVX2.
package snappy

import (
	"encoding/binary"

	portable "github.com/golang/snappy"
)

// Decode fills out from a block, and reports whether that is well formed and of
// exactly that size.
func Decode(out, block []byte) bool {
	size, from := binary.Uvarint(block)
	if from <= 0 || size != uint64(len(out)) {
		return false
	}
	if !hasAVX2 {
		// Not s2.Decode, which takes a malformed copy with the offset 0 for an element of S2.
		_, err := portable.Decode(out, block)
		return err == nil
	}
	to := 0
	for from < len(block) {
		to, from = decodeFast(out, block, to, from)
		e, size := parseElement(block[from:])
		switch from += size; {
		case size == 0:
			return false
		case !e.isLiteral:
			if !e.copyInto(out, to) {
				return false
			}
		case e.length > min(len(block)-from, len(out)-to):
			return false
		default:
			from += copy(out[to:], block[from:from+e.length])
		}
		to += e.length
	}
	return to == len(out)
}

// decodeFast decodes from block[from] to out[to] until it meets a rare or malformed
// element, or nears the end of either. It returns how far it got.
func decodeFast(out, block []byte, to, from int) (newTo, newFrom int) {
	if !hasAVX2 {
		return to, from
	}
	// Assembly cannot be preempted, so it gets a megabyte at a time.
	return runAVX2(out[:min(len(out), to+1<<20)], block, to, from, &tagTable)
}
