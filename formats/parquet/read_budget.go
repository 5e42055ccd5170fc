package parquet

import (
	"sync/atomic"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// Between batches, each column holds one page and its dictionary, and some files have hundreds of
// columns. So each column has a memory budget. A page that exceeds the budget is streamed if its
// codec and encoding allow that. Otherwise it is decompressed several times, and only a window of
// its values is kept each time.
const (
	maxColumnBudget   = 2 << 20
	minColumnBudget   = 256 << 10 // roughly what a stream holds
	totalColumnBudget = 128 << 20 // the target for all columns together
	maxRereadRatio    = 16        // the bytes that may be decompressed again for each byte that is kept
)

// columnBudget returns the bytes that each leaf column of the given fields may hold. The columns of
// a remote file always get the largest budget.
func columnBudget(input *inputFile, group *meta.RowGroup, fields []*schemaNode) int {
	budget := int64(maxColumnBudget)
	// Lower the budget by an eighth at a time, until all the columns fit in the total.
	for ; budget > minColumnBudget && !input.isRemote(); budget -= budget / 8 {
		var totalBytes int64
		for _, field := range fields {
			for _, column := range field.leaves {
				totalBytes += min(group.Columns[column.index].MetaData.TotalUncompressedSize, budget)
			}
		}
		if totalBytes <= totalColumnBudget {
			break
		}
	}
	return int(max(budget, minColumnBudget))
}

// hasTightBudget reports whether there are too many columns for each to have the largest budget.
func (r *pageReader) hasTightBudget() bool { return r.budget < maxColumnBudget }

// switchToWindow is called when a page has just been loaded. If the page and the dictionary exceed
// the column's budget, it replaces both with a window of decoded values, unless refilling that
// window would cost too much. pageStart is the reader as it was just after the page's header.
func (r *chunkReader) switchToWindow(header *meta.PageHeader, enc meta.Encoding, pageStart pageReader) error {
	heldBytes := len(r.page.body) + len(r.page.plain) + r.dictionaryBytes
	windowBytes := r.pages.budget * 13 / 16 // The window takes most of the budget, but not all.
	// A column that already has the memory for a window keeps using it, even for a small page.
	fitsBudget := heldBytes <= r.pages.budget && r.window == nil
	if fitsBudget || heldBytes > maxRereadRatio*windowBytes || r.column.physical == meta.Boolean {
		return nil
	}
	numValues, err := r.page.countValues(r.column.defLevel)
	if err != nil || !r.canAffordDictionaryReload(numValues) {
		return err
	}
	if r.window == nil {
		r.window = make([]byte, windowBytes)
	}
	entries := r.page.remaining
	reopen := func(use func(encoding.Decoder) error) error {
		rereader := chunkReader{column: r.column, metadata: r.metadata, pages: pageStart}
		rereader.pages.budget, rereader.pages.decompressed = maxColumnBudget, new(atomic.Int64)
		defer rereader.release()
		if err := rereader.loadPage(header, entries, enc); err != nil {
			return err
		}
		return use(rereader.page.values)
	}
	window := &encoding.WindowDecoder{Width: r.column.width, NumValues: numValues, Buffer: r.window, Reopen: reopen}
	if err := window.Fill(r.page.values); err != nil {
		return err
	}
	windowed := dataPage{remaining: entries, repLevels: r.page.repLevels.Clone(), defLevels: r.page.defLevels.Clone(), values: window}
	r.page.release()
	r.page = windowed
	r.evictDictionary()
	return nil
}

// canAffordDictionaryReload reports whether enough values have been read to justify loading the
// dictionary once more. Without this check, a chunk of many tiny pages would reload a large
// dictionary for each page.
func (r *chunkReader) canAffordDictionaryReload(values int) bool {
	if r.dictionary == nil {
		return true
	}
	averageValueBytes := r.dictionaryBytes / max(r.dictionary.Len, 1)
	r.rereadCredit += maxRereadRatio * values * averageValueBytes
	if r.rereadCredit < r.dictionaryBytes {
		return false
	}
	r.rereadCredit -= r.dictionaryBytes
	return true
}
