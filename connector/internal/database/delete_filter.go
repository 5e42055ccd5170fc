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

// condition returns the whole filter of a delete as SQL.
func (e *boundChange) condition() (string, error) {
	filter, err := connector.ParseFilter(e.Where)
	if err != nil {
		return "", err
	}
	if _, err := e.table.filterColumns(filter); err != nil {
		return "", err
	}
	if filter, err = e.expandILike(filter); err != nil {
		return "", err
	}
	tr := translator{ctx: e.ctx, session: e.session, table: e.table}
	where := tr.sql(filter)
	if where == "" && tr.err == nil {
		return "", connector.Errorf(connector.ErrUnsupported, "the database cannot test %.200s exactly; read the rows, and delete them by their keys", e.Where)
	}
	return where, tr.err
}

// expandILike replaces each ILIKE with the list of the column's values that match it. Each database folds case in
// its own way, so Berth does the matching.
func (e *boundChange) expandILike(filter connector.Filter) (_ connector.Filter, err error) {
	terms := func(terms []connector.Filter) []connector.Filter {
		for i := 0; i < len(terms) && err == nil; i++ {
			terms[i], err = e.expandILike(terms[i])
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
		if c := e.table.column(f.Column); f.IgnoreCase && c.Type == connector.String && !c.IsAllNull {
			return e.valuesMatching(c, f)
		}
	}
	return filter, err
}

func (e *boundChange) valuesMatching(c Column, m connector.Match) (connector.Filter, error) {
	schema := schemaOf([]Column{c})
	where, err := predicate.Bind(m, schema)
	if err != nil {
		return nil, err
	}
	var values []string
	err = eachBatch(e.ctx, e.session, fmt.Sprintf("SELECT DISTINCT %s FROM %s t", c.exact("t"), e.into), schema, func(batch arrow.RecordBatch) error {
		rows, err := where.Select(pool.Allocator, batch)
		for _, row := range rows {
			values = append(values, string([]byte(batch.Column(0).(*array.String).Value(int(row)))))
		}
		if len(values) > maxExpandedValues {
			return connector.Errorf(connector.ErrLimit, "%s matches more than %d values; read the rows, and delete them by their keys", m, maxExpandedValues)
		}
		return err
	})
	if len(values) == 0 { // This is false for every value, and NULL for NULL.
		return connector.Lt(c.Name, ""), err
	}
	return connector.In(c.Name, values...), err
}
