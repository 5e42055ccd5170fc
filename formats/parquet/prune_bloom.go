package parquet

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A bloomFilter is the split block bloom filter of one column chunk. Its bitset stays in the file,
// and each lookup reads one block of it.
type bloomFilter struct {
	input        *inputFile
	header       meta.BloomFilterHeader
	bitsetOffset int64
}

// bloomSalts are the specification's constants. A key sets one bit in each 32-bit word of a block,
// and each salt chooses the bit in one word.
var bloomSalts = [8]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

const bloomBlockSize = 4 * len(bloomSalts)

// readBloomFilter returns the bloom filter of a chunk, or nil if it has none or a corrupt one.
func readBloomFilter(input *inputFile, chunk *meta.ColumnMetaData) (*bloomFilter, error) {
	const maxBitsetSize = 1 << 30
	filter := &bloomFilter{input: input}
	readSize := int32(min(headerReadSize, input.footerOffset-chunk.BloomFilterOffset))
	headerSize, err := decodeSection(input, chunk.BloomFilterOffset, readSize, &filter.header)
	if headerSize == 0 {
		return nil, err
	}
	filter.bitsetOffset = chunk.BloomFilterOffset + int64(headerSize)
	bitsetSize := filter.header.NumBytes
	if bitsetSize <= 0 || int64(bitsetSize) > min(input.footerOffset-filter.bitsetOffset, maxBitsetSize) {
		return nil, nil
	}
	if chunk.BloomFilterLength != 0 && chunk.BloomFilterLength != int32(headerSize)+bitsetSize {
		return nil, nil
	}
	return filter, nil
}

// mayContainAny reports false only if the chunk certainly has none of the plain-encoded keys.
func (f *bloomFilter) mayContainAny(keys []string) (bool, error) {
	h := f.header
	isKnownKind := h.Algorithm.Member != nil && h.Hash.Member != nil && h.Compression.Member != nil
	if !isKnownKind || int(h.NumBytes)%bloomBlockSize != 0 {
		return true, nil
	}
	numBlocks := uint64(int(h.NumBytes) / bloomBlockSize)
	var block [bloomBlockSize]byte
	for _, key := range keys {
		// The high half of the hash chooses the block, and the low half chooses the bits.
		hash := xxhash.Sum64String(key)
		blockIndex := int64((hash >> 32) * numBlocks >> 32)
		if err := f.input.readAt(block[:], f.bitsetOffset+blockIndex*int64(bloomBlockSize)); err != nil {
			return true, f.input.wrapError(err, "")
		}
		allSet := uint32(1)
		for i, salt := range bloomSalts {
			bit := uint32(hash) * salt >> 27 // The top five bits choose one of the word's 32.
			allSet &= binary.LittleEndian.Uint32(block[4*i:]) >> bit
		}
		if allSet != 0 {
			return true, nil
		}
	}
	return false, nil
}

// With more keys than maxKeys, or longer ones than maxKeyBytes, the search costs more than it saves.
const maxKeys, maxKeyBytes = 16, 128

// A keySearch finds the values of one field that a filter accepts, to look them up in bloom filters.
//
// A request does not expose its filter. It only answers whether a range of values may match. So
// the search splits all values into 256 ranges by their first byte, keeps the ranges that may
// match, splits those by their second byte, and so on, until each range is a single value.
type keySearch struct {
	column *leafColumn
	field  int
	req    formats.Request
}

// findKeys returns the accepted values in the plain encoding. It returns nil if there are too many,
// if NULL is accepted, or if the column's type is not supported.
func (s keySearch) findKeys() (keys []string) {
	column, order := s.column, s.column.sortOrder()
	isSignedInteger := column.isInteger() && order == signedOrder
	isFixedBinary := order == bytewiseOrder && column.width > 0
	isSupported := column.isText() || isSignedInteger || isFixedBinary
	if !isSupported || !column.isFlat() {
		return nil
	}
	if acceptsNull := s.mayMatch(1, formats.Bounds{AllNulls: []bool{true}})[0]; acceptsNull {
		return nil
	}
	for prefixes := []string{""}; len(prefixes) > 0; {
		if len(keys)+len(prefixes) > maxKeys || len(prefixes[0]) > maxKeyBytes {
			return nil
		}
		var longerPrefixes []string
		for _, prefix := range prefixes {
			lows, highs := s.splitByNextByte(prefix)
			ranges := formats.Bounds{
				Min:     boundArray(column, lows),
				Max:     boundArray(column, highs),
				NoNulls: slices.Repeat([]bool{true}, len(lows)),
			}
			for i, may := range s.mayMatch(len(lows), ranges) {
				if may && *lows[i] == *highs[i] {
					keys = append(keys, *lows[i])
				} else if may {
					longerPrefixes = append(longerPrefixes, prefix+string([]byte{byte(i)}))
				}
			}
		}
		prefixes = longerPrefixes
	}
	return keys
}

// mayMatch asks the filter about ranges of the searched field, with all other fields unknown.
func (s keySearch) mayMatch(numRanges int, ranges formats.Bounds) []bool {
	return s.req.MayMatch(numRanges, func(field int) formats.Bounds {
		if field != s.field {
			return formats.Bounds{}
		}
		return ranges
	})
}

// splitByNextByte returns the 256 ranges of the values that start with prefix.
//
// UTF-8 never contains the byte 0xff. For text, that byte therefore serves as an upper bound, and
// the last range stands for the value that is the prefix itself.
func (s keySearch) splitByNextByte(prefix string) (lows, highs []*string) {
	for i := range 256 {
		switch start := prefix + string([]byte{byte(i)}); {
		case s.column.width > 0:
			lows, highs = append(lows, s.padToWidth(start, "\x00")), append(highs, s.padToWidth(start, "\xff"))
		case i < 0xff:
			lows, highs = append(lows, &start), append(highs, new(start+"\xff"))
		default:
			lows, highs = append(lows, &prefix), append(highs, &prefix)
		}
	}
	return lows, highs
}

// padToWidth completes a prefix to a plain-encoded value of the column's width. The prefix of an
// integer is big-endian with the sign bit flipped, so that prefixes sort as the integers do.
func (s keySearch) padToWidth(prefix, padding string) *string {
	value := []byte(prefix + strings.Repeat(padding, max(s.column.width-len(prefix), 0)))
	if s.column.isInteger() {
		value[0] ^= 0x80
		slices.Reverse(value)
	}
	return new(string(value))
}
