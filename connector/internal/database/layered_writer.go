package database

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A layeredWriter changes a table that has self references, in a database that checks foreign keys row by row. It
// inserts parents before their children and deletes children before their parents, with one statement for each
// layer of the hierarchy. Rows that have no valid order, such as those of a cycle, are sent last, so that the
// database refuses them with its own message.
type layeredWriter struct {
	rowWriter
	keys []ForeignKey
}

func (w layeredWriter) write() error {
	var deletes, updates []rowSet
	for _, set := range w.rowSets() {
		if !set.deletes {
			updates = append(updates, set)
		} else if w.Define == nil { // Otherwise the table is empty by now.
			deletes = append(deletes, set)
		}
	}
	postponed, err := w.deleteOrPostpone(deletes, updates)
	if err != nil {
		return err
	}
	var waiting []rowSet
	for _, set := range updates {
		rest, err := w.updateReadyRows(set)
		if err != nil {
			return err
		} else if rest.rows > 0 {
			waiting = append(waiting, rest)
		}
	}
	if err := w.deleteLeaves(postponed); err != nil { // This frees their unique values for the new rows.
		return err
	}
	if err := w.tryFirst(w.insertStaged, w.insertParentsFirst); err != nil {
		return err
	}
	for _, set := range waiting {
		if err := w.update(set); err != nil {
			return err
		}
	}
	return w.deleteAll(postponed)
}

// tryFirst runs quick under a savepoint, since rows are often in a valid order already. It runs inLayers instead if
// the database has no savepoints, or if it refuses quick.
func (w layeredWriter) tryFirst(quick, inLayers func() error) error {
	if !w.dialect.RowSQL.HasSavepoints {
		return inLayers()
	}
	if err := w.exec("SAVEPOINT unordered"); err != nil {
		return err
	}
	if err := quick(); !errors.Is(err, connector.ErrInvalid) || isDuplicate(err) {
		return err
	}
	if err := w.exec("ROLLBACK TO SAVEPOINT unordered"); err != nil {
		return err
	}
	return inLayers()
}

// deleteOrPostpone deletes the rows of the given sets. If the updates change references, it postpones the rows that
// others still refer to. It returns those as sets that select the same rows whatever is written in the meantime.
func (w layeredWriter) deleteOrPostpone(deletes, updates []rowSet) (postponed []rowSet, err error) {
	if len(deletes) == 0 {
		return nil, nil
	}
	postpones, err := w.repointsAny(updates)
	if postpones {
		postpones, err = w.mayReorder()
	}
	if err != nil {
		return nil, err
	} else if !postpones {
		return nil, w.deleteAll(deletes)
	}
	if err := w.deleteLeaves(deletes); err != nil {
		return nil, err
	}
	id := w.keys[0].Referenced
	for _, set := range deletes {
		if set.rows == 0 {
			continue
		}
		ids, err := w.deriveTable("SELECT "+strings.Join(qualified("t", id), ", ")+" "+set.from(w.into), nil)
		if err != nil {
			return nil, err
		}
		postponed = append(postponed, rowSet{scratch: ids, where: allEqual(qualified("t", id), qualified("s", id)), deletes: true, rows: set.rows})
	}
	return postponed, nil
}

func (w layeredWriter) repointsAny(updates []rowSet) (bool, error) {
	for _, set := range updates {
		for _, key := range w.keys {
			if from := set.repointed(w.dialect.RowSQL, w.into, key); from != "" {
				if found, err := w.hasRow(from); found || err != nil {
					return found, err
				}
			}
		}
	}
	return false, nil
}

// deleteAll deletes the rows of the given sets, even if other rows refer to them.
func (w layeredWriter) deleteAll(sets []rowSet) error {
	if len(sets) == 0 {
		return nil
	}
	deleteRest := func() error {
		for _, set := range sets {
			if set.rows == 0 {
				continue
			}
			if err := w.delete(set); err != nil {
				return err
			}
		}
		return nil
	}
	return w.tryFirst(deleteRest, func() error {
		if err := w.deleteLeaves(sets); err != nil {
			return err
		}
		return deleteRest()
	})
}

