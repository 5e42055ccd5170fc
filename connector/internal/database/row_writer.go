package database

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// A rowWriter runs the DELETE, UPDATE and INSERT statements of a change.
type rowWriter struct{ *boundChange }

func (e *boundChange) rowWriter() rowWriter { return rowWriter{e} }

// write changes the rows. It fails if the database changes more or fewer than Preview counted.
func (w rowWriter) write() error {
	if w.pairsByContent() && w.Seen.Rows > 0 && w.table != w.old { // Altering a table may move its rows.
		if err := w.rowMatcher().pairByContent(); err != nil {
			return err
		}
	}
	keys, err := w.findSelfReferences()
	switch {
	case err != nil:
	case len(keys) == 0:
		err = w.writeInSequence()
	case w.dialect.RowSQL.ChecksEachRow:
		err = layeredWriter{w, keys}.write()
	default:
		err = w.writeInOneStatement()
	}
	withDefault := slices.DeleteFunc(slices.Clone(w.given), func(c Column) bool { return !c.Default })
	if err != nil || !w.inserts() || len(withDefault) == 0 {
		return err
	}
	return w.session.Loader().AdvanceSequences(w.ctx, w.Name, withDefault)
}

// writeInSequence runs the deletes, then the updates, and then the inserts.
func (w rowWriter) writeInSequence() error {
	for _, set := range w.rowSets() {
		var err error
		if reinserted := w.reinserts() && set.scratch == w.scratch.joined; !set.deletes && !reinserted {
			err = w.update(set)
		} else if w.Define == nil { // Otherwise the table is empty by now.
			err = w.delete(set)
		}
		if err != nil {
			return err
		}
	}
	return w.insertStaged()
}

// CheckAffected fails if a statement has changed more or fewer rows than the plan counted. The verb is a past
// participle, such as "deleted".
func CheckAffected(table, verb string, got, want int64) error {
	if got == want {
		return nil
	}
	return connector.Errorf(connector.ErrInvalid, "the database %s %d rows of %s where the plan has %d, so nothing was changed; "+
		"look for a trigger, a rule or a foreign key that skips or changes rows of that table", verb, got, table, want)
}

func (w rowWriter) deleteSQL(set rowSet) string {
	switch {
	case w.dialect.JoinsFirst:
		return "DELETE t " + set.from(w.into)
	case set.scratch != "":
		return fmt.Sprintf("DELETE FROM %s t USING %s s WHERE %s", w.into, set.scratch, set.where)
	}
	return "DELETE " + set.from(w.into)
}

func (w rowWriter) delete(set rowSet) error {
	deleted, err := w.session.Modify(w.ctx, w.deleteSQL(set))
	if err != nil {
		return err
	}
	if deleted < set.rows && w.cascadesToItself() { // MySQL does not count a row that a cascade has reached first.
		if isLeft, err := w.hasRow(set.from(w.into)); !isLeft {
			return err
		}
	}
	return CheckAffected(w.into, "deleted", deleted, set.rows)
}

func (w rowWriter) cascadesToItself() bool {
	return w.relations != nil && slices.ContainsFunc(w.relations.incoming, func(k ForeignKey) bool { return k.Child == w.Name && k.OnDelete == Cascade })
}

func (w rowWriter) update(set rowSet) error {
	if len(set.sets) == 0 {
		return nil
	}
	unguarded, guarded := w.splitByGuarded(set)
	if guarded.where != "" && w.Match != nil && hasAny(w.Given, w.Match.Columns) {
		// A second statement would match the values that the first has written, so there must be only one.
		if changesGuarded, err := w.hasRow(guarded.from(w.into)); err != nil {
			return err
		} else if changesGuarded {
			unguarded = set
		}
		guarded = rowSet{}
	}
	updated, err := w.updateRows(unguarded)
	if err == nil && updated < set.rows && guarded.where != "" {
		var more int64
		more, err = w.updateRows(guarded)
		updated += more
	}
	if err != nil {
		return err
	}
	return CheckAffected(w.into, "updated", updated, set.rows)
}

// splitByGuarded divides an update in two. The first set has the rows in which no guarded column changes, and does
// not assign those columns. The second has the other rows; its condition is "" if the update assigns no guarded
// column. Both sets keep the row count of the original.
func (w rowWriter) splitByGuarded(set rowSet) (unguarded, guarded rowSet) {
	columns := columnsNamed(set.sets, w.relations.Guarded)
	if len(columns) == 0 {
		return set, rowSet{}
	}
	unguarded, guarded = set, set
	unguarded.sets = columnsExcept(set.sets, w.relations.Guarded)
	unguarded.where += " AND NOT " + w.dialect.RowSQL.anyDiffers(columns)
	guarded.where += " AND " + w.dialect.RowSQL.anyDiffers(columns)
	return unguarded, guarded
}

