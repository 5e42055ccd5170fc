package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A table's definition belongs to the user. They may have created the table, and they may
// add, retype, rename or drop columns between runs. This file compares the shape in the
// checkpoint with the columns that the table really has, so that the load follows the table.

// currentShape returns the shape in the checkpoint, corrected for what the user has done to
// the table since. A retyped column takes its new type and becomes the user's. A column that
// is gone moves to Removed.
func (t *table) currentShape() shape {
	sh := t.state.clone()
	if !t.own {
		sh.UserTable = t.checkpoint.Columns != nil
		return sh
	}
	sh.Columns = nil
	for _, c := range t.state.Columns {
		present, exists := t.presentType(c.Name)
		switch {
		case !exists:
			sh.Removed = append(sh.Removed, c.Name)
			continue
		case c.UserDefined || !isStoredAs(c.Type, present) || t.narrowType(c.Name) != "":
			c.Type, c.Open, c.UserDefined = present, false, true
		}
		sh.Columns = append(sh.Columns, c)
	}
	sh.Removed = slices.DeleteFunc(sh.Removed, func(name string) bool {
		_, isBack := t.presentType(name)
		return isBack
	})
	return sh
}

// isStoredAs reports whether a destination may report the type present for a column that a
// load created with the type created. Destinations report structs as JSON, may keep JSON as
// text, and keep microseconds whatever unit they were given.
func isStoredAs(created, present connector.Type) bool {
	if created.Kind() == connector.KindArray && present.Kind() == connector.KindArray {
		return isStoredAs(created.Elem(), present.Elem())
	}
	switch created = created.Flat(); created.Kind() {
	case connector.KindJSON:
		return present == connector.JSON || present == connector.String
	case connector.KindTime, connector.KindDatetime, connector.KindTimestamp:
		return present.Kind() == created.Kind() && present.Scale() <= max(created.Scale(), 6)
	}
	return present == created
}

// presentColumn finds the table's column for a name, in any case. An exact match comes first.
func (t *table) presentColumn(name string) (_ connector.Column, exists bool) {
	if present, exists := t.presentType(name); exists {
		return connector.Column{Name: name, Type: present}, true
	}
	i := slices.IndexFunc(t.checkpoint.Columns, func(c connector.Column) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return connector.Column{}, false
	}
	return t.checkpoint.Columns[i], true
}

// addColumns adds to a shape the columns of some files that it lacks. A column that the user
// defined comes with the table's type, and any other is open. It reports whether it added
// any of the user's.
func (t *table) addColumns(sh *shape, looks []*look) (addedUserDefined bool) {
	known, created := map[string]bool{}, t.createdColumns()
	for _, c := range sh.Columns {
		known[strings.ToLower(c.Name)] = true
	}
	for _, l := range looks {
		for _, c := range l.columns {
			if known[strings.ToLower(c.Name)] {
				continue
			}
			known[strings.ToLower(c.Name)] = true
			added := shapeColumn{Name: c.Name, Source: c.Source, Type: connector.String, Open: true}
			if present, exists := t.presentColumn(c.Name); exists {
				added.Name = present.Name
				if !slices.Contains(created, present.Name) {
					added.Type, added.Open, added.UserDefined = present.Type, false, true
					addedUserDefined = true
				}
			}
			sh.Columns = append(sh.Columns, added)
			sh.causes[added.Name] = l.file
		}
	}
	return addedUserDefined
}

// admissible returns the files whose columns may all be loaded. The others will fail, and so
// must not add columns. A column that the table lacks is admitted only if mayGrow is set.
func (t *table) admissible(sh shape, looks []*look, mayGrow bool) []*look {
	isRefused := func(c seen) bool {
		if mayGrow && !sh.wasRemoved(c.Name) {
			return false
		}
		_, exists := t.presentColumn(c.Name)
		return !exists
	}
	return slices.DeleteFunc(slices.Clone(looks), func(l *look) bool {
		return slices.ContainsFunc(l.columns, isRefused) || t.isUnrelated(sh, l.columns)
	})
}

// isUnrelated reports whether a file shares no column with the table, in a run that would
// otherwise add its columns unattended. It is more likely an error page, or meant for
// another table, than a new version of the feed.
func (t *table) isUnrelated(sh shape, columns []seen) bool {
	isShared := func(c seen) bool {
		_, exists := t.presentColumn(c.Name)
		return exists || sh.column(c.Name) != nil
	}
	return t.evolvesUnattended() && (len(sh.Columns) > 0 || sh.UserTable) && !slices.ContainsFunc(columns, isShared)
}

// checkDefinition refuses a table whose columns the load cannot work with.
func (t *table) checkDefinition() error {
	return cmp.Or(t.checkBookkeepingColumns(), t.checkOrderColumn())
}

// checkBookkeepingColumns refuses a table that has lost a tracking or history column. Adding
// it again would leave it NULL in the old rows, which the load could then never find.
func (t *table) checkBookkeepingColumns() error {
	if t.fresh() {
		return nil
	}
	names := tracking.Names()
	if t.Mode == History {
		names = reserved
	}
	for _, name := range names {
		if _, exists := t.presentType(name); !exists {
			return connector.Errorf(connector.ErrNotFound,
				"the table %s no longer has the column %s, which the load needs; if it was renamed, rename it back, and otherwise make a full refresh", t.name, name)
		}
	}
	return nil
}
