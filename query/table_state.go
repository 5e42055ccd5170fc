package query

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A tableState is a table as some statements of a program leave it. Its columns are known when the
// program is prepared. Its rows are those of the stored table, with the effects of those statements
// applied as they are read; see [pendingRows].
//
// Where the result of an effect cannot be predicted exactly, the state holds the error for a
// statement that needs it.
type tableState struct {
	columns connector.Columns // with structs; nil if the table does not exist, or they are not known
	key     []string
	rows    pendingRows // nil if there are none

	stored *source // the table before the program; nil if it could not be read

	// inferred has the columns whose values may come from cells of the stored table, and whose type
	// was inferred. The Name in each is the one that the stored table has for the column.
	inferred map[string]inferred.Column

	isFloat32 map[string]bool // by the name of a column; it is replaced, and never changed

	spools    []*spool // all that rows reads
	isDropped bool

	unknownColumns error            // if set, no statement can use the table
	unknownRows    error            // if set, no statement can read it
	unknownValues  map[string]error // for each column that no statement can read
}

// storedState returns the state of a target's table before the program.
func storedState(ctx context.Context, s *session, t *target) (*tableState, error) {
	state := &tableState{unknownValues: map[string]error{}}
	if t.listed == nil {
		return state, nil
	}
	state.key = t.listed.Key
	stored := newSource(syntax.Source{Connection: t.Connection, Name: t.Table}, &s.report)
	if err := stored.connect(ctx, s.runs); err != nil {
		return nil, err
	}
	switch err := stored.pin(ctx, nil); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, connector.ErrNotFound), err != nil && t.traits.IsBlank:
		return state, nil
	case err != nil:
		state.unknownColumns = err
		return state, nil
	}
	state.columns, state.stored, state.inferred, state.rows = stored.columns, stored, stored.inferred, storedRows{stored}
	for name := range stored.unreadable {
		state.unknownValues[name] = stored.unreadableError(name)
	}
	var err error
	state.isFloat32, err = float32Columns(ctx, stored, t.traits)
	return state, err
}

// exists reports whether the table has columns that are known.
func (t *tableState) exists() bool { return len(t.columns) > 0 }

// clone returns a state that can be changed without changing t.
func (t *tableState) clone() *tableState {
	clone := *t
	clone.inferred, clone.unknownValues, clone.spools = maps.Clone(t.inferred), maps.Clone(t.unknownValues), slices.Clone(t.spools)
	return &clone
}

// markRead fails if the table's rows are not known. Otherwise it makes the earlier statements keep the
// rows of their effects.
func (t *tableState) markRead() error {
	if t.unknownColumns != nil {
		return t.unknownColumns
	}
	for _, spool := range t.spools {
		spool.isRead = true
	}
	return t.unknownRows
}

// reset makes the table a new one, with some columns and no rows.
func (t *tableState) reset(columns connector.Columns) {
	*t = tableState{columns: columns, key: t.key, stored: t.stored, unknownValues: map[string]error{}}
}

// appendRows adds the rows of a spool, which have the columns that are named.
func (t *tableState) appendRows(by *target, rows *spool, given []string) {
	t.rows, t.spools = appendedRows{before: t.rows, table: t.layout(), rows: rows}, append(t.spools, rows)
	for _, name := range by.traits.SetOnInsert {
		if !slices.Contains(given, name) {
			t.markFilledIn(by, name)
		}
	}
}

// editRows updates or deletes some rows.
func (t *tableState) editRows(by *target, edit *rowEdit) {
	t.roundConstants(edit)
	t.rows = &editedRows{before: t.rows, table: t.layout(), edit: edit}
	for name, err := range t.unknownValues {
		others := slices.DeleteFunc(slices.Clone(t.columns), func(c connector.Column) bool { return c.Name == name })
		if slices.Contains(edit.match, name) || !testsOnly(edit.where, others) {
			t.unknownRows = err // The edit selects rows by values that are not known.
		}
	}
	if edit.rows != nil {
		t.spools = append(t.spools, edit.rows)
	}
	if len(edit.set) > 0 {
		for _, name := range by.traits.SetOnUpdate {
			t.markFilledIn(by, name)
		}
	}
}

func (t *tableState) markFilledIn(by *target, column string) {
	t.markUnknown(by, column, "leaves the database to fill in")
}

// markUnknown records that a column cannot be read, because of what a statement does to it.
func (t *tableState) markUnknown(by *target, column, what string) {
	t.unknownValues[column] = staleReadError("the column "+syntax.QuoteName(column)+" of "+by.String(), by.position, what)
}

func (t *tableState) layout() tableLayout {
	return tableLayout{columns: t.columns, inferred: t.inferred}
}

// typeOf returns the type of a column, or the zero Type if there is no such column.
func typeOf(columns connector.Columns, name string) connector.Type {
	if i := slices.IndexFunc(columns, func(c connector.Column) bool { return c.Name == name }); i >= 0 {
		return columns[i].Type
	}
	return connector.Type{}
}

// pick returns the named columns, in that order.
func pick(columns connector.Columns, names []string) connector.Columns {
	picked := make(connector.Columns, len(names))
	for i, name := range names {
		picked[i] = connector.Column{Name: name, Type: typeOf(columns, name)}
	}
	return picked
}

// hasNested reports whether one of some columns has structs or maps.
func hasNested(columns connector.Columns) bool {
	return slices.ContainsFunc(columns, func(c connector.Column) bool { return c.Type.IsNested() })
}

// flatten returns columns with JSON in place of structs and maps.
func flatten(columns connector.Columns) connector.Columns {
	flat := slices.Clone(columns)
	for i := range flat {
		flat[i].Type = flat[i].Type.Flat()
	}
	return flat
}

// union returns the names in some lists, each once, in the order in which they first appear.
func union(lists ...[]string) (names []string) {
	for _, name := range slices.Concat(lists...) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
