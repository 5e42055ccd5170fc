package ingest

import (
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// alterations returns the changes that turn the table's present columns into those that
// the commit needs, or nil if there is no table yet. It compares the reader's shape with
// the one before the survey, so a column is retyped only if the survey decided that, and
// never merely because the destination describes its type in another way.
func (r *reader) alterations() []effects.ColumnChange {
	if r.checkpoint.Columns == nil {
		return nil
	}
	needed, _ := r.columnsOf(r.shape) // The reader could not have been made if this failed.
	before := r.currentShape()
	var changes []effects.ColumnChange
	for _, c := range needed {
		present, exists := r.presentType(c.Name)
		switch earlier := before.column(c.Name); {
		case !exists:
			changes = append(changes, effects.ColumnChange{Name: c.Name, To: c.Type})
		case c.Name == ValidFromColumn || c.Name == ValidToColumn:
			if !isStoredAs(c.Type, present) {
				changes = append(changes, effects.ColumnChange{Name: c.Name, From: present, To: c.Type})
			}
		case earlier == nil: // The load is about to deliver a column of the user's for the first time.
			if delivered := r.shape.column(c.Name); delivered != nil && c.Type != present {
				changes = append(changes, effects.ColumnChange{Name: c.Name, From: present, To: c.Type})
			}
		case earlier.Type != c.Type && (c.Type != present || earlier.Type.IsNested()):
			changes = append(changes, effects.ColumnChange{Name: c.Name, From: earlier.Type, To: c.Type})
		}
	}
	if !r.fresh() {
		return changes
	}
	neededNames := needed.Names()
	for _, name := range r.createdColumns() {
		if present, exists := r.presentType(name); exists && !slices.Contains(neededNames, name) {
			changes = append(changes, effects.ColumnChange{Name: name, From: present})
		}
	}
	return changes
}

// createdColumns returns the names of the table's present columns whose definition is the
// load's: it added them, and the user has not changed their types since.
func (t *table) createdColumns() []string {
	var names []string
	for _, c := range t.currentShape().Columns {
		if !c.UserDefined {
			names = append(names, c.Name)
		}
	}
	return append(names, t.bookkeepingColumns()...)
}

// bookkeepingColumns returns the names of the tracking and history columns that the table has.
func (t *table) bookkeepingColumns() []string {
	names := tracking.Names()
	if t.state.Mode == History || !t.own && t.isTracked() {
		names = slices.Clone(reserved)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, exists := t.presentType(name)
		return !exists
	})
}

// presentType returns the type that the destination reports for a column of the table.
func (t *table) presentType(name string) (_ connector.Type, exists bool) {
	i := slices.IndexFunc(t.checkpoint.Columns, func(c connector.Column) bool { return c.Name == name })
	if i < 0 {
		return connector.Type{}, false
	}
	return t.checkpoint.Columns[i].Type, true
}
