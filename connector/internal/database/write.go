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
	var err error
	switch {
	case e.Use == merge && e.Seen.Rows > 0 && !e.reinserts():
		err = e.insertUnpaired()
	case e.Use == merge || e.Use == insert:
		err = replay(e.stagedRows, func(rows array.RecordReader) error { return e.s.Load(e.ctx, e.into, e.given, rows) })
	default:
		return nil
	}
	withDefault := slices.DeleteFunc(slices.Clone(e.given), func(c Column) bool { return !c.Default })
	if err != nil || len(withDefault) == 0 {
		return err
	}
	return e.s.AdvanceSequences(e.ctx, e.Name, withDefault)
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

func (e *edit) delete(set rowSet) error {
	sql := "DELETE " + set.from(e.into)
	if e.d.JoinsFirst {
		sql = "DELETE t " + set.from(e.into)
	} else if set.scratch != "" {
		sql = fmt.Sprintf("DELETE FROM %s t USING %s s WHERE %s", e.into, set.scratch, set.where)
	}
	deleted, err := e.s.Modify(e.ctx, sql)
	if err != nil {
		return err
	}
	if deleted < set.rows && e.cascadesToItself() { // MySQL does not count a row that a cascade has reached first.
		if left, err := Text(e.ctx, e.s, "SELECT 1 "+set.from(e.into)+" LIMIT 1"+e.d.LockRows); left == "" {
			return err
		}
	}
	return CheckAffected(e.into, "deleted", deleted, set.rows)
}

func (e *edit) cascadesToItself() bool {
	return e.relations != nil && slices.ContainsFunc(e.relations.incoming, func(k ForeignKey) bool { return k.Child == e.Name && k.OnDelete == Cascade })
}

// update names the guarded columns only for the rows in which one of them changes.
func (e *edit) update(set rowSet) error {
	if len(set.sets) == 0 {
		return nil
	}
	guarded := columnsNamed(set.sets, e.relations.Guarded)
	if len(guarded) == 0 {
		updated, err := e.updateWhere(set, set.where, set.sets)
		if err != nil {
			return err
		}
		return CheckAffected(e.into, "updated", updated, set.rows)
	}
	changes := e.anyDiffers(guarded)
	updated, err := e.updateWhere(set, set.where+" AND NOT "+changes, columnsExcept(set.sets, e.relations.Guarded))
	if err == nil && updated < set.rows {
		var more int64
		more, err = e.updateWhere(set, set.where+" AND "+changes, set.sets)
		updated += more
	}
	if err != nil {
		return err
	}
	return CheckAffected(e.into, "updated", updated, set.rows)
}

// updateWhere returns how many rows meet a condition, and sets some columns in them.
func (e *edit) updateWhere(set rowSet, where string, columns []Column) (int64, error) {
	if set.where = where; len(columns) == 0 {
		return e.count(set.from(e.into))
	}
	statement, owner := "UPDATE %s t SET %s FROM %s s WHERE %s", ""
	if e.d.JoinsFirst {
		statement, owner = "UPDATE %[1]s t, %[3]s s SET %[2]s WHERE %[4]s", "t."
	}
	assignments := List(columns, func(c Column) string { return owner + Quote(c.Name) + " = " + c.in("s") })
	updated, err := e.s.Modify(e.ctx, fmt.Sprintf(statement, e.into, assignments, set.scratch, where))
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

// insertUnpaired inserts the staged rows that have updated none, in their order.
func (e *edit) insertUnpaired() error {
	want := e.scratchRows - e.Seen.Rows
	if want == 0 {
		return nil
	}
	unpaired := all(nil)
	switch {
	case e.pairsByContent():
		unpaired = pairedFlag + " = 0"
	case e.d.JoinsFirst: // MySQL has to join from the table to the scratch one, which is sure to have an index.
		if err := e.exec("DELETE s FROM %s s, %s t WHERE %s", e.scratchTable, e.into, e.sameKey()); err != nil {
			return err
		}
	default:
		unpaired = fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s t WHERE %s)", e.into, e.sameKey())
	}
	inserted, err := e.s.Modify(e.ctx, fmt.Sprintf("INSERT INTO %s (%s) %s SELECT %[2]s FROM %[4]s s WHERE %s ORDER BY %s",
		e.into, Names(e.given), e.d.Overriding, e.scratchTable, unpaired, ordinalColumn))
	if err != nil {
		return err
	}
	return CheckAffected(e.into, "inserted", inserted, want)
}
