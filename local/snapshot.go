package local

import (
	"cmp"
	"context"
	"iter"
	"path"
	"path/filepath"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local/internal/disk"
)

// recognize gives a table that declares no format the table format that its directory
// holds, if any. Trouble with the path shows when the table is read.
func (c *Conn) recognize(ctx context.Context, table Table) Table {
	dir, err := disk.Clean(table.Path)
	if table.Format != "" || err != nil {
		return table
	}
	for _, format := range filescan.TableFormats() {
		signature := format.TableFormat.Signature()
		metadataDir := path.Join(dir, signature.MetadataDir)
		if !c.exists(metadataDir) {
			continue // The common case costs one call.
		}
		// The pointer file spares listing a long history.
		if signature.PointerFile != "" && c.exists(path.Join(metadataDir, signature.PointerFile)) || c.detect(ctx, format, dir) {
			table.Format = format.Name
			break
		}
	}
	return table
}

func (c *Conn) exists(path string) bool {
	_, err := c.fs.Lstat(path)
	return err == nil
}

// detect reports whether dir is known to hold a table of a table format.
func (c *Conn) detect(ctx context.Context, format formats.Definition, dir string) bool {
	found, _ := format.TableFormat.Detect(ctx, c.directory(c.disk.View(), dir, connector.Limits{}))
	return found
}

// FormatAt is [FormatOf] for a path under the root. It also recognises the directory of
// a table in a table format, such as Iceberg.
func (c *Conn) FormatAt(ctx context.Context, path string) string {
	return cmp.Or(c.recognize(ctx, Table{Path: path}).Format, FormatOf(path))
}

func (c *Conn) directory(store *disk.Store, path string, limits connector.Limits) formats.Directory {
	return formats.Directory{Store: unversioned{store}, Path: path, Root: filepath.ToSlash(c.root), Limits: limits}
}

// unversioned lists without versions, each of which may take reading its file.
type unversioned struct{ *disk.Store }

func (s unversioned) List(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		for f, err := range s.Walk(ctx, glob) {
			var entry connector.Entry
			if err == nil {
				entry = connector.Entry{Path: f.Path, Size: f.Size, Modified: time.Unix(0, f.Modified)}
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

// pinSnapshot also returns the clean path of the table.
func (r *run) pinSnapshot(ctx context.Context, table Table) (formats.SnapshotTable, string, error) {
	path, err := disk.Clean(table.Path)
	if err != nil {
		return nil, "", err
	}
	t, err := r.PinSnapshot(ctx, path, r.conn.directory(r.store, path, r.Options.Limits), table.entry())
	return t, path, err
}

// Snapshots lists the snapshots of a declared table, oldest first. It fails with
// [connector.ErrUnsupported] unless the table has a table format, such as Iceberg.
func (c *Conn) Snapshots(ctx context.Context, name string) ([]formats.Snapshot, error) {
	return inRun(ctx, c, func(ctx context.Context, r *run) ([]formats.Snapshot, error) {
		table, err := c.table(ctx, name)
		if err != nil {
			return nil, err
		}
		return r.Snapshots(ctx, table.entry())
	})
}
