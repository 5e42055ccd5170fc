package parquet

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A bloom is a bloom filter in the file.
type bloom struct {
	meta.BloomFilterHeader
	bits int64 // their offset
}

// bloomOf returns nil if the column has none, or a damaged one.
func (t *table) bloomOf(c *meta.ColumnMetaData) (*bloom, error) {
	var b bloom
	n, err := decodeSection(t, c.BloomFilterOffset, int32(min(headerReadSize, t.footerOffset-c.BloomFilterOffset)), &b.BloomFilterHeader)
	b.bits = c.BloomFilterOffset + int64(n)
	if n == 0 || b.NumBytes <= 0 || int64(b.NumBytes) > min(t.footerOffset-b.bits, 1<<30) || c.BloomFilterLength != 0 && c.BloomFilterLength != int32(n)+b.NumBytes {
		return nil, err
	}
	return &b, nil
}

// sieve clears may for the row groups whose bloom filter of a field has none of
// the values that req wants.
func (t *table) sieve(may []bool, field int, req formats.Request) error {
	l := t.schema.fields[field].leaves[0]
	if !slices.ContainsFunc(t.footer.RowGroups, func(g meta.RowGroup) bool { return g.Columns[l.index].MetaData.BloomFilterOffset != 0 }) {
		return nil
	}
	keys := l.wantedKeys(field, req)
	for i := 0; i < len(may) && keys != nil; i++ {
		if may[i] {
			var err error
			if may[i], err = t.mayHold(t.footer.RowGroups[i].Columns[l.index].MetaData, keys); err != nil {
				return err
			}
		}
	}
	return nil
}

// A key sets one bit in each word of a block. The salts are the format's.
var salts = [8]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

func (t *table) mayHold(c *meta.ColumnMetaData, keys []string) (bool, error) {
	var block [4 * len(salts)]byte
	b, err := t.bloomOf(c)
	if b == nil || b.Algorithm.Member == nil || b.Hash.Member == nil || b.Compression.Member == nil || int(b.NumBytes)%len(block) != 0 {
		return true, err
	}
	for _, key := range keys {
		hash, blocks := xxhash.Sum64String(key), uint64(int(b.NumBytes)/len(block))
		if err := t.readAt(block[:], b.bits+int64(hash>>32*blocks>>32)*int64(len(block))); err != nil {
			return true, t.wrapError(err, "")
		}
		set := uint32(1)
		for i, salt := range salts {
			set &= binary.LittleEndian.Uint32(block[4*i:]) >> (uint32(hash) * salt >> 27)
		}
		if set != 0 {
			return true, nil
		}
	}
	return false, nil
}

// Beyond so many keys, or bytes in one, finding them costs more than it saves.
const maxKeys, maxKeyBytes = 16, 128

// wantedKeys returns, in the plain encoding, the few values of a field that a
// wanted row can have, or nil. A request tells only which ranges may match, so
// each round asks it about every next byte of the prefixes that still do.
func (l *leafColumn) wantedKeys(field int, req formats.Request) (keys []string) {
	ask := func(parts int, b formats.Bounds) []bool {
		return req.MayMatch(parts, func(asked int) formats.Bounds {
			if asked != field {
				return formats.Bounds{}
			}
			return b
		})
	}
	keyed := l.isText() || l.isInteger() && l.sortOrder() == signedOrder || l.sortOrder() == bytewiseOrder && l.width > 0
	if !keyed || !l.isFlat() || ask(1, formats.Bounds{AllNulls: []bool{true}})[0] {
		return nil
	}
	for prefixes := []string{""}; len(prefixes) > 0; {
		if len(keys)+len(prefixes) > maxKeys || len(prefixes[0]) > maxKeyBytes {
			return nil
		}
		var next []string
		for _, prefix := range prefixes {
			lows, highs := l.rangesBelow(prefix)
			n := len(lows)
			for i, may := range ask(n, formats.Bounds{Min: l.boundArray(lows), Max: l.boundArray(highs), NoNulls: slices.Repeat([]bool{true}, n)}) {
				if may && *lows[i] == *highs[i] {
					keys = append(keys, *lows[i])
				} else if may {
					next = append(next, prefix+string([]byte{byte(i)}))
				}
			}
		}
		prefixes = next
	}
	return keys
}

// rangesBelow cuts the values that start with prefix by their next byte. A number
// is spelled for this so that it sorts by its bytes. No text has the byte 0xff,
// so that serves as an upper bound, and its range is that of the prefix alone.
func (l *leafColumn) rangesBelow(prefix string) (lows, highs []*string) {
	value := func(start, filler string) *string {
		b := []byte(start + strings.Repeat(filler, max(l.width-len(start), 0)))
		if l.isInteger() {
			b[0] ^= 0x80
			slices.Reverse(b)
		}
		return new(string(b))
	}
	for i := range 256 {
		switch start := prefix + string([]byte{byte(i)}); {
		case l.width > 0:
			lows, highs = append(lows, value(start, "\x00")), append(highs, value(start, "\xff"))
		case i < 0xff:
			lows, highs = append(lows, &start), append(highs, new(start+"\xff"))
		default:
			lows, highs = append(lows, &prefix), append(highs, &prefix)
		}
	}
	return lows, highs
}
