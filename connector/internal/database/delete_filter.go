package database

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// maxExpandedValues is the most values that one ILIKE may expand to.
const maxExpandedValues = 50_000

// A filterCompiler translates the filter of a change. Unlike the filter of a scan, it has to be pushed down whole.
type filterCompiler struct{ *boundChange }

// condition returns the whole filter of a delete or an update as SQL.
func (fc filterCompiler) condition() (string, error) {
	filter, err := connector.ParseFilter(fc.Where)
	if err != nil {
		return "", err
	}
	if _, err := fc.table.filterColumns(filter); err != nil {
		return "", err
	}
	if filter, err = fc.expandILike(filter); err != nil {
		return "", err
	}
	tr := translator{ctx: fc.ctx, session: fc.session, table: fc.table}
	where := tr.sql(filter)
	if where == "" && tr.err == nil {
		return "", connector.Errorf(connector.ErrUnsupported, "the database cannot test %.200s exactly; read the rows, and select them by their keys", fc.Where)
	}
	return where, tr.err
}

// expandILike replaces each ILIKE with the list of the column's values that match it. Each database folds case in
// its own way, so Berth does the matching.
func (fc filterCompiler) expandILike(filter connector.Filter) (_ connector.Filter, err error) {
	terms := func(terms []connector.Filter) []connector.Filter {
		for i := 0; i < len(terms) && err == nil; i++ {
			terms[i], err = fc.expandILike(terms[i])
		}
		return terms
	}
	switch f := filter.(type) {
	case connector.Conjunction:
		filter = connector.Conjunction(terms(f))
	case connector.Disjunction:
		filter = connector.Disjunction(terms(f))
	case connector.Negation:
		filter = connector.Not(terms([]connector.Filter{f.Operand})[0])
	case connector.Match:
		if c := fc.table.column(f.Column); f.IgnoreCase && c.Type == connector.String && !c.IsAllNull {
			return fc.valuesMatching(c, f)
		}
	}
	return filter, err
}

func (fc filterCompiler) valuesMatching(c Column, m connector.Match) (connector.Filter, error) {
	schema := schemaOf([]Column{c})
	where, err := predicate.Bind(m, schema)
	if err != nil {
		return nil, err
	}
	if err := fc.shadows[fc.Name].copyAll(); err != nil {
		return nil, err
	}
	var values []string
	err = eachBatch(fc.ctx, fc.session, fmt.Sprintf("SELECT DISTINCT %s FROM %s t", c.exact("t"), fc.into), schema, func(batch arrow.RecordBatch) error {
		rows, err := where.Select(pool.Allocator, batch)
		for _, row := range rows {
			// Copy the string, because it points into the batch's memory.
			values = append(values, string([]byte(batch.Column(0).(*array.String).Value(int(row)))))
		}
		if len(values) > maxExpandedValues {
			return connector.Errorf(connector.ErrLimit, "%s matches more than %d values; read the rows, and select them by their keys", m, maxExpandedValues)
		}
		return err
	})
	if len(values) == 0 { // No string is less than "", so this filter is false for every value, and NULL for NULL.
		return connector.Lt(c.Name, ""), err
	}
	return connector.In(c.Name, values...), err
}
