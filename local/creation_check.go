package local

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// creationCheck returns a check for each path that a plan changes. It refuses an item that creates a table
// which another writer has created since the preview. The journal cannot see that conflict itself if the two
// tables have different formats, and so different paths. It calls the check while it holds the lock on the declaration.
func (c *catalog) creationCheck(ctx context.Context, plan *effects.Plan) func(path string) error {
	// Every path of an item leads to its check, because a transaction may drop or move the table that it creates.
	checks := map[string]func() error{}
	if plan != nil {
		for _, item := range plan.Items {
			steps := item.Items
			if len(steps) == 0 {
				steps = []effects.Item{item}
			}
			if !slices.ContainsFunc(steps, c.mayCreateTable) {
				continue
			}
			check := sync.OnceValue(func() error { return c.checkCreations(ctx, steps) })
			for _, step := range steps {
				checks[step.Path], checks[step.Destination] = check, check
			}
		}
	}
	return func(file string) error {
		if len(checks) == 0 {
			return nil
		}
		// The path of a table may be a directory, and the journal asks only about the files in it.
		at := file
		for checks[at] == nil && at != "." {
			at = path.Dir(at)
		}
		if check := checks[at]; check != nil {
			return check()
		}
		return nil
	}
}

// mayCreateTable reports whether a step creates or replaces a table that is not configured.
func (c *catalog) mayCreateTable(step effects.Item) bool {
	if step.Kind != (effects.CreateTable{}).Kind() && step.Kind != (effects.ReplaceRows{}).Kind() {
		return false
	}
	_, configured := c.findConfigured(step.Table)
	return !configured
}

// checkCreations fails if one of the steps of an item would take the name of a table that it has not seen.
func (c *catalog) checkCreations(ctx context.Context, steps []effects.Item) error {
	// Each of these paths has its own check that it is as Preview saw it.
	isChecked := map[string]bool{}
	for _, step := range steps {
		// A new file is left out. Nothing checks its path if a later step takes it away again.
		if step.Replaces != nil || step.Current != nil || step.Snapshot != nil || step.Kind == (effects.DropTable{}).Kind() {
			isChecked[step.Path] = true
		}
		if !c.mayCreateTable(step) {
			continue
		}
		existing, exists, err := c.findCreated(ctx, step.Table)
		if err != nil {
			return err
		}
		if !exists {
			continue
		}
		existingPath, err := c.root.fs.Resolve(existing.Path)
		if err != nil || !isChecked[existingPath] {
			return cmp.Or(err, connector.Errorf(connector.ErrConflict, "table %q was created by another writer, at %s", step.Table, existing.Path))
		}
	}
	return nil
}
