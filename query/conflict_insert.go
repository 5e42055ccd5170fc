package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A conflictInsert is an INSERT that says what to do with a key that the table has.
//
// If it only overwrites the inserted columns, it is an [effects.UpsertRows], and the program does not read the
// table. Otherwise the proposed rows are first converted to the table's types. Those with new keys are then
// appended, and DO UPDATE becomes an UPDATE that joins the table with the others.
type conflictInsert struct {
	target *target
	query  *compiledQuery
	table  *tableState // as the statement finds it

	given    connector.Columns // the inserted columns, in the table's types
	proposed *spool            // the rows of the query, in those types
	newRows  *spool            // those of them whose key the table lacks

	unknownKeys error // why the program cannot tell which keys the table has, if it cannot

	isUpsert bool
	update   *rowChange // nil for DO NOTHING, for an upsert, and if the table does not exist yet
}

func prepareConflictInsert(ctx context.Context, s *session, parsed *syntax.Statement, t *target) (_ *conflictInsert, err error) {
	c := &conflictInsert{target: t, proposed: s.newSpool(), newRows: s.newSpool()}
	isByKey, err := c.chooseKey(&s.report)
	if err != nil {
		return nil, err
	}
	if c.table, err = s.history.currentState(ctx, s, t); err != nil {
		return nil, err
	}
	if c.query, err = prepareQuery(ctx, s, parsed, t); err != nil {
		return nil, err
	}
	result, err := c.query.schema()
	if err != nil {
		return nil, err
	} else if result == nil {
		return nil, connector.Errorf(connector.ErrUnsupported, "ON CONFLICT cannot take the rows of a PIVOT, whose columns are known only when it runs; list them, as in ON year IN (2024, 2025)")
	}
	if c.given, err = connector.NestedColumnsOf(result); err != nil {
		return nil, err
	}
	if c.table.exists() {
		c.given = pick(c.table.columns, c.given.Names())
	} else {
		c.given = withDeclaredTypes(c.given, t.traits.Declared)
	}
	c.unknownKeys = cmp.Or(s.history.checkSideEffects(t), c.checkKeysCanBeCompared(result))
	copiesAll := t.OnConflict.Copied != nil && sameNames(union(t.key, t.OnConflict.Copied), c.given.Names())
	c.isUpsert = isByKey && (t.OnConflict.ReplacesAll || copiesAll)
	if c.isUpsert {
		return c, t.checkTakes(effects.UpsertRows{})
	}
	if err := cmp.Or(c.table.markRead(), c.unknownKeys); err != nil {
		return nil, err
	}
	if t.OnConflict.Update != nil && c.table.exists() {
		c.update, err = c.prepareUpdate(ctx, s)
	}
	return c, err
}

// chooseKey makes the columns that ON CONFLICT lists the target's key. It reports whether they are the
// table's own key, and not those of another unique constraint.
func (c *conflictInsert) chooseKey(report *scanReport) (isByKey bool, _ error) {
	t := c.target
	listed := t.OnConflict.Key
	for _, unique := range t.traits.UniqueKeys {
		switch {
		case sameNames(unique, t.key):
		case sameNames(unique, listed):
			t.key = unique
			return false, nil
		case listed == nil:
			report.addNotes([]string{fmt.Sprintf("only the key of %s counts as a conflict, so a repeated %s will fail the plan; to compare that instead, write ON CONFLICT (%[2]s)",
				t, strings.Join(unique, ", "))})
		}
	}
	if listed != nil && !sameNames(listed, t.key) {
		return false, connector.Errorf(connector.ErrInvalid, "ON CONFLICT lists (%s), and the key of %s is (%s); list the key, the columns of a unique constraint, or none",
			strings.Join(listed, ", "), t, strings.Join(t.key, ", "))
	}
	return true, nil
}

// sameNames reports whether two lists have the same names, in any order and any letter case.
func sameNames(a, b []string) bool {
	hasAll := func(names, wanted []string) bool {
		return !slices.ContainsFunc(wanted, func(name string) bool { return indexFold(names, name) < 0 })
	}
	return hasAll(a, b) && hasAll(b, a)
}

