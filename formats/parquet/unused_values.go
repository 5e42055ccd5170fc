package parquet

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

var _ formats.UnusedValueChecker = (*table)(nil)

// indexWidth is the size in bytes of an index into a dictionary.
const indexWidth = 4

// HasUnusedValues implements [formats.UnusedValueChecker]. It looks for a dictionary entry
// that no row refers to. Writers of categorical columns put every category into
// every row group, and compute statistics from them, whichever rows the group has.
func (t *table) HasUnusedValues(ctx context.Context) (_ bool, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	if strings.HasPrefix(t.footer.CreatedBy, "berth ") {
		return false, nil // Our encoder builds each dictionary from the rows of its group.
	}
	var decompressed atomic.Int64
	for i := range t.footer.RowGroups {
		group := &t.footer.RowGroups[i]
		if group.NumRows == 0 && slices.ContainsFunc(group.Columns, hasDictionary) {
			return true, nil
		}
		for _, column := range t.schema.leaves {
			if ctx.Err() != nil {
				return false, context.Cause(ctx)
			}
			if group.NumRows == 0 {
				break
			}
			if unused, err := hasUnusedEntry(newChunkReader(t.input, group, column, &decompressed)); unused || err != nil {
				return unused, t.input.wrapError(err, "")
			}
		}
	}
	return false, nil
}

func hasDictionary(chunk meta.ColumnChunk) bool {
	return chunk.MetaData != nil && chunk.MetaData.DictionaryPageOffset > 0
}

// hasUnusedEntry reads the pages of a chunk until every entry of its dictionary has been used.
func hasUnusedEntry(r *chunkReader) (bool, error) {
	header, err := r.pages.readHeader()
	if err != nil || header.Type != meta.DictionaryPage {
		return false, err
	}
	// Each entry takes at least a byte, except for the two possible booleans.
	info, maxValues := header.DictionaryPageHeader, int64(header.UncompressedPageSize)+2
	if info == nil || info.NumValues < 0 || int64(info.NumValues) > maxValues {
		return false, errMalformedDictionary
	}
	r.pages.skip(header)
	usage := newDictionaryUsage(int(info.NumValues))
	defer usage.positions.Release()
	for usage.unused > 0 && r.unreadEntries > 0 && r.pages.hasNext() {
		if header, err = r.pages.readHeader(); err != nil {
			return false, err
		}
		if header.Type == meta.IndexPage {
			r.pages.skip(header)
			continue
		}
		entries, enc, err := dataPageInfo(header)
		if err != nil {
			return false, err
		}
		r.unreadEntries -= int64(entries)
		if !isDictionaryEncoding(enc) {
			r.pages.skip(header)
		} else if err := usage.markPage(r, header, entries, enc); err != nil {
			return false, err
		}
	}
	return usage.unused > 0, nil
}

// A dictionaryUsage records which entries of one dictionary have been referred to.
type dictionaryUsage struct {
	// positions stands in for the dictionary. Each entry is its own index, so
	// decoding a page against it yields the page's indexes.
	positions *encoding.Values

	used   []bool
	unused int
}

func newDictionaryUsage(entries int) *dictionaryUsage {
	u := &dictionaryUsage{positions: encoding.NewValues(pool.Allocator, indexWidth), used: make([]bool, entries), unused: entries}
	positions := encoding.Cast[uint32](u.positions.Extend(entries))
	for i := range entries {
		positions[i] = uint32(i)
	}
	return u
}

// markPage reads the data page whose header was just read.
func (u *dictionaryUsage) markPage(r *chunkReader, header *meta.PageHeader, entries int, enc meta.Encoding) (err error) {
	p := dataPage{remaining: entries}
	defer p.release()
	if p.body, err = r.pages.readBody(header); err != nil {
		return err
	}
	data, err := p.openLevels(header, r.column.levelInfo)
	if err != nil {
		return err
	}
	if err := p.openValues(data, nil, enc, r.column.valueFormat(), u.positions); err != nil {
		return err
	}
	var buffer [4096]uint32
	for ; entries > 0; entries -= len(buffer) {
		levels := buffer[:min(entries, len(buffer))]
		present := len(levels)
		if r.column.defLevel > 0 {
			if err := p.defLevels.Read(levels); err != nil {
				return err
			}
			present = len(slices.DeleteFunc(levels, func(level uint32) bool { return level != r.column.defLevel }))
		}
		if err := u.mark(p.values, present); err != nil {
			return err
		}
	}
	return nil
}

// mark decodes the next count indexes of a page.
func (u *dictionaryUsage) mark(page encoding.Decoder, count int) error {
	if count == 0 {
		return nil
	}
	indexes := encoding.NewValues(pool.Allocator, indexWidth)
	defer indexes.Release()
	if err := page.Read(indexes, count); err != nil {
		return err
	}
	for _, index := range encoding.Cast[uint32](indexes.Data.Bytes())[:count] {
		if !u.used[index] {
			u.used[index] = true
			u.unused--
		}
	}
	return nil
}
