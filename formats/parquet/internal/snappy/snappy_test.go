package snappy

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
)

// randomBlock makes a block of every kind of element, and what it decodes to.
func randomBlock(r *rand.Rand) (block, want []byte) {
	for range r.IntN(1 << r.IntN(11)) {
		kind, length := r.IntN(4), 1+r.IntN(1<<r.IntN(7))
		offset := 1 + r.IntN(max(min(len(want), 1<<r.IntN(12)), 1))
		switch {
		case kind == 0 || len(want) == 0:
			if extra := r.IntN(16) + 1; extra <= 4 {
				length += r.IntN(100)
				block = binary.LittleEndian.AppendUint32(append(block, byte(59+extra)<<2), uint32(length-1))[:len(block)+1+extra]
			} else {
				length = min(length, 60)
				block = append(block, byte(length-1)<<2)
			}
			for range length {
				want = append(want, byte(r.Uint32()))
			}
			block = append(block, want[len(want)-length:]...)
			continue
		case kind == 1:
			length, offset = 4+length%8, min(offset, 2047)
			block = append(block, byte(offset>>8<<5|(length-4)<<2|1), byte(offset))
		case kind == 2:
			block = binary.LittleEndian.AppendUint16(append(block, byte(length-1)<<2|2), uint16(offset))
		default:
			block = binary.LittleEndian.AppendUint32(append(block, byte(length-1)<<2|3), uint32(offset))
		}
		for range length {
			want = append(want, want[len(want)-offset])
		}
	}
	return append(binary.AppendUvarint(nil, uint64(len(want))), block...), want
}

// decodeBetweenGuards fails the test if Decode writes outside its output.
func decodeBetweenGuards(t *testing.T, size int, block []byte) ([]byte, bool) {
	guard := bytes.Repeat([]byte{0xa5}, 128)
	buf := slices.Concat(guard, make([]byte, size), guard)
	out := buf[len(guard):][:size]
	ok := Decode(out, block)
	if !bytes.HasPrefix(buf, guard) || !bytes.HasSuffix(buf, guard) {
		t.Fatalf("wrote outside the output of %x", block)
	}
	return out, ok
}

// guardedDecode is decodeBetweenGuards, and also checks that a Reader agrees.
func guardedDecode(t *testing.T, size int, block []byte) ([]byte, bool) {
	out, ok := decodeBetweenGuards(t, size, block)
	if size%16 != 0 && size < windowSize { // A Reader is slow to set up.
		return out, ok
	}
	streamed, err := io.ReadAll(NewReader(bytes.NewReader(block), size))
	if (err == nil) != ok || ok && !bytes.Equal(streamed, out) {
		t.Fatalf("a Reader disagrees on %.200x: %v", block, err)
	}
	return out, ok
}

// eachWay runs a test as this processor would, and as one without AVX2.
func eachWay(t *testing.T, test func(*testing.T)) {
	defer func(had bool) { hasAVX2 = had }(hasAVX2)
	t.Run("native", test)
	hasAVX2 = false
	t.Run("portable", test)
}

func TestLongBlocks(t *testing.T) { eachWay(t, testLongBlocks) }
func TestDecode(t *testing.T)     { eachWay(t, testDecode) }

func testLongBlocks(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, reach := range []int{1, 100, windowSize, 10 * windowSize} {
		want := make([]byte, 5*windowSize)
		for i := range want {
			want[i] = byte(r.Uint32())
		}
		for len(want) < 3<<20 {
			want = append(want, want[len(want)-1-r.IntN(min(reach, len(want))):][:1]...)
			want = append(want, want[len(want)-min(reach+40, len(want)):][:r.IntN(40)]...)
		}
		if got, ok := guardedDecode(t, len(want), s2.EncodeSnappyBetter(nil, want)); !ok || !bytes.Equal(got, want) {
			t.Errorf("wrong with copies from %d bytes back", reach)
		}
	}
}

func testDecode(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		block, want := randomBlock(r)
		if got, ok := guardedDecode(t, len(want), block); !ok || !bytes.Equal(got, want) {
			t.Fatalf("decoded %x wrongly", block)
		}
		if _, ok := guardedDecode(t, len(want), block[:r.IntN(len(block))]); ok {
			t.Fatalf("accepted a part of %x", block)
		}
		block[r.IntN(len(block))] = byte(r.Uint32())
		if got, ok := guardedDecode(t, len(want), block); ok {
			if want, err := s2.Decode(nil, block); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("disagrees with s2 on %x: %v", block, err)
			}
		}
	}
}
