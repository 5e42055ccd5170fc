package database

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// A rowSet is the rows of the table that one statement deletes or updates.
type rowSet struct {
	scratch string // the table that is joined as s, if any; no row of t meets two of its rows
	where   string
	deletes bool
	sets    []Column // the columns that take the values of s
	rows    int64    // how many Preview found
}

// from returns the FROM and WHERE of those of the rows that are in some table.
func (r rowSet) from(table string) string {
	if r.scratch == "" {
		return fmt.Sprintf("FROM %s t WHERE %s", table, r.where)
	}
	return fmt.Sprintf("FROM %s t, %s s WHERE %s", table, r.scratch, r.where)
}

// mainSet returns the rows that Seen tallies. Its condition is "" if there can be none.
func (e *edit) mainSet() rowSet {
	switch {
	case e.old == nil:
		return rowSet{}
	case e.Use == merge || e.Use == amend:
		return rowSet{scratch: e.scratchTable, where: e.paired(), sets: e.updatedColumns(), rows: e.Seen.Rows}
	case e.Use == remove:
		return rowSet{scratch: e.scratchTable, where: e.sameKey(), deletes: true, rows: e.Seen.Rows}
	}
	return rowSet{where: e.selected(), deletes: true, rows: e.Seen.Rows}
}

// unpairedSet returns the rows that a merge deletes. Its condition is "" if there can be none.
func (e *edit) unpairedSet() rowSet {
	if e.Use != merge || e.selected() == "" {
		return rowSet{}
	}
	set := rowSet{where: e.selected(), deletes: true, rows: e.Unpaired.Rows}
	if e.Seen.Rows > 0 {
		partner := e.sameKey()
		if e.pairsByContent() {
			partner = e.paired()
		}
		set.where += fmt.Sprintf(" AND NOT EXISTS (SELECT 1 FROM %s s WHERE %s)", e.scratchTable, partner)
	}
	return set
}

// rowSets returns all that the change deletes and updates, in the order of writing. Deletes
// come first, since they may free unique values that other rows take.
func (e *edit) rowSets() []rowSet {
	var deletes, updates []rowSet
	for _, set := range append(each(e.parts, (*edit).mainSet), e.unpairedSet(), e.mainSet()) {
		if set.rows > 0 && set.deletes {
			deletes = append(deletes, set)
		} else if set.rows > 0 {
			updates = append(updates, set)
		}
	}
	return append(deletes, updates...)
}

// write changes the rows. It fails if the database changes more or fewer than Preview counted.
func (e *edit) write() error {
	if e.pairsByContent() && e.Seen.Rows > 0 && e.table != e.old { // Altering a table may move its rows.
		if err := e.pairByContent(); err != nil {
			return err
		}
	}
	keys, err := e.findSelfReferences()
	switch {
	case err != nil:
	case len(keys) == 0:
		err = e.writeInTurn()
	case e.s.RowSQL().ChecksEachRow:
		err = layeredWriter{e, keys}.write()
	default:
		err = e.writeAtOnce()
	}
	withDefault := slices.DeleteFunc(slices.Clone(e.given), func(c Column) bool { return !c.Default })
	if err != nil || !e.inserts() || len(withDefault) == 0 {
		return err
	}
	return e.s.AdvanceSequences(e.ctx, e.Name, withDefault)
}

// writeInTurn runs the deletes, then the updates, and then the inserts.
func (e *edit) writeInTurn() error {
	for _, set := range e.rowSets() {
		var err error
		if reinserted := e.reinserts() && set.scratch == e.scratchTable; !set.deletes && !reinserted {
			err = e.update(set)
		} else if e.Define == nil { // Otherwise the table is empty by now.
			err = e.delete(set)
		}
		if err != nil {
			return err
		}
	}
	return e.insertStaged()
}

// CheckAffected refuses a statement that has changed another number of rows than it had to.
// The verb is a past participle, such as "deleted".
func CheckAffected(table, verb string, got, want int64) error {
	if got == want {
		return nil
	}
	return connector.Errorf(connector.ErrInvalid, "the database %s %d rows of %s where the plan has %d, so nothing was changed; "+
		"look for a trigger, a rule or a foreign key that skips or changes rows of that table", verb, got, table, want)
}

func (e *edit) deleteSQL(set rowSet) string {
	switch {
	case e.d.JoinsFirst:
		return "DELETE t " + set.from(e.into)
	case set.scratch != "":
		return fmt.Sprintf("DELETE FROM %s t USING %s s WHERE %s", e.into, set.scratch, set.where)
	}
	return "DELETE " + set.from(e.into)
}

func (e *edit) delete(set rowSet) error {
	deleted, err := e.s.Modify(e.ctx, e.deleteSQL(set))
	if err != nil {
		return err
	}
	if deleted < set.rows && e.cascadesToItself() { // MySQL does not count a row that a cascade has reached first.
		if isLeft, err := e.hasRow(set.from(e.into)); !isLeft {
			return err
		}
	}
	return CheckAffected(e.into, "deleted", deleted, set.rows)
}

func (e *edit) cascadesToItself() bool {
	return e.relations != nil && slices.ContainsFunc(e.relations.incoming, func(k ForeignKey) bool { return k.Child == e.Name && k.OnDelete == Cascade })
}

