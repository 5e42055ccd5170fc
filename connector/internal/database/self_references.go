package database

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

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
func (w rowWriter) selfReferences() []ForeignKey {
	return slices.DeleteFunc(slices.Clone(w.relations.incoming), func(key ForeignKey) bool { return !w.relations.isSelfReference(key) })
}

// findSelfReferences is selfReferences for a change that may only insert, and so may have loaded no relations.
func (w rowWriter) findSelfReferences() ([]ForeignKey, error) {
	if w.Use == assignRows { // It is one statement, so there is nothing to order.
		return nil, nil
	}
	if w.relations == nil {
		if w.old == nil || !w.inserts() || !w.dialect.RowSQL.ChecksEachRow {
			return nil, nil
		}
		keys, err := w.session.Catalog().ForeignKeys(w.ctx, w.Name, false)
		if !slices.ContainsFunc(keys, func(key ForeignKey) bool { return key.Child == w.Name }) {
			return nil, err
		}
		if err := w.loadRelations(); err != nil {
			return nil, err
		}
	}
	return w.selfReferences(), nil
}

// qualified returns the names as SQL, each qualified with an alias.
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

// mayReorder reports whether the deletes, and with them the actions of foreign keys, may run after the other rows
// have been written. They may not if an action would reach a written row, which it would silently delete or change.
func (w rowWriter) mayReorder() (bool, error) {
	var repointedRows int64
	for _, a := range w.actions {
		repointedRows += a.repointedRows
	}
	for _, a := range w.actions {
		if a.count == 0 || !w.relations.covers(a.key.Child) {
			continue
		}
		isReached, err := w.reachesWrittenRow(a)
		if isReached && repointedRows > 0 { // The plan left repointed rows out of its losses, which is right only if the deletes run last.
			return false, connector.Errorf(connector.ErrInvalid, "a new or updated row of %q refers by %s to a row that is deleted, or whose key changes; "+
				"make it refer to a row that stays", w.dialect.sourceName(w.Name), List(a.key.Columns, Quote))
		} else if isReached || err != nil {
			return false, err
		}
	}
	return true, nil
}

// reachesWrittenRow reports whether a new or updated row may refer to one of the values that trigger an action.
func (w rowWriter) reachesWrittenRow(a *keyAction) (bool, error) {
	for _, set := range w.rowSets() {
		if len(set.sets) == 0 {
			continue
		}
		if found, err := w.hasRow(set.from(a.key.ChildRows) + " AND " + a.isTriggeredBy(set.valuesAfter(a.key.Columns))); found || err != nil {
			return found, err
		}
	}
	if !w.inserts() {
		return false, nil
	}
	if !hasAll(w.Given, a.key.Columns) {
		lacked := columnsExcept(columnsNamed(w.table.Columns, a.key.Columns), w.Given)
		return slices.ContainsFunc(lacked, func(c Column) bool { return c.Default }), nil // Otherwise the reference is NULL.
	}
	if err := w.loadNewRows(); err != nil {
		return false, err
	}
	return w.hasRow("FROM " + w.newRows.table + " s WHERE " + a.isTriggeredBy(qualified("s", a.key.Columns)))
}

// loadNewRows sets w.newRows to the rows to insert, in a scratch table that has all staged columns. Later calls do
// nothing.
func (w rowWriter) loadNewRows() error {
	if w.newRows.table != "" {
		return nil
	}
	if w.updatesPairedRows() {
		w.newRows = insertion{table: w.scratch.joined, where: w.isUnpaired(w.join().paired()), rows: w.scratch.rows - w.Seen.Rows}
		return nil
	}
	scratch := newScratchTable(w.scratchName("new_rows"))
	err := replay(w.stagedRows, func(rows array.RecordReader) error {
		_, err := scratch.load(w.transaction, scratchSpec{like: w.into, staged: w.Given, columns: w.given}, rows)
		return err
	})
	w.newRows = insertion{table: scratch.name, where: sqlAnd(nil), rows: scratch.rows}
	return err
}

// A countedStatement must change a certain number of rows.
type countedStatement struct {
	sql, verb string
	rows      int64
}

// writeInOneStatement makes the whole change in one statement. PostgreSQL checks the foreign keys, and runs their
// actions, only at the end of it.
func (w rowWriter) writeInOneStatement() error {
	replacesEveryRow := w.Clear && w.Use == insertRows
	if replacesEveryRow || len(w.rowSets()) == 0 || len(w.rowSets()) == 1 && !w.inserts() {
		return w.writeInSequence()
	}
	if mayReorder, err := w.mayReorder(); err != nil {
		return err
	} else if !mayReorder {
		return w.writeInSequence()
	}
	statements, err := w.statements()
	if err != nil || len(statements) == 0 {
		return err
	}
	var parts, counts []string
	for i, statement := range statements {
		parts = append(parts, fmt.Sprintf("_berth_part_%d AS (%s RETURNING 1)", i, statement.sql))
		counts = append(counts, fmt.Sprintf("(SELECT count(*) FROM _berth_part_%d)", i))
	}
	// The parts run in the order in which they are counted, so deletes free their unique values before other rows
	// need them.
	rows, err := Texts(w.ctx, w.session, len(counts), "WITH "+strings.Join(parts, ", ")+" SELECT "+strings.Join(counts, ", "))
	if err != nil {
		return err
	}
	for i, statement := range statements {
		changed, err := strconv.ParseInt(rows[0][i], 10, 64)
		if err != nil {
			return err
		}
		if err := CheckAffected(w.into, statement.verb, changed, statement.rows); err != nil {
			return err
		}
	}
	return nil
}

// statements returns the deletes, updates and inserts of the change. Each is written to see the table as it was
// before any of them ran.
func (w rowWriter) statements() (statements []countedStatement, _ error) {
	for _, set := range w.rowSets() {
		if set.deletes {
			statements = append(statements, countedStatement{w.deleteSQL(set), "deleted", set.rows})
			continue
		}
		unguarded, guarded := w.splitByGuarded(set)
		if guarded.where != "" {
			var err error
			if guarded.rows, err = w.count(guarded.from(w.into)); err != nil {
				return nil, err
			}
			unguarded.rows -= guarded.rows
		}
		for _, part := range []rowSet{unguarded, guarded} {
			if part.rows > 0 && len(part.sets) > 0 {
				statements = append(statements, countedStatement{w.updateSQL(part), "updated", part.rows})
			}
		}
	}
	if !w.inserts() {
		return statements, nil
	}
	err := w.loadNewRows()
	if w.newRows.rows > 0 {
		statements = append(statements, countedStatement{w.insertSQL(w.newRows), "inserted", w.newRows.rows})
	}
	return statements, err
}
