package parquet

import (
	"math"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

const errValueCount = encoding.CorruptError("the pages do not hold as many values as the footer says")

// A chunkReader decodes one column chunk from front to back. It counts in entries: an entry is one
// pair of levels, and stands for a value, a NULL or an empty list.
type chunkReader struct {
	column        *leafColumn
	metadata      *meta.ColumnMetaData
	pages         pageReader
	page          dataPage // the current page
	unreadEntries int64    // in the pages after the current one

	dictionary       *encoding.Values // nil if it is not loaded, or the chunk has none
	dictionaryLoaded bool             // true also if the chunk turned out to have none
	dictionaryBytes  int

	// These are used for nested columns.
	pendingRepLevels []uint32  // decoded from the current page to find where a row ends, but not yet consumed
	repLevelBuffer   []uint32  // the memory of pendingRepLevels
	rowLimit         *rowLimit // nil unless the current batch is a single row

	// These are set by estimateRowBytes.
	rowBytes               float64          // roughly what one row decodes to
	longestDictionaryValue int              // 0 unless values vary in length
	dictionaryOffsets      *encoding.Values // nil unless a value is longer than longDictionaryValue

	// These are used by switchToWindow.
	window       []byte // the memory for the values that are kept
	rereadCredit int    // the bytes that may still be decompressed a second time
}

// newChunkReader returns a reader for one column of a row group. It adds the size of each page that
// it decompresses to decompressed.
func newChunkReader(input *inputFile, group *meta.RowGroup, column *leafColumn, decompressed *atomic.Int64) *chunkReader {
	metadata := group.Columns[column.index].MetaData
	return &chunkReader{column: column, metadata: metadata, pages: newPageReader(input, metadata, decompressed), unreadEntries: metadata.NumValues}
}

// release returns the buffers of r to the pool. If it is never called, they are garbage-collected.
func (r *chunkReader) release() {
	r.page.release()
	r.dropDictionary()
}

// advance makes sure that the current page has entries left, by loading the next page if necessary.
// While *skip is at least the size of the next page, it passes over that page without reading it,
// and subtracts the page's entries from *skip.
func (r *chunkReader) advance(skip *int) error {
	for r.page.remaining == 0 {
		r.page.release()
		header, entries, enc, err := r.nextDataPage()
		if err != nil {
			return err
		}
		if entries <= *skip {
			*skip -= entries
			r.pages.skip(header)
		} else if err := r.loadPage(header, entries, enc); err != nil {
			return err
		}
	}
	return nil
}

// nextDataPage reads the header of the next data page, and subtracts its entries from r.unreadEntries.
func (r *chunkReader) nextDataPage() (header *meta.PageHeader, entries int, enc meta.Encoding, err error) {
	for {
		if r.unreadEntries == 0 || !r.pages.hasNext() {
			return nil, 0, 0, errValueCount
		}
		isFirstPage := r.pages.offset == r.metadata.FirstPageOffset()
		if header, err = r.pages.readHeader(); err != nil {
			return nil, 0, 0, err
		}
		isLeadingDictionary := header.Type == meta.DictionaryPage && isFirstPage
		if header.Type == meta.IndexPage || isLeadingDictionary {
			r.pages.skip(header)
			continue
		}
		entries, enc, err = dataPageInfo(header)
		if r.unreadEntries -= int64(entries); r.unreadEntries < 0 {
			err = errValueCount
		}
		return header, entries, enc, err
	}
}

// loadPage makes the data page whose header was just read the current page.
func (r *chunkReader) loadPage(header *meta.PageHeader, entries int, enc meta.Encoding) error {
	if isDictionaryEncoding(enc) {
		if err := r.loadDictionary(); err != nil {
			return err
		}
	} else if r.pages.hasTightBudget() {
		r.dropDictionary() // A writer that has given up on the dictionary does not return to it.
	}
	pageStart, format := r.pages, r.column.valueFormat()
	streamed := format.canStream(enc) && r.pages.shouldStream(header)
	data, stream, err := r.openPage(header, entries, streamed)
	if err == nil {
		err = r.page.openValues(data, stream, enc, format, r.dictionary)
	}
	if stream != nil {
		r.window = nil
	} else if err == nil && r.pages.hasTightBudget() {
		return r.switchToWindow(header, enc, pageStart)
	}
	return err
}

// openPage reads the page whose header was just read into r.page, and opens its levels. It returns
// the encoded values: as a stream if streamed is set, and otherwise as data.
func (r *chunkReader) openPage(header *meta.PageHeader, entries int, streamed bool) (data []byte, stream *pageStream, err error) {
	if streamed {
		stream, r.page.body, err = r.pages.openStream(header, r.column.levelInfo)
	} else {
		r.page.body, err = r.pages.readBody(header)
	}
	if err != nil {
		return nil, nil, err
	}
	r.page.remaining = entries
	data, err = r.page.openLevels(header, r.column.levelInfo)
	return data, stream, err
}

func (r *chunkReader) isExhausted() bool { return r.page.remaining == 0 && r.unreadEntries == 0 }

// verifyCounts checks that the pages have as many entries as the footer says. If rows were left
// unread, it walks the remaining page headers, because a wrong count in a skipped page would have
// shifted the rows that were read.
func (r *chunkReader) verifyCounts(rowsLeft bool) error {
	switch {
	case r.isExhausted() || r.unreadEntries == r.metadata.NumValues:
		return nil
	case !rowsLeft:
		return errValueCount
	}
	r.page.remaining = 0
	// Skipping every page always ends in an error, which matters only if the counts differ.
	err := r.advance(new(math.MaxInt))
	if r.unreadEntries != 0 {
		return err
	}
	return nil
}

// skipRows passes over some rows. At least one more row must follow them.
func (r *chunkReader) skipRows(rows int) error {
	if r.column.isFlat() {
		return r.skipFlat(rows)
	}
	lv := newLevels()
	defer lv.release()
	return r.readNested(nil, lv, rows)
}

// readFlat decodes the next n rows of a flat column. If the column is optional, it also sets a bit
// in valid for each value that is not NULL, starting at bitOffset. Those bits must be zero.
func (r *chunkReader) readFlat(out *encoding.Values, valid []byte, bitOffset, n int) error {
	for end := bitOffset + n; bitOffset < end; {
		if err := r.advance(new(0)); err != nil {
			return err
		}
		taken, present, err := r.takeFlat(valid, bitOffset, end-bitOffset)
		if err == nil {
			err = r.page.values.Read(out, present)
		}
		if err != nil {
			return err
		}
		bitOffset += taken
	}
	return nil
}

// skipFlat passes over the next n rows of a flat column.
func (r *chunkReader) skipFlat(n int) error {
	for n > 0 {
		if err := r.advance(&n); err != nil {
			return err
		}
		const maxStep = 4096
		var valid [maxStep/8 + 8]byte // ReadBits needs eight spare bytes.
		taken, present, err := r.takeFlat(valid[:], 0, min(n, maxStep))
		if err == nil {
			err = r.page.values.Skip(present)
		}
		if err != nil {
			return err
		}
		n -= taken
	}
	return nil
}

// takeFlat consumes the definition levels of up to n rows of the current page, as bits of valid.
// It returns the number of rows, and how many of those are not NULL.
func (r *chunkReader) takeFlat(valid []byte, bitOffset, n int) (taken, present int, err error) {
	n = min(n, r.page.remaining)
	r.page.remaining -= n
	if r.column.defLevel == 0 {
		return n, n, nil
	}
	err = r.page.defLevels.ReadBits(valid, bitOffset, n)
	return n, bitutil.CountSetBits(valid, bitOffset, n), err
}
