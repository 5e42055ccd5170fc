package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/internal/text/suggest"
	"github.com/berthdata/berth/query/internal/pushdown"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A rowChange is an UPDATE or a DELETE.
//
// If its values are constants and its condition is a filter, its effect says just that, and the program
// reads nothing. Otherwise a query computes the rows that change, and the effect finds them again by their
// values; see [rowMatcher].
type rowChange struct {
	target *target
	change *syntax.RowChange
	query  *compiledQuery
	table  *source // the query's source for the table that is changed
	edit   rowEdit

	// These are empty if the effect needs no rows.
	identifying []string // the columns of the table that the query returns
	deciding    []string // those of them that are in the key, or that the condition uses

	formatted []lossyColumn // the columns with fractions that the statement turns into text without a cast
}

// prepareRowChange checks an UPDATE or a DELETE. excluded is nil unless it stands for a DO UPDATE clause.
func prepareRowChange(ctx context.Context, s *session, parsed *syntax.Statement, t *target, excluded *tableState) (*rowChange, error) {
	c := &rowChange{target: t, change: t.Change}
	c.edit = rowEdit{constants: map[string]arrow.Array{}}
	var err error
	if c.query, err = pinQuery(ctx, s, parsed, t, excluded); err != nil {
		return nil, err
	}
	c.table = c.query.sources[0]
	if err := c.resolveColumns(); err != nil {
		return nil, err
	}
	defer c.query.engine.stop()
	planner, err := c.query.engine.open(ctx)
	if err != nil {
		return nil, err
	}
	selection, err := c.simplify(ctx, planner)
	if err != nil {
		return nil, err
	}
	if err := c.takeConstants(selection); err != nil {
		return nil, err
	}
	if selection.IsFilter && len(c.edit.constants) == len(c.edit.set) && c.canTest(selection.Where) {
		c.edit.where = selection.Where
		return c, nil
	}
	if err := s.history.markRead(ctx, s, c.table); err != nil {
		return nil, err
	}
	if err := c.chooseColumns(ctx, planner.db); err != nil {
		return nil, err
	}
	c.query.engine.stop()
	c.edit.rows, c.edit.condition, parsed.SQL = s.newSpool(), c.change.Condition, c.rowsQuery()
	if err := c.query.compile(ctx); err != nil {
		return nil, err
	}
	return c, c.checkPushedFilter(ctx)
}

// resolveColumns finds the columns that SET names.
func (c *rowChange) resolveColumns() error {
	names := c.storedColumns().Names()
	for _, assignment := range c.change.Set {
		i := indexFold(names, assignment.Column)
		if i < 0 {
			return connector.Errorf(connector.ErrNotFound, "%s has no column %q%s", c.target, assignment.Column, suggest.Hint(assignment.Column, names))
		}
		if c.table.unreadable[names[i]] != nil {
			return c.table.unreadableError(names[i])
		}
		c.edit.set = append(c.edit.set, effects.Assignment{Column: names[i]})
	}
	return nil
}

// storedColumns returns the table's columns, without _file and _line.
func (c *rowChange) storedColumns() connector.Columns {
	return slices.DeleteFunc(slices.Clone(c.table.columns), func(column connector.Column) bool {
		isVirtualName := column.Name == connector.FileColumn || column.Name == connector.LineColumn
		return isVirtualName && !slices.Contains(c.target.tableColumns, column.Name)
	})
}

// simplify has DuckDB check the statement on empty tables, and evaluate its constants.
func (c *rowChange) simplify(ctx context.Context, p planner) (selection pushdown.Selection, _ error) {
	if err := p.createPlaceholders(ctx); err != nil {
		return selection, err
	}
	if err := p.db.Exec(ctx, "EXPLAIN "+c.change.Original()); err != nil {
		return selection, err
	}
	if err := checkParameterRounding(ctx, p.db, p.parsed); err != nil {
		return selection, err
	}
	formatted, err := findTextUses(ctx, p.db, p.parsed, p.sources)
	if c.formatted = formatted; err != nil {
		return selection, err
	}
	plans, err := optimizedPlans(ctx, p.db, pushdown.FoldingOptimizers, p.parsed.SQL)
	if err != nil {
		return selection, err
	}
	return pushdown.Simplify(plans[0], syntax.SourceName(0)), nil
}

