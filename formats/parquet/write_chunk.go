package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sort"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/snappy"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A page ends at the first row boundary after it reaches either of these.
const (
	maxPageEntries  = 1 << 15
	targetPageBytes = 1 << 20
)

// addChunk encodes a stripe, which is the values and levels of one leaf column, as the row group's
// chunk for that column. It may be called concurrently
// for different columns.
func (g *outputRowGroup) addChunk(stripe *columnStripe, properties columnProperties) error {
	if err := stripe.toPhysical(); err != nil {
		return err
	}
	if err := stripe.checkRowSizes(); err != nil {
		return err
	}
	column, values, entries := stripe.column, stripe.values, len(stripe.levels.def)
	indexBuffer := pool.Get(indexWidth * values.Len)
	defer pool.Put(indexBuffer)
	chunkSize := values.PlainSize(0, values.Len) + entries + headerReadSize
	e := chunkEncoder{
		stripe:  stripe,
		indexes: encoding.Cast[uint32](indexBuffer),
		body:    pool.Get(min(chunkSize, 2*targetPageBytes)),
		metadata: &meta.ColumnMetaData{
			Type:         column.physical,
			PathInSchema: column.path,
			Codec:        properties.codec,
			NumValues:    int64(entries),
			Encodings:    []meta.Encoding{meta.Plain, meta.RLE},
		},
	}
	defer func() { pool.Put(e.body) }()

	stored := values // the values that will be written in the plain encoding
	if column.physical != meta.Boolean {
		if e.dictionary = values.BuildDictionary(e.indexes); e.dictionary != nil {
			defer e.dictionary.Release()
			stored = e.dictionary
		}
	}
	if column.isText() && !stored.IsValidUTF8(0) {
		return connector.Errorf(connector.ErrInvalid, "%v", encoding.ErrNotText)
	}
	if entries > maxPageEntries { // A chunk of one page is allocated later, at its exact size.
		e.data = pool.Get(stored.PlainSize(0, stored.Len) / 2)[:0]
	}
	if err := e.addPages(); err != nil {
		return err
	}
	g.indexes[column.index] = e.computeStatistics(properties)
	g.Columns[column.index].MetaData = e.metadata
	g.data[column.index] = e.data
	return nil
}

// A chunkEncoder encodes a columnStripe as version 1 pages. Offsets count from the start of the chunk.
type chunkEncoder struct {
	stripe     *columnStripe
	metadata   *meta.ColumnMetaData
	dictionary *encoding.Values // nil if the values are written in the plain encoding
	indexes    []uint32         // the position of each value in dictionary
	body       []byte           // the current page, before it is compressed
	data       []byte           // the finished pages, with their headers
	pages      []writtenPage    // the finished data pages
}

type writtenPage struct {
	location             meta.PageLocation
	firstValue, endValue int // its range of the stripe's values
	nulls                int64
}

// addPages encodes the dictionary page, if there is one, and all the data pages.
func (e *chunkEncoder) addPages() error {
	valueEncoding := meta.Plain
	if e.dictionary != nil {
		valueEncoding = meta.RLEDictionary
		if err := e.addDictionaryPage(); err != nil {
			return err
		}
	}
	column, lv := e.stripe.column, e.stripe.levels
	for row, entry, value := 0, 0, 0; entry < len(lv.def); {
		entryEnd, valueEnd := e.pageEnd(entry, value)
		numEntries, numValues := entryEnd-entry, valueEnd-value
		numRows := numEntries

		e.body = e.body[:0]
		if column.repLevel > 0 {
			e.body = appendLevels(e.body, lv.rep[entry:entryEnd], column.repLevel)
			numRows = encoding.CountBelow(lv.rep[entry:entryEnd], 1)
		}
		if column.defLevel > 0 {
			e.body = appendLevels(e.body, lv.def[entry:entryEnd], column.defLevel)
		}
		valuesOffset := len(e.body)
		e.body = e.appendValues(e.body, value, valueEnd)

		pageOffset := len(e.data)
		header := meta.PageHeader{Type: meta.DataPage, DataPageHeader: &meta.DataPageHeader{
			NumValues:               int32(numEntries),
			Encoding:                valueEncoding,
			DefinitionLevelEncoding: meta.RLE,
			RepetitionLevelEncoding: meta.RLE,
		}}
		if err := e.addPage(header, valuesOffset); err != nil {
			return err
		}
		e.pages = append(e.pages, writtenPage{
			location:   meta.PageLocation{Offset: int64(pageOffset), CompressedPageSize: int32(len(e.data) - pageOffset), FirstRowIndex: int64(row)},
			firstValue: value,
			endValue:   valueEnd,
			nulls:      int64(numEntries - numValues),
		})
		row, entry, value = row+numRows, entryEnd, valueEnd
	}
	return nil
}