func (e *edit) update(set rowSet) error {
	if len(set.sets) == 0 {
		return nil
	}
	unguarded, guarded := e.splitByGuarded(set)
	updated, err := e.updateRows(unguarded)
	if err == nil && updated < set.rows && guarded.where != "" {
		var more int64
		more, err = e.updateRows(guarded)
		updated += more
	}
	if err != nil {
		return err
	}
	return CheckAffected(e.into, "updated", updated, set.rows)
}

// splitByGuarded divides an update into the rows in which no guarded column changes, for which it does not
// name those columns, and the rest. The condition of the rest is "" if it sets no guarded column. Neither is counted anew.
func (e *edit) splitByGuarded(set rowSet) (unguarded, guarded rowSet) {
	columns := columnsNamed(set.sets, e.relations.Guarded)
	if len(columns) == 0 {
		return set, rowSet{}
	}
	unguarded, guarded = set, set
	unguarded.sets = columnsExcept(set.sets, e.relations.Guarded)
	unguarded.where += " AND NOT " + e.anyDiffers(columns)
	guarded.where += " AND " + e.anyDiffers(columns)
	return unguarded, guarded
}

func (e *edit) updateSQL(set rowSet) string {
	statement, owner := "UPDATE %s t SET %s FROM %s s WHERE %s", ""
	if e.d.JoinsFirst {
		statement, owner = "UPDATE %[1]s t, %[3]s s SET %[2]s WHERE %[4]s", "t."
	}
	assignments := List(set.sets, func(c Column) string { return owner + Quote(c.Name) + " = " + c.in("s") })
	return fmt.Sprintf(statement, e.into, assignments, set.scratch, set.where)
}

// updateRows returns how many rows the set has, also if it sets no column.
func (e *edit) updateRows(set rowSet) (int64, error) {
	if len(set.sets) == 0 {
		return e.count(set.from(e.into))
	}
	updated, err := e.s.Modify(e.ctx, e.updateSQL(set))
	if isDuplicate(err) && set.rows > 1 {
		err = fmt.Errorf("%w; if rows are to swap unique values, first give one of them a value that no row has, or in PostgreSQL make the constraint DEFERRABLE", err)
	}
	return updated, err
}

// anyDiffers is true where t and s have different values in one of some columns.
func (e *edit) anyDiffers(columns []Column) string {
	sql := e.s.RowSQL()
	terms := each(columns, func(c Column) string { return fmt.Sprintf(sql.Differs, sql.Text(c, c.in("t")), sql.Text(c, c.in("s"))) })
	return "(" + strings.Join(terms, " OR ") + ")"
}

// inserts reports whether the staged rows that update none are inserted.
func (e *edit) inserts() bool { return e.Use == merge || e.Use == insert }

// updatesPairedRows reports whether some staged rows update the table's, so that not all of them are inserted.
func (e *edit) updatesPairedRows() bool { return e.Use == merge && e.Seen.Rows > 0 && !e.reinserts() }

// insertStaged inserts the staged rows that have updated none, in their order.
func (e *edit) insertStaged() error {
	if !e.inserts() {
		return nil
	}
	if !e.updatesPairedRows() {
		return replay(e.stagedRows, func(rows array.RecordReader) error { return e.s.Load(e.ctx, e.into, e.given, rows) })
	}
	unpaired, err := e.unpairedRows()
	if err != nil || unpaired.rows == 0 {
		return err
	}
	return e.insert(unpaired)
}

// An insertion is the rows s of a scratch table that one statement inserts.
type insertion struct {
	table, where string
	rows         int64
}

// unpairedRows returns the staged rows that update none. In MySQL it removes the others from the scratch table.
func (e *edit) unpairedRows() (insertion, error) {
	unpaired := insertion{table: e.scratchTable, where: e.isUnpaired(e.sameKey()), rows: e.scratchRows - e.Seen.Rows}
	if unpaired.rows == 0 || e.pairsByContent() || !e.d.JoinsFirst {
		return unpaired, nil
	}
	// MySQL has to join from the table to the scratch one, which is sure to have an index.
	unpaired.where = all(nil)
	return unpaired, e.exec("DELETE s FROM %s s, %s t WHERE %s", e.scratchTable, e.into, e.sameKey())
}

// isUnpaired is true of a staged row s that updates none. Unless rows are paired by content, no row t meets a condition with it.
func (e *edit) isUnpaired(partner string) string {
	if e.pairsByContent() {
		return pairedFlag + " = 0"
	}
	return fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s t WHERE %s)", e.into, partner)
}

func (e *edit) insertSQL(rows insertion) string {
	return fmt.Sprintf("INSERT INTO %s (%s) %s SELECT %[2]s FROM %[4]s s WHERE %s ORDER BY %s",
		e.into, Names(e.given), e.d.Overriding, rows.table, rows.where, ordinalColumn)
}

func (e *edit) insert(rows insertion) error {
	inserted, err := e.s.Modify(e.ctx, e.insertSQL(rows))
	if err != nil {
		return err
	}
	return CheckAffected(e.into, "inserted", inserted, rows.rows)
}
