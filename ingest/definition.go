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
// is gone moves to Removed. One that the load's fields now leave out is no longer in the
// shape, and so is treated like a column that the user added.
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
		case t.leavesOut(c):
			continue
		case c.UserDefined || !isStoredAs(c.Type, present) || t.narrowType(c.Name) != "":
			c.Type, c.Open, c.UserDefined, c.Provisional = present, false, true, false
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
// any that has a type.
func (t *table) addColumns(sh *shape, looks []*look) (addedTyped bool) {
	known, created, before := map[string]bool{}, t.createdColumns(), t.currentShape()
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
				earlier := before.column(present.Name)
				_, wasAccepted := sh.accepted[l.file]
				if !slices.Contains(created, present.Name) {
					added.Type, added.Open, added.UserDefined = present.Type, false, true
					added.UserMade = earlier == nil || earlier.UserMade
				} else if earlier != nil && earlier.TakesDates && wasAccepted && !c.declared {
					added.Type, added.Open, added.TakesDates = earlier.Type, false, true // Inference would take its mix of values for text.
				}
				addedTyped = addedTyped || !added.Open
			}
			sh.Columns = append(sh.Columns, added)
			sh.causes[added.Name] = l.file
		}
	}
	return addedTyped
}

// withDefinedTypes returns the declared columns, each with the table's type if the user gave
// the table one that takes its place. A declared type stays if it is the wider of the two,
// since [Evolve] may widen the column to it.
func (t *table) withDefinedTypes(declared connector.Columns) connector.Columns {
	if len(declared) == 0 {
		return declared
	}
	declared, sh := slices.Clone(declared), t.currentShape()
	for i, c := range declared {
		name, included := t.destination(c.Name)
		present, exists := t.presentColumn(name)
		kept := sh.column(name)
		if !included || !exists || kept != nil && !kept.UserDefined || t.fields[c.Name].Substitute != nil || c.Type.HoldsJSON() {
			continue
		}
		wasRetyped := kept != nil && !kept.UserMade
		isAlike := isNumber(c.Type) && isNumber(present.Type) || isAsWide(present.Type, c.Type)
		if (wasRetyped || isAlike) && !isAsWide(c.Type, present.Type) {
			declared[i].Type = present.Type
		}
	}
	return declared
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
