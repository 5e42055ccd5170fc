package ingest

import (
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// alterations returns the changes that turn the table's present columns into those that the commit needs, or
// nil if there is no table yet. It compares the learned schema with the schema before inference. So a column
// is retyped only if inference decided that, and never just because the destination describes its type
// in another way.
func (v *tableView) alterations() []effects.ColumnChange {
	if !v.table.exists() {
		return nil
	}
	needed, _ := v.cfg.tableColumns(v.learned) // The view could not have been made if this failed.
	before := v.table.currentSchema()
	var changes []effects.ColumnChange
	for _, c := range needed {
		present, exists := v.table.presentType(c.Name)
		switch earlier := before.column(c.Name); {
		case !exists:
			changes = append(changes, effects.ColumnChange{Name: c.Name, To: c.Type})
		case c.Name == ValidFromColumn || c.Name == ValidToColumn:
			if !isStoredAs(c.Type, present) {
				changes = append(changes, effects.ColumnChange{Name: c.Name, From: present, To: c.Type})
			}
		case earlier == nil: // The load is about to deliver a column of the user's for the first time.
			if delivered := v.learned.column(c.Name); delivered != nil && c.Type != present {
				changes = append(changes, effects.ColumnChange{Name: c.Name, From: present, To: c.Type})
			}
		case earlier.Type != c.Type && (c.Type != present || earlier.Type.IsNested()):
			changes = append(changes, effects.ColumnChange{Name: c.Name, From: earlier.Type, To: c.Type})
		}
	}
	if !v.table.startsOver() {
		return changes
	}
	// A table that starts over loses the load's own columns that the files no longer have.
	neededNames := needed.Names()
	for _, name := range v.table.createdColumns() {
		if present, exists := v.table.presentType(name); exists && !slices.Contains(neededNames, name) {
			changes = append(changes, effects.ColumnChange{Name: name, From: present})
		}
	}
	return changes
}

// columnsAfter returns all the columns of the table once the commit has made some changes.
func (v *tableView) columnsAfter(changes []effects.ColumnChange) connector.Columns {
	delivered, _ := connector.ColumnsOf(v.schema) // It was made from Columns, so this cannot fail.
	var all connector.Columns
	for _, c := range v.table.checkpoint.Columns {
		if i := v.indexOf(c.Name); i >= 0 {
			all = append(all, delivered[i])
		} else if !slices.ContainsFunc(changes, func(dropped effects.ColumnChange) bool { return dropped.Name == c.Name }) {
			all = append(all, c)
		}
	}
	added := slices.DeleteFunc(delivered, func(c connector.Column) bool { return v.table.hasColumn(c.Name) })
	return append(all, added...)
}
