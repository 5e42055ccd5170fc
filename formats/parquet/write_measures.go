package parquet

import (
	"slices"
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// FileMetrics are the statistics of a written file, for a table format that records them in its own metadata.
type FileMetrics struct {
	Rows            int64
	RowGroupOffsets []int64         // the offset of each row group
	Columns         []ColumnMetrics // the columns that have a field ID and are not inside a list or a map
}

// A ColumnMetrics holds the statistics of one column over a whole file.
type ColumnMetrics struct {
	ID    int   // the field ID
	Bytes int64 // the compressed size
	Nulls int64
	NaNs  *int64 // nil unless the column has floats

	// Min and Max are nil if they are unknown. They are in the plain encoding without a length
	// prefix, except that a decimal is always big-endian.
	Min, Max []byte
}

func measureFile(s *schema, footer *meta.FileMetaData) FileMetrics {
	m := FileMetrics{Rows: footer.NumRows, Columns: measureColumns(s.fields, footer.RowGroups)}
	for _, g := range footer.RowGroups {
		m.RowGroupOffsets = append(m.RowGroupOffsets, g.FileOffset)
	}
	return m
}

func measureColumns(nodes []*schemaNode, groups []meta.RowGroup) (measures []ColumnMetrics) {
	for _, n := range nodes {
		text, _ := n.field.Metadata.GetValue(FieldIDKey)
		if id, err := strconv.Atoi(text); err == nil && n.children == nil && n.repLevel == 0 {
			measures = append(measures, measureColumn(n.leaves[0], id, groups))
		}
		measures = append(measures, measureColumns(n.children, groups)...)
	}
	return measures
}

// measureColumn combines the statistics of a column's chunks, which this package must have written.
func measureColumn(column *leafColumn, id int, groups []meta.RowGroup) ColumnMetrics {
	m, order, hasBounds := ColumnMetrics{ID: id}, column.sortOrder(), true
	if order == floatOrder {
		m.NaNs = new(int64)
	}
	for _, group := range groups {
		chunk := group.Columns[column.index].MetaData
		stats := chunk.Statistics
		m.Bytes += chunk.TotalCompressedSize
		m.Nulls += *stats.NullCount
		if stats.NaNCount != nil {
			*m.NaNs += *stats.NaNCount
		}
		if stats.MinValue == nil || stats.MaxValue == nil {
			// A chunk without bounds leaves those of the file unknown, unless it is all NULL.
			hasBounds = hasBounds && *stats.NullCount == group.NumRows
			continue
		}
		if low := []byte(*stats.MinValue); m.Min == nil || order.compare(low, m.Min) < 0 {
			m.Min = low
		}
		if high := []byte(*stats.MaxValue); m.Max == nil || order.compare(high, m.Max) > 0 {
			m.Max = high
		}
	}
	if t, _ := connector.TypeOf(column.arrowType); !hasBounds {
		m.Min, m.Max = nil, nil
	} else if t.Kind() == connector.KindDecimal && column.isInteger() {
		slices.Reverse(m.Min)
		slices.Reverse(m.Max)
	}
	return m
}
