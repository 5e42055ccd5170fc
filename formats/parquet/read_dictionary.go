package parquet

import (
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const errMalformedDictionary = encoding.CorruptError("a dictionary page is malformed")

// loadDictionary loads the chunk's dictionary page, unless that is already loaded or there is none.
// It is called on demand, because often only the first few data pages use the dictionary.
func (r *chunkReader) loadDictionary() error {
	if r.dictionaryLoaded {
		return nil
	}
	r.dictionaryLoaded = true
	pages := r.pages
	pages.offset, pages.readAhead = r.metadata.FirstPageOffset(), nil
	header, err := pages.readHeader()
	if err != nil || header.Type != meta.DictionaryPage {
		return err
	}
	info := header.DictionaryPageHeader
	if info == nil || info.NumValues < 0 {
		return errMalformedDictionary
	}
	if info.Encoding != meta.Plain && info.Encoding != meta.PlainDictionary {
		return errMalformedDictionary
	}
	body, err := pages.readBody(header)
	if err != nil {
		return err
	}
	r.dictionaryBytes = len(body)
	if r.column.physical == meta.Boolean {
		defer pool.Put(body)
		r.dictionary = encoding.NewValues(pool.Allocator, r.column.width)
		return encoding.NewPlainBooleanDecoder(body).Read(r.dictionary, int(info.NumValues))
	}
	decoder := encoding.PlainDecoder{Data: body, Width: r.column.width, Text: r.column.isText()}
	r.dictionary, err = decoder.ReadAll(int(info.NumValues))
	return err
}

// dropDictionary frees a dictionary that is not expected to be needed again. If a later page does
// need it, it is reloaded, and counts toward the limit on decompressed bytes a second time.
func (r *chunkReader) dropDictionary() {
	r.dictionary.Release()
	r.dictionary, r.dictionaryBytes, r.dictionaryLoaded = nil, 0, false
}

// evictDictionary is dropDictionary for a dictionary that will be loaded again. It takes the
// dictionary off the count of decompressed bytes, so that it counts toward the limit only once.
func (r *chunkReader) evictDictionary() {
	r.pages.decompressed.Add(-int64(r.dictionaryBytes))
	r.dropDictionary()
}

// needsNoDictionaryFrom reports whether it is certain that no page from a row on uses the
// dictionary. Writers fall back to another encoding once a dictionary grows too large.
func (r *chunkReader) needsNoDictionaryFrom(row int) bool {
	if row == 0 || !r.column.isFlat() {
		return false
	}
	for pages := r.pages; pages.hasNext(); {
		header, err := pages.readHeader()
		if err != nil {
			return false
		}
		pages.skip(header)
		rows, enc, _ := dataPageInfo(header) // Any other kind of page has no rows.
		row -= rows
		if reachesRow := row < 0; reachesRow && isDictionaryEncoding(enc) {
			return false
		}
	}
	return true
}
