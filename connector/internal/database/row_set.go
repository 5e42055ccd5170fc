package database

import (
	"fmt"
	"slices"
)

// A rowSet is the rows of the table that one statement deletes or updates.
type rowSet struct {
	scratch string // the scratch table that is joined as s, if any; each row of t matches at most one of its rows
	where   string
	deletes bool
	sets    []Column // the columns that take the values of s
	rows    int64    // how many Preview found
}

// from returns the FROM and WHERE clauses for the set's rows in the given table, which may be a partition.
func (r rowSet) from(table string) string {
	if r.scratch == "" {
		return fmt.Sprintf("FROM %s t WHERE %s", table, r.where)
	}
	return fmt.Sprintf("FROM %s t, %s s WHERE %s", table, r.scratch, r.where)
}

// valuesAfter returns SQL for the values that the named columns of the row t have after the set has updated it.
func (r rowSet) valuesAfter(names []string) []string {
	return mapSlice(names, func(name string) string {
		if slices.Contains(namesOf(r.sets), name) {
			return "s." + Quote(name)
		}
		return "t." + Quote(name)
	})
}

// repointed returns the FROM and WHERE clauses for the rows in which the set's update changes the columns of a
// foreign key. It returns "" if the update assigns none of those columns.
func (r rowSet) repointed(sql RowSQL, table string, key ForeignKey) string {
	columns := columnsNamed(r.sets, key.Columns)
	if len(columns) == 0 {
		return ""
	}
	return r.from(table) + " AND " + sql.anyDiffers(columns)
}

// replacedRows returns the SQL condition for the rows that the change replaces, or "" if it replaces none.
func (e *boundChange) replacedRows() string {
	if e.Clear || e.Pairing != nil && e.Pairing.WasEmpty {
		return sqlAnd(nil)
	}
	return e.where
}

// affectedRows returns the FROM and WHERE clauses for the rows that Seen describes, or "" if there can be none.
func (e *boundChange) affectedRows() string {
	if set := e.mainSet(); set.where != "" {
		return set.from(e.into)
	}
	return ""
}

// mainSet returns the rows that Seen describes. Its condition is "" if there can be none.
func (e *boundChange) mainSet() rowSet {
	switch {
	case e.old == nil:
		return rowSet{}
	case e.isUpdateOrMatch():
		return rowSet{scratch: e.scratch.joined, where: e.selectedRows(), deletes: e.Use == deleteRows, sets: e.given, rows: e.Seen.Rows}
	case e.Use == mergeRows || e.Use == updateRows:
		return rowSet{scratch: e.scratch.joined, where: e.join().paired(), sets: e.join().updatedColumns(), rows: e.Seen.Rows}
	case e.Use == deleteRows:
		return rowSet{scratch: e.scratch.joined, where: e.join().sameKey(), deletes: true, rows: e.Seen.Rows}
	}
	return rowSet{where: e.replacedRows(), deletes: true, rows: e.Seen.Rows}
}

// unpairedSet returns the rows that a merge deletes. Its condition is "" if there can be none.
func (e *boundChange) unpairedSet() rowSet {
	if e.Use != mergeRows || e.replacedRows() == "" {
		return rowSet{}
	}
	set := rowSet{where: e.replacedRows(), deletes: true, rows: e.Unpaired.Rows}
	if e.Seen.Rows > 0 {
		partner := e.join().sameKey()
		if e.pairsByContent() {
			partner = e.join().paired()
		}
		set.where += fmt.Sprintf(" AND NOT EXISTS (SELECT 1 FROM %s s WHERE %s)", e.scratch.joined, partner)
	}
	return set
}

// rowSets returns every set of rows that the change deletes or updates, in the order of writing. Deletes come
// first, since they may free unique values that other rows need.
func (e *boundChange) rowSets() []rowSet {
	var deletes, updates []rowSet
	for _, set := range append(mapSlice(e.parts, (*boundChange).mainSet), e.unpairedSet(), e.mainSet()) {
		if set.rows > 0 && set.deletes {
			deletes = append(deletes, set)
		} else if set.rows > 0 {
			updates = append(updates, set)
		}
	}
	return append(deletes, updates...)
}
