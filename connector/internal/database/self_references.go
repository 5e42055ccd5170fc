package database

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A self reference is a foreign key from a table to itself, such as employees.manager_id. In such
// a table the usual order of deletes, updates and inserts can fail although the final rows are
// valid: a report may move to a manager who has yet to be inserted, and away from one who is deleted.
//
// PostgreSQL checks foreign keys at the end of a statement, so there the change is one statement.
// MySQL and DuckDB check each row, so there a [layeredWriter] orders the rows.

// selfReferences returns the self references that decide the order of writing. The relations must have been
// loaded.
func (e *boundChange) selfReferences() []ForeignKey {
	return slices.DeleteFunc(slices.Clone(e.relations.incoming), func(key ForeignKey) bool { return !e.isSelfReference(key) })
}

// isSelfReference reports whether a foreign key is a self reference that Berth can order its writes for. That
// excludes a key to columns that are not unique, which MySQL allows, and any key of a table with rules, which
// PostgreSQL does not apply within a WITH.
func (e *boundChange) isSelfReference(key ForeignKey) bool {
	return !e.relations.HasRules && key.Child == e.Name && slices.ContainsFunc(e.relations.Unique, func(unique []string) bool { return sameSet(unique, key.Referenced) })
}

// findSelfReferences is selfReferences for a change that may only insert, and so may have loaded no relations.
func (e *boundChange) findSelfReferences() ([]ForeignKey, error) {
	if e.relations == nil {
		if e.old == nil || !e.inserts() || !e.session.RowSQL().ChecksEachRow {
			return nil, nil
		}
		keys, err := e.session.ForeignKeys(e.ctx, e.Name, false)
		if !slices.ContainsFunc(keys, func(key ForeignKey) bool { return key.Child == e.Name }) {
			return nil, err
		}
		if err := e.loadRelations(); err != nil {
			return nil, err
		}
	}
	return e.selfReferences(), nil
}

// repointed returns the FROM and WHERE of the rows in which an update changes a self reference, or "" if it cannot.
func (e *boundChange) repointed(set rowSet, key ForeignKey) string {
	columns := columnsNamed(set.sets, key.Columns)
	if len(columns) == 0 {
		return ""
	}
	return set.from(e.into) + " AND " + e.anyDiffers(columns)
}

// qualified returns some columns of the table that has an alias.
func qualified(alias string, names []string) []string {
	return mapSlice(names, func(name string) string { return alias + "." + Quote(name) })
}

// allEqual returns the SQL condition that the expressions of two lists are equal in pairs.
func allEqual(left, right []string) string {
	var terms []string
	for i := range left {
		terms = append(terms, left[i]+" = "+right[i])
	}
	return sqlAnd(terms)
}

// valuesAfter returns what some columns of the row t hold once the set has updated it.
func (r rowSet) valuesAfter(names []string) []string {
	return mapSlice(names, func(name string) string {
		if slices.Contains(namesOf(r.sets), name) {
			return "s." + Quote(name)
		}
		return "t." + Quote(name)
	})
}

// hasRow reports whether a query with the given FROM and WHERE clauses has a row.
func (e *boundChange) hasRow(from string) (bool, error) {
	found, err := Text(e.ctx, e.session, "SELECT 1 "+from+" LIMIT 1"+e.dialect.LockRows)
	return found != "", err
}

// mayReorder reports whether the actions of foreign keys may run after the rows have been written.
// They may not if they would reach a written row, which they would then delete or change in silence.
func (e *boundChange) mayReorder() (bool, error) {
	var repointedRows int64
	for _, a := range e.actions {
		repointedRows += a.repointedRows
	}
	for _, a := range e.actions {
		if a.count == 0 || !e.covers(a.key.Child) {
			continue
		}
		isReached, err := e.reachesWrittenRow(a)
		if isReached && repointedRows > 0 { // The plan has left those rows out of its losses, which holds only in the other order.
			return false, connector.Errorf(connector.ErrInvalid, "a new or updated row of %q refers by %s to a row that is deleted, or whose key changes; "+
				"make it refer to a row that stays", e.dialect.sourceName(e.Name), List(a.key.Columns, Quote))
		} else if isReached || err != nil {
			return false, err
		}
	}
	return true, nil
}

