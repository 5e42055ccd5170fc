package query

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/plans"
)

// A rowWrite is a statement that gives the rows of its query to one effect as they are: CREATE TABLE,
// a plain INSERT, EFFECT STORE, or EFFECT DELETE by key.
type rowWrite struct {
	target *target
	query  *compiledQuery

	// These are used only if a later statement reads the table.
	rows    *spool
	columns connector.Columns // of the table, once the rows are in it
}

func (w *rowWrite) explain() string { return w.query.explain() + w.target.explain(w.target.Kind) }

func (w *rowWrite) effects(ctx context.Context, ids *itemIDs) ([]effects.Effect, error) {
	rows, err := w.rowsForPreview(ctx)
	if err != nil {
		return nil, err
	}
	return []effects.Effect{w.target.rowsEffect(ids.forStatement(), rows)}, nil
}

func (w *rowWrite) rowsForPreview(ctx context.Context) (*connector.Reader, error) {
	if !w.rows.isRead {
		return w.query.rowsForPreview(ctx)
	}
	rows, err := w.query.start(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	schema, err := requestTypes(rows, w.columns)
	if err != nil {
		return nil, err
	}
	w.rows.origins = rows.Origins()
	if err := w.rows.fill(schema, rows, nil); err != nil {
		return nil, err
	}
	return w.rows.reader(), nil
}

// requestTypes asks for each column of rows in the type that it has in wanted, as Preview would. Preview cannot
// reach the parsers of rows that have been spooled. The schema that requestTypes returns therefore marks only
// those columns as inferred whose cells it has not dealt with, so that Preview refuses to lose their text.
func requestTypes(rows *connector.Reader, wanted connector.Columns) (*arrow.Schema, error) {
	requests := make([]connector.TypeRequest, len(wanted))
	for i, c := range wanted {
		requests[i] = connector.TypeRequest{Column: c.Name, Type: c.Type}
	}
	if err := connector.RequestTypes(rows, requests...); err != nil {
		return nil, err
	}
	var marks []inferred.Column
	for name, mark := range inferred.Columns(rows.Schema()) {
		if t := typeOf(wanted, name); !mayHoldText(t) && !isTimestamp(t) {
			marks = append(marks, mark)
		}
	}
	return inferred.Mark(arrow.NewSchema(rows.Schema().Fields(), nil), marks), nil
}

func (w *rowWrite) leave(state *tableState) error {
	t := w.target
	result, err := w.query.schema()
	if err != nil {
		return err
	}
	if result == nil {
		state.reset(nil)
		state.unknownColumns = staleReadError(t.String(), t.position, "fills from a PIVOT, whose columns are known only when it runs")
		return nil
	}
	given, err := connector.NestedColumnsOf(result)
	if err != nil {
		return err
	}
	switch t.Kind.(type) {
	case effects.DeleteRows:
		state.editRows(t, &rowEdit{rows: w.rows, match: t.key})
	case effects.AppendRows:
		w.add(state, given)
	case effects.StoreRows:
		if t.listed == nil || !t.listed.StoreAppends {
			w.empty(state, given, t.traits.Database != "")
		}
		w.add(state, given)
	default:
		w.empty(state, given, false)
		w.add(state, given)
	}
	w.columns = state.columns
	markFractionKeys(t, state, result)
	return nil
}

// empty removes the table's rows, and unless keepsColumns is set, its columns too.
func (w *rowWrite) empty(state *tableState, given connector.Columns, keepsColumns bool) {
	t, old := w.target, state.columns
	isFolder := t.traits.Path != "" && !t.traits.IsFile
	state.reset(nil)
	switch {
	case keepsColumns:
		state.columns = old
	case isFolder && old != nil && !slices.Equal(old, given): // Its partition columns, for one, would come last.
		state.unknownColumns = staleReadError(t.String(), t.position, "gives other columns")
	}
	if slices.ContainsFunc(state.key, func(name string) bool { return !slices.Contains(given.Names(), name) }) && !keepsColumns {
		state.key = nil
	}
}

// add appends the rows, which become the first of a table that has no columns.
func (w *rowWrite) add(state *tableState, given connector.Columns) {
	t := w.target
	if !state.exists() && state.unknownColumns == nil {
		state.reset(withDeclaredTypes(given, t.traits.Declared))
	}
	for _, c := range given {
		if state.exists() && typeOf(state.columns, c.Name) == (connector.Type{}) {
			state.unknownColumns = staleReadError(t.String(), t.position, "gives other columns")
		}
	}
	state.appendRows(t, w.rows, given.Names())
}

// withDeclaredTypes returns the columns that a new table gets from its first rows.
func withDeclaredTypes(given, declared connector.Columns) connector.Columns {
	columns := slices.Clone(given)
	for i, c := range columns {
		t := typeOf(declared, c.Name)
		if t == (connector.Type{}) {
			continue
		}
		// A declared type leaves open how many digits a second has.
		if stored, err := connector.NestedTypeOf(column.Declared(t, c.Type.Arrow())); err == nil {
			columns[i].Type = stored
		}
	}
	return columns
}

// markFractionKeys marks the columns of the key that a connector may turn into strings, to keep 1.10 apart from 1.1.
func markFractionKeys(t *target, state *tableState, rows *arrow.Schema) {
	for _, name := range state.key {
		isDeclared := typeOf(t.traits.Declared, name) != connector.Type{}
		if !isDeclared && plans.HasFraction(typeOf(state.columns, name)) && plans.ComesAsText(rows, name) {
			state.markUnknown(t, name, "may turn into a string, since it is a key with fractions whose type is not declared")
		}
	}
}