// checkKeysCanBeCompared fails if the table's keys cannot be read, or if converting the keys of the
// proposed rows would make 1.10 the same key as 1.1.
func (c *conflictInsert) checkKeysCanBeCompared(result *arrow.Schema) error {
	t := c.target
	for _, name := range t.key {
		if err := c.table.unknownValues[name]; err != nil {
			return err
		}
		_, isInferred := c.table.inferred[name]
		isNew := !c.table.exists() && typeOf(t.traits.Declared, name) == connector.Type{}
		if (isInferred || isNew) && plans.HasFraction(typeOf(c.given, name)) && plans.ComesAsText(result, name) {
			return connector.Errorf(connector.ErrInvalid, "the key column %q of %s is inferred to hold fractions, so keys such as 1.10 and 1.1 would be the same; "+
				"declare it in the table's columns, as a string to keep them apart or as a float64 to compare them as numbers", name, t)
		}
	}
	return nil
}

// prepareUpdate checks the DO UPDATE clause.
func (c *conflictInsert) prepareUpdate(ctx context.Context, s *session) (*rowChange, error) {
	clause := c.target.OnConflict
	clause.JoinOn(c.target.key)
	t := *c.target
	t.Effect = *clause.Update.Effect
	t.Connection = c.target.Connection
	if err := t.checkTakes(t.Kind); err != nil {
		return nil, err
	}
	// A column that is not inserted is NULL in the proposed row, unless a database would fill it in.
	names := c.given.Names()
	for _, name := range clause.ExcludedColumns {
		i := indexFold(c.table.columns.Names(), name)
		if i < 0 {
			return nil, connector.Errorf(connector.ErrNotFound, "DO UPDATE reads excluded.%s, and %s has no such column", name, &t)
		}
		name = c.table.columns[i].Name
		if !slices.Contains(names, name) && slices.Contains(t.traits.SetOnInsert, name) {
			return nil, connector.Errorf(connector.ErrUnsupported, "DO UPDATE reads excluded.%s, which the database would fill in; insert a value for it", name)
		}
		names = union(names, []string{name})
	}
	excluded := &tableState{columns: pick(c.table.columns, names)}
	excluded.rows = appendedRows{table: tableLayout{columns: excluded.columns, inferred: c.table.inferred}, rows: c.proposed}
	return prepareRowChange(ctx, s, clause.Update, &t, excluded)
}

func (c *conflictInsert) effects(ctx context.Context, ids *itemIDs) ([]effects.Effect, error) {
	t := c.target
	if c.isUpsert && !c.newRows.isRead {
		rows, err := c.query.rowsForPreview(ctx)
		return []effects.Effect{effects.UpsertRows{ID: ids.forStatement(), Table: t.Table, Rows: rows, IfVersion: t.version}}, err
	}
	if err := c.computeProposedRows(ctx); err != nil {
		return nil, err
	}
	if err := c.findNewRows(ctx); err != nil {
		return nil, err
	}
	if c.update != nil {
		if err := c.update.computeRows(ctx); err != nil {
			return nil, err
		}
	}
	switch {
	case c.isUpsert:
		return []effects.Effect{effects.UpsertRows{ID: ids.forStatement(), Table: t.Table, Rows: c.proposed.reader(), IfVersion: t.version}}, nil
	case c.update == nil || c.update.edit.rows.rows == 0:
		return []effects.Effect{t.rowsEffect(ids.forStatement(), c.newRows.reader())}, nil
	case c.newRows.rows == 0:
		return []effects.Effect{c.update.edit.effect(ids.forStatement(), t)}, nil
	}
	both := []effects.Effect{c.update.edit.effect(ids.forRow(""), t), t.rowsEffect(ids.forRow(""), c.newRows.reader())}
	if t.position.Transaction != 0 {
		return both, nil
	}
	return []effects.Effect{effects.Transaction{ID: ids.forStatement(), Items: both}}, nil
}