func (e *chunkEncoder) addDictionaryPage() error {
	e.body = e.dictionary.AppendPlain(e.body[:0], 0, e.dictionary.Len)
	header := meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: &meta.DictionaryPageHeader{NumValues: int32(e.dictionary.Len)}}
	if err := e.addPage(header, 0); err != nil {
		return err
	}
	e.metadata.Encodings = append(e.metadata.Encodings, meta.RLEDictionary)
	e.metadata.DataPageOffset = int64(len(e.data))
	return nil
}

// pageEnd returns the entry and the value at which a page ends, given those at which it starts.
func (e *chunkEncoder) pageEnd(entry, value int) (entryEnd, valueEnd int) {
	values, def, rep := e.stripe.values, e.stripe.levels.def, e.stripe.levels.rep
	valueLimit := value + maxPageEntries
	if e.dictionary == nil {
		fillsPage := func(n int) bool { return values.PlainSize(value, value+n+1) >= targetPageBytes }
		valueLimit = value + 1 + sort.Search(values.Len-value, fillsPage)
	}
	if values.Len == len(def) && e.stripe.column.repLevel == 0 { // Every entry is a row and has a value.
		end := min(entry+maxPageEntries, valueLimit, len(def))
		return end, end
	}
	maxDefLevel := e.stripe.column.defLevel
	for i := entry; i < len(def); i++ {
		isFull := i-entry >= maxPageEntries || value >= valueLimit
		if isFull && (len(rep) == 0 || rep[i] == 0) {
			return i, value
		}
		if def[i] == maxDefLevel {
			value++
		}
	}
	return len(def), value
}

// appendLevels appends levels in the RLE encoding, after their length in four bytes.
func appendLevels(b []byte, levels []uint32, maxLevel uint32) []byte {
	start := len(b)
	b = encoding.AppendHybrid(append(b, 0, 0, 0, 0), levels, bits.Len32(maxLevel))
	binary.LittleEndian.PutUint32(b[start:], uint32(len(b)-start-4))
	return b
}

// appendValues appends the encoded form of a range of the stripe's values.
func (e *chunkEncoder) appendValues(b []byte, from, to int) []byte {
	switch {
	case e.dictionary != nil:
		bitWidth := max(bits.Len(uint(e.dictionary.Len-1)), 1)
		return encoding.AppendHybrid(append(b, byte(bitWidth)), e.indexes[from:to], bitWidth)
	case e.stripe.column.physical == meta.Boolean:
		return encoding.AppendBits(b, e.stripe.values.Data.Bytes()[from:to])
	}
	return e.stripe.values.AppendPlain(b, from, to)
}

// addPage compresses e.body, completes its header, and appends both to e.data. valuesOffset is where
// the values start in e.body.
func (e *chunkEncoder) addPage(header meta.PageHeader, valuesOffset int) error {
	if limit := (connector.Limits{}).WithDefaults().PageBytes; len(e.body) > limit {
		return connector.Errorf(connector.ErrInvalid, "one row needs a page of %d bytes, but reads accept at most %d by default; split its values over several rows", len(e.body), limit)
	}
	stored, err := e.compressBody(valuesOffset)
	if err != nil {
		return err
	}
	defer pool.Put(stored)
	header.UncompressedPageSize = int32(len(e.body))
	header.CompressedPageSize = int32(len(stored))
	header.CRC = new(int32(crc32.ChecksumIEEE(stored)))
	start := len(e.data)
	e.data = pool.Grow(e.data, headerReadSize+len(stored))
	e.data = thrift.Append(e.data, &header)
	headerSize := len(e.data) - start
	e.data = append(e.data, stored...)
	e.metadata.TotalCompressedSize += int64(headerSize + len(stored))
	e.metadata.TotalUncompressedSize += int64(headerSize + len(e.body))
	return nil
}

// compressBody compresses e.body. Plain INT64 values get a specialized Snappy encoder if it suits them.
func (e *chunkEncoder) compressBody(valuesOffset int) ([]byte, error) {
	if e.metadata.Codec == meta.Snappy && e.stripe.column.physical == meta.Int64 && e.dictionary == nil {
		if block := snappy.EncodeIntegers(e.body, valuesOffset); block != nil {
			return block, nil
		}
	}
	return compress(e.metadata.Codec, e.body)
}
