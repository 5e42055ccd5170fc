package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// checkOwner refuses a table that another load fills, or that this one filled by other
// rules. A table that a user defined is accepted, with or without rows.
func (t *table) checkOwner(ctx context.Context) error {
	switch was := t.state; {
	case !t.own && t.isTracked() && !t.opts.FullRefresh:
		return t.checkNoLoadedRows(ctx)
	case t.own && was.Load != t.Name && !t.opts.Adopt:
		return connector.Errorf(connector.ErrExists, "the table %s belongs to the load %s, and not to %s; if that is this load under an earlier name, "+
			"run it once with --adopt, and otherwise give each load its own table", t.name, was.Load, t.Name)
	case t.fresh():
	case was.Mode != t.Mode:
		return invalid("the table %s was loaded in the mode %s; to change that takes a full refresh", t.name, was.Mode)
	case !sameColumns(was.Key, t.Key):
		return invalid("the table %s was loaded with the key %q; to change that takes a full refresh", t.name, was.Key)
	case was.LatestBy != t.LatestBy:
		return invalid("the rows of the table %s were ordered by %s; to change that takes a full refresh", t.name, was.LatestBy)
	}
	return nil
}

// checkNotReplaced refuses a table whose rows or columns are no longer those that the log speaks of.
func (t *table) checkNotReplaced() error {
	lostColumns := t.checkBookkeepingColumns()
	if t.fresh() || !t.checkpoint.Replaced || t.opts.Adopt {
		return lostColumns
	}
	alternative := ", or keep its present rows with --adopt"
	if lostColumns != nil {
		alternative = ""
	}
	return invalid("the rows of the table %s were replaced after its last load, as by create --replace or store, so it does not agree with its log %s; "+
		"load the files again with --full-refresh%s", t.name, t.to.log, alternative)
}

// checkHistoryKey refuses to begin a history in a table that can hold only one version of each key.
func (t *table) checkHistoryKey() error {
	if t.Mode != History || !t.fresh() {
		return nil
	}
	isOutsideKey := func(column string) bool {
		return !slices.ContainsFunc(t.Key, func(name string) bool { return strings.EqualFold(name, column) })
	}
	for _, unique := range t.checkpoint.UniqueKeys {
		if !slices.ContainsFunc(unique, isOutsideKey) {
			return invalid("the mode history keeps several rows for each key, and the table %s has a primary or unique key on (%s), which allows only one; "+
				"change that key to (%s, %s) or to a serial column, or use the mode upsert",
				t.name, strings.Join(unique, ", "), strings.Join(t.Key, ", "), ValidFromColumn)
		}
	}
	return nil
}

func sameColumns(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// checkNoLoadedRows refuses a table that has the rows of a load and has lost its
// checkpoint. To go on would load its files a second time.
func (t *table) checkNoLoadedRows(ctx context.Context) error {
	rows, end, err := t.to.scan(ctx, t.name, connector.IsNotNull(LoadedAtColumn), LoadedAtColumn)
	if err != nil {
		return err
	}
	defer end()
	for rows.Next() {
		if rows.RecordBatch().NumRows() > 0 {
			return connector.Errorf(connector.ErrExists, "the table %s has the rows of a load, but not its checkpoint; %s, or else make a full refresh",
				t.name, cmp.Or(t.checkpoint.Remedy, "restore the two together"))
		}
	}
	return rows.Err()
}

// adopt writes the table's checkpoint again with the name of this load, and changes nothing else.
// That also accepts rows that were replaced. A full refresh does both with its commit.
func (t *table) adopt(ctx context.Context) (err error) {
	switch {
	case t.fresh():
		return nil
	case t.state.Load != t.Name:
		t.notes.add("", []string{"the load " + t.Name + " adopts the table " + t.name + " from the load " + t.state.Load})
	case t.checkpoint.Replaced:
		t.notes.add("", []string{"the load " + t.Name + " keeps the rows that have replaced those of the table " + t.name})
	default:
		return nil
	}
	if t.state.Load = t.Name; t.opts.DryRun {
		return nil
	}
	if err := replaceRows(ctx, t.to, effects.ReplaceRows{Table: t.name, IfVersion: t.checkpoint.Version}, t.state); err != nil {
		return err
	}
	t.checkpoint, err = t.to.Checkpoint(ctx, t.name)
	return err
}

// adoptLog copies the log that a load had under its earlier name. Only a load with a
// table for each file needs that, since its log is named after it and not after a table.
func (j *job) adoptLog(ctx context.Context) error {
	i := slices.IndexFunc(j.tables, func(t *table) bool { return t.own && t.state.Load != j.Name })
	if !j.opts.Adopt || !j.TablePerFile || len(j.log.entries) > 0 || i < 0 {
		return nil
	}
	// A load with no name of its own is named after its log.
	name := j.tables[i].state.Load
	for _, log := range []string{j.Table + snakeCase(name) + logSuffix, name + logSuffix} {
		claim, err := j.to.Claim(ctx, log)
		if errors.Is(err, connector.ErrConflict) {
			return connector.Errorf(connector.ErrConflict, "the load %s is still running", name)
		} else if err != nil {
			return err
		}
		defer claim.Close()
		earlier, err := openLog(ctx, destination{j.to.Checkpointer, log})
		if err != nil {
			return err
		}
		if err := earlier.read(ctx); err != nil {
			return err
		}
		if len(earlier.entries) > 0 {
			j.log.entries, j.log.unbroken = earlier.entries, earlier.unbroken
			return j.flush(ctx, logNote{})
		}
	}
	return nil
}
