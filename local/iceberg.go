package local

import (
	"cmp"
	"context"
	"iter"
	"path/filepath"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/iceberg"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local/internal/disk"
)

// recognize gives a table with no format that of Iceberg, if its folder holds such
// a table. Trouble with the path shows when it is read.
func (c *Conn) recognize(ctx context.Context, table Table) Table {
	path, err := disk.Clean(table.Path)
	if table.Format != "" || err != nil {
		return table
	}
	if _, err := c.fs.Lstat(path + "/metadata"); err != nil {
		return table // The common case costs one call.
	}
	if _, err := c.fs.Lstat(path + "/metadata/version-hint.text"); err == nil { // It spares listing a long history.
		table.Format = filescan.Iceberg
	} else if holds, _ := iceberg.Holds(ctx, c.icebergFolder(c.disk.View(), path, connector.Limits{})); holds {
		table.Format = filescan.Iceberg
	}
	return table
}

// FormatAt is [FormatOf] for a path under the root, and also knows the folder of an Iceberg table.
func (c *Conn) FormatAt(ctx context.Context, path string) string {
	return cmp.Or(c.recognize(ctx, Table{Path: path}).Format, FormatOf(path))
}

func (c *Conn) icebergFolder(store *disk.Store, path string, limits connector.Limits) iceberg.Folder {
	return iceberg.Folder{Store: unversioned{store}, Path: path, Root: filepath.ToSlash(c.root), Limits: limits}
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
func (r *run) pinSnapshot(ctx context.Context, table Table) (*iceberg.Table, string, error) {
	path, err := disk.Clean(table.Path)
	if err != nil {
		return nil, "", err
	}
	t, err := r.PinSnapshot(ctx, path, r.conn.icebergFolder(r.store, path, r.Options.Limits), table.entry())
	return t, path, err
}

// Snapshots lists those of a declared Iceberg table, oldest first.
func (c *Conn) Snapshots(ctx context.Context, name string) ([]iceberg.Snapshot, error) {
	return inRun(ctx, c, func(ctx context.Context, r *run) ([]iceberg.Snapshot, error) {
		table, err := c.table(ctx, name)
		if err != nil {
			return nil, err
		}
		return r.Snapshots(ctx, table.entry())
	})
}
