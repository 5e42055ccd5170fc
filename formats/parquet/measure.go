package parquet

import (
	"slices"
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// Measures describe a written file, for a table format that keeps them outside it.
type Measures struct {
	Rows    int64
	Groups  []int64   // the offset of each row group
	Columns []Measure // of the columns that have a field ID and lie in no list or map
}

// A Measure is the statistics of one column over a whole file.
type Measure struct {
	ID           int
	Bytes, Nulls int64
	NaNs         *int64 // nil unless the column has floats

	// Min and Max are nil where unknown. They have the plain encoding, without a
	// length before it, except that a decimal is always big-endian.
	Min, Max []byte
}

func measureFile(s *schema, footer *meta.FileMetaData) Measures {
	m := Measures{Rows: footer.NumRows, Columns: measureAll(s.fields, footer.RowGroups)}
	for _, g := range footer.RowGroups {
		m.Groups = append(m.Groups, g.FileOffset)
	}
	return m
}

func measureAll(nodes []*schemaNode, groups []meta.RowGroup) (all []Measure) {
	for _, n := range nodes {
		text, _ := n.field.Metadata.GetValue(FieldIDKey)
		if id, err := strconv.Atoi(text); err == nil && n.children == nil && n.repLevel == 0 {
			all = append(all, n.leaves[0].measure(id, groups))
		}
		all = append(all, measureAll(n.children, groups)...)
	}
	return all
}

func (l *leafColumn) measure(id int, groups []meta.RowGroup) Measure {
	m, order, bounded := Measure{ID: id}, l.sortOrder(), true
	if order == floatOrder {
		m.NaNs = new(int64)
	}
	for _, g := range groups {
		c := g.Columns[l.index].MetaData
		s := c.Statistics
		if m.Bytes, m.Nulls = m.Bytes+c.TotalCompressedSize, m.Nulls+*s.NullCount; s.NaNCount != nil {
			*m.NaNs += *s.NaNCount
		}
		if s.MinValue == nil || s.MaxValue == nil {
			bounded = bounded && *s.NullCount == g.NumRows
			continue
		}
		if low := []byte(*s.MinValue); m.Min == nil || order.compare(low, m.Min) < 0 {
			m.Min = low
		}
		if high := []byte(*s.MaxValue); m.Max == nil || order.compare(high, m.Max) > 0 {
			m.Max = high
		}
	}
	if t, _ := connector.TypeOf(l.arrowType); !bounded {
		m.Min, m.Max = nil, nil
	} else if t.Kind() == connector.KindDecimal && l.isInteger() {
		slices.Reverse(m.Min)
		slices.Reverse(m.Max)
	}
	return m
}
