package parquet

import (
	"slices"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A pageSplitter lets jobs share the work on a field that has most of a row group's bytes,
// where taking turns would leave all but one of them idle. It walks the page headers,
// so that a batch can end with a page, and the next have a reader of its own.
type pageSplitter struct {
	field int
	chunk *chunkReader // at the start of a page, and with none loaded
}

// newScout returns nil unless there is such a field, and it is flat.
func newScout(readers []*fieldReader) *pageSplitter {
	var total int64
	for _, f := range readers {
		for _, chunk := range f.chunks {
			total += chunk.metadata.TotalUncompressedSize
		}
	}
	i := slices.IndexFunc(readers, func(f *fieldReader) bool {
		c := f.chunks[0]
		return c.column.isFlat() && c.metadata.TotalUncompressedSize > total/2 && !formats.IsDistant(c.pages.table.File)
	})
	if i < 0 {
		return nil
	}
	chunk := *readers[i].chunks[0]
	chunk.dictionary, chunk.dictionaryBytes, chunk.dictionaryLoaded = nil, 0, false
	return &pageSplitter{i, &chunk}
}

// fork returns a reader from the last page that starts within a range of rows. It
// returns nil if there is none, or that needs the dictionary, or on damage, which
// shows when the rows are read.
func (s *pageSplitter) fork(within rowRange) *fieldReader {
	for c := s.chunk; c.pages.offset < c.pages.end; {
		pages, row := c.pages, int(c.metadata.NumValues-c.unreadEntries)
		h, err := pages.readHeader()
		if err != nil {
			return nil
		}
		rows, enc, err := dataPageInfo(h)
		if err != nil && (h.Type != meta.DictionaryPage || c.pages.offset != c.metadata.FirstPageOffset()) {
			return nil
		}
		if row+rows > within.to {
			if row < within.from || isDictionaryEncoding(enc) {
				return nil
			}
			return &fieldReader{chunks: []*chunkReader{new(*c)}, nextRow: row}
		}
		pages.skip(h)
		c.pages, c.unreadEntries = pages, c.unreadEntries-int64(rows)
	}
	return nil
}
