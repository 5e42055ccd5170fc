package parquet

import "github.com/berthdata/berth/formats/parquet/internal/meta"

// A pageSplitter lets several jobs decode one field at the same time.
//
// If one field has most of a row group's bytes, jobs that used its reader in turn would mostly be
// waiting. The splitter walks ahead through that field's page headers, so that a batch can end at
// a page boundary, and the next batch can start there with a reader of its own.
type pageSplitter struct {
	field int
	chunk *chunkReader // always at the start of a page, with no page or dictionary loaded
}

// newPageSplitter returns nil unless a flat field of a local file has more than half of the bytes.
func newPageSplitter(readers []*fieldReader) *pageSplitter {
	var totalBytes int64
	for _, reader := range readers {
		for _, chunk := range reader.chunks {
			totalBytes += chunk.metadata.TotalUncompressedSize
		}
	}
	for field, reader := range readers {
		first := reader.chunks[0]
		if first.column.isFlat() && first.metadata.TotalUncompressedSize > totalBytes/2 && !first.pages.input.isRemote() {
			chunk := *first
			chunk.dictionary, chunk.dictionaryBytes, chunk.dictionaryLoaded = nil, 0, false
			return &pageSplitter{field: field, chunk: &chunk}
		}
	}
	return nil
}

// split returns a new reader at the last page that starts between minRow and maxRow, inclusive.
// It returns nil if there is no such page, or if that page needs the dictionary. It also returns
// nil on an error, which is reported when the rows are read.
func (s *pageSplitter) split(minRow, maxRow int) *fieldReader {
	for chunk := s.chunk; chunk.pages.hasNext(); {
		pageRow := int(chunk.metadata.NumValues - chunk.unreadEntries)
		pages := chunk.pages // Reading from a copy leaves chunk at the start of the page.
		header, err := pages.readHeader()
		if err != nil {
			return nil
		}
		rows, enc, err := dataPageInfo(header)
		isDictionary := header.Type == meta.DictionaryPage && chunk.pages.offset == chunk.metadata.FirstPageOffset()
		if err != nil && !isDictionary {
			return nil
		}
		if pageRow+rows > maxRow {
			if pageRow < minRow || isDictionaryEncoding(enc) {
				return nil
			}
			return &fieldReader{chunks: []*chunkReader{new(*chunk)}, nextRow: pageRow}
		}
		pages.skip(header)
		chunk.pages = pages
		chunk.unreadEntries -= int64(rows)
	}
	return nil
}
