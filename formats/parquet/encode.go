package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sort"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A page ends at the first row boundary after either of these.
const (
	maxPageEntries  = 1 << 15
	targetPageBytes = 1 << 20
)

// A columnProperties is what the schema leaves open about a column.
type columnProperties struct {
	codec          meta.CompressionCodec
	writeBounds    bool // whether the footer lets readers trust bounds
	writePageIndex bool // whether it has a page index
}

// addChunk fills in the chunk of a leaf. Those of other leaves may be added at the same time.
func (g *outputRowGroup) addChunk(s *columnStripe, style columnProperties) error {
	if err := s.toPhysical(); err != nil {
		return err
	}
	if err := s.checkRowSizes(); err != nil {
		return err
	}
	c := &meta.ColumnMetaData{
		Type: s.column.physical, PathInSchema: s.column.path, Codec: style.codec, NumValues: int64(len(s.levels.def)),
		Encodings: []meta.Encoding{meta.Plain, meta.RLE},
	}
	buf := pool.Get(4 * s.values.Len)
	defer pool.Put(buf)
	whole := s.values.PlainSize(0, s.values.Len) + len(s.levels.def) + headerReadSize
	e := chunkEncoder{stripe: s, metadata: c, indexes: encoding.Cast[uint32](buf), body: pool.Get(min(whole, 2*targetPageBytes))}
	defer func() { pool.Put(e.body) }()
	distinct := s.values
	if s.column.physical != meta.Boolean {
		if e.dictionary = s.values.BuildDictionary(e.indexes); e.dictionary != nil {
			defer e.dictionary.Release()
			distinct = e.dictionary
		}
	}
	if s.column.isText() && !distinct.IsValidUTF8(0) {
		return connector.Errorf(connector.ErrInvalid, "%v", encoding.ErrNotText)
	}
	if len(s.levels.def) > maxPageEntries { // A single page gets just the room that it needs.
		e.data = pool.Get(distinct.PlainSize(0, distinct.Len) / 2)[:0]
	}
	if err := e.addPages(); err != nil {
		return err
	}
	g.Columns[s.column.index].MetaData, g.indexes[s.column.index], g.data[s.column.index] = c, e.summarize(style), e.data
	return nil
}

// A chunkEncoder cuts a stripe into pages.
type chunkEncoder struct {
	stripe     *columnStripe
	metadata   *meta.ColumnMetaData
	dictionary *encoding.Values
	indexes    []uint32
	body       []byte // of a page
	data       []byte // the pages so far
	pages      []writtenPage
}

type writtenPage struct {
	meta.PageLocation
	values rowRange
	nulls  int64
}

func (e *chunkEncoder) addPages() (err error) {
	enc := meta.Plain
	if d := e.dictionary; d != nil {
		enc, e.body = meta.RLEDictionary, d.AppendPlain(e.body[:0], 0, d.Len)
		err = e.addPage(meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: &meta.DictionaryPageHeader{NumValues: int32(d.Len)}}, 0)
		c := e.metadata
		c.Encodings, c.DataPageOffset = append(c.Encodings, enc), int64(len(e.data))
	}
	for row, entry, value := 0, 0, 0; entry < len(e.stripe.levels.def) && err == nil; {
		entryEnd, valueEnd := e.pageEnd(entry, value)
		start, rows := len(e.data), entryEnd-entry
		e.body = e.body[:0]
		if e.stripe.column.repLevel > 0 {
			e.body = appendLevels(e.body, e.stripe.levels.rep[entry:entryEnd], e.stripe.column.repLevel)
			_, rows = entriesOfRows(e.stripe.levels.rep[entry:entryEnd], rows)
		}
		if e.stripe.column.defLevel > 0 {
			e.body = appendLevels(e.body, e.stripe.levels.def[entry:entryEnd], e.stripe.column.defLevel)
		}
		levels := len(e.body)
		e.body = e.appendValues(e.body, value, valueEnd)
		err = e.addPage(meta.PageHeader{Type: meta.DataPage, DataPageHeader: &meta.DataPageHeader{
			NumValues: int32(entryEnd - entry), Encoding: enc, DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
		}}, levels)
		at := meta.PageLocation{Offset: int64(start), CompressedPageSize: int32(len(e.data) - start), FirstRowIndex: int64(row)}
		e.pages = append(e.pages, writtenPage{at, rowRange{value, valueEnd}, int64(entryEnd - entry - (valueEnd - value))})
		row, entry, value = row+rows, entryEnd, valueEnd
	}
	return err
}

