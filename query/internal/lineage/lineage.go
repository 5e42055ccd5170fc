// Package lineage finds in DuckDB's unoptimized plan of a query which columns of its tables
// reach the result, and which of them the query also computes with.
//
// A column that is only passed along can be read in another type without changing which rows
// the query returns. A column that is compared, sorted, grouped or given to a function cannot.
//
// The plan is walked from its scans up to its root. For each column of each operator, the walk
// keeps the origins: the table columns whose values may appear in it unchanged.
package lineage

import (
	"encoding/json"
	"slices"

	"github.com/berthdata/berth/query/internal/planjson"
)

// A Column is a column of a table that the query scans.
type Column struct{ Table, Name string }

// A Lineage says what a query does with the columns of its tables.
type Lineage struct {
	// Outputs has, for each column of the result, the columns whose values it may hold.
	Outputs [][]Column

	// CastToText are the columns that a set operation turns into strings, because another
	// of its inputs has strings in that position.
	CastToText []Column

	// CastToTimestamp are the columns that a set operation turns into timestamps with a
	// time zone, for the same reason.
	CastToTimestamp []Column

	// Computed marks the columns that the query compares, sorts, groups or passes to a function.
	Computed map[Column]bool
}

// A relation lists the origins of each column that an operator returns.
type relation = [][]Column

// An operator is a node of a plan, as json_serialize_plan writes it.
type operator struct {
	Type        string
	Children    []operator
	Expressions []json.RawMessage
	Groups      []json.RawMessage

	Orders          json.RawMessage
	OrderBy         json.RawMessage `json:"order_by"`
	DistinctTargets json.RawMessage `json:"distinct_targets"`

	JoinType   string `json:"join_type"`
	Conditions []struct{ Left, Right, Expression json.RawMessage }
	Condition  json.RawMessage

	KeepsDuplicates bool `json:"setop_all"`
	TableIndex      int  `json:"table_index"`
	CTEIndex        int  `json:"cte_index"`

	ChunkTypes []json.RawMessage `json:"chunk_types"`
	ValueTypes []json.RawMessage `json:"expr_types"`

	Names         []string
	FunctionData  struct{ Table string }   `json:"function_data"`
	ColumnIndexes []struct{ Index uint64 } `json:"column_indexes"`
}

// Trace returns the lineage of a plan, or false if it does not understand all of the plan.
// In that case only CastToText is valid, and it lists every column that may be cast to text.
func Trace(plan string) (Lineage, bool) {
	root, ok := planjson.Decode[operator](plan)
	if !ok {
		return Lineage{}, false
	}
	t := &tracer{Lineage: Lineage{Computed: map[Column]bool{}}, ctes: map[int]relation{}}
	t.Outputs = t.trace(root)
	return t.Lineage, !t.incomplete
}

// A tracer builds a Lineage while it walks a plan.
type tracer struct {
	Lineage
	ctes       map[int]relation // the common table expressions, by table index
	incomplete bool             // some part of the plan was not understood

	scannedColumns []Column // of all the tables that were traced so far
}

