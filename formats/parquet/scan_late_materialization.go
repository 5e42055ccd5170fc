package parquet

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// minSkip is the fewest rows that are faster to skip than to decode.
const minSkip = 64

// A batch is a miss if the filter lets fewer than half of its rows be skipped, and otherwise a hit.
// A scan stops using late materialization once it has maxNetMisses more misses than hits.
const maxNetMisses = 4

// A lateMaterializer lets the jobs of a scan decode the filter's fields first, and skip the rows
// that do not match in all other fields. It is safe for concurrent use.
type lateMaterializer struct {
	// These are column positions in a batch.
	allFields, filterFields, otherFields []int

	selectRows func([]arrow.Array, int) []int32 // nil if there is no filter
	netMisses  atomic.Int64
}

// init orders the fields from largest to smallest, so that the cores which share a job finish together.
func (m *lateMaterializer) init(req formats.Request, fieldBytes func(field int) int64) {
	m.selectRows = req.Select
	for i, field := range req.Fields {
		m.allFields = append(m.allFields, i)
		if slices.Contains(req.FilterFields, field) {
			m.filterFields = append(m.filterFields, i)
		} else {
			m.otherFields = append(m.otherFields, i)
		}
	}
	largestFirst := func(a, b int) int { return cmp.Compare(fieldBytes(req.Fields[b]), fieldBytes(req.Fields[a])) }
	slices.SortStableFunc(m.allFields, largestFirst)
	slices.SortStableFunc(m.otherFields, largestFirst)
}

// split returns the fields to decode before and after the filter is applied. If late
// materialization does not pay, filterFields is nil and all fields are decoded together.
func (m *lateMaterializer) split() (filterFields, otherFields []int) {
	if m.selectRows == nil || len(m.otherFields) == 0 || m.netMisses.Load() >= maxNetMisses {
		return nil, m.allFields
	}
	return m.filterFields, m.otherFields
}

// selectRanges applies the filter to a batch of which only the filter's columns are decoded. The
// result contains every matching row, and may contain others.
func (m *lateMaterializer) selectRanges(columns []arrow.Array, numRows int) (wanted rowRanges, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	var filterColumns []arrow.Array
	for _, i := range m.filterFields {
		filterColumns = append(filterColumns, columns[i])
	}
	for _, row := range m.selectRows(filterColumns, numRows) {
		wanted = wanted.add(rowRange{int(row), int(row) + 1}, minSkip)
	}
	if wanted.len() > numRows/2 {
		m.netMisses.Add(1)
	} else {
		m.netMisses.Add(-1)
	}
	return wanted, nil
}
