package parquet

import (
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A zone is a run of rows of one column that has its own statistics: a column chunk or a page.
type zone struct {
	meta.Statistics
	firstRow int64 // within the row group
	numRows  int64
}

func rowGroupZone(group *meta.RowGroup, column *leafColumn) zone {
	return zone{Statistics: group.Columns[column.index].MetaData.Statistics, numRows: group.NumRows}
}

// readPageZones returns the data pages of a flat column, with statistics from the column index or
// else from the page headers. It returns nil if there are none, or if the pages are corrupt.
//
// It counts rows by the page headers, as the decoder does, and does not use the offset index.
// A wrong offset index therefore cannot make a scan skip the wrong rows.
func readPageZones(input *inputFile, group *meta.RowGroup, column *leafColumn) ([]zone, error) {
	if !column.isFlat() {
		return nil, nil
	}
	chunk := group.Columns[column.index]
	var index meta.ColumnIndex
	indexSize, err := decodeSection(input, chunk.ColumnIndexOffset, chunk.ColumnIndexLength, &index)
	if err != nil {
		return nil, err
	}
	hasIndex := indexSize > 0

	var zones []zone
	var nextRow int64
	for pages := newPageReader(input, chunk.MetaData, nil); pages.hasNext(); {
		header, err := pages.readHeader()
		if encoding.IsCorrupt(err) { // Corruption is reported when the column is read.
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		pages.skip(header)
		rows, _, err := dataPageInfo(header)
		if err != nil {
			continue // It is not a data page.
		}
		page := zone{firstRow: nextRow, numRows: int64(rows)}
		if stats := header.Statistics(); stats != nil {
			page.Statistics = *stats
		} else if !hasIndex {
			return nil, nil
		}
		zones = append(zones, page)
		nextRow += page.numRows
	}
	if nextRow != group.NumRows {
		return nil, nil
	}
	if n := len(zones); hasIndex && len(index.NullPages) == n && len(index.MinValues) == n && len(index.MaxValues) == n {
		for i := range zones {
			zones[i].Statistics = index.PageStatistics(i)
		}
	}
	return zones, nil
}

// zoneBounds converts the statistics of some zones to the form that a filter is tested against.
// It leaves out whatever cannot be trusted.
func (p *pruner) zoneBounds(column *leafColumn, zones []zone) formats.Bounds {
	if !column.isFlat() {
		return formats.Bounds{}
	}
	n := len(zones)
	bounds := formats.Bounds{NoNulls: make([]bool, n), AllNulls: make([]bool, n)}
	mins, maxes := make([]*string, n), make([]*string, n)
	isRequired, isOrdered := column.defLevel == 0, hasReliableOrder(p.footer, column, len(p.schema.leaves))
	for i, z := range zones {
		if isOrdered {
			mins[i], maxes[i] = trustedMinMax(column, z.Statistics)
		}
		switch {
		case isRequired:
			bounds.NoNulls[i] = true
		case z.NullCount != nil:
			hasBound := z.MinValue != nil || z.MaxValue != nil || z.DeprecatedMin != nil || z.DeprecatedMax != nil
			bounds.NoNulls[i] = *z.NullCount == 0 && column.arrowType.ID() != arrow.NULL
			bounds.AllNulls[i] = *z.NullCount == z.numRows && !hasBound
		}
	}
	if minArray, maxArray := boundArray(column, mins), boundArray(column, maxes); minArray != nil && maxArray != nil {
		bounds.Min, bounds.Max = minArray, maxArray
	}
	return bounds
}

// hasReliableOrder reports whether the file's writer can be trusted to have computed the min and
// max of a column in the sort order of its type.
func hasReliableOrder(footer *meta.FileMetaData, column *leafColumn, numLeaves int) bool {
	order := column.sortOrder()
	switch {
	case len(footer.ColumnOrders) == 0: // Before column orders were recorded, every comparison was signed.
		return sortsAsSigned(column)
	case len(footer.ColumnOrders) != numLeaves:
		return false
	case order == decimalOrder && strings.HasPrefix(footer.CreatedBy, "parquet-cpp version"):
		return false // The releases that had this name compared the bytes of decimals wrongly.
	}
	stated := footer.ColumnOrders[column.index]
	isTotalFloatOrder := stated.IEEE754TotalOrder != nil && order == floatOrder
	return stated.TypeOrder != nil || isTotalFloatOrder
}

// sortsAsSigned reports whether the signed comparison of early writers is right for a column.
// It is wrong for unsigned integers and for all byte arrays.
func sortsAsSigned(column *leafColumn) bool {
	order := column.sortOrder()
	isNativeFloat := order == floatOrder && !column.isByteArray() // A float16 is stored as two bytes.
	return order == signedOrder || isNativeFloat
}

// trustedMinMax returns the plain-encoded bounds in stats. A bound that is missing, or that could
// be wrong, is nil.
func trustedMinMax(column *leafColumn, stats meta.Statistics) (low, high *string) {
	order := column.sortOrder()
	switch {
	case order == undefinedOrder:
		return nil, nil
	case stats.MinValue != nil || stats.MaxValue != nil:
		low, high = stats.MinValue, stats.MaxValue
	case sortsAsSigned(column):
		low, high = stats.DeprecatedMin, stats.DeprecatedMax
	}
	for _, bound := range []*string{low, high} {
		if bound == nil {
			continue
		}
		if column.width > 0 && len(*bound) != column.width {
			return nil, nil
		}
		if order == floatOrder && isNaN([]byte(*bound)) {
			return nil, nil // A NaN also spoils the comparisons that found the other bound.
		}
	}
	// Some writers store an empty bound when they mean that there is none.
	if high != nil && *high == "" {
		high = nil
	}
	if low != nil && *low == "" {
		low = nil
	}
	if low != nil && high != nil && order.compare([]byte(*low), []byte(*high)) > 0 {
		return nil, nil
	}
	if column.isText() {
		return ifValidUTF8(low), ifValidUTF8(high)
	}
	return low, high
}

// ifValidUTF8 returns nil for a bound that was truncated in the middle of a character.
func ifValidUTF8(bound *string) *string {
	if bound != nil && !utf8.ValidString(*bound) {
		return nil
	}
	return bound
}

// boundArray converts plain-encoded bounds to an Arrow array, with a NULL for each nil bound.
// It returns nil if any bound is not a value of the column's type.
func boundArray(column *leafColumn, bounds []*string) arrow.Array {
	mem := memory.NewGoAllocator()
	values, valid := encoding.NewValues(mem, column.width), newBitmap(mem, len(bounds))
	for i, bound := range bounds {
		if bound == nil {
			continue
		}
		isInvalidBoolean := column.physical == meta.Boolean && (*bound)[0] > 1
		if isInvalidBoolean || values.Append([]byte(*bound)) != nil {
			return nil
		}
		bitutil.SetBit(valid.Bytes(), i)
	}
	data, err := column.toArrow(mem, values, valid, len(bounds))
	if err != nil {
		return nil
	}
	return array.MakeFromData(data)
}
