package snappy

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

func TestIntegersDecodeAndAreAboutAsSmall(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 9))
	for name, draw := range map[string]func(i int) int64{
		"serial":     func(i int) int64 { return int64(i) },
		"some twice": func(i int) int64 { return int64(i-i/20) * 1001 },
		"17 bits":    func(int) int64 { return rng.Int64N(1e5) },
		"20 bits":    func(int) int64 { return rng.Int64N(1e6) },
		"24 bits":    func(int) int64 { return rng.Int64N(1e7) },
		"30 bits":    func(int) int64 { return rng.Int64N(1e9) },
		"negative":   func(int) int64 { return -1 - rng.Int64N(1e6) },
		"amounts":    func(int) int64 { return int64(rng.ExpFloat64() * 50_000) },
		"round":      func(int) int64 { return 100 * rng.Int64N(1e5) },
		"times":      func(i int) int64 { return 1.7e15 + int64(i)*1e6 + rng.Int64N(1e6) },
		"outliers":   func(i int) int64 { return int64(i) + int64(i%1000/999)*rng.Int64() },
	} {
		for _, n := range []int{2, 3, 255, 8193, 32768, 70_000} {
			page := bytes.Repeat([]byte{7}, rng.IntN(100))
			start := len(page)
			for i := range n {
				page = binary.LittleEndian.AppendUint64(page, uint64(draw(i)))
			}
			block := EncodeIntegers(page, start)
			if got, err := snappy.DecodeStrict(nil, block); err != nil || !bytes.Equal(got, page) {
				t.Fatalf("%s, %d: %v", name, n, err)
			}
			general := len(s2.EncodeSnappy(nil, page))
			if len(block) > general*11/10+16 {
				t.Errorf("%s, %d: %d bytes, and %d by the general encoder", name, n, len(block), general)
			}
		}
	}
}

// Only the pairs that are sampled look alike, so nearly each number takes nine bytes.
func TestIntegersThatMisleadTheSampleFit(t *testing.T) {
	for n := 2; n < 40_000; n += n/7 + 1 {
		page := make([]byte, 8*n)
		_, _ = rand.NewChaCha8([32]byte{}).Read(page)
		for at := 0; at+16 <= len(page); at += sampleStride {
			binary.LittleEndian.PutUint64(page[at+8:], binary.LittleEndian.Uint64(page[at:])^1)
		}
		if got, err := snappy.DecodeStrict(nil, EncodeIntegers(page, 0)); err != nil || !bytes.Equal(got, page) {
			t.Fatalf("%d numbers: %v", n, err)
		}
	}
}

func TestScatteredAndRepeatedIntegersAreDeclined(t *testing.T) {
	page := make([]byte, 8000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(page)
	for _, page := range [][]byte{page, page[:8], nil, make([]byte, 100), make([]byte, 8000)} {
		if EncodeIntegers(page, 0) != nil {
			t.Errorf("%d bytes were accepted", len(page))
		}
	}
}