// computeProposedRows runs the query, and converts its rows to the table's types as an append would.
func (c *conflictInsert) computeProposedRows(ctx context.Context) error {
	result, err := c.query.start(ctx)
	if err != nil {
		return err
	}
	defer result.Release()
	c.proposed.origins, c.newRows.origins = result.Origins(), result.Origins()
	rows, err := plans.RequestColumns(result, c.given, c.target.traits.Declared.Names())
	if err != nil {
		return err
	}
	columns := slices.Clone(c.given)
	for i, given := range columns {
		if _, isInferred := c.table.inferred[given.Name]; isInferred { // A JSON file takes objects of any shape.
			columns[i].Type = given.Type.Flat()
		}
	}
	schema := columns.Schema()
	if err := plans.CheckKeyTypes(rows.Schema(), schema, c.target.key); err != nil {
		return err
	}
	converted, err := formats.Cast(rows, schema)
	if err != nil {
		return err
	}
	defer converted.Release()
	return c.proposed.fill(schema, converted, nil)
}

// findNewRows collects the proposed rows whose key the table lacks. Of several with the same key, DO NOTHING
// takes the first. DO UPDATE refuses them, since all but one would be lost.
func (c *conflictInsert) findNewRows(ctx context.Context) error {
	t := c.target
	proposedKeys, err := keys.New(c.proposed.schema, t.key)
	if err != nil {
		return err
	}
	var numbers []int32
	err = c.proposed.each(func(batch arrow.RecordBatch) (err error) {
		if c.isUpsert || t.OnConflict.Update != nil {
			return proposedKeys.Add(batch)
		}
		if i := slices.IndexFunc(t.key, func(name string) bool { return columnNamed(batch, name).NullN() > 0 }); i >= 0 {
			return connector.Errorf(connector.ErrInvalid, "a row has NULL in the column %q of the key", t.key[i])
		}
		numbers, err = proposedKeys.Intern(numbers[:0], batch)
		return err
	})
	if err != nil {
		return fmt.Errorf("the rows for %s: %w", t, err)
	}
	isTaken := make([]bool, proposedKeys.Len())
	err = scanRows(ctx, c.table.rows, pendingScan{columns: t.key, where: c.keyFilter()}, func(batch arrow.RecordBatch) (err error) {
		numbers, err = proposedKeys.Match(numbers[:0], batch)
		for _, number := range numbers {
			if number >= 0 {
				isTaken[number] = true
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	rows := c.proposed.reader()
	defer rows.Release()
	return c.newRows.fill(c.proposed.schema, rows, func(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
		if numbers, err = proposedKeys.Match(numbers[:0], batch); err != nil {
			return nil, err
		}
		var kept []int32
		for row, number := range numbers {
			if !isTaken[number] {
				isTaken[number], kept = true, append(kept, int32(row))
			}
		}
		return column.TakeBatch(pool.Allocator, batch, kept), nil
	})
}

// keyFilter returns a filter that keeps at least the table's rows that have one of the proposed keys, or nil.
func (c *conflictInsert) keyFilter() connector.Filter {
	const maxRanges = 8
	first := pick(c.given, c.target.key[:1])[0]
	builder := keys.NewFilterBuilder(first, maxRanges)
	if builder == nil || c.proposed.each(func(batch arrow.RecordBatch) error { return builder.Add(columnNamed(batch, first.Name)) }) != nil {
		return nil
	}
	return builder.Filter()
}

func (c *conflictInsert) leave(state *tableState) error {
	t := c.target
	if !state.exists() && state.unknownColumns == nil {
		state.reset(c.given)
	}
	if c.update != nil {
		state.editRows(t, &c.update.edit)
	}
	if c.isUpsert {
		edit := &rowEdit{rows: c.proposed, match: t.key}
		for _, name := range c.given.Names() {
			if !slices.Contains(t.key, name) {
				edit.set = append(edit.set, effects.AssignFrom(name, name))
			}
		}
		if len(edit.set) > 0 {
			state.editRows(t, edit)
		}
		// If a later statement reads the table, the upsert has to tell its new rows from the others after all.
		state.unknownRows = cmp.Or(state.unknownRows, c.unknownKeys)
	}
	state.appendRows(t, c.newRows, c.given.Names())
	return nil
}

func (c *conflictInsert) explain() string {
	switch text := c.query.explain(); {
	case c.isUpsert:
		return text + c.target.explain(effects.UpsertRows{})
	case c.update != nil:
		return text + c.target.explain(effects.AppendRows{}) + "  rows     those with a new key\n\n" + c.update.explain()
	default:
		return text + c.target.explain(effects.AppendRows{}) + "  rows     those with a new key\n"
	}
}
