package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"testing"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
)

// FuzzPages mutates the levels, the values and the dictionary of a column chunk. The target
// compresses them afterwards, and writes page headers and a footer that agree with them and
// have no checksum, so that every mutation reaches the decoders. patch is XORed onto the
// finished pages, which reaches the page headers and the compressed bytes.
//
// Each file is read twice, once with whole pages, and once with streams, windows and batches
// that a sizer cuts. If both reads succeed, they must give the same rows.
func FuzzPages(f *testing.F) {
	for _, s := range pageSeeds() {
		f.Add(s.column, s.nesting, uint8(s.encoding), s.layout, s.rows, s.entries, s.dictionarySize, s.rep, s.def, s.values, s.dictionary, s.patch)
	}
	tinyBatches := fuzzLimits
	tinyBatches.RecordBytes = 80
	f.Fuzz(func(t *testing.T, column, nesting, enc, layout uint8, rows, entries uint32, dictionarySize uint16, rep, def, values, dictionary, patch []byte) {
		file := fuzzedChunk{
			column: column % uint8(len(fuzzColumns)), nesting: nesting % uint8(len(fuzzNestings)), encoding: meta.Encoding(enc % 11), layout: layout,
			rows: rows % maxFuzzEntries, entries: entries % maxFuzzEntries, dictionarySize: dictionarySize, rep: rep, def: def, values: values, dictionary: dictionary, patch: patch,
		}.file()
		whole, wholeOK := checkFuzzedRead(t, file, maxColumnBudget, fuzzLimits)
		piecemeal, piecemealOK := checkFuzzedRead(t, file, 32, tinyBatches)
		if n := min(len(whole), len(piecemeal)); wholeOK && piecemealOK && !slices.Equal(whole[:n], piecemeal[:n]) {
			t.Fatalf("whole pages give %q, and pages read piecemeal give %q", whole, piecemeal)
		}
	})
}

// maxFuzzEntries is enough to pass fuzzLimits, and few enough to keep each input quick.
const maxFuzzEntries = 1 << 18

// A seed that is refused for its framing would teach the fuzzer nothing.
func TestPageSeedsAreReadable(t *testing.T) {
	for _, seed := range pageSeeds() {
		if rows, err := readFuzzed(t, seed.file(), maxColumnBudget, fuzzLimits); err != nil || len(rows) == 0 {
			t.Errorf("%+v: %d rows, %v", seed, len(rows), err)
		}
	}
}

type fuzzColumn struct {
	physical meta.Type
	width    int // of a value, or 0 if that varies
	logical  meta.LogicalType
}

// fuzzColumns has every physical type, and every annotation that changes how values are decoded.
var fuzzColumns = []fuzzColumn{
	{meta.Boolean, 1, meta.LogicalType{}},
	{meta.Int32, 4, meta.LogicalType{}},
	{meta.Int32, 4, meta.LogicalType{Integer: &meta.IntType{BitWidth: 8, IsSigned: true}}},
	{meta.Int32, 4, meta.LogicalType{Decimal: &meta.DecimalType{Precision: 9, Scale: 2}}},
	{meta.Int64, 8, meta.LogicalType{}},
	{meta.Int96, 12, meta.LogicalType{}},
	{meta.Float, 4, meta.LogicalType{}},
	{meta.Double, 8, meta.LogicalType{}},
	{meta.ByteArray, 0, meta.LogicalType{}},
	{meta.ByteArray, 0, meta.LogicalType{String: meta.Present}},
	{meta.ByteArray, 0, meta.LogicalType{Decimal: &meta.DecimalType{Precision: 50, Scale: 2}}},
	{meta.FixedLenByteArray, 16, meta.LogicalType{UUID: meta.Present}},
	{meta.FixedLenByteArray, 5, meta.LogicalType{Decimal: &meta.DecimalType{Precision: 11, Scale: 2}}},
	{meta.FixedLenByteArray, 20, meta.LogicalType{}},
}

// A fuzzNesting is the repetitions on the path to a column, and valid levels for it.
type fuzzNesting struct {
	path     []meta.FieldRepetitionType
	rep, def []uint32
}

