package local

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/iceberg"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local/internal/disk"
)

var _ effects.Checkpointer = (*Conn)(nil)

// Checkpoint reads the state of an Iceberg table, as [effects.Checkpointer] describes.
func (c *Conn) Checkpoint(ctx context.Context, table string) (effects.Checkpoint, error) {
	for missed := ""; ; {
		cp, err := inRun(ctx, c, func(ctx context.Context, r *run) (effects.Checkpoint, error) { return r.checkpoint(ctx, table) })
		if !errors.Is(err, connector.ErrChanged) || cp.Version == missed {
			return cp, doing("reading the checkpoint of table", table, err)
		}
		missed = cp.Version // Another writer may just have replaced it.
	}
}

func (r *run) checkpoint(ctx context.Context, name string) (cp effects.Checkpoint, _ error) {
	table, declared, err := r.conn.checkpointed(ctx, name)
	if err != nil {
		return cp, err
	}
	cp.Folder = r.conn.absoluteFolder(table)
	t, path, err := r.pinSnapshot(ctx, table)
	switch {
	case errors.Is(err, connector.ErrNotFound):
		cp.Version = iceberg.Absent
		return cp, nil
	case err != nil:
		return cp, err
	case !declared:
		return cp, errUndeclared(path)
	}
	s, err := shapeOf(t.For(table.Columns, nil).Layout(), table)
	if err != nil {
		return cp, err
	}
	if cp.Columns, err = connector.ColumnsOf(s.declared); err != nil {
		return cp, err
	}
	cp.Version, cp.NarrowTypes = t.Version(), narrowTypes(s.native)
	if cp.Replaced = t.ReplacedSinceCheckpoint(); len(table.Key) > 0 {
		cp.UniqueKeys = [][]string{slices.Clone(table.Key)}
	}
	cp.Text, err = t.Checkpoint(ctx)
	return cp, err
}

// absoluteFolder returns the value of [effects.Checkpoint.Folder] for a table, which need not exist.
func (c *Conn) absoluteFolder(table Table) string {
	resolve := func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		return path
	}
	root, _ := filepath.Abs(c.Root()) // Opening the table tells what is wrong with it.
	if filepath.IsAbs(table.Path) {
		return resolve(table.Path)
	}
	return resolve(filepath.Join(resolve(root), table.Path))
}

// narrowTypes returns Iceberg's names for the types that hold fewer values than those which they are read as.
func narrowTypes(columns *arrow.Schema) (types map[string]string) {
	names := map[arrow.Type]string{arrow.INT32: "int", arrow.FLOAT32: "float", arrow.EXTENSION: "uuid"} // No other type is an extension.
	for _, f := range columns.Fields() {
		if name, isNarrow := names[f.Type.ID()]; isNarrow {
			if types == nil {
				types = map[string]string{}
			}
			types[f.Name] = name
		}
	}
	return types
}

// checkpointed returns the Iceberg table of a name, or else the one that it would be given.
func (c *Conn) checkpointed(ctx context.Context, name string) (table Table, declared bool, err error) {
	if table, declared = c.configured(name); !declared {
		table, declared, err = c.created(ctx, name)
	}
	switch {
	case err != nil:
	case !declared:
		table, err = newTable(name, filescan.Iceberg)
	case connector.IsURL(table.Path):
		err = disk.ErrURL
	default:
		if table = c.recognize(ctx, table); !table.entry().IsIceberg() {
			err = connector.Errorf(connector.ErrUnsupported, "%s is not an Iceberg table, and so cannot keep a checkpoint with its rows", table.Path)
		}
	}
	return table, declared, err
}

func errUndeclared(path string) error {
	return connector.Errorf(connector.ErrExists, "an Iceberg table that is not declared exists at %s; declare it, or use another name", path)
}

// Claim takes a name within the root, as [effects.Checkpointer] describes.
func (c *Conn) Claim(ctx context.Context, name string) (io.Closer, error) {
	return inRun(ctx, c, func(context.Context, *run) (io.Closer, error) { return c.journal().Claim(name) })
}