// updateSQL returns the statement that updates a set. It also sets the columns in nulled to NULL.
func (w rowWriter) updateSQL(set rowSet, nulled ...string) string {
	statement, owner := "UPDATE %s t SET %s FROM %s s WHERE %s", ""
	if w.dialect.JoinsFirst {
		statement, owner = "UPDATE %[1]s t, %[3]s s SET %[2]s WHERE %[4]s", "t."
	}
	assignments := slices.Concat(
		mapSlice(set.sets, func(c Column) string { return owner + Quote(c.Name) + " = " + c.qualifiedBy("s") }),
		mapSlice(nulled, func(name string) string { return owner + Quote(name) + " = NULL" }))
	return fmt.Sprintf(statement, w.into, strings.Join(assignments, ", "), set.scratch, set.where)
}

// updateRows runs the update and returns how many rows it matched. If the set assigns no column, it only counts
// them.
func (w rowWriter) updateRows(set rowSet) (int64, error) {
	if len(set.sets) == 0 {
		return w.count(set.from(w.into))
	}
	updated, err := w.session.Modify(w.ctx, w.updateSQL(set))
	if isDuplicate(err) && set.rows > 1 {
		err = fmt.Errorf("%w; if rows are to swap unique values, first give one of them a value that no row has, or in PostgreSQL make the constraint DEFERRABLE", err)
	}
	return updated, err
}

// inserts reports whether the change inserts the staged rows that match no stored row.
func (w rowWriter) inserts() bool { return w.Use == mergeRows || w.Use == insertRows }

// updatesPairedRows reports whether some staged rows update stored rows, so that not all staged rows are inserted.
func (c *change) updatesPairedRows() bool {
	return c.Use == mergeRows && c.Seen.Rows > 0 && !c.reinserts()
}

// insertStaged inserts, in their order, the staged rows that have not updated a stored row.
func (w rowWriter) insertStaged() error {
	if !w.inserts() || w.NoRows { // In DuckDB, inserting no rows can make a later step lose its own.
		return nil
	}
	if !w.updatesPairedRows() {
		return replay(w.stagedRows, func(rows array.RecordReader) error { return w.session.Loader().Load(w.ctx, w.into, w.given, rows) })
	}
	unpaired, err := w.unpairedRows()
	if err != nil || unpaired.rows == 0 {
		return err
	}
	return w.insert(unpaired)
}

// An insertion is the rows s of a scratch table that one statement inserts.
type insertion struct {
	table, where string
	rows         int64
}

// unpairedRows returns the staged rows that update no stored row. In MySQL it deletes the others from the scratch
// table.
func (w rowWriter) unpairedRows() (insertion, error) {
	unpaired := insertion{table: w.scratch.joined, where: w.isUnpaired(w.join().sameKey()), rows: w.scratch.rows - w.Seen.Rows}
	if unpaired.rows == 0 || w.pairsByContent() || !w.dialect.JoinsFirst {
		return unpaired, nil
	}
	// MySQL needs an index for the join, and only the scratch table is sure to have one.
	unpaired.where = sqlAnd(nil)
	return unpaired, w.exec("DELETE s FROM %s s, %s t WHERE %s", w.scratch.joined, w.into, w.join().sameKey())
}

// isUnpaired returns the SQL condition that the staged row s updates no stored row. partner is the condition
// that pairs s with t, unless rows are paired by content.
func (w rowWriter) isUnpaired(partner string) string {
	if w.pairsByContent() {
		return pairedFlag + " = 0"
	}
	return fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s t WHERE %s)", w.into, partner)
}

func (w rowWriter) insertSQL(rows insertion) string {
	return fmt.Sprintf("INSERT INTO %s (%s) %s SELECT %[2]s FROM %[4]s s WHERE %s ORDER BY %s",
		w.into, Names(w.given), w.dialect.Overriding, rows.table, rows.where, ordinalColumn)
}

func (w rowWriter) insert(rows insertion) error {
	inserted, err := w.session.Modify(w.ctx, w.insertSQL(rows))
	if err != nil {
		return err
	}
	return CheckAffected(w.into, "inserted", inserted, rows.rows)
}
