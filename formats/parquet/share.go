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
	largestShare = 2 << 20
	leastShare   = 256 << 10 // about what a stream holds
	heldBytes    = 128 << 20 // what the shares should add up to
	mostRework   = 16        // bytes that may be decompressed again for each one that is kept
)

// shareOf returns how much each column of some fields may hold.
func (t *table) shareOf(g *meta.Group, fields []*node) int {
	share := int64(largestShare)
	for ; share > leastShare && !formats.IsDistant(t.File); share -= share / 8 {
		var held int64
		for _, n := range fields {
			for _, l := range n.leaves {
				held += min(g.Chunks[l.index].Column.Bytes, share)
			}
		}
		if held <= heldBytes {
			break
		}
	}
	return int(max(share, leastShare))
}

// crowded reports whether the columns cannot all have the largest share.
func (r *pageReader) crowded() bool { return r.share < largestShare }

// shed swaps the page that was just read from at, and the dictionary, for a window
// on its values, if they exceed the column's share and the rework is bearable.
func (r *chunkReader) shed(h *meta.Page, enc meta.Encoding, at pageReader) error {
	held, kept, entries := len(r.page.body)+len(r.page.plain)+r.dictionaryBytes, r.pages.share*13/16, r.page.left
	// A column that has room for a window may as well use it.
	if held <= r.pages.share && r.window == nil || held > mostRework*kept || r.physical == meta.Boolean {
		return nil
	}
	values, err := r.page.countValues(r.def)
	if err != nil || !r.affordsReload(values) {
		return err
	}
	if r.window == nil {
		r.window = make([]byte, kept)
	}
	w := &encoding.Window{Width: r.width, Values: values, Room: r.window, Reopen: func(use func(encoding.Decoder) error) error {
		again := chunkReader{leaf: r.leaf, column: r.column, pages: at}
		again.pages.share, again.pages.unpacked = largestShare, new(atomic.Int64)
		defer again.release()
		if err := again.load(h, entries, enc); err != nil {
			return err
		}
		return use(again.page.values)
	}}
	if err := w.Fill(r.page.values); err != nil {
		return err
	}
	levels := page{left: entries, rep: r.page.rep.Clone(), def: r.page.def.Clone(), values: w}
	r.page.release()
	r.page = levels
	r.shedDictionary()
	return nil
}

// affordsReload reports whether the values so far make up for loading the dictionary
// again, which each page would do, however few its values.
func (r *chunkReader) affordsReload(values int) bool {
	if r.dictionary == nil {
		return true
	}
	r.rework += mostRework * values * (r.dictionaryBytes / max(r.dictionary.Len, 1))
	if r.rework < r.dictionaryBytes {
		return false
	}
	r.rework -= r.dictionaryBytes
	return true
}

// countValues returns how many entries of an unread page have the highest definition level.
func (p *page) countValues(highest uint32) (values int, _ error) {
	if highest == 0 {
		return p.left, nil
	}
	var buf [512]uint32
	for def, left := p.def, p.left; left > 0; left -= len(buf) {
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
