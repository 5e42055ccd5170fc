package parquet

import (
	"slices"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A part is a row group or a page of one column.
type part struct {
	meta.Statistics
	first, rows int64
}

// minGap is the fewest rows between two spans that keep them apart.
const minGap = 4096

// candidates returns the spans of a row group that its page indexes do not rule
// out. Pages of different columns end at different rows, so the filter is asked
// about the pieces between all of their edges.
func (c *cursor) candidates(g *meta.RowGroup) (rowRanges, error) {
	pages, edges := make(map[int][]part), []int64{0, g.NumRows}
	for _, field := range c.req.Tested {
		parts, err := c.table.pagesOf(g, c.table.schema.fields[field].leaves[0])
		if err != nil {
			return nil, c.table.wrapError(err, c.table.schema.fields[field].field.Name)
		}
		for _, p := range parts {
			pages[field], edges = parts, append(edges, p.first)
		}
	}
	slices.Sort(edges)
	if edges = slices.Compact(edges); len(edges) == 2 {
		return rowRanges{{0, int(g.NumRows)}}, nil
	}
	may := c.req.MayMatch(len(edges)-1, func(field int) formats.Bounds {
		l, rest := c.table.schema.fields[field].leaves[0], pages[field]
		if rest == nil {
			rest = []part{partOf(g, l)}
		}
		pieces := make([]part, len(edges)-1)
		for i := range pieces {
			for len(rest) > 1 && rest[1].first <= edges[i] {
				rest = rest[1:]
			}
			pieces[i] = rest[0]
		}
		return c.table.certainties(l, pieces)
	})
	var found rowRanges
	for i, may := range may {
		if may {
			found = found.add(rowRange{int(edges[i]), int(edges[i+1])}, minGap)
		}
	}
	return found, nil
}

func partOf(g *meta.RowGroup, l *leafColumn) part {
	return part{Statistics: g.Columns[l.index].MetaData.Statistics, rows: g.NumRows}
}

// pagesOf returns the pages of a flat column with their statistics, from its
// column index or their headers, or nil. It counts rows by the headers, which the
// decoder goes by too, so a wrong offset index misleads nothing.
func (t *table) pagesOf(g *meta.RowGroup, l *leafColumn) (parts []part, err error) {
	if !l.isFlat() {
		return nil, nil
	}
	chunk, index, first := g.Columns[l.index], meta.ColumnIndex{}, int64(0)
	size, err := decodeSection(t, chunk.ColumnIndexOffset, chunk.ColumnIndexLength, &index)
	if err != nil {
		return nil, err
	}
	for pages := t.newChunkReader(g, l, nil).pages; pages.offset < pages.end; {
		h, err := pages.readHeader()
		if encoding.IsCorrupt(err) { // It shows when the column is read.
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		pages.skip(h)
		rows, _, err := dataPageInfo(h)
		if err != nil {
			continue // It is no data page.
		}
		p := part{first: first, rows: int64(rows)}
		if s := h.Statistics(); s != nil {
			p.Statistics = *s
		} else if size == 0 {
			return nil, nil
		}
		parts, first = append(parts, p), first+p.rows
	}
	if first != g.NumRows {
		return nil, nil
	}
	if n := len(parts); size > 0 && len(index.NullPages) == n && len(index.MinValues) == n && len(index.MaxValues) == n {
		for i := range parts {
			parts[i].Statistics = index.PageStatistics(i)
		}
	}
	return parts, nil
}
