package query

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/query/internal/lineage"
	"github.com/berthdata/berth/query/internal/nested"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A queryLineage tells which lossy source columns feed each column of a query's result.
// A column is lossy if its inferred type drops the text or the timezone of its cells; see [lossyColumn].
type queryLineage struct {
	sources []*source

	// traced is nil if no column is lossy or inferred to be text, or if the plan was not understood. In the latter
	// case the methods assume that any column of a suitable type may feed a result column.
	traced *lineage.Lineage

	// castToText lists the columns that a set operation may cast to strings. It is valid even
	// if the plan was not understood.
	castToText []lineage.Column
}

// traceLineage finds the lineage of a query. The placeholder tables of the [planner] must be in place.
func traceLineage(ctx context.Context, db *duck.DB, sql string, sources []*source) (queryLineage, error) {
	l := queryLineage{sources: sources}
	if len(l.lossyColumns()) == 0 && len(l.textColumns()) == 0 {
		return l, nil
	}
	plan, err := boundPlan(ctx, db, sql)
	if err != nil {
		return l, err
	}
	traced, isComplete := lineage.Trace(plan)
	l.castToText = traced.CastToText
	if isComplete {
		l.traced = &traced
	}
	return l, nil
}

// lossyColumns lists the lossy columns of all sources, except those that have a requested type already.
func (l queryLineage) lossyColumns() []lossyColumn {
	return l.inferredColumns(func(_ connector.Type, inference inferred.Column) bool { return inference.Lossy || inference.Zoned })
}

// inferredColumns lists some of the columns of all sources whose types are inferred.
func (l queryLineage) inferredColumns(includes func(connector.Type, inferred.Column) bool) (columns []lossyColumn) {
	for i, s := range l.sources {
		for _, column := range s.columns {
			if inference, ok := s.inferred[column.Name]; ok && includes(column.Type, inference) {
				id := lineage.Column{Table: syntax.SourceName(i), Name: column.Name}
				columns = append(columns, lossyColumn{Column: column, source: s, id: id})
			}
		}
	}
	return columns
}

// mayComputeWith reports whether the query may use a column's values in a comparison, a
// sort, a grouping or a function, as opposed to only passing them through. The earlier
// statements that change the column's table may do so too.
func (l queryLineage) mayComputeWith(column lossyColumn) bool {
	return l.traced == nil || l.traced.Computed[column.id] || column.source.pending != nil
}

// inputsOf returns the lossy columns whose values may appear in the i-th column of the result.
func (l queryLineage) inputsOf(lossy []lossyColumn, result *arrow.Schema, i int) (columns []lossyColumn) {
	resultType, _ := connector.NestedTypeOf(result.Field(i).Type)
	for _, column := range lossy {
		if column.Type.IsNested() && column.Type != resultType && !nested.HasFractions(resultType) {
			continue // Of the fields of a struct, only floats and decimals can lose their text.
		}
		var feeds bool
		if l.traced == nil {
			feeds = mayHoldValuesOf(resultType, column.Type) && column.mayBeRead()
		} else {
			feeds = i < len(l.traced.Outputs) && slices.Contains(l.traced.Outputs[i], column.id)
		}
		if feeds {
			columns = append(columns, column)
		}
	}
	return columns
}

// mayHoldValuesOf reports, from the types alone, whether a result column may hold the values of a source column.
func mayHoldValuesOf(result, column connector.Type) bool {
	for result.Kind() == connector.KindArray {
		result = result.Elem()
	}
	for column.Kind() == connector.KindArray {
		column = column.Elem()
	}
	switch result.Kind() {
	case connector.KindFloat64, connector.KindDecimal: // These are the common types of mixed numbers.
		return column == connector.Int64 || column == connector.Float64 || column.Kind() == connector.KindDecimal
	case connector.KindDatetime, connector.KindTimestamp:
		return column == connector.Date || column.Kind() == connector.KindDatetime || column.Kind() == result.Kind()
	}
	return column.Kind() == result.Kind()
}

// computedZonedColumn returns a column that is in its source's timezone and from which the
// query may compute new datetimes. Those datetimes must not be taken as UTC.
func (l queryLineage) computedZonedColumn(lossy []lossyColumn) (_ lossyColumn, found bool) {
	for _, column := range lossy {
		isUsed := l.mayComputeWith(column) || column.Type.IsNested()
		if column.isZoned() && column.Type != connector.String && column.mayBeRead() && isUsed {
			return column, true
		}
	}
	return lossyColumn{}, false
}

// markInferred records in a result's schema which columns are fed by a lossy column or a text column. That
// tells the consumer to request a type for them, in place of converting their values.
func (l queryLineage) markInferred(result *arrow.Schema) *arrow.Schema {
	lossy, text := l.lossyColumns(), l.textColumns()
	_, computesWithZoned := l.computedZonedColumn(lossy)
	var marks []inferred.Column
	for i, field := range result.Fields() {
		inputs := l.inputsOf(lossy, result, i)
		if len(inputs) > 0 {
			marks = append(marks, inferred.Column{
				Name:  field.Name,
				Lossy: slices.ContainsFunc(inputs, func(column lossyColumn) bool { return column.Type != connector.String }),
				Zoned: slices.ContainsFunc(inputs, lossyColumn.isZoned),
			})
		} else if computesWithZoned && mayLackZone(field) {
			marks = append(marks, inferred.Column{Name: field.Name, Zoned: true})
		} else if len(l.inputsOf(text, result, i)) > 0 {
			marks = append(marks, inferred.Column{Name: field.Name})
		}
	}
	return inferred.Mark(result, marks)
}

// mayLackZone reports whether a conversion to a timestamp would take the field's values as UTC.
func mayLackZone(field arrow.Field) bool {
	t, _ := connector.TypeOf(field.Type) // Every type in a result has a Berth type.
	return t.Kind() == connector.KindDatetime || t == connector.Date || t == connector.String
}
