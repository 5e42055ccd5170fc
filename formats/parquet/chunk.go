package parquet

import (
	"math"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

const errValueCount = encoding.CorruptError("the pages do not hold as many values as the footer says")

// A chunkReader decodes one leaf of one row group, from first to last.
type chunkReader struct {
	column                 *leafColumn
	metadata               *meta.ColumnMetaData
	pages                  pageReader
	unreadEntries          int64 // entries in the pages after this one
	dictionary             *encoding.Values
	dictionaryLoaded       bool // whether the dictionary has been looked for
	dictionaryBytes        int
	rereadCredit           int    // bytes that shed may still cause to be decompressed again
	window                 []byte // where shed keeps values
	page                   dataPage
	rowBytes               float64          // about how much a row decodes to
	longestDictionaryValue int              // of the dictionary, if its values vary in length
	dictionaryOffsets      *encoding.Values // the offsets of the dictionary, if it has a value of more than longEntry bytes
	rowLimit               *rowLimit        // of the current batch; nil unless that is one row

	// Repetition levels of this page that were decoded to find where a row ends.
	pendingRepLevels, repLevelBuffer []uint32
}

func (t *table) newChunkReader(g *meta.RowGroup, l *leafColumn, unpacked *atomic.Int64) *chunkReader {
	c := g.Columns[l.index].MetaData
	pages := pageReader{table: t, codec: c.Codec, offset: c.FirstPageOffset(), end: c.FirstPageOffset() + c.TotalCompressedSize, budget: maxColumnBudget, decompressed: unpacked}
	if formats.IsDistant(t.File) {
		pages.buffer = new(chunkBuffer)
	}
	return &chunkReader{column: l, metadata: c, pages: pages, unreadEntries: c.NumValues}
}

// release recycles the buffers of r. Without it, the garbage collector gets them.
func (r *chunkReader) release() {
	r.page.release()
	r.dropDictionary()
}

// advance moves on to a page that has entries left, if this one has none. It
// passes over whole pages, unread, while it can take their entries from *skip.
func (r *chunkReader) advance(skip *int) error {
	for r.page.remaining == 0 {
		r.page.release()
		h, entries, enc, err := r.nextDataPage()
		if err != nil {
			return err
		}
		if entries <= *skip {
			*skip -= entries
			r.pages.skip(h)
		} else if err := r.loadPage(h, entries, enc); err != nil {
			return err
		}
	}
	return nil
}

// nextDataPage reads the header of the next data page, and takes its entries from the unread ones.
func (r *chunkReader) nextDataPage() (h *meta.PageHeader, entries int, enc meta.Encoding, err error) {
	for {
		if r.unreadEntries == 0 || r.pages.offset == r.pages.end {
			return nil, 0, 0, errValueCount
		}
		first := r.pages.offset == r.metadata.FirstPageOffset()
		if h, err = r.pages.readHeader(); err != nil {
			return nil, 0, 0, err
		}
		if h.Type == meta.IndexPage || h.Type == meta.DictionaryPage && first {
			r.pages.skip(h)
			continue
		}
		entries, enc, err = dataPageInfo(h)
		if r.unreadEntries -= int64(entries); r.unreadEntries < 0 {
			err = errValueCount
		}
		return h, entries, enc, err
	}
}

func (r *chunkReader) loadPage(h *meta.PageHeader, entries int, enc meta.Encoding) (err error) {
	if isDictionaryEncoding(enc) {
		if err := r.loadDictionary(); err != nil {
			return err
		}
	} else if r.pages.hasTightBudget() {
		r.dropDictionary() // Writers do not go back to it.
	}
	var stream *pageStream
	at := r.pages
	if r.pages.shouldStream(h, enc, r.column) {
		stream, r.page.body, err = r.pages.openStream(h, r.column)
	} else {
		r.page.body, err = r.pages.readBody(h)
	}
	if err != nil {
		return err
	}
	r.page.remaining = entries
	data, err := r.page.openLevels(h, r.column)
	if err == nil {
		err = r.page.openValues(data, stream, enc, r.column, r.dictionary)
	}
	if stream != nil {
		r.window = nil
	} else if err == nil && r.pages.hasTightBudget() {
		return r.switchToWindow(h, enc, at)
	}
	return err
}

func (r *chunkReader) isExhausted() bool { return r.page.remaining == 0 && r.unreadEntries == 0 }

// verifyCounts checks that the pages add up. If rows were left unread it walks their
// headers, since a wrong count in a page that was skipped would have shifted rows.
func (r *chunkReader) verifyCounts(rowsLeft bool) error {
	switch {
	case r.isExhausted() || r.unreadEntries == r.metadata.NumValues:
		return nil
	case !rowsLeft:
		return errValueCount
	}
	r.page.remaining = 0
	if err := r.advance(new(math.MaxInt)); r.unreadEntries != 0 {
		return err
	}
	return nil
}

// readFlat decodes n entries of a flat leaf. If that is optional, it marks the
// values in valid from the bit at on, which must be zeroed.
func (r *chunkReader) readFlat(out *encoding.Values, valid []byte, at, n int) error {
	for end := at + n; at < end; {
		if err := r.advance(new(0)); err != nil {
			return err
		}
		step, present, err := r.takeFlat(valid, at, end-at)
		if err == nil {
			err = r.page.values.Read(out, present)
		}
		if err != nil {
			return err
		}
		at += step
	}
	return nil
}

// skipFlat passes over n entries of a flat leaf.
func (r *chunkReader) skipFlat(n int) error {
	for n > 0 {
		if err := r.advance(&n); err != nil {
			return err
		}
		var valid [512 + 8]byte
		step, present, err := r.takeFlat(valid[:], 0, min(n, 8*512))
		if err == nil {
			err = r.page.values.Skip(present)
		}
		if err != nil {
			return err
		}
		n -= step
	}
	return nil
}

// takeFlat takes up to n entries from the page, and counts those with a value.
func (r *chunkReader) takeFlat(valid []byte, at, n int) (taken, present int, err error) {
	n = min(n, r.page.remaining)
	if r.page.remaining -= n; r.column.defLevel == 0 {
		return n, n, nil
	}
	err = r.page.defLevels.ReadBits(valid, at, n)
	return n, bitutil.CountSetBits(valid, at, n), err
}

// skipRows passes over rows, of which at least one more must follow.
func (r *chunkReader) skipRows(rows int) error {
	if r.column.isFlat() {
		return r.skipFlat(rows)
	}
	lv := newLevels()
	defer lv.release()
	return r.readNested(nil, lv, rows)
}
