package parquet

import (
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// loadDictionary reads the first page of the chunk, once, if it is a dictionary.
// Often only the first few pages need it.
func (r *chunkReader) loadDictionary() error {
	if r.dictionaryLoaded {
		return nil
	}
	pages := r.pages
	r.dictionaryLoaded, pages.offset, pages.readAhead = true, r.metadata.FirstPageOffset(), nil
	h, err := pages.readHeader()
	if err != nil || h.Type != meta.DictionaryPage {
		return err
	}
	d := h.DictionaryPageHeader
	if d == nil || d.NumValues < 0 || d.Encoding != meta.Plain && d.Encoding != meta.PlainDictionary {
		return corruptf("a dictionary page is malformed")
	}
	body, err := pages.readBody(h)
	if err != nil {
		return err
	}
	if r.dictionaryBytes = len(body); r.column.physical != meta.Boolean {
		r.dictionary, err = (&encoding.PlainDecoder{Data: body, Width: r.column.width, Text: r.column.isText()}).ReadAll(int(d.NumValues))
		return err
	}
	defer pool.Put(body)
	r.dictionary = encoding.NewValues(pool.Allocator, r.column.width)
	return encoding.NewPlainBooleanDecoder(body).Read(r.dictionary, int(d.NumValues))
}

// dropDictionary lets go of it until it is next needed.
func (r *chunkReader) dropDictionary() {
	r.dictionary.Release()
	r.dictionary, r.dictionaryBytes, r.dictionaryLoaded = nil, 0, false
}

// evictDictionary drops it, so that its next loading does not count against the limit twice.
func (r *chunkReader) evictDictionary() {
	r.pages.decompressed.Add(-int64(r.dictionaryBytes))
	r.dropDictionary()
}
