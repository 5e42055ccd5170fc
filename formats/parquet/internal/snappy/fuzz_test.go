package snappy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	reference "github.com/klauspost/compress/snappy"
)

// maxFuzzedSize bounds what a fuzzed block decodes to. It is several windows of a Reader.
const maxFuzzedSize = 1 << 20

// FuzzDecode compares Decode and Reader, with and without vector instructions, against
// the strict Snappy decoder of klauspost/compress.
//
// The input is the elements of a block. The target computes the size in front of them,
// because nearly every mutation would otherwise be refused for its size alone. sizeError
// makes that size wrong on purpose. If long is set, the elements follow more output than
// a Reader keeps, so that a copy can reach behind its window.
func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 3))
	for i := range 24 {
		block, _ := randomBlock(r)
		f.Add(elementsOf(block), int8(0), i%8 == 0)
	}
	text := elementsOf(s2.EncodeSnappy(nil, bytes.Repeat([]byte("berth reads tables; "), 40)))
	f.Add(text, int8(1), false)
	f.Add(text, int8(-1), false)
	f.Add([]byte{3<<2 | tagCopy4, 0, 0, 2, 0}, int8(0), true) // a copy from behind the window
	// A copy with the offset 0 is malformed in Snappy. S2 reads it as "the last offset again".
	f.Add([]byte{0, 'a', tagCopy1, 1, tagCopy1, 0}, int8(0), false)

	longPrefix := elementsOf(s2.EncodeSnappy(nil, bytes.Repeat([]byte("0123456789abcdefg"), 3*windowSize/17)))
	f.Fuzz(func(t *testing.T, elements []byte, sizeError int8, long bool) {
		if long {
			elements = slices.Concat(longPrefix, elements)
		}
		size := min(max(decodedSize(elements)+int(sizeError), 0), maxFuzzedSize)
		block := append(binary.AppendUvarint(nil, uint64(size)), elements...)
		want, err := reference.DecodeStrict(nil, block)
		wellFormed := err == nil

		hasVectors := hasAVX2
		defer func() { hasAVX2 = hasVectors }()
		for _, hasAVX2 = range slices.Compact([]bool{hasVectors, false}) {
			got, ok := decodeBetweenGuards(t, size, block)
			if ok != wellFormed || ok && !bytes.Equal(got, want) {
				t.Fatalf("vectors=%t: Decode returned %t and differs from the reference, which returned %v", hasAVX2, ok, err)
			}
			got, readErr := io.ReadAll(NewReader(bytes.NewReader(block), size))
			if wellFormed && (readErr != nil || !bytes.Equal(got, want)) || !wellFormed && !errors.Is(readErr, ErrMalformed) {
				t.Fatalf("vectors=%t: Reader returned %v and differs from the reference, which returned %v", hasAVX2, readErr, err)
			}
		}
	})
}

// elementsOf returns a block without the size in front of it.
func elementsOf(block []byte) []byte {
	_, n := binary.Uvarint(block)
	return block[n:]
}

// decodedSize adds up the lengths that elements state, whether or not they are valid.
func decodedSize(elements []byte) (size int) {
	for len(elements) > 0 {
		e, headerSize := parseElement(elements)
		if headerSize == 0 {
			break
		}
		size += e.length
		elements = elements[headerSize:]
		if e.isLiteral {
			elements = elements[min(e.length, len(elements)):]
		}
	}
	return size
}
