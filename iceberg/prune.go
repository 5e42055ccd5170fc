package iceberg

import (
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/formats"
)

// columnBounds is what is known for certain about one column in a manifest or a data file.
type columnBounds struct {
	lower, upper      ice.Literal // nil if not known
	noNulls, allNulls bool
}

// areReliable reports whether two stored bounds may be used. Either may be nil.
func areReliable(lower, upper ice.Literal) bool {
	if isNaN(lower) || isNaN(upper) || isUUIDRange(lower, upper) {
		return false
	}
	return lower == nil || upper == nil || compareLiterals(lower, upper) <= 0
}

// narrow takes each of two bounds that is tighter than the known one.
func (b *columnBounds) narrow(lower, upper ice.Literal) {
	if !areReliable(lower, upper) {
		return
	}
	if lower != nil && (b.lower == nil || compareLiterals(lower, b.lower) > 0) {
		b.lower = lower
	}
	if isUpperBound(upper) && (b.upper == nil || compareLiterals(upper, b.upper) < 0) {
		b.upper = upper
	}
}

// isUpperBound is false for an empty string or binary, which a writer may store for a missing bound.
func isUpperBound(upper ice.Literal) bool {
	switch v := upper.(type) {
	case ice.StringLiteral:
		return v != ""
	case ice.BinaryLiteral:
		return len(v) > 0
	}
	return upper != nil
}

// narrowByPartition narrows the bounds of a column by the lowest and highest values of a partition field.
func (b *columnBounds) narrowByPartition(column field, f *partitionField, lowest, highest ice.Literal) {
	if !areReliable(lowest, highest) || !isUpperBound(highest) {
		return
	}
	lower, upper := f.sourceBounds(lowest, highest)
	b.narrow(convertLiteral(lower, f.sourceType, column.Type), convertLiteral(upper, f.sourceType, column.Type))
}

// manifestBounds returns what the partition summaries of a manifest say about a column.
func manifestBounds(m ice.ManifestFile, spec *partitionSpec, column field) (b columnBounds) {
	summaries := m.Partitions()
	if spec == nil || len(summaries) != len(spec.Fields) {
		return b
	}
	for i, f := range spec.fieldsFrom(column.ID) {
		summary := summaries[i]
		b.noNulls = !summary.ContainsNull
		lowest := decodeLiteral(f.resultType, valueOr(summary.LowerBound, nil))
		highest := decodeLiteral(f.resultType, valueOr(summary.UpperBound, nil))
		b.narrowByPartition(column, f, lowest, highest)
	}
	return b
}

// partitionBounds returns what the partition values of a file say about a column.
func partitionBounds(e *manifestEntry, column field) (b columnBounds) {
	for i, f := range e.spec.fieldsFrom(column.ID) {
		value := e.partition[i]
		b.noNulls, b.allNulls = value != nil, value == nil
		b.narrowByPartition(column, f, value, value)
	}
	return b
}

// fileMetrics has a file's metrics by field ID. ice.DataFile makes a new copy of them for every
// call, so they are fetched once for all the columns of a filter.
type fileMetrics struct {
	entry        *manifestEntry
	nullCounts   map[int]int64
	lower, upper map[int][]byte
}

func metricsOf(e *manifestEntry) fileMetrics {
	return fileMetrics{entry: e, nullCounts: e.NullValueCounts(), lower: e.LowerBoundValues(), upper: e.UpperBoundValues()}
}

// bounds returns what the partition values and the metrics of a file say about a column.
func (m fileMetrics) bounds(column field) columnBounds {
	b := partitionBounds(m.entry, column)
	if _, found := m.entry.identityValue(column); found {
		// The metrics of an imported file may be those of a stored column that this value overrides.
		return b
	}
	if nulls, ok := m.nullCounts[column.ID]; ok && !b.noNulls && !b.allNulls {
		b.noNulls, b.allNulls = nulls == 0, nulls == m.entry.Count()
	}
	b.narrow(decodeLiteral(column.Type, m.lower[column.ID]), decodeLiteral(column.Type, m.upper[column.ID]))
	return b
}

// pruneFiles returns the entries of one manifest whose files may have a row that req wants.
func pruneFiles(entries []*manifestEntry, columns []field, req formats.Request) []*manifestEntry {
	if req.MayMatch == nil || len(entries) == 0 {
		return entries
	}
	// Partition values are tested first because they are much cheaper to get than metrics.
	if !entries[0].spec.isUnpartitioned() {
		entries = prune(entries, columns, req, func(i int, column field) columnBounds { return partitionBounds(entries[i], column) })
	}
	metrics := make([]fileMetrics, len(entries))
	return prune(entries, columns, req, func(i int, column field) columnBounds {
		if metrics[i].entry == nil {
			metrics[i] = metricsOf(entries[i])
		}
		return metrics[i].bounds(column)
	})
}

// prune returns, in a new slice, the manifests or files that may have a row that req wants.
func prune[T any](parts []T, columns []field, req formats.Request, boundsOf func(part int, column field) columnBounds) []T {
	n := len(parts)
	if req.MayMatch == nil || n == 0 {
		return slices.Clone(parts)
	}
	mayMatch := req.MayMatch(n, func(index int) formats.Bounds {
		column := columns[index]
		if !hasValues(column.Type) {
			return formats.Bounds{}
		}
		all := formats.Bounds{NoNulls: make([]bool, n), AllNulls: make([]bool, n)}
		lower, upper := make([]ice.Literal, n), make([]ice.Literal, n)
		for i := range parts {
			b := boundsOf(i, column)
			lower[i], upper[i] = b.lower, b.upper
			all.NoNulls[i], all.AllNulls[i] = b.noNulls, b.allNulls
		}
		all.Min, all.Max = literalArray(column.Type, lower...), literalArray(column.Type, upper...)
		return all
	})
	var kept []T
	for i, part := range parts {
		if mayMatch[i] {
			kept = append(kept, part)
		}
	}
	return kept
}
