package ingest

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// ownership decides whether a load may write to a table, and takes the table over if the run says so.
type ownership struct {
	cfg   *runConfig
	table *targetTable
	notes *notes
}

// checkOwner refuses a table that another load fills, or that this load filled with another mode, key or
// order. It accepts a table that a user created, with or without rows.
func (o *ownership) checkOwner(ctx context.Context) error {
	switch previous := o.table.saved; {
	case !o.table.hasLoadState && o.table.isTracked() && !o.cfg.opts.FullRefresh:
		return o.checkNoLoadedRows(ctx)
	case o.table.hasLoadState && previous.Load != o.cfg.Name && !o.cfg.opts.Adopt:
		return connector.Errorf(connector.ErrExists, "the table %s belongs to the load %s, and not to %s; if that is this load under an earlier name, "+
			"run it once with --adopt, and otherwise give each load its own table", o.table.name, previous.Load, o.cfg.Name)
	case o.table.startsOver():
	case previous.Mode != o.cfg.Mode:
		return invalid("the table %s was loaded in the mode %s; to change that, make a full refresh", o.table.name, previous.Mode)
	case !sameColumns(previous.Key, o.cfg.Key):
		return invalid("the table %s was loaded with the key %q; to change that, make a full refresh", o.table.name, previous.Key)
	case previous.LatestBy != o.cfg.LatestBy:
		return invalid("the rows of the table %s were ordered by %s; to change that, make a full refresh", o.table.name, previous.LatestBy)
	}
	return nil
}

// checkNotReplaced refuses a table whose rows or columns are no longer those that the log describes.
func (o *ownership) checkNotReplaced() error {
	lostColumns := o.table.checkBookkeepingColumns()
	if o.table.startsOver() || !o.table.checkpoint.Replaced || o.cfg.opts.Adopt {
		return lostColumns
	}
	alternative := ", or keep its present rows with --adopt"
	if lostColumns != nil {
		alternative = ""
	}
	return invalid("all rows of the table %s were replaced or deleted after its last load, as by TRUNCATE, a DELETE with no condition, store or create --replace, "+
		"so it does not agree with its log %s; load the files again with --full-refresh%s", o.table.name, o.table.to.logTable, alternative)
}

// checkHistoryKey refuses to begin a history in a table that can hold only one version of each key.
func (o *ownership) checkHistoryKey() error {
	if o.cfg.Mode != History || !o.table.startsOver() {
		return nil
	}
	isOutsideKey := func(column string) bool {
		return !slices.ContainsFunc(o.cfg.Key, func(name string) bool { return strings.EqualFold(name, column) })
	}
	for _, unique := range o.table.checkpoint.UniqueKeys {
		if !slices.ContainsFunc(unique, isOutsideKey) {
			return invalid("the mode history keeps several rows for each key, and the table %s has a primary or unique key on (%s), which allows only one; "+
				"change that key to (%s, %s) or to a serial column, or use the mode upsert",
				o.table.name, strings.Join(unique, ", "), strings.Join(o.cfg.Key, ", "), ValidFromColumn)
		}
	}
	return nil
}

func sameColumns(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// checkNoLoadedRows refuses a table that has the rows of a load and has lost its checkpoint. Going on would
// load its files a second time.
func (o *ownership) checkNoLoadedRows(ctx context.Context) error {
	loadedRows := o.table.rows(connector.IsNotNull(LoadedAtColumn), LoadedAtColumn)
	if found, err := loadedRows.hasMoreRowsThan(ctx, 0); !found {
		return err
	}
	return connector.Errorf(connector.ErrExists, "the table %s has the rows of a load, but not its checkpoint; %s, or else make a full refresh",
		o.table.name, cmp.Or(o.table.checkpoint.Remedy, "restore the two together"))
}

// adopt takes over a table that has another load's name in its checkpoint, or whose rows were replaced. It
// writes the checkpoint again with the name of this load, and changes nothing else. A full refresh needs
// no such step, since its commit does the same.
func (o *ownership) adopt(ctx context.Context) (err error) {
	switch {
	case o.table.startsOver():
		return nil
	case o.table.saved.Load != o.cfg.Name:
		o.notes.addf("the load %s adopts the table %s from the load %s", o.cfg.Name, o.table.name, o.table.saved.Load)
	case o.table.checkpoint.Replaced:
		o.notes.addf("the load %s keeps the table %s as it is, and does not load again the rows that were replaced or deleted", o.cfg.Name, o.table.name)
	default:
		return nil
	}
	o.table.saved.Load = o.cfg.Name
	if o.cfg.opts.DryRun {
		return nil
	}
	noRows := effects.ReplaceRows{Table: o.table.name, IfVersion: o.table.checkpoint.Version}
	if err := replaceRows(ctx, o.table.to, noRows, o.table.saved); err != nil {
		return err
	}
	o.table.checkpoint, err = o.table.to.Checkpoint(ctx, o.table.name)
	return err
}

// checkOverlap refuses to create an Iceberg table in the folder of the arriving files, or where
// the load would take the table's own files for arriving ones. A table that exists is left
// alone, since earlier versions created such tables.
func (o *ownership) checkOverlap(root string, files []*file) error {
	if o.table.exists() || o.table.checkpoint.Folder == "" || root == "" {
		return nil
	}
	folder := filepath.ToSlash(o.table.checkpoint.Folder) + "/"
	root = filepath.ToSlash(root)
	isInFolder := func(path string) bool { return strings.HasPrefix(root+path, folder) }
	if isInFolder(o.cfg.pattern.Glob+"/") || slices.ContainsFunc(files, func(f *file) bool { return isInFolder(f.Path) }) {
		return invalid(`the Iceberg table %s would be created in the folder %s, which holds the arriving files; `+
			`give it another name with "table", or load into another folder`, o.table.name, o.table.checkpoint.Folder)
	}
	relative, isUnderRoot := strings.CutPrefix(folder, root)
	// Try the load's path on a typical data file and a typical metadata file of an Iceberg table.
	if isUnderRoot && (o.cfg.covers(relative+"data/part.parquet") || o.cfg.covers(relative+"metadata/v1.metadata.json")) {
		return invalid(`the Iceberg table %s would be created in the folder %s, where the path %s would match its own files; `+
			`narrow the path, or load into another folder`, o.table.name, o.table.checkpoint.Folder, o.cfg.Path)
	}
	return nil
}
