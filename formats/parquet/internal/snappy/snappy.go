// Package snappy decodes Snappy blocks, which is a large part of the work of a Parquet scan. It also
// encodes the blocks of INT64 pages.
//
// A block is its decoded size as a varint, followed by elements. The low two bits of an element's
// first byte, its tag, give its kind:
//
//	literal  [length-1: 6 | 00]                    bytes...
//	copy1    [offset high: 3 | length-4: 3 | 01]   offset low: 1 byte
//	copy2    [length-1: 6 | 10]                    offset: 2 bytes
//	copy4    [length-1: 6 | 11]                    offset: 4 bytes
//
// A literal of more than 60 bytes has its length in 1 to 4 further bytes. A copy repeats bytes that
// lie offset bytes back in the output.
//
// # Why not s2
//
// Columnar data compresses to elements of a few bytes, in which literals and copies alternate at
// random. A general decoder branches on the kind of each element, and spends its time on
// mispredictions. With AVX2, this decoder does not branch on the kind. Reading a whole Parquet file
// written by pyarrow, DuckDB or Polars takes 23% to 30% less CPU time with it than with the s2
// package of klauspost/compress. BenchmarkSnappyDecoders in package parquet repeats the comparison.
// [Reader] can also decode a block without holding all of it, which s2 cannot.
//
// Without AVX2, or with the purego build tag, [Decode] calls github.com/golang/snappy.
package snappy

import (
	"encoding/binary"

	portable "github.com/golang/snappy"
)

// Decode fills out from a block. It reports whether the block is well formed and decodes to exactly
// len(out) bytes. It never writes outside out.
func Decode(out, block []byte) bool {
	size, from := binary.Uvarint(block)
	if from <= 0 || size != uint64(len(out)) {
		return false
	}
	if !hasAVX2 {
		// s2.Decode will not do here: it accepts a copy with the offset 0, which is valid only in S2.
		_, err := portable.Decode(out, block)
		return err == nil
	}
	to := 0
	for from < len(block) {
		to, from = decodeFast(out, block, to, from)
		// Decode the one element at which the fast path stopped.
		e, headerSize := parseElement(block[from:])
		from += headerSize
		switch {
		case headerSize == 0:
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

// decodeFast decodes from block[from] into out[to] until it meets a rare or malformed element, or
// nears the end of either slice. It returns the positions that it reached.
func decodeFast(out, block []byte, to, from int) (newTo, newFrom int) {
	if !hasAVX2 {
		return to, from
	}
	// Assembly cannot be preempted, so it gets a megabyte at a time.
	return runAVX2(out[:min(len(out), to+1<<20)], block, to, from, &tagTable)
}