// deleteLeaves repeatedly deletes the rows that no other row refers to, until none is left. It subtracts the
// deleted rows from the count of each set.
func (w layeredWriter) deleteLeaves(sets []rowSet) error {
	isLeaf := sqlAnd(mapSlice(w.keys, func(key ForeignKey) string {
		// MySQL refuses a subquery on the table that it deletes from. DISTINCT makes it read from a copy.
		return fmt.Sprintf("NOT EXISTS (SELECT 1 FROM (SELECT DISTINCT %s FROM %s) child WHERE %s)",
			List(key.Columns, Quote), w.into, allEqual(qualified("child", key.Columns), qualified("t", key.Referenced)))
	}))
	for progressed := true; progressed; {
		progressed = false
		for i, leaves := range sets {
			if leaves.rows == 0 {
				continue
			}
			leaves.where += " AND " + isLeaf
			deleted, err := w.session.Modify(w.ctx, w.deleteSQL(leaves))
			if err != nil {
				return err
			}
			sets[i].rows -= deleted
			progressed = progressed || deleted > 0
		}
	}
	return nil
}

// isDangling returns the SQL condition that values, one for each column of the foreign key, are not NULL and refer
// to no row of the table.
func (w layeredWriter) isDangling(key ForeignKey, values []string) string {
	terms := mapSlice(values, func(value string) string { return value + " IS NOT NULL" })
	return sqlAnd(append(terms, fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s parent WHERE %s)", w.into, allEqual(qualified("parent", key.Referenced), values))))
}

// updateReadyRows updates the rows of a set, except those that would refer to a row which does not exist yet. It
// returns the rows that have to wait.
func (w layeredWriter) updateReadyRows(set rowSet) (waiting rowSet, err error) {
	var dangling []string
	for _, key := range w.keys {
		if hasAny(namesOf(set.sets), key.Columns) {
			dangling = append(dangling, w.isDangling(key, set.valuesAfter(key.Columns)))
		}
	}
	if len(dangling) == 0 {
		return waiting, w.update(set)
	}
	waiting = set
	query := "SELECT DISTINCT s.* " + set.from(w.into) + " AND (" + strings.Join(dangling, " OR ") + ")"
	if waiting.scratch, err = w.deriveTable(query, []Column{{Name: ordinalColumn}}); err != nil {
		return waiting, err
	}
	if waiting.rows, err = w.count(waiting.from(w.into) + w.dialect.LockRows); err != nil {
		return waiting, err
	}
	if set.rows -= waiting.rows; set.rows == 0 {
		return waiting, nil
	}
	set.where += fmt.Sprintf(" AND NOT EXISTS (SELECT 1 FROM %s waiting WHERE waiting.%s = s.%[2]s)", waiting.scratch, ordinalColumn)
	return waiting, w.update(set)
}

// insertParentsFirst inserts the new rows in rounds. Each round inserts the rows whose parents exist by then.
func (w layeredWriter) insertParentsFirst() (err error) {
	keys := slices.DeleteFunc(slices.Clone(w.keys), func(key ForeignKey) bool { return !hasAll(w.Given, key.Columns) })
	if !w.inserts() || len(keys) == 0 {
		return w.insertStaged()
	}
	var source insertion
	if w.updatesPairedRows() {
		source, err = w.unpairedRows()
	} else {
		err = w.loadNewRows()
		source = w.newRows
	}
	if err != nil || source.rows == 0 {
		return err
	}
	pending, err := w.deriveTable(fmt.Sprintf("SELECT %s, %s, 0 AS _berth_ready FROM %s s WHERE %s", Names(w.given), ordinalColumn, source.table, source.where), nil)
	if err != nil {
		return err
	}
	isReady := sqlAnd(mapSlice(keys, func(key ForeignKey) string {
		references := qualified("s", key.Columns)
		if !hasAll(w.Given, key.Referenced) {
			return "NOT " + w.isDangling(key, references)
		}
		refersToItself := allEqual(references, qualified("s", key.Referenced))
		return "(NOT " + w.isDangling(key, references) + " OR " + refersToItself + ")"
	}))
	for left := source.rows; left > 0; {
		ready, err := w.session.Modify(w.ctx, fmt.Sprintf("UPDATE %s s SET _berth_ready = 1 WHERE %s", pending, isReady))
		if err != nil {
			return err
		} else if ready == 0 {
			return w.insert(insertion{table: pending, where: sqlAnd(nil), rows: left})
		}
		if err := w.insert(insertion{table: pending, where: "_berth_ready = 1", rows: ready}); err != nil {
			return err
		}
		if err := w.exec("DELETE FROM %s WHERE _berth_ready = 1", pending); err != nil {
			return err
		}
		left -= ready
	}
	return nil
}
