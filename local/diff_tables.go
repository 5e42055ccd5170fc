package local

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/local/internal/disk"
)

// A changedTable is a table that one item of a plan changes, as far as the plan describes it.
type changedTable struct {
	name   string // empty for a file that is written from rows, and is not declared
	path   string
	format string
	key    []string

	oldNames map[string]string // the name that each renamed column had before the item, by its name after it

	isPurged     bool
	hasOtherStep bool // some step is not a purge
}

// changedTables lists the tables whose rows an item may change. An effect on
// a file counts if it writes rows, or if the file is a declared table. nameByPath gives those tables.
func changedTables(item effects.Item, nameByPath map[string]string) (tables []*changedTable) {
	byName := map[string]*changedTable{}
	add := func(name, path string, step effects.Item) {
		table := byName[cmp.Or(name, path)]
		if table == nil {
			table = &changedTable{name: name, path: path, format: step.Format}
			byName[table.displayName()] = table
			tables = append(tables, table)
		}
		table.addStep(step)
	}
	steps := item.Items
	if len(steps) == 0 {
		steps = []effects.Item{item}
	}
	purgedPaths := map[string]bool{}
	for _, step := range steps {
		purgedPaths[step.Path] = purgedPaths[step.Path] || step.Purge
		if name := cmp.Or(step.Table, nameByPath[step.Path]); name != "" || step.Format != "" {
			add(name, step.Path, step)
		}
		if name := nameByPath[step.Destination]; name != "" {
			add(name, step.Destination, step)
		}
	}
	for _, table := range tables {
		table.isPurged = table.isPurged || purgedPaths[table.path] // It may be purged under another name.
	}
	return tables
}

func (t *changedTable) addStep(step effects.Item) {
	t.isPurged = t.isPurged || step.Purge
	t.hasOtherStep = t.hasOtherStep || !step.Purge
	if len(step.Key) > 0 {
		t.key = step.Key
	}
	// The changes of one step happen at once, so they are all read from the names before it.
	earlier := t.oldNames
	t.oldNames = map[string]string{}
	maps.Copy(t.oldNames, earlier)
	for _, change := range step.ColumnChanges {
		if isDropped := change.To.Kind() == 0; isDropped {
			delete(t.oldNames, change.Name)
		}
		delete(t.oldNames, change.RenamedFrom)
	}
	for _, change := range step.ColumnChanges {
		if change.RenamedFrom != "" {
			t.oldNames[change.Name] = cmp.Or(earlier[change.RenamedFrom], change.RenamedFrom)
		}
	}
}

// newNames maps the old name of each renamed column to its new one.
func (t *changedTable) newNames() map[string]string {
	names := map[string]string{}
	for name, old := range t.oldNames {
		names[old] = name
	}
	return names
}

func (t *changedTable) displayName() string { return cmp.Or(t.name, t.path) }

// scanByPath returns the scan that reads the table without a declaration.
func (t *changedTable) scanByPath() connector.Scan {
	scan := connector.Scan{Path: t.path}
	// The command line names a table after its glob, and the plan's path is then the folder above the wildcard.
	if globs.HasWildcard(t.name) && (t.path == "." || strings.HasPrefix(t.name, t.path+"/")) {
		scan.Path = t.name
	}
	if t.format != "" && !strings.Contains(t.format, ",") { // A folder may have several formats.
		scan.Options, _ = json.Marshal(map[string]string{"format": t.format}) // Strings always encode.
	}
	return scan
}

// namesByPath maps the clean path of each table under the root to its name. Of several tables with one
// path, it gives the first by name.
func (c *catalog) namesByPath(ctx context.Context) (map[string]string, error) {
	tables, err := c.all(ctx)
	names := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		table := tables[name]
		path, cleanErr := disk.Clean(table.Path)
		if cleanErr == nil && table.Path != "" && names[path] == "" && !table.spec().HasTimeTravel() {
			names[path] = name
		}
	}
	return names, err
}