var fuzzNestings = []fuzzNesting{
	{path: []meta.FieldRepetitionType{meta.Required}, rep: make([]uint32, 12), def: make([]uint32, 12)},
	{path: []meta.FieldRepetitionType{meta.Optional}, rep: make([]uint32, 12), def: []uint32{1, 0, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1}},
	{path: []meta.FieldRepetitionType{meta.Optional, meta.Optional}, rep: make([]uint32, 6), def: []uint32{2, 0, 1, 2, 2, 2}},
	{path: []meta.FieldRepetitionType{meta.Repeated}, rep: []uint32{0, 1, 1, 0, 0, 1}, def: []uint32{1, 1, 1, 0, 1, 1}},
	{
		path: []meta.FieldRepetitionType{meta.Optional, meta.Repeated, meta.Repeated, meta.Optional},
		rep:  []uint32{0, 2, 1, 1, 0, 0, 0, 2, 2}, def: []uint32{4, 3, 2, 4, 0, 1, 4, 4, 4},
	},
}

func (n fuzzNesting) highestLevels() (rep, def uint32) {
	for _, repetition := range n.path {
		if repetition == meta.Repeated {
			rep++
		}
		if repetition != meta.Required {
			def++
		}
	}
	return rep, def
}

// The low bits of a chunk's layout choose one of fuzzCodecs, and these choose the rest.
const (
	layoutV2       = 1 << 3
	layoutTwoPages = 1 << 4
)

// fuzzCodecs leaves out gzip and Brotli, which are other people's and slow to set up.
var fuzzCodecs = [8]meta.CompressionCodec{4: meta.Snappy, 5: meta.Zstd, 6: meta.LZ4, 7: meta.LZ4Raw}

// A fuzzedChunk is the parts of a column chunk. rows and entries are those of one data page.
type fuzzedChunk struct {
	column, nesting, layout             uint8
	encoding                            meta.Encoding
	rows, entries                       uint32
	dictionarySize                      uint16
	rep, def, values, dictionary, patch []byte
}

func (c fuzzedChunk) file() []byte {
	column, nesting, codec := fuzzColumns[c.column], fuzzNestings[c.nesting], fuzzCodecs[c.layout%8]
	var pages []byte
	var unpacked int
	addPage := func(header meta.PageHeader, uncompressed, body []byte) {
		stored := slices.Concat(uncompressed, must(compress(codec, body)))
		header.UncompressedPageSize, header.CompressedPageSize = int32(len(uncompressed)+len(body)), int32(len(stored))
		pages = append(thrift.Append(pages, &header), stored...)
		unpacked += int(header.UncompressedPageSize)
	}
	if c.dictionarySize > 0 {
		addPage(meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: &meta.DictionaryPageHeader{NumValues: int32(c.dictionarySize)}}, nil, c.dictionary)
	}
	highestRep, highestDef := nesting.highestLevels()
	pageCount := int64(1)
	if c.layout&layoutTwoPages != 0 {
		pageCount = 2
	}
	for range pageCount {
		if c.layout&layoutV2 != 0 {
			header := meta.DataPageHeaderV2{NumValues: int32(c.entries), Encoding: c.encoding, RepetitionLevelsByteLength: int32(len(c.rep)), DefinitionLevelsByteLength: int32(len(c.def))}
			addPage(meta.PageHeader{Type: meta.DataPageV2, DataPageHeaderV2: &header}, slices.Concat(c.rep, c.def), c.values)
			continue
		}
		var body []byte
		if highestRep > 0 {
			body = appendWithLength(body, c.rep)
		}
		if highestDef > 0 {
			body = appendWithLength(body, c.def)
		}
		header := meta.DataPageHeader{NumValues: int32(c.entries), Encoding: c.encoding, RepetitionLevelEncoding: meta.RLE, DefinitionLevelEncoding: meta.RLE}
		addPage(meta.PageHeader{Type: meta.DataPage, DataPageHeader: &header}, nil, append(body, c.values...))
	}
	for i := range min(len(c.patch), len(pages)) {
		pages[i] ^= c.patch[i]
	}

	var elements []meta.SchemaElement
	for _, repetition := range nesting.path {
		elements = append(elements, meta.SchemaElement{Name: "x", RepetitionType: &repetition, NumChildren: 1})
	}
	last := &elements[len(elements)-1]
	last.NumChildren, last.Type, last.TypeLength = 0, &column.physical, int32(column.width)
	last.Annotate(column.logical)
	rows := c.rows
	if highestRep == 0 {
		rows = c.entries // Any other number is refused with the footer.
	}
	chunk := meta.ColumnMetaData{Type: column.physical, Encodings: []meta.Encoding{c.encoding}, Codec: codec, NumValues: pageCount * int64(c.entries), TotalUncompressedSize: int64(unpacked)}
	return fileOfChunk(elements, chunk, pageCount*int64(rows), pages)
}

