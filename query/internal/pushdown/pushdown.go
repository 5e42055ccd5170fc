// Package pushdown finds in DuckDB's plan of a query what each scan can leave out.
//
// DuckDB gives no filters to a table function, so the query is first planned over
// empty tables. What the optimizer moves down to such a table, or to just above
// it, is true of every row that can affect the result. A filter here may keep more
// rows than that and never fewer, and the query itself still tests every row.
package pushdown

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/berthdata/berth/connector"
)

// Optimizers are those of DuckDB's that must be on while it plans. All others must
// be off, since some would conclude too much from tables that are empty.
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
	Expressions json.RawMessage // decoded only for a filter

	// The rest describes a scan.
	Names         []string
	FunctionData  struct{ Table string } `json:"function_data"`
	ColumnIndexes []columnIndex          `json:"column_indexes"` // into Names
	ProjectionIDs []int                  `json:"projection_ids"` // into ColumnIndexes; none means all
	TableFilters  struct {
		Filters []struct {
			Key   int // into ColumnIndexes
			Value tableFilter
		}
	} `json:"table_filters"`
}

// A columnIndex is a column that a scan reads, or some fields of one.
type columnIndex struct {
	Index  uint64
	Fields []columnIndex `json:"child_indexes"`
}

// notFinite finds the numbers that DuckDB writes and JSON lacks.
var notFinite = regexp.MustCompile(`"value":-?(?i:nan|infinity)`)

// ValidJSON returns a plan with a string in place of each number that JSON lacks.
func ValidJSON(plan string) []byte {
	return []byte(notFinite.ReplaceAllString(plan, `"value":"not finite"`))
}

// Needs returns what some plans together need of each table, by name. If one cannot
// be understood there are none, which costs only time.
func Needs(plans ...string) map[string]Need {
	needs := map[string]Need{}
	for _, plan := range plans {
		var decoded struct{ Plans []operator }
		if json.Unmarshal(ValidJSON(plan), &decoded) != nil || len(decoded.Plans) != 1 {
			return nil
		}
		decoded.Plans[0].gather(needs, nil)
	}
	return needs
}

// gather adds the scans under o to needs, given the filter that is its parent, if any.
func (o *operator) gather(needs map[string]Need, above json.RawMessage) {
	if table := o.FunctionData.Table; o.Type == "LOGICAL_GET" && table != "" {
		need, seen := needs[table]
		if where := o.filter(above); seen { // A common table expression was expanded twice.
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
		o.Children[i].gather(needs, conditions)
	}
}

func (o *operator) filter(above json.RawMessage) connector.Filter {
	var terms []connector.Filter
	for _, f := range o.TableFilters.Filters {
		terms = append(terms, f.Value.on(o.whole(f.Key)))
	}
	var conditions []expression
	if json.Unmarshal(above, &conditions) == nil {
		for _, e := range conditions {
			terms = append(terms, e.filter(o.output, false))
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

// whole is column, but "" if only fields are read: a test of one would pass for a test of the column.
func (o *operator) whole(i int) string {
	if name := o.column(i); name != "" && len(o.ColumnIndexes[i].Fields) == 0 {
		return name
	}
	return ""
}

// output returns the name of the i-th column that a scan passes on whole, or "".
func (o *operator) output(i int) string {
	switch {
	case len(o.ProjectionIDs) == 0:
		return o.whole(i)
	case i < len(o.ProjectionIDs):
		return o.whole(o.ProjectionIDs[i])
	}
	return ""
}

// and leaves out the terms that are nil, which keep every row, and those that are
// repeated: DuckDB may have one both at a scan and above it.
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

// or keeps every row if one of its terms does.
func or(terms []connector.Filter) connector.Filter {
	if len(terms) == 0 || slices.ContainsFunc(terms, func(f connector.Filter) bool { return f == nil }) {
		return nil
	}
	return connector.Or(terms...)
}
