package parquet

import (
	"slices"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A pruner uses statistics and bloom filters to find the row groups and pages in which no row can
// match the filter of a request. It may keep rows that do not match, but never drops one that does.
type pruner struct {
	input  *inputFile
	footer *meta.FileMetaData
	schema *schema
	req    formats.Request
}

func (t *table) newPruner(req formats.Request) *pruner {
	return &pruner{input: t.input, footer: &t.footer, schema: t.schema, req: req}
}

// firstLeaf returns the first leaf column of a top-level field. Pruning uses only flat fields,
// and a flat field has only one leaf.
func (p *pruner) firstLeaf(field int) *leafColumn { return p.schema.fields[field].leaves[0] }

// matchRowGroups reports for each row group whether it may hold a matching row.
func (p *pruner) matchRowGroups() (mayMatch []bool, err error) {
	numGroups := len(p.footer.RowGroups)
	if p.req.MayMatch == nil {
		return slices.Repeat([]bool{true}, numGroups), nil
	}
	var filterFields []int
	mayMatch = p.req.MayMatch(numGroups, func(field int) formats.Bounds {
		filterFields = append(filterFields, field)
		return p.rowGroupBounds(field)
	})
	for _, field := range filterFields {
		if err := p.applyBloomFilters(mayMatch, field); err != nil {
			return nil, err
		}
	}
	return mayMatch, nil
}

// rowGroupBounds returns what the statistics of each row group say about a field.
func (p *pruner) rowGroupBounds(field int) formats.Bounds {
	column := p.firstLeaf(field)
	zones := make([]zone, len(p.footer.RowGroups))
	for i := range zones {
		zones[i] = rowGroupZone(&p.footer.RowGroups[i], column)
	}
	return p.zoneBounds(column, zones)
}

// minRangeGap is the fewest pruned rows that are worth skipping. Ranges closer than this are merged.
const minRangeGap = 4096

// matchPages returns the rows of a row group that the statistics of its pages do not rule out.
//
// The pages of different columns end at different rows. So the row group is cut into segments at
// every page boundary of every filter column, and the filter is asked about each segment.
func (p *pruner) matchPages(group *meta.RowGroup) (rowRanges, error) {
	pagesByField := make(map[int][]zone) // A zone is a run of rows with its own statistics.
	boundaries := []int64{0, group.NumRows}
	for _, field := range p.req.FilterFields {
		pages, err := readPageZones(p.input, group, p.firstLeaf(field))
		if err != nil {
			return nil, p.input.wrapError(err, p.schema.fields[field].field.Name)
		}
		pagesByField[field] = pages
		for _, page := range pages {
			boundaries = append(boundaries, page.firstRow)
		}
	}
	slices.Sort(boundaries)
	boundaries = slices.Compact(boundaries)
	if len(boundaries) == 2 { // There is one segment, and the row group's statistics have already kept it.
		return rowRanges{{0, int(group.NumRows)}}, nil
	}

	segmentStarts := boundaries[:len(boundaries)-1]
	mayMatch := p.req.MayMatch(len(segmentStarts), func(field int) formats.Bounds {
		column, zones := p.firstLeaf(field), pagesByField[field]
		if zones == nil {
			zones = []zone{rowGroupZone(group, column)}
		}
		return p.zoneBounds(column, zonesAt(zones, segmentStarts))
	})
	var ranges rowRanges
	for i, may := range mayMatch {
		if may {
			ranges = ranges.add(rowRange{int(boundaries[i]), int(boundaries[i+1])}, minRangeGap)
		}
	}
	return ranges, nil
}

// zonesAt returns, for each of some ascending rows, the zone that contains it.
func zonesAt(zones []zone, rows []int64) []zone {
	containing := make([]zone, len(rows))
	for i, row := range rows {
		for len(zones) > 1 && zones[1].firstRow <= row {
			zones = zones[1:]
		}
		containing[i] = zones[0]
	}
	return containing
}

// applyBloomFilters clears mayMatch for each row group whose bloom filter for a field contains
// none of the values that the filter accepts.
func (p *pruner) applyBloomFilters(mayMatch []bool, field int) error {
	column := p.firstLeaf(field)
	hasBloomFilter := func(group meta.RowGroup) bool { return group.Columns[column.index].MetaData.BloomFilterOffset != 0 }
	if !slices.ContainsFunc(p.footer.RowGroups, hasBloomFilter) {
		return nil
	}
	keys := keySearch{column: column, field: field, req: p.req}.findKeys()
	if keys == nil {
		return nil
	}
	for i := range mayMatch {
		if !mayMatch[i] {
			continue
		}
		filter, err := readBloomFilter(p.input, p.footer.RowGroups[i].Columns[column.index].MetaData)
		if err == nil && filter != nil {
			mayMatch[i], err = filter.mayContainAny(keys)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