// trace returns the origins of an operator's columns.
func (t *tracer) trace(o operator) relation {
	switch o.Type {
	case "LOGICAL_MATERIALIZED_CTE":
		t.ctes[o.TableIndex] = t.traceChild(o, 0)
		return t.traceChild(o, 1)
	case "LOGICAL_RECURSIVE_CTE":
		start := t.traceChild(o, 0)
		t.ctes[o.TableIndex] = start
		return t.markComputed(merge(start, t.traceChild(o, 1)))
	case "LOGICAL_CTE_REF":
		return t.ctes[o.CTEIndex]
	case "LOGICAL_GET":
		t.incomplete = t.incomplete || len(o.Children) > 0
		output := columnsOfScan(o)
		t.scannedColumns = append(t.scannedColumns, slices.Concat(output...)...)
		return output
	case "LOGICAL_DUMMY_SCAN":
		return make(relation, 1)
	case "LOGICAL_CHUNK_GET":
		return make(relation, len(o.ChunkTypes))
	case "LOGICAL_EXPRESSION_GET":
		input := t.traceChild(o, 0)
		t.markReferenced(input, o.Expressions...)
		return make(relation, len(o.ValueTypes))
	case "LOGICAL_PROJECTION":
		return t.evaluate(t.traceChild(o, 0), o.Expressions, keepCasts)
	case "LOGICAL_FILTER", "LOGICAL_ORDER_BY", "LOGICAL_TOP_N", "LOGICAL_LIMIT", "LOGICAL_DISTINCT", "LOGICAL_SAMPLE":
		input := t.traceChild(o, 0)
		t.markReferenced(input, slices.Concat(o.Expressions, []json.RawMessage{o.Orders, o.OrderBy, o.DistinctTargets})...)
		return input
	case "LOGICAL_WINDOW", "LOGICAL_UNNEST":
		input := t.traceChild(o, 0)
		return slices.Concat(input, t.evaluate(input, o.Expressions, keepCasts))
	case "LOGICAL_AGGREGATE_AND_GROUP_BY":
		return t.markComputed(t.evaluate(t.traceChild(o, 0), slices.Concat(o.Groups, o.Expressions), keepCasts))
	case "LOGICAL_COMPARISON_JOIN", "LOGICAL_ASOF_JOIN", "LOGICAL_ANY_JOIN", "LOGICAL_CROSS_PRODUCT", "LOGICAL_POSITIONAL_JOIN":
		return t.join(o)
	case "LOGICAL_UNION", "LOGICAL_EXCEPT", "LOGICAL_INTERSECT":
		return t.setOperation(o)
	}
	for _, child := range o.Children { // They may have set operations.
		t.trace(child)
	}
	t.incomplete = true
	return nil
}

func (t *tracer) traceChild(o operator, i int) relation {
	if i >= len(o.Children) {
		t.incomplete = true
		return nil
	}
	return t.trace(o.Children[i])
}

// columnsOfScan returns the columns of a table scan, each as its own origin.
func columnsOfScan(o operator) relation {
	output := make(relation, len(o.ColumnIndexes))
	for i, column := range o.ColumnIndexes {
		if o.FunctionData.Table != "" && column.Index < uint64(len(o.Names)) {
			output[i] = []Column{{o.FunctionData.Table, o.Names[column.Index]}}
		}
	}
	return output
}

func (t *tracer) join(o operator) relation {
	left, right := t.traceChild(o, 0), t.traceChild(o, 1)
	both := slices.Concat(left, right)
	t.markReferenced(both, o.Condition)
	for _, condition := range o.Conditions {
		t.markReferenced(left, condition.Left)
		t.markReferenced(right, condition.Right)
		t.markReferenced(both, condition.Expression)
	}
	switch o.JoinType {
	case "SEMI", "ANTI":
		return left
	case "RIGHT_SEMI", "RIGHT_ANTI":
		return right
	case "MARK":
		return slices.Concat(left, make(relation, 1))
	}
	return both
}

func (t *tracer) setOperation(o operator) (output relation) {
	for _, input := range o.Children {
		if input.Type == "LOGICAL_PROJECTION" { // DuckDB puts here the casts that give the inputs the same types.
			output = merge(output, t.evaluate(t.traceChild(input, 0), input.Expressions, unwrapCommonCasts))
		} else {
			output = merge(output, t.trace(input))
		}
	}
	if o.Type != "LOGICAL_UNION" || !o.KeepsDuplicates {
		t.markComputed(output)
	}
	return output
}

// merge unites the origins of two relations, column by column.
func merge(a, b relation) relation {
	merged := make(relation, max(len(a), len(b)))
	for _, input := range []relation{a, b} {
		for i, origins := range input {
			for _, origin := range origins {
				if !slices.Contains(merged[i], origin) {
					merged[i] = append(merged[i], origin)
				}
			}
		}
	}
	return merged
}

// markComputed marks all origins in r as computed, and returns r.
func (t *tracer) markComputed(r relation) relation {
	for _, origins := range r {
		for _, origin := range origins {
			t.Computed[origin] = true
		}
	}
	return r
}
