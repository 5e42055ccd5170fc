package plans

import (
	"slices"

	"github.com/berthdata/berth/effects"
)

// ReverseColumnChanges returns the changes that take back those of several effects, which are given in order.
// The changes of one effect happen at once, and so do the ones that are returned.
func ReverseColumnChanges(steps [][]effects.ColumnChange) (reversed []effects.ColumnChange) {
	// Each entry leads from a column as it is now, in RenamedFrom and From, to what it was at first, in Name
	// and To. The first pair is empty for a column that was dropped, and the second for one that was added.
	var columns []effects.ColumnChange
	for _, changes := range steps {
		before := slices.Clone(columns)
		for _, change := range changes {
			oldName, isAdded := change.Name, change.From.Kind() == 0
			if change.RenamedFrom != "" {
				oldName = change.RenamedFrom
			}
			i := slices.IndexFunc(before, func(c effects.ColumnChange) bool { return c.RenamedFrom == oldName })
			switch {
			case isAdded:
				i, columns = len(columns), append(columns, effects.ColumnChange{})
			case i < 0:
				i, columns = len(columns), append(columns, effects.ColumnChange{Name: oldName, To: change.From})
			}
			columns[i].RenamedFrom, columns[i].From = change.Name, change.To
			if isDropped := change.To.Kind() == 0; isDropped {
				columns[i].RenamedFrom = ""
			}
		}
	}
	for _, c := range columns {
		if c.Name == "" || c.Name == c.RenamedFrom {
			c.Name, c.RenamedFrom = c.RenamedFrom, ""
		}
		if c.RenamedFrom != "" || c.From != c.To {
			reversed = append(reversed, c)
		}
	}
	return reversed
}
