package parquet

import (
	"cmp"
	"slices"

	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// copyJob prepares a row group to be copied as bytes. An index that is damaged
// is left behind, since its offsets cannot be put right.
func (t *table) copyJob(g *meta.RowGroup) rowGroupJob {
	return func() (_ *outputRowGroup, err error) {
		out := &outputRowGroup{RowGroup: *g, source: t, indexes: make([]pageIndex, len(g.Columns))}
		out.Columns = slices.Clone(g.Columns)
		for i := range out.Columns {
			chunk, index := &out.Columns[i], &out.indexes[i]
			if index.offsetIndex, err = t.offsetIndex(chunk, g.NumRows); err != nil {
				return nil, err
			}
			if index.offsetIndex.PageLocations != nil {
				if index.columnIndex, err = t.section(chunk.ColumnIndexOffset, chunk.ColumnIndexLength); err != nil {
					return nil, err
				}
			}
			*chunk = meta.ColumnChunk{FileOffset: chunk.FileOffset, MetaData: new(*chunk.MetaData), UnknownFields: chunk.UnknownFields}
		}
		return out, nil
	}
}

// copyRowGroup copies the pages and bloom filters of g, and corrects its offsets.
func (w *fileWriter) copyRowGroup(g *outputRowGroup) error {
	for i := range g.Columns {
		c := g.Columns[i].MetaData
		start := c.FirstPageOffset()
		for _, offset := range []*int64{&g.Columns[i].FileOffset, &c.DataPageOffset, &c.DictionaryPageOffset, &c.IndexPageOffset} {
			if start <= *offset && *offset < start+c.TotalCompressedSize {
				*offset += w.offset - start
			} else {
				*offset = 0 // It led to nothing, or to a second copy of the chunk's entry.
			}
		}
		g.indexes[i].shift(w.offset - start)
		if err := w.copyBytes(g.source, start, c.TotalCompressedSize); err != nil {
			return err
		}
	}
	for _, chunk := range g.Columns {
		c := chunk.MetaData
		filter, err := g.source.bloomOf(c)
		from := c.BloomFilterOffset
		if c.BloomFilterOffset, c.BloomFilterLength = 0, 0; filter != nil {
			c.BloomFilterOffset, c.BloomFilterLength = w.offset, int32(filter.bits-from)+filter.NumBytes
			err = w.copyBytes(g.source, from, int64(c.BloomFilterLength))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyBytes reads straight into the buffer of w.
func (w *fileWriter) copyBytes(source *table, from, size int64) error {
	for end := from + size; from < end; {
		if w.out.Available() == 0 {
			if err := cmp.Or(w.ctx.Err(), w.out.Flush()); err != nil {
				return err
			}
		}
		b := w.out.AvailableBuffer()[:min(end-from, int64(w.out.Available()))]
		if err := source.readAt(b, from); err != nil {
			return source.wrapError(err, "")
		}
		w.write(b)
		from += int64(len(b))
	}
	return nil
}
