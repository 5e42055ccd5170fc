package local

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
)

var (
	_ effects.Checkpointer = (*Conn)(nil)
	_ effects.Maintainer   = (*Conn)(nil)
)

// keepCheckpoint completes the error "the table cannot …" for a table that loads cannot write to.
const keepCheckpoint = "keep a checkpoint with its rows"

// Checkpoint reads the state that a load keeps with a table, as [effects.Checkpointer] describes.
// The table must have a table format, such as Iceberg.
func (c *Conn) Checkpoint(ctx context.Context, table string) (effects.Checkpoint, error) {
	failedVersion := ""
	for {
		checkpoint, err := inRun(ctx, c.runner, func(ctx context.Context, r *run) (effects.Checkpoint, error) {
			return readCheckpoint(ctx, r, table)
		})
		// A concurrent commit can remove the checkpoint that is being read. It is worth trying
		// again for as long as each attempt finds a newer version of the table.
		if !errors.Is(err, connector.ErrChanged) || checkpoint.Version == failedVersion {
			return checkpoint, wrapError("reading the checkpoint of table", table, err)
		}
		failedVersion = checkpoint.Version
	}
}

// readCheckpoint returns as much of the checkpoint as it has found, even with an error.
func readCheckpoint(ctx context.Context, r *run, name string) (checkpoint effects.Checkpoint, _ error) {
	table, isDeclared, err := r.runner.currentCatalog(ctx).lookupForLoad(ctx, name)
	if err != nil {
		return checkpoint, err
	}
	checkpoint.Folder = absoluteFolder(r.root.path, table.Path)
	format, _ := table.spec().TableFormat() // lookupForLoad has checked that it has one.
	writableFormat, err := asWritableFormat(format)
	if err != nil {
		return checkpoint, err
	}
	snapshot, path, err := r.pinSnapshot(ctx, table)
	switch {
	case errors.Is(err, connector.ErrNotFound):
		checkpoint.Version = writableFormat.New(formats.Directory{}).Version()
		return checkpoint, nil
	case err != nil:
		return checkpoint, err
	case !isDeclared:
		return checkpoint, undeclaredTableError(format, path)
	}
	merger, err := requireAbility[formats.Merger](snapshot, table, keepCheckpoint)
	if err != nil {
		return checkpoint, err
	}
	schema, err := snapshotSchema(merger, table)
	if err != nil {
		return checkpoint, err
	}
	if checkpoint.Columns, err = connector.ColumnsOf(schema.Declared()); err != nil {
		return checkpoint, err
	}
	checkpoint.Version = merger.Version()
	checkpoint.NarrowTypes = merger.NarrowTypes()
	checkpoint.Replaced = merger.ReplacedSinceCheckpoint()
	if len(table.Key) > 0 {
		checkpoint.UniqueKeys = [][]string{slices.Clone(table.Key)}
	}
	checkpoint.Text, err = merger.Checkpoint(ctx)
	return checkpoint, err
}

// absoluteFolder returns the value of [effects.Checkpoint.Folder] for the table at path, which need not exist.
func absoluteFolder(root, path string) string {
	followLinks := func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		return path
	}
	if filepath.IsAbs(path) {
		return followLinks(path)
	}
	return followLinks(filepath.Join(followLinks(root), path))
}

func undeclaredTableError(format formats.Definition, path string) error {
	return connector.Errorf(connector.ErrExists, "%s that is not declared exists at %s; declare it, or use another name", filescan.TableNoun(format), path)
}

// Claim takes a name exclusively within the root, as [effects.Checkpointer] describes.
func (c *Conn) Claim(ctx context.Context, name string) (io.Closer, error) {
	return inRun(ctx, c.runner, func(context.Context, *run) (io.Closer, error) { return c.journal.Claim(name) })
}

// MaintenanceDue reports whether a table is worth maintaining, as [effects.Maintainer] describes.
// The table must have a table format. Of an Iceberg table, it reads only the metadata file.
func (c *Conn) MaintenanceDue(ctx context.Context, name string) (bool, error) {
	due, err := inRun(ctx, c.runner, func(ctx context.Context, r *run) (bool, error) {
		table, isDeclared, err := c.catalog.lookupForLoad(ctx, name)
		if err != nil || !isDeclared {
			return false, err
		}
		snapshot, _, err := r.pinSnapshot(ctx, table)
		if errors.Is(err, connector.ErrNotFound) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		maintainer, ok := snapshot.(formats.Maintainer)
		return ok && maintainer.MaintenanceDue(), nil
	})
	return due, wrapError("reading table", name, err)
}
