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
	pageEntries = 1 << 15
	pageBytes   = 1 << 20
)

// A style is what the schema leaves open about a column.
type style struct {
	codec   meta.Codec
	bounded bool // whether the footer lets readers trust bounds
	indexed bool // whether it has a page index
}

// addChunk fills in the chunk of a leaf. Those of other leaves may be added at the same time.
func (g *rowGroup) addChunk(s *stripe, style style) error {
	if err := s.toPhysical(); err != nil {
		return err
	}
	if err := s.checkRowSizes(); err != nil {
		return err
	}
	c := &meta.Column{
		Type: s.physical, Path: s.path, Codec: style.codec, Values: int64(len(s.levels.def)),
		Encodings: []meta.Encoding{meta.Plain, meta.RLE},
	}
	buf := pool.Get(4 * s.values.Len)
	defer pool.Put(buf)
	whole := s.values.PlainSize(0, s.values.Len) + len(s.levels.def) + headerGuess
	e := chunkEncoder{stripe: s, column: c, indexes: encoding.Cast[uint32](buf), body: pool.Get(min(whole, 2*pageBytes))}
	defer func() { pool.Put(e.body) }()
	distinct := s.values
	if s.physical != meta.Boolean {
		if e.dictionary = s.values.Dictionary(e.indexes); e.dictionary != nil {
			defer e.dictionary.Release()
			distinct = e.dictionary
		}
	}
	if s.isText() && !distinct.IsText(0) {
		return connector.Errorf(connector.ErrInvalid, "%v", encoding.ErrNotText)
	}
	if len(s.levels.def) > pageEntries { // A single page gets just the room that it needs.
		e.data = pool.Get(distinct.PlainSize(0, distinct.Len) / 2)[:0]
	}
	if err := e.addPages(); err != nil {
		return err
	}
	g.Chunks[s.index].Column, g.indexes[s.index], g.data[s.index] = c, e.summarize(style), e.data
	return nil
}

// A chunkEncoder cuts a stripe into pages.
type chunkEncoder struct {
	*stripe
	column     *meta.Column
	dictionary *encoding.Values
	indexes    []uint32
	body       []byte // of a page
	data       []byte // the pages so far
	pages      []writtenPage
}

type writtenPage struct {
	meta.Location
	values span
	nulls  int64
}

func (e *chunkEncoder) addPages() (err error) {
	enc := meta.Plain
	if d := e.dictionary; d != nil {
		enc, e.body = meta.RLEDictionary, d.AppendPlain(e.body[:0], 0, d.Len)
		err = e.addPage(meta.Page{Kind: meta.DictionaryPage, Dictionary: &meta.DictionaryHeader{Values: int32(d.Len)}}, 0)
		c := e.column
		c.Encodings, c.DataOffset = append(c.Encodings, enc), int64(len(e.data))
	}
	for row, entry, value := 0, 0, 0; entry < len(e.levels.def) && err == nil; {
		entryEnd, valueEnd := e.pageEnd(entry, value)
		start, rows := len(e.data), entryEnd-entry
		e.body = e.body[:0]
		if e.rep > 0 {
			e.body = appendLevels(e.body, e.levels.rep[entry:entryEnd], e.rep)
			_, rows = cutRows(e.levels.rep[entry:entryEnd], rows)
		}
		if e.def > 0 {
			e.body = appendLevels(e.body, e.levels.def[entry:entryEnd], e.def)
		}
		levels := len(e.body)
		e.body = e.appendValues(e.body, value, valueEnd)
		err = e.addPage(meta.Page{Kind: meta.DataPage, Data: &meta.DataHeader{
			Values: int32(entryEnd - entry), Encoding: enc, DefEncoding: meta.RLE, RepEncoding: meta.RLE,
		}}, levels)
		at := meta.Location{Offset: int64(start), StoredBytes: int32(len(e.data) - start), FirstRow: int64(row)}
		e.pages = append(e.pages, writtenPage{at, span{value, valueEnd}, int64(entryEnd - entry - (valueEnd - value))})
		row, entry, value = row+rows, entryEnd, valueEnd
	}
	return err
}

// summarize sets the statistics of the column, and returns its page index.
func (e *chunkEncoder) summarize(style style) (index pageIndex) {
	bounded := style.bounded && e.order() != unordered
	var shared meta.Statistics // The bounds of a dictionary of bytes serve for each page, at far less cost.
	if bounded && e.dictionary != nil && (e.isBytes() || len(e.pages) == 1) {
		shared = e.boundsOf(e.dictionary)
	}
	stats, allNulls := make([]meta.Statistics, len(e.pages)), make([]bool, len(e.pages))
	for i, p := range e.pages {
		if stats[i] = shared; bounded && shared.Min == nil {
			stats[i] = e.boundsOf(e.values.Slice(p.values.from, p.values.to))
		}
		stats[i].Nulls, allNulls[i] = &p.nulls, p.values.len() == 0
		index.offsets.Pages = append(index.offsets.Pages, p.Location)
	}
	e.column.Statistics = e.statistics(e.order().union(stats))
	if !style.indexed {
		return pageIndex{}
	}
	if nans := e.column.Statistics.NaNs; bounded && (nans == nil || *nans == 0) {
		index.bounds = columnIndexOf(stats, allNulls)
	}
	return index
}

// pageEnd returns where the page that starts at an entry and its value ends.
func (e *chunkEncoder) pageEnd(entry, value int) (entryEnd, valueEnd int) {
	full := value + pageEntries
	if e.dictionary == nil {
		full = value + 1 + sort.Search(e.values.Len-value, func(n int) bool { return e.values.PlainSize(value, value+n+1) >= pageBytes })
	}
	def, rep := e.levels.def, e.levels.rep
	if e.values.Len == len(def) && e.rep == 0 {
		end := min(entry+pageEntries, full, len(def))
		return end, end
	}
	for i, top := entry, e.def; i < len(def); i++ {
		if (i-entry >= pageEntries || value >= full) && (len(rep) == 0 || rep[i] == 0) {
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
	b = encoding.AppendRuns(append(b, 0, 0, 0, 0), levels, bits.Len32(highest))
	binary.LittleEndian.PutUint32(b[start:], uint32(len(b)-start-4))
	return b
}

func (e *chunkEncoder) appendValues(b []byte, from, to int) []byte {
	switch {
	case e.dictionary != nil:
		width := max(bits.Len(uint(e.dictionary.Len-1)), 1)
		return encoding.AppendRuns(append(b, byte(width)), e.indexes[from:to], width)
	case e.physical == meta.Boolean:
		return encoding.AppendBits(b, e.values.Data.Bytes()[from:to])
	}
	return e.values.AppendPlain(b, from, to)
}

// addPage compresses the body, whose values start at an offset, and adds it under h.
func (e *chunkEncoder) addPage(h meta.Page, values int) error {
	if limit := (connector.Limits{}).WithDefaults().PageBytes; len(e.body) > limit {
		return connector.Errorf(connector.ErrInvalid, "a row needs a page of %d bytes, and a read accepts %d", len(e.body), limit)
	}
	stored, err := e.compressBody(values)
	if err != nil {
		return err
	}
	defer pool.Put(stored)
	h.Bytes, h.StoredBytes, h.CRC = int32(len(e.body)), int32(len(stored)), new(int32(crc32.ChecksumIEEE(stored)))
	start := len(e.data)
	e.data = append(thrift.Append(pool.Grow(e.data, headerGuess+len(stored)), &h), stored...)
	e.column.StoredBytes += int64(len(e.data) - start)
	e.column.Bytes += int64(len(e.data) - start - len(stored) + len(e.body))
	return nil
}