func appendWithLength(b, data []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(b, uint32(len(data))), data...)
}

// pageSeeds returns a valid chunk for each type in each of its encodings. The nestings, page
// versions and codecs take turns.
func pageSeeds() (seeds []fuzzedChunk) {
	for i, column := range fuzzColumns {
		for enc := range meta.ByteStreamSplit + 1 {
			seed := fuzzedChunk{column: uint8(i), nesting: uint8(len(seeds) % len(fuzzNestings)), encoding: enc, layout: uint8(len(seeds) * 7)}
			nesting := fuzzNestings[seed.nesting]
			highestRep, highestDef := nesting.highestLevels()
			seed.entries, seed.rows = uint32(len(nesting.def)), uint32(encoding.CountBelow(nesting.rep, 1))
			if highestRep > 0 {
				seed.rep = encoding.AppendHybrid(nil, nesting.rep, bits.Len32(highestRep))
			}
			if highestDef > 0 {
				seed.def = encoding.AppendHybrid(nil, nesting.def, bits.Len32(highestDef))
			}
			if seed.encodeValues(column, len(nesting.def)-encoding.CountBelow(nesting.def, highestDef)) {
				seeds = append(seeds, seed)
			}
		}
	}
	return seeds
}

// encodeValues fills in count values, and reports whether the encoding applies to the column.
func (c *fuzzedChunk) encodeValues(column fuzzColumn, count int) bool {
	var plain, joined, suffixes []byte
	var numbers, lengths, prefixLengths, suffixLengths []int
	var indexes []uint32
	for i := range count {
		value := make([]byte, column.width)
		if column.width == 0 {
			value = []byte("\x00é-value"[:3+i%6])
			plain = binary.LittleEndian.AppendUint32(plain, uint32(len(value)))
		} else {
			value[0] = byte(i % 2)
		}
		if column.physical == meta.Int96 {
			binary.LittleEndian.PutUint32(value[8:], 2_460_000) // a Julian day in 2023
		}
		prefix := 0
		if i > 0 && column.width == 0 {
			prefix = 3
		}
		plain, joined, suffixes = append(plain, value...), append(joined, value...), append(suffixes, value[prefix:]...)
		numbers, lengths, indexes = append(numbers, i*i%50), append(lengths, len(value)), append(indexes, uint32(i%2))
		prefixLengths, suffixLengths = append(prefixLengths, prefix), append(suffixLengths, len(value)-prefix)
	}
	isBytes := column.physical == meta.ByteArray || column.physical == meta.FixedLenByteArray
	switch enc := c.encoding; {
	case enc == meta.Plain:
		c.values = plain
	case isDictionaryEncoding(enc):
		c.dictionary, c.dictionarySize, c.values = plain, uint16(count), encoding.AppendHybrid([]byte{2}, indexes, 2)
	case enc == meta.RLE && column.physical == meta.Boolean:
		c.values = appendWithLength(nil, encoding.AppendHybrid(nil, indexes, 1))
	case enc == meta.DeltaBinaryPacked && (column.physical == meta.Int32 || column.physical == meta.Int64):
		c.values = deltaEncode(numbers)
	case enc == meta.DeltaLengthByteArray && column.width == 0:
		c.values = append(deltaEncode(lengths), joined...)
	case enc == meta.DeltaByteArray && isBytes:
		c.values = slices.Concat(deltaEncode(prefixLengths), deltaEncode(suffixLengths), suffixes)
	case enc == meta.ByteStreamSplit && column.width > 1:
		for position := range column.width {
			for i := range count {
				c.values = append(c.values, plain[i*column.width+position])
			}
		}
	default:
		return false
	}
	return true
}

// deltaEncode returns 2 to 33 numbers, whose differences are from -128 to 127, in
// DELTA_BINARY_PACKED: one block, of which one miniblock of eight-bit values is in use.
func deltaEncode(numbers []int) []byte {
	const blockSize, miniblocks, minDelta = 128, 4, -128
	b := binary.AppendUvarint(nil, blockSize)
	b = binary.AppendVarint(append(b, miniblocks, byte(len(numbers))), int64(numbers[0]))
	b = append(binary.AppendVarint(b, minDelta), 8, 0, 0, 0)
	miniblock := make([]byte, blockSize/miniblocks)
	for i, n := range numbers[1:] {
		miniblock[i] = byte(n - numbers[i] - minDelta)
	}
	return append(b, miniblock...)
}