// takeConstants turns each value that is a constant into the assignment of that constant.
func (c *rowChange) takeConstants(selection pushdown.Selection) error {
	for i := range c.edit.set {
		assignment := &c.edit.set[i]
		constant, isConstant := selection.Constants[i]
		// The literal of a time does not say whether it is in UTC or, like the cells, in the table's timezone.
		if !isConstant || constant.Kind == connector.KindTimestamp && c.table.inferred[assignment.Column].Zoned {
			continue
		}
		if constant.Kind == connector.KindString {
			c.target.noteTextAsNumber(&c.query.session.report, assignment.Column)
		}
		literal, value, err := convertConstant(constant, connector.Column{Name: assignment.Column, Type: typeOf(c.table.columns, assignment.Column)})
		if err != nil {
			return err
		}
		if value != nil {
			assignment.Value, c.edit.constants[assignment.Column] = literal, value
		}
	}
	return nil
}

// canTest reports whether the connector can evaluate a filter, and mean by it what DuckDB does.
func (c *rowChange) canTest(where connector.Filter) bool {
	testable := slices.DeleteFunc(c.storedColumns(), func(column connector.Column) bool {
		return c.table.unreadable[column.Name] != nil || duck.CheckColumn(column) != nil
	})
	return testsOnly(where, testable)
}

// chooseColumns decides which of the table's columns identify the rows that change.
func (c *rowChange) chooseColumns(ctx context.Context, db *duck.DB) error {
	plans, err := optimizedPlans(ctx, db, pushdown.Optimizers, c.change.Select(), c.query.parsed.SQL)
	if err != nil {
		return err
	}
	key := c.target.key
	c.deciding = union(key, c.usedColumns(plans[0], c.change.InCondition))
	c.identifying = union(c.deciding, c.usedColumns(plans[1], c.change.InValues))
	isHardToMatch := func(name string) bool {
		return !c.isMatchable(connector.Column{Name: name, Type: typeOf(c.table.columns, name)})
	}
	isVolatile := c.change.InCondition.IsVolatile || c.change.InValues.IsVolatile
	var matchable []string
	for _, column := range c.readableColumns() {
		if c.isMatchable(connector.Column{Name: column.Name, Type: column.Type.Flat()}) {
			matchable = append(matchable, column.Name)
		}
	}
	switch {
	case len(key) > 0:
	case isVolatile || slices.ContainsFunc(c.identifying, isHardToMatch):
		// The columns that the statement uses do not decide what happens to a row, so all the others must tell the rows apart.
		c.identifying = union(c.identifying, slices.DeleteFunc(matchable, func(name string) bool { return typeOf(c.table.columns, name).IsNested() }))
	case len(c.identifying) == 0: // Every row gets the same, and any column finds them all.
		c.identifying = matchable[:min(1, len(matchable))]
	}
	if len(c.identifying) == 0 {
		return noMatchColumnError(c.target)
	}
	return nil
}

// usedColumns returns the table's columns that a plan reads. If the plan is not understood, as that of a
// correlated subquery may not be, it returns those that the statement mentions.
func (c *rowChange) usedColumns(plan string, mentions syntax.Mentions) []string {
	needs := pushdown.Needs(plan)
	if needs == nil {
		return slices.DeleteFunc(c.table.columns.Names(), func(name string) bool { return !mentions.MayUse(name) })
	}
	used := needs[syntax.SourceName(0)].Columns
	return slices.DeleteFunc(c.table.columns.Names(), func(name string) bool { return !slices.Contains(used, name) })
}

// readableColumns returns the table's columns that a query can return.
func (c *rowChange) readableColumns() connector.Columns {
	return slices.DeleteFunc(slices.Clone(c.table.columns), func(column connector.Column) bool {
		isUnknown := c.table.pending != nil && c.table.pending.unknownValues[column.Name] != nil
		return isUnknown || c.table.unreadable[column.Name] != nil || duck.CheckColumn(column) != nil
	})
}

