package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A table's definition belongs to the user. They may have created the table, and they may
// add, retype, rename or drop columns between runs. This file compares the schema in the
// checkpoint with the columns that the table really has, so that the load follows the table.

// currentSchema returns the saved schema, corrected for what the user has since done to the table. A retyped
// column takes its new type and becomes UserDefined. A column that is gone moves to Removed. A column that
// the load's fields now leave out is dropped from the schema, and so is treated like one that the user added.
func (t *targetTable) currentSchema() learnedSchema {
	learned := t.saved.clone()
	if !t.hasLoadState {
		learned.UserTable = t.exists()
		return learned
	}
	learned.Columns = nil
	for _, c := range t.saved.Columns {
		present, exists := t.presentType(c.Name)
		switch {
		case !exists:
			learned.Removed = append(learned.Removed, c.Name)
			continue
		case t.cfg.excludes(c):
			continue
		case c.UserDefined || !isStoredAs(c.Type, present) || t.narrowType(c.Name) != "":
			c.Type, c.Untyped, c.UserDefined, c.Provisional = present, false, true, false
		}
		learned.Columns = append(learned.Columns, c)
	}
	learned.Removed = slices.DeleteFunc(learned.Removed, t.hasColumn) // The user has put them back.
	return learned
}

// isStoredAs reports whether a column that the load created with the type created still has that type,
// given that the destination reports it as present. The two may differ: destinations report structs as
// JSON, may keep JSON as text, and keep microseconds whatever unit they were given.
func isStoredAs(created, present connector.Type) bool {
	if created.Kind() == connector.KindArray && present.Kind() == connector.KindArray {
		return isStoredAs(created.Elem(), present.Elem())
	}
	switch created = created.Flat(); created.Kind() {
	case connector.KindJSON:
		return present == connector.JSON || present == connector.String
	case connector.KindTime, connector.KindDatetime, connector.KindTimestamp:
		return present.Kind() == created.Kind() && present.Scale() <= max(created.Scale(), microsecondDigits)
	}
	return present == created
}

// presentColumn finds the table's column for a name, ignoring case. It prefers an exact match.
func (t *targetTable) presentColumn(name string) (_ connector.Column, exists bool) {
	if present, exists := t.presentType(name); exists {
		return connector.Column{Name: name, Type: present}, true
	}
	i := slices.IndexFunc(t.checkpoint.Columns, func(c connector.Column) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return connector.Column{}, false
	}
	return t.checkpoint.Columns[i], true
}

// withDefinedTypes returns the columns that the load declares. Where the user has given the table's column a
// type of their own, that replaces the declared one. A declared type stays if it is the wider of the two,
// since [Evolve] may widen the column to it.
func (t *targetTable) withDefinedTypes(declared connector.Columns) connector.Columns {
	if len(declared) == 0 {
		return declared
	}
	declared, learned := slices.Clone(declared), t.currentSchema()
	for i, c := range declared {
		name, included := t.cfg.columnName(c.Name)
		present, exists := t.presentColumn(name)
		kept := learned.column(name)
		isUserDefined := exists && (kept == nil || kept.UserDefined)
		if !included || !isUserDefined || t.cfg.fields[c.Name].Substitute != nil || c.Type.HoldsJSON() {
			continue
		}
		wasRetyped := kept != nil && !kept.UserMade
		bothAreNumbers := isNumber(c.Type) && isNumber(present.Type)
		isAlike := bothAreNumbers || isAsWide(present.Type, c.Type)
		if (wasRetyped || isAlike) && !isAsWide(c.Type, present.Type) {
			declared[i].Type = present.Type
		}
	}
	return declared
}

// isUnrelated reports whether a file shares no column with the table, in a run that would
// otherwise add its columns unattended. It is more likely an error page, or meant for
// another table, than a new version of the feed.
func (t *targetTable) isUnrelated(learned learnedSchema, columns []sourceColumn) bool {
	isShared := func(c sourceColumn) bool {
		_, exists := t.presentColumn(c.Name)
		return exists || learned.column(c.Name) != nil
	}
	hasColumns := len(learned.Columns) > 0 || learned.UserTable
	return t.cfg.evolvesUnattended() && hasColumns && !slices.ContainsFunc(columns, isShared)
}

// checkDefinition refuses a table whose columns the load cannot work with.
func (t *targetTable) checkDefinition() error {
	return cmp.Or(t.checkBookkeepingColumns(), t.checkOrderColumn())
}

// checkBookkeepingColumns refuses a table that has lost a tracking or history column. Adding
// it again would leave it NULL in the old rows, which the load could then never find.
func (t *targetTable) checkBookkeepingColumns() error {
	if t.startsOver() {
		return nil
	}
	names := trackingColumns.Names()
	if t.cfg.Mode == History {
		names = reservedNames
	}
	for _, name := range names {
		if !t.hasColumn(name) {
			return connector.Errorf(connector.ErrNotFound,
				"the table %s no longer has the column %s, which the load needs; if it was renamed, rename it back, and otherwise make a full refresh", t.name, name)
		}
	}
	return nil
}

// hasColumn reports whether the table has a column before the commit.
func (t *targetTable) hasColumn(name string) bool {
	_, exists := t.presentType(name)
	return exists
}

// presentType returns the type that the destination reports for a column of the table.
func (t *targetTable) presentType(name string) (_ connector.Type, exists bool) {
	i := slices.IndexFunc(t.checkpoint.Columns, func(c connector.Column) bool { return c.Name == name })
	if i < 0 {
		return connector.Type{}, false
	}
	return t.checkpoint.Columns[i].Type, true
}

// createdColumns returns the names of the table's present columns whose definition is the
// load's: it added them, and the user has not changed their types since.
func (t *targetTable) createdColumns() []string {
	var names []string
	for _, c := range t.currentSchema().Columns {
		if !c.UserDefined {
			names = append(names, c.Name)
		}
	}
	return append(names, t.bookkeepingColumns()...)
}

// bookkeepingColumns returns the names of the tracking and history columns that the table has.
func (t *targetTable) bookkeepingColumns() []string {
	names := trackingColumns.Names()
	hasLostCheckpoint := !t.hasLoadState && t.isTracked() // The table's earlier mode is then unknown.
	if t.saved.Mode == History || hasLostCheckpoint {
		names = slices.Clone(reservedNames)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !t.hasColumn(name) })
}
