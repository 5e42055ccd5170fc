package local

import (
	"context"
	"iter"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local/internal/disk"
)

// onDisk is the root, as the [filescan.Home] of a run.
type onDisk struct{ *run }

func (d onDisk) Declared(ctx context.Context, name string) (filescan.Table, error) {
	table, err := d.table(ctx, name)
	return table.entry(), err
}

func (d onDisk) OpenObject(ctx context.Context, path, version string) (connector.Object, error) {
	return d.store.Open(ctx, path, version)
}

func (d onDisk) Listing(source, glob string) (formats.Table, error) {
	_, err := disk.Clean(glob)
	return filescan.Listing[*disk.File](d.Run, lister{d.store}, source, glob), err
}

func (d onDisk) Entries(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return d.store.Identities(ctx, glob)
}

func (d onDisk) HasFolder(path string) bool { return d.store.HasFolder(path) }

func (d onDisk) Guard(ctx context.Context, _ string) func(path string) error {
	return d.conn.guard(ctx).Check
}

// A lister is the [filescan.Lister] of the root.
type lister struct{ *disk.Store }

func (lister) Path(f *disk.File) string    { return f.Path }
func (lister) Size(f *disk.File) int64     { return f.Size }
func (lister) Modified(f *disk.File) int64 { return f.Modified }

func (l lister) Sniff(ctx context.Context, f *disk.File) (string, error) {
	return l.Learn(ctx, f, disk.MediaType, filescan.UnknownMediaType, func(o *disk.Object) (string, error) { return filescan.SniffMediaType(o) })
}

// OpenTable implements [filescan.Place].
func (d onDisk) OpenTable(ctx context.Context, name string, entry filescan.Table) (*filescan.Opened, error) {
	table := Table(entry)
	if name == "" {
		table = d.conn.recognize(ctx, table)
	}
	if table.entry().HasSnapshots() {
		t, path, err := d.pinSnapshot(ctx, table)
		if err != nil {
			return nil, err
		}
		return d.OpenSnapshot(t, entry, d.origin(path, t.Version())), nil
	}
	p, err := d.pin(ctx, table)
	if err != nil && (d.folders.Has(folderKeyOf(table)) || d.conn.isFolder(ctx, table)) {
		f, err := d.openFolder(ctx, name, table)
		if err != nil {
			return nil, err
		}
		return f.Opened(), nil
	} else if _, _, unfit := table.Codec(); unfit != nil && table.Format != "" {
		return nil, unfit // Such a table need not be a file.
	} else if err != nil {
		return nil, err
	}
	return d.OpenFile(ctx, name, entry, filescan.File{Origin: d.origin(p.path, p.object.Version()), Content: p.object, Stored: p.stored})
}