// isMatchable reports whether an effect can find rows by a column, given the type in which the query reads it.
func (c *rowChange) isMatchable(column connector.Column) bool {
	if typeOf(c.storedColumns(), column.Name) == (connector.Type{}) {
		return false
	}
	switch column.Type.Kind() {
	case connector.KindStruct, connector.KindMap, connector.KindContentRef:
		return false
	case connector.KindArray, connector.KindJSON:
		// The JSON that an earlier statement writes may be stored with other white space.
		return c.target.traits.MatchesJSON && !column.Type.IsNested() && c.table.pending == nil
	}
	return true
}

// rowsQuery returns the query for the effect's rows. It has the identifying columns, followed by the
// values that are not constants. It records in each assignment which column has its values.
func (c *rowChange) rowsQuery() string {
	var list []string
	for _, name := range c.identifying {
		list = append(list, c.change.Column(name))
	}
	taken := c.table.columns.Names()
	for i := range c.edit.set {
		assignment := &c.edit.set[i]
		if c.edit.constants[assignment.Column] != nil {
			continue
		}
		// The name must not hide a column of any table from a later expression.
		for assignment.From = "new " + assignment.Column; indexFold(taken, assignment.From) >= 0; {
			assignment.From = "new " + assignment.From
		}
		taken, assignment.Expression = append(taken, assignment.From), c.change.Set[i].Text
		list = append(list, c.change.Set[i].SQL+" AS "+syntax.QuoteName(assignment.From))
	}
	return c.change.Select(list...)
}

func (c *rowChange) effects(ctx context.Context, ids *itemIDs) ([]effects.Effect, error) {
	if err := c.computeRows(ctx); err != nil {
		return nil, err
	}
	return []effects.Effect{c.edit.effect(ids.forStatement(), c.target)}, nil
}

// computeRows runs the query, if the effect needs rows.
func (c *rowChange) computeRows(ctx context.Context) error {
	if c.edit.rows == nil {
		return nil
	}
	for _, column := range c.formatted {
		if err := column.checkCellsAreCanonical(ctx, connector.TypeRequest{Type: connector.String}); err != nil {
			return err
		}
	}
	rows, err := c.query.start(ctx)
	if err != nil {
		return err
	}
	defer rows.Release()
	var values connector.Columns
	for _, assignment := range c.edit.set {
		if assignment.From != "" {
			values = append(values, connector.Column{Name: assignment.From, Type: typeOf(c.table.columns, assignment.Column)})
		}
	}
	if _, err := requestTypes(rows, values); err != nil {
		return err
	}
	matcher := newRowMatcher(c, values.Names(), rows.Schema())
	if len(matcher.match) == 0 {
		return noMatchColumnError(c.target)
	}
	// No column is marked as inferred: the values have been dealt with, and the others are the table's own.
	c.edit.rows.origins = rows.Origins()
	if err := c.edit.rows.fill(arrow.NewSchema(rows.Schema().Fields(), nil), rows, matcher.distinctRows); err != nil {
		return err
	}
	c.edit.match, err = matcher.finish(ctx)
	return err
}

func noMatchColumnError(t *target) error {
	return connector.Errorf(connector.ErrUnsupported, "%s has no key, and no column by which its rows can be found; "+
		"use constants and a plain condition, or replace the table with CREATE OR REPLACE TABLE", t)
}

func (c *rowChange) leave(state *tableState) error {
	state.editRows(c.target, &c.edit)
	return nil
}

func (c *rowChange) explain() string {
	var b strings.Builder
	if c.edit.rows != nil {
		b.WriteString(c.query.explain())
	}
	b.WriteString(c.target.explain(c.target.Kind))
	for _, assignment := range c.edit.set {
		fmt.Fprintf(&b, "  set      %s\n", assignment)
	}
	switch {
	case c.edit.rows != nil:
		fmt.Fprintf(&b, "  rows     found by %s\n", strings.Join(c.identifying, ", "))
	case c.edit.where != nil:
		fmt.Fprintf(&b, "  where    %s\n", c.edit.where)
	default:
		b.WriteString("  rows     all\n")
	}
	return b.String()
}
