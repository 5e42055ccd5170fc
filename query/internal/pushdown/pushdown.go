// Package pushdown finds, in DuckDB's optimized plan of a query, the columns and the filter
// that can be pushed down to each scan.
//
// DuckDB passes no filters to a table function, so the query is first planned over empty
// tables. A condition that the optimizer moves into the scan of such a table, or to just
// above it, holds for every row that can affect the result. This package translates those
// conditions into a [connector.Filter].
//
// The translation is conservative. A filter may keep more rows than the condition does, but
// never fewer, and the query itself still tests every row. Throughout the package, a nil
// filter keeps every row.
package pushdown

import (
	"encoding/json"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/query/internal/planjson"
)

// Optimizers lists the DuckDB optimizers that must be enabled while it plans. All others must be
// disabled, because some of them would draw conclusions from the tables being empty.
var Optimizers = []string{
	"expression_rewriter", "filter_pullup", "filter_pushdown", "cte_filter_pusher", "cte_inlining",
	"outer_join_simplification", "deliminator", "unused_columns",
}

// A Need is what a query needs of one table.
type Need struct {
	Columns []string
	Where   connector.Filter // nil for every row
}

// An operator is a node of a plan, as json_serialize_plan writes it.
type operator struct {
	Type        string
	Children    []operator
	Expressions json.RawMessage // decoded only where they are needed

	// The rest describes a scan.
	Names         []string
	FunctionData  struct{ Table string } `json:"function_data"`
	ColumnIndexes []columnIndex          `json:"column_indexes"` // indexes into Names
	ProjectionIDs []int                  `json:"projection_ids"` // indexes into ColumnIndexes; empty means all
	TableFilters  struct {
		Filters []struct {
			Key   int // an index into ColumnIndexes
			Value tableFilter
		}
	} `json:"table_filters"`
}

// A columnIndex is a column that a scan reads, or some fields of one.
type columnIndex struct {
	Index  uint64
	Fields []columnIndex `json:"child_indexes"`
}

// Needs returns what some plans together need of each table, by the name of the table. If any
// plan cannot be understood, it returns nil. Nothing is pushed down then, which only costs time.
func Needs(plans ...string) map[string]Need {
	needs := map[string]Need{}
	for _, plan := range plans {
		root, ok := planjson.Decode[operator](plan)
		if !ok {
			return nil
		}
		root.collectNeeds(needs, nil)
	}
	return needs
}

// collectNeeds adds the scans at or below o to needs. If o's parent is a filter, parentConditions
// holds its expressions.
func (o *operator) collectNeeds(needs map[string]Need, parentConditions json.RawMessage) {
	if table := o.FunctionData.Table; o.Type == "LOGICAL_GET" && table != "" {
		need, seen := needs[table]
		where := o.filter(parentConditions)
		if seen { // A common table expression was expanded twice.
			need.Where = or([]connector.Filter{need.Where, where})
		} else {
			need.Where = where
		}
		for i := range o.ColumnIndexes {
			if name := o.column(i); name != "" && !slices.Contains(need.Columns, name) {
				need.Columns = append(need.Columns, name)
			}
		}
		needs[table] = need
	}
	var conditions json.RawMessage
	if o.Type == "LOGICAL_FILTER" {
		conditions = o.Expressions
	}
	for i := range o.Children {
		o.Children[i].collectNeeds(needs, conditions)
	}
}

// filter combines the conditions inside a scan with those of the filter directly above it.
func (o *operator) filter(parentConditions json.RawMessage) connector.Filter {
	var terms []connector.Filter
	for _, f := range o.TableFilters.Filters {
		terms = append(terms, f.Value.toFilter(o.wholeColumn(f.Key)))
	}
	var conditions []expression
	if json.Unmarshal(parentConditions, &conditions) == nil {
		for _, e := range conditions {
			terms = append(terms, e.filter(o.outputColumn, notNegated))
		}
	}
	return and(terms)
}

// column returns the name of the i-th column that a scan reads, or "".
func (o *operator) column(i int) string {
	if i < 0 || i >= len(o.ColumnIndexes) || o.ColumnIndexes[i].Index >= uint64(len(o.Names)) {
		return ""
	}
	return o.Names[o.ColumnIndexes[i].Index]
}

// wholeColumn is like column, but returns "" if the scan reads only some fields of the column.
// A condition on one of those fields would be mistaken for a condition on the whole column.
func (o *operator) wholeColumn(i int) string {
	if name := o.column(i); name != "" && len(o.ColumnIndexes[i].Fields) == 0 {
		return name
	}
	return ""
}

// outputColumn returns the name of the i-th column that a scan returns, or "" if it is not a whole column.
func (o *operator) outputColumn(i int) string {
	switch {
	case len(o.ProjectionIDs) == 0:
		return o.wholeColumn(i)
	case i < len(o.ProjectionIDs):
		return o.wholeColumn(o.ProjectionIDs[i])
	}
	return ""
}

// and combines filters. It leaves out those that are nil, and duplicates, which occur when
// DuckDB has a condition both in a scan and above it.
func and(terms []connector.Filter) connector.Filter {
	seen := map[string]bool{}
	terms = slices.DeleteFunc(terms, func(f connector.Filter) bool {
		if f == nil || seen[f.String()] {
			return true
		}
		seen[f.String()] = true
		return false
	})
	switch len(terms) {
	case 0:
		return nil
	case 1:
		return terms[0]
	}
	return connector.And(terms...)
}

// or combines filters. It returns nil if any of them is nil, since that one keeps every row.
func or(terms []connector.Filter) connector.Filter {
	if len(terms) == 0 || slices.ContainsFunc(terms, func(f connector.Filter) bool { return f == nil }) {
		return nil
	}
	return connector.Or(terms...)
}