// summarize sets the statistics of the column, and returns its page index.
func (e *chunkEncoder) summarize(style columnProperties) (index pageIndex) {
	bounded := style.writeBounds && e.stripe.column.sortOrder() != undefinedOrder
	var shared meta.Statistics // The bounds of a dictionary of bytes serve for each page, at far less cost.
	if bounded && e.dictionary != nil && (e.stripe.column.isByteArray() || len(e.pages) == 1) {
		shared = e.stripe.column.boundsOf(e.dictionary)
	}
	stats, allNulls := make([]meta.Statistics, len(e.pages)), make([]bool, len(e.pages))
	for i, p := range e.pages {
		if stats[i] = shared; bounded && shared.MinValue == nil {
			stats[i] = e.stripe.column.boundsOf(e.stripe.values.Slice(p.values.from, p.values.to))
		}
		stats[i].NullCount, allNulls[i] = &p.nulls, p.values.len() == 0
		index.offsetIndex.PageLocations = append(index.offsetIndex.PageLocations, p.PageLocation)
	}
	e.metadata.Statistics = e.stripe.statistics(e.stripe.column.sortOrder().union(stats))
	if !style.writePageIndex {
		return pageIndex{}
	}
	if nans := e.metadata.Statistics.NaNCount; bounded && (nans == nil || *nans == 0) {
		index.columnIndex = columnIndexOf(stats, allNulls)
	}
	return index
}

// pageEnd returns where the page that starts at an entry and its value ends.
func (e *chunkEncoder) pageEnd(entry, value int) (entryEnd, valueEnd int) {
	full := value + maxPageEntries
	if e.dictionary == nil {
		full = value + 1 + sort.Search(e.stripe.values.Len-value, func(n int) bool { return e.stripe.values.PlainSize(value, value+n+1) >= targetPageBytes })
	}
	def, rep := e.stripe.levels.def, e.stripe.levels.rep
	if e.stripe.values.Len == len(def) && e.stripe.column.repLevel == 0 {
		end := min(entry+maxPageEntries, full, len(def))
		return end, end
	}
	for i, top := entry, e.stripe.column.defLevel; i < len(def); i++ {
		if (i-entry >= maxPageEntries || value >= full) && (len(rep) == 0 || rep[i] == 0) {
			return i, value
		}
		if def[i] == top {
			value++
		}
	}
	return len(def), value
}

func appendLevels(b []byte, levels []uint32, highest uint32) []byte {
	start := len(b)
	b = encoding.AppendHybrid(append(b, 0, 0, 0, 0), levels, bits.Len32(highest))
	binary.LittleEndian.PutUint32(b[start:], uint32(len(b)-start-4))
	return b
}

func (e *chunkEncoder) appendValues(b []byte, from, to int) []byte {
	switch {
	case e.dictionary != nil:
		width := max(bits.Len(uint(e.dictionary.Len-1)), 1)
		return encoding.AppendHybrid(append(b, byte(width)), e.indexes[from:to], width)
	case e.stripe.column.physical == meta.Boolean:
		return encoding.AppendBits(b, e.stripe.values.Data.Bytes()[from:to])
	}
	return e.stripe.values.AppendPlain(b, from, to)
}

// addPage compresses the body, whose values start at an offset, and adds it under h.
func (e *chunkEncoder) addPage(h meta.PageHeader, values int) error {
	if limit := (connector.Limits{}).WithDefaults().PageBytes; len(e.body) > limit {
		return connector.Errorf(connector.ErrInvalid, "a row needs a page of %d bytes, and a read accepts %d", len(e.body), limit)
	}
	stored, err := e.compressBody(values)
	if err != nil {
		return err
	}
	defer pool.Put(stored)
	h.UncompressedPageSize, h.CompressedPageSize, h.CRC = int32(len(e.body)), int32(len(stored)), new(int32(crc32.ChecksumIEEE(stored)))
	start := len(e.data)
	e.data = append(thrift.Append(pool.Grow(e.data, headerReadSize+len(stored)), &h), stored...)
	e.metadata.TotalCompressedSize += int64(len(e.data) - start)
	e.metadata.TotalUncompressedSize += int64(len(e.data) - start - len(stored) + len(e.body))
	return nil
}
