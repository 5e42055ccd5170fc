package local

import (
	"context"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local/internal/disk"
)

// forgetUndoneTypes makes the connection forget the stored types that it remembers for the tables that an undo has just
// restored. A file that comes back without stored types would otherwise be read with those of the undone plan.
func (c *Conn) forgetUndoneTypes(ctx context.Context, outcomes []effects.Outcome) {
	names, paths := map[string]bool{}, map[string]bool{}
	for _, outcome := range outcomes {
		if outcome.Undoes == "" || outcome.Status != effects.Applied || outcome.AlreadyApplied {
			continue
		}
		for _, step := range outcome.Items {
			names[step.Table], paths[step.Path], paths[step.Destination] = true, true, true
		}
	}
	if len(paths) == 0 {
		return
	}
	tables, _ := c.catalog.all(ctx) // A table whose declaration cannot be read is not read either.
	for name, table := range tables {
		if path, err := disk.Clean(table.Path); names[name] || err == nil && paths[path] {
			c.runner.runs.ForgetStoredTypes(name)
		}
	}
}
