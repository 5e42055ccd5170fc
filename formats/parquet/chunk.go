package parquet

import (
	"math"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

const errCount = encoding.Damage("the pages do not hold as many values as the footer says")

// A chunkReader decodes one leaf of one row group, from first to last.
type chunkReader struct {
	*leaf
	column          *meta.Column
	pages           pageReader
	unread          int64 // entries in the pages after this one
	dictionary      *encoding.Values
	sought          bool // whether the dictionary has been looked for
	dictionaryBytes int
	rework          int    // bytes that shed may still cause to be decompressed again
	window          []byte // where shed keeps values
	page            page
	rowBytes        float64          // about how much a row decodes to
	longestEntry    int              // of the dictionary, if its values vary in length
	longEntries     *encoding.Values // the offsets of the dictionary, if it has a value of more than longEntry bytes
	rowLimit        *rowLimit        // of the current batch; nil unless that is one row

	// Repetition levels of this page that were decoded to find where a row ends.
	ahead, aheadBuf []uint32
}

func (t *table) newChunkReader(g *meta.Group, l *leaf, unpacked *atomic.Int64) *chunkReader {
	c := g.Chunks[l.index].Column
	pages := pageReader{table: t, codec: c.Codec, at: c.Start(), end: c.Start() + c.StoredBytes, share: largestShare, unpacked: unpacked}
	if formats.IsDistant(t.File) {
		pages.buffer = new(chunkBuffer)
	}
	return &chunkReader{leaf: l, column: c, pages: pages, unread: c.Values}
}

// release recycles the buffers of r. Without it, the garbage collector gets them.
func (r *chunkReader) release() {
	r.page.release()
	r.dropDictionary()
}

// advance moves on to a page that has entries left, if this one has none. It
// passes over whole pages, unread, while it can take their entries from *skip.
func (r *chunkReader) advance(skip *int) error {
	for r.page.left == 0 {
		r.page.release()
		h, entries, enc, err := r.nextDataPage()
		if err != nil {
			return err
		}
		if entries <= *skip {
			*skip -= entries
			r.pages.skip(h)
		} else if err := r.load(h, entries, enc); err != nil {
			return err
		}
	}
	return nil
}

// nextDataPage reads the header of the next data page, and takes its entries from the unread ones.
func (r *chunkReader) nextDataPage() (h *meta.Page, entries int, enc meta.Encoding, err error) {
	for {
		if r.unread == 0 || r.pages.at == r.pages.end {
			return nil, 0, 0, errCount
		}
		first := r.pages.at == r.column.Start()
		if h, err = r.pages.header(); err != nil {
			return nil, 0, 0, err
		}
		if h.Kind == meta.IndexPage || h.Kind == meta.DictionaryPage && first {
			r.pages.skip(h)
			continue
		}
		entries, enc, err = describe(h)
		if r.unread -= int64(entries); r.unread < 0 {
			err = errCount
		}
		return h, entries, enc, err
	}
}

func (r *chunkReader) load(h *meta.Page, entries int, enc meta.Encoding) (err error) {
	if isIndexed(enc) {
		if err := r.loadDictionary(); err != nil {
			return err
		}
	} else if r.pages.crowded() {
		r.dropDictionary() // Writers do not go back to it.
	}
	var stream *pageStream
	at := r.pages
	if r.pages.streams(h, enc, r.leaf) {
		stream, r.page.body, err = r.pages.stream(h, r.leaf)
	} else {
		r.page.body, err = r.pages.body(h)
	}
	if err != nil {
		return err
	}
	r.page.left = entries
	data, err := r.page.openLevels(h, r.leaf)
	if err == nil {
		err = r.page.openValues(data, stream, enc, r.leaf, r.dictionary)
	}
	if stream != nil {
		r.window = nil
	} else if err == nil && r.pages.crowded() {
		return r.shed(h, enc, at)
	}
	return err
}

func (r *chunkReader) exhausted() bool { return r.page.left == 0 && r.unread == 0 }

// finish checks that the pages add up. If rows were left unread it walks their
// headers, since a wrong count in a page that was skipped would have shifted rows.
func (r *chunkReader) finish(rowsLeft bool) error {
	switch {
	case r.exhausted() || r.unread == r.column.Values:
		return nil
	case !rowsLeft:
		return errCount
	}
	r.page.left = 0
	if err := r.advance(new(math.MaxInt)); r.unread != 0 {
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
	n = min(n, r.page.left)
	if r.page.left -= n; r.def == 0 {
		return n, n, nil
	}
	err = r.page.def.ReadBits(valid, at, n)
	return n, bitutil.CountSetBits(valid, at, n), err
}

// skip passes over rows, of which at least one more must follow.
func (r *chunkReader) skip(rows int) error {
	if r.flat() {
		return r.skipFlat(rows)
	}
	lv := newLevels()
	defer lv.release()
	return r.readNested(nil, lv, rows)
}
