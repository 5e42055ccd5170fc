package parquet

import (
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// loadDictionary reads the first page of the chunk, once, if it is a dictionary.
// Often only the first few pages need it.
func (r *chunkReader) loadDictionary() error {
	if r.sought {
		return nil
	}
	pages := r.pages
	r.sought, pages.at, pages.ahead = true, r.column.Start(), nil
	h, err := pages.header()
	if err != nil || h.Kind != meta.DictionaryPage {
		return err
	}
	d := h.Dictionary
	if d == nil || d.Values < 0 || d.Encoding != meta.Plain && d.Encoding != meta.PlainDictionary {
		return damagef("a dictionary page is malformed")
	}
	body, err := pages.body(h)
	if err != nil {
		return err
	}
	if r.dictionaryBytes = len(body); r.physical != meta.Boolean {
		r.dictionary, err = (&encoding.Plain{Data: body, Width: r.width, Text: r.isText()}).ReadAll(int(d.Values))
		return err
	}
	defer pool.Put(body)
	r.dictionary = encoding.NewValues(pool.Allocator, r.width)
	return encoding.NewBitmap(body).Read(r.dictionary, int(d.Values))
}

// dropDictionary lets go of it until it is next needed.
func (r *chunkReader) dropDictionary() {
	r.dictionary.Release()
	r.dictionary, r.dictionaryBytes, r.sought = nil, 0, false
}

// shedDictionary drops it, so that its next loading does not count against the limit twice.
func (r *chunkReader) shedDictionary() {
	r.pages.unpacked.Add(-int64(r.dictionaryBytes))
	r.dropDictionary()
}