// reachesWrittenRow reports whether a new or updated row may refer to one of the values that set an action off.
func (e *boundChange) reachesWrittenRow(a *keyAction) (bool, error) {
	for _, set := range e.rowSets() {
		if len(set.sets) == 0 {
			continue
		}
		if found, err := e.hasRow(set.from(a.key.ChildRows) + " AND " + a.isSetOffBy(set.valuesAfter(a.key.Columns))); found || err != nil {
			return found, err
		}
	}
	if !e.inserts() {
		return false, nil
	}
	if !hasAll(e.Given, a.key.Columns) {
		lacked := columnsExcept(columnsNamed(e.table.Columns, a.key.Columns), e.Given)
		return slices.ContainsFunc(lacked, func(c Column) bool { return c.Default }), nil // Otherwise the reference is NULL.
	}
	if err := e.loadNewRows(); err != nil {
		return false, err
	}
	return e.hasRow("FROM " + e.newRows.table + " s WHERE " + a.isSetOffBy(qualified("s", a.key.Columns)))
}

// loadNewRows sets e.newRows to a scratch table with all staged rows and columns, unless an earlier call has.
func (e *boundChange) loadNewRows() error {
	if e.newRows.table != "" {
		return nil
	}
	if e.updatesPairedRows() {
		e.newRows = insertion{table: e.scratchTable, where: e.isUnpaired(e.paired()), rows: e.scratchRows - e.Seen.Rows}
		return nil
	}
	loader := &boundChange{session: e.session, ctx: e.ctx, dialect: e.dialect, into: e.into, given: e.given, givenTable: "_berth_new_rows", stagedRows: e.stagedRows}
	loader.Given = e.Given
	err := loader.loadStagedRows()
	e.newRows = insertion{table: loader.givenTable, where: sqlAnd(nil), rows: loader.scratchRows}
	return err
}

// A countedStatement must change a certain number of rows.
type countedStatement struct {
	sql, verb string
	rows      int64
}

// writeInOneStatement makes the whole change in one statement, at whose end PostgreSQL checks the foreign keys and runs their actions.
func (e *boundChange) writeInOneStatement() error {
	replacesEveryRow := e.Clear && e.Use == insertRows
	if replacesEveryRow || len(e.rowSets()) == 0 || len(e.rowSets()) == 1 && !e.inserts() {
		return e.writeInSequence()
	}
	if mayReorder, err := e.mayReorder(); err != nil {
		return err
	} else if !mayReorder {
		return e.writeInSequence()
	}
	statements, err := e.statements()
	if err != nil || len(statements) == 0 {
		return err
	}
	var parts, counts []string
	for i, statement := range statements {
		parts = append(parts, fmt.Sprintf("_berth_part_%d AS (%s RETURNING 1)", i, statement.sql))
		counts = append(counts, fmt.Sprintf("(SELECT count(*) FROM _berth_part_%d)", i))
	}
	// The parts run as they are counted, so a deleted row has freed its unique values before another takes them.
	rows, err := Texts(e.ctx, e.session, len(counts), "WITH "+strings.Join(parts, ", ")+" SELECT "+strings.Join(counts, ", "))
	if err != nil {
		return err
	}
	for i, statement := range statements {
		changed, err := strconv.ParseInt(rows[0][i], 10, 64)
		if err != nil {
			return err
		}
		if err := CheckAffected(e.into, statement.verb, changed, statement.rows); err != nil {
			return err
		}
	}
	return nil
}

// statements returns the deletes, updates and inserts of the change. Each is meant for the table as it is before all of them.
func (e *boundChange) statements() (statements []countedStatement, _ error) {
	for _, set := range e.rowSets() {
		if set.deletes {
			statements = append(statements, countedStatement{e.deleteSQL(set), "deleted", set.rows})
			continue
		}
		unguarded, guarded := e.splitByGuarded(set)
		if guarded.where != "" {
			var err error
			if guarded.rows, err = e.count(guarded.from(e.into)); err != nil {
				return nil, err
			}
			unguarded.rows -= guarded.rows
		}
		for _, part := range []rowSet{unguarded, guarded} {
			if part.rows > 0 && len(part.sets) > 0 {
				statements = append(statements, countedStatement{e.updateSQL(part), "updated", part.rows})
			}
		}
	}
	if !e.inserts() {
		return statements, nil
	}
	err := e.loadNewRows()
	if e.newRows.rows > 0 {
		statements = append(statements, countedStatement{e.insertSQL(e.newRows), "inserted", e.newRows.rows})
	}
	return statements, err
}
