package database

import (
	"cmp"
	"fmt"
	"slices"
)

// A shadowWriter makes a change to a shadow, as a [committer] would make it to the table.
type shadowWriter struct {
	*shadow
	change *boundChange
}

func (w shadowWriter) write() error {
	e := w.change
	if e.Drops {
		delete(w.tx.dialect.standIns, w.name)
		w.table, w.currentNames, w.rows, w.isComplete, w.unknown = nil, nil, "", true, nil
		return nil
	}
	if e.old != nil && (e.alteration != nil || e.discardsAllRows()) {
		if err := w.startOver(); err != nil {
			return err
		}
	}
	if e.old != nil && !e.discardsAllRows() {
		if err := w.deleteAndUpdate(); err != nil {
			return err
		}
	}
	if err := w.insert(); err != nil {
		return err
	}
	if e.alteration != nil {
		return w.finishAlteration()
	}
	return nil
}

// startOver gives the shadow a new table with the columns that the change leaves, and the rows that it may keep.
func (w shadowWriter) startOver() error {
	e := w.change
	if err := w.open(); err != nil {
		return err
	}
	if e.discardsAllRows() {
		w.isComplete, w.unknown = true, nil
	} else if err := w.copyAll(); err != nil {
		return err
	}
	previous := w.rows
	if err := w.startRows(e.table, previous); err != nil {
		return err
	}
	if e.useTable(w.rows); e.discardsAllRows() {
		return nil
	}
	values := List(e.table.Columns, func(c Column) string { return c.qualifiedBy("t") })
	copied, err := w.tx.session.Modify(w.tx.ctx, fmt.Sprintf("INSERT INTO %s (%s, %s, %s) SELECT %s, %[3]s, %[4]s FROM %[6]s t",
		w.rows, Names(e.table.Columns), originColumn, copyColumn, values, previous))
	if err == nil && e.pairsByContent() { // The rows have moved.
		err = e.rowMatcher().pairByContent()
	}
	return cmp.Or(err, w.analyze(copied))
}

func (w shadowWriter) deleteAndUpdate() error {
	writer := w.change.rowWriter()
	for _, set := range w.change.rowSets() {
		var err error
		if set.deletes {
			err = w.tx.session.Exec(w.tx.ctx, writer.deleteSQL(set))
		} else if len(set.sets) > 0 {
			recomputed := slices.DeleteFunc(slices.Clone(w.traits.Recomputed), func(name string) bool { return slices.Contains(namesOf(set.sets), name) })
			w.markUnknown(recomputed...)
			err = w.tx.session.Exec(w.tx.ctx, writer.updateSQL(set, append(recomputed, copyColumn)...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w shadowWriter) insert() (err error) {
	e, writer := w.change, w.change.rowWriter()
	if !writer.inserts() {
		return nil
	}
	rows := insertion{table: e.scratch.name, where: sqlAnd(nil), rows: e.scratch.rows}
	if e.Use == mergeRows && e.Seen.Rows > 0 {
		rows, err = writer.unpairedRows()
	}
	if err != nil || rows.rows == 0 {
		return err
	}
	for _, c := range columnsExcept(e.table.Columns, e.Given) {
		if _, hasConstant := w.traits.Defaults[c.Name]; c.Default && !hasConstant || slices.Contains(w.traits.Recomputed, c.Name) {
			w.markUnknown(c.Name)
		}
	}
	w.hasInserted = true
	if err := writer.insert(rows); err != nil {
		return err
	}
	return w.analyze(rows.rows)
}

// finishAlteration renames the columns, and brings what the shadow knows about them up to date.
func (w shadowWriter) finishAlteration() error {
	e := w.change
	successors := map[string]string{}
	for _, c := range e.old.Columns {
		if e.alteration.Action(c.Name) != Drop {
			successors[c.Name] = e.alteration.FinalName(c.Name)
		}
	}
	for storedName, name := range w.currentNames {
		if w.currentNames[storedName] = successors[name]; successors[name] == "" {
			delete(w.currentNames, storedName)
		}
	}
	w.traits = w.traits.renamed(successors)
	w.unknown = survivingNames(w.unknown, successors)
	w.table, w.isAltered = renamed(e.table, e.Renames), true
	return ExecAll(w.tx.ctx, w.tx.session, RenameStatements(w.rows, e.Renames)...)
}

// renamed returns the traits under new names of the columns. It leaves out whatever uses a column that has none.
func (t Traits) renamed(names map[string]string) Traits {
	after := t
	after.Guarded, after.Bookkeeping, after.Recomputed = survivingNames(t.Guarded, names), survivingNames(t.Bookkeeping, names), survivingNames(t.Recomputed, names)
	after.Unique, after.Defaults = nil, map[string]string{}
	for _, unique := range t.Unique {
		if columns := survivingNames(unique, names); len(columns) == len(unique) {
			after.Unique = append(after.Unique, columns)
		}
	}
	for name, constant := range t.Defaults {
		if names[name] != "" {
			after.Defaults[names[name]] = constant
		}
	}
	return after
}

// survivingNames returns the new names of those columns that have one.
func survivingNames(columns []string, names map[string]string) (surviving []string) {
	for _, name := range columns {
		if names[name] != "" {
			surviving = append(surviving, names[name])
		}
	}
	return surviving
}

// followAction does to the shadow what the action of one of its table's foreign keys would do.
func (sh *shadow) followAction(a *keyAction) error {
	if a.deletes() {
		writer := rowWriter{&boundChange{transaction: sh.tx, into: sh.rows}}
		return sh.tx.session.Exec(sh.tx.ctx, writer.deleteSQL(rowSet{where: a.reaches()}))
	}
	nulled := List(slices.Concat(a.key.Columns, []string{copyColumn}), func(name string) string { return Quote(name) + " = NULL" })
	changed, err := sh.tx.session.Modify(sh.tx.ctx, fmt.Sprintf("UPDATE %s t SET %s WHERE %s", sh.rows, nulled, a.reaches()))
	if changed > 0 {
		sh.markUnknown(slices.Concat(a.key.Columns, sh.traits.Recomputed)...)
	}
	return err
}

func (sh *shadow) markUnknown(names ...string) {
	for _, name := range names {
		if !slices.Contains(sh.unknown, name) {
			sh.unknown = append(sh.unknown, name)
		}
	}
}
