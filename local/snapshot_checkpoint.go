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
	format, _ := table.entry().TableFormat()
	writer, err := tableWriterOf(format)
	if err != nil {
		return cp, err
	}
	snapshot, path, err := r.pinSnapshot(ctx, table)
	switch {
	case errors.Is(err, connector.ErrNotFound):
		cp.Version = writer.New(formats.Directory{}).Version()
		return cp, nil
	case err != nil:
		return cp, err
	case !declared:
		return cp, errUndeclared(format, path)
	}
	t, err := ability[formats.Merger](snapshot, table, keepCheckpoint)
	if err != nil {
		return cp, err
	}
	s, err := shapeOf(declaredLayout(t, table), table)
	if err != nil {
		return cp, err
	}
	if cp.Columns, err = connector.ColumnsOf(s.declared); err != nil {
		return cp, err
	}
	cp.Version, cp.NarrowTypes = t.Version(), t.NarrowTypes()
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

// checkpointed returns the Iceberg table of a name, or else the one that it would be given.
func (c *Conn) checkpointed(ctx context.Context, name string) (table Table, declared bool, err error) {
	if table, declared = c.configured(name); !declared {
		table, declared, err = c.created(ctx, name)
	}
	switch {
	case err != nil:
	case !declared:
		table, err = newTable(name, defaultTableFormat)
	case connector.IsURL(table.Path):
		err = disk.ErrURL
	default:
		if table = c.recognize(ctx, table); !table.entry().HasSnapshots() {
			err = connector.Errorf(connector.ErrUnsupported, "%s is not %s, and so cannot %s",
				table.Path, filescan.ATableOf(filescan.TableFormats()...), keepCheckpoint)
		}
	}
	return table, declared, err
}

const keepCheckpoint = "keep a checkpoint with its rows"

func errUndeclared(format formats.Definition, path string) error {
	return connector.Errorf(connector.ErrExists, "%s that is not declared exists at %s; declare it, or use another name", filescan.ATableOf(format), path)
}

// Claim takes a name within the root, as [effects.Checkpointer] describes.
func (c *Conn) Claim(ctx context.Context, name string) (io.Closer, error) {
	return inRun(ctx, c, func(context.Context, *run) (io.Closer, error) { return c.journal().Claim(name) })
}
