package parquet

import (
	"sync/atomic"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// Between batches each column holds a page and its dictionary, and some files have
// hundreds of columns. So each has a share of memory. A page that is larger is
// streamed if it can be, and otherwise decompressed several times.
const (
	maxColumnBudget   = 2 << 20
	minColumnBudget   = 256 << 10 // about what a stream holds
	totalColumnBudget = 128 << 20 // what the shares should add up to
	maxRereadRatio    = 16        // bytes that may be decompressed again for each one that is kept
)

// shareOf returns how much each column of some fields may hold.
func (t *table) shareOf(g *meta.RowGroup, fields []*schemaNode) int {
	share := int64(maxColumnBudget)
	for ; share > minColumnBudget && !formats.IsDistant(t.File); share -= share / 8 {
		var held int64
		for _, n := range fields {
			for _, l := range n.leaves {
				held += min(g.Columns[l.index].MetaData.TotalUncompressedSize, share)
			}
		}
		if held <= totalColumnBudget {
			break
		}
	}
	return int(max(share, minColumnBudget))
}

// hasTightBudget reports whether the columns cannot all have the largest share.
func (r *pageReader) hasTightBudget() bool { return r.budget < maxColumnBudget }

// switchToWindow swaps the page that was just read from at, and the dictionary, for a window
// on its values, if they exceed the column's share and the rework is bearable.
func (r *chunkReader) switchToWindow(h *meta.PageHeader, enc meta.Encoding, at pageReader) error {
	held, kept, entries := len(r.page.body)+len(r.page.plain)+r.dictionaryBytes, r.pages.budget*13/16, r.page.remaining
	// A column that has room for a window may as well use it.
	if held <= r.pages.budget && r.window == nil || held > maxRereadRatio*kept || r.column.physical == meta.Boolean {
		return nil
	}
	values, err := r.page.countValues(r.column.defLevel)
	if err != nil || !r.canAffordDictionaryReload(values) {
		return err
	}
	if r.window == nil {
		r.window = make([]byte, kept)
	}
	w := &encoding.WindowDecoder{Width: r.column.width, NumValues: values, Buffer: r.window, Reopen: func(use func(encoding.Decoder) error) error {
		again := chunkReader{column: r.column, metadata: r.metadata, pages: at}
		again.pages.budget, again.pages.decompressed = maxColumnBudget, new(atomic.Int64)
		defer again.release()
		if err := again.loadPage(h, entries, enc); err != nil {
			return err
		}
		return use(again.page.values)
	}}
	if err := w.Fill(r.page.values); err != nil {
		return err
	}
	levels := dataPage{remaining: entries, repLevels: r.page.repLevels.Clone(), defLevels: r.page.defLevels.Clone(), values: w}
	r.page.release()
	r.page = levels
	r.evictDictionary()
	return nil
}

// canAffordDictionaryReload reports whether the values so far make up for loading the dictionary
// again, which each page would do, however few its values.
func (r *chunkReader) canAffordDictionaryReload(values int) bool {
	if r.dictionary == nil {
		return true
	}
	r.rereadCredit += maxRereadRatio * values * (r.dictionaryBytes / max(r.dictionary.Len, 1))
	if r.rereadCredit < r.dictionaryBytes {
		return false
	}
	r.rereadCredit -= r.dictionaryBytes
	return true
}

// countValues returns how many entries of an unread page have the highest definition level.
func (p *dataPage) countValues(highest uint32) (values int, _ error) {
	if highest == 0 {
		return p.remaining, nil
	}
	var buf [512]uint32
	for def, left := p.defLevels, p.remaining; left > 0; left -= len(buf) {
		levels := buf[:min(left, len(buf))]
		if err := def.Read(levels); err != nil {
			return 0, err
		}
		for _, level := range levels {
			if level == highest {
				values++
			}
		}
	}
	return values, nil
}
