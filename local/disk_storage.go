package local

import (
	"context"
	"iter"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local/internal/disk"
)

// A diskStorage implements [filescan.RootStorage] for a run. Package filescan calls it for every path that is not a URL.
type diskStorage struct{ run *run }

func (h diskStorage) DeclaredTable(ctx context.Context, name string) (filescan.TableConfig, error) {
	table, err := h.run.pinDeclaration(ctx, name)
	return table.spec(), err
}

func (h diskStorage) OpenTable(ctx context.Context, name string, spec filescan.TableConfig) (*filescan.ScanSource, error) {
	r, table := h.run, Table(spec)
	if isBarePath := name == ""; isBarePath {
		table = r.root.detectFormat(ctx, table)
	}
	if table.spec().HasSnapshots() {
		snapshot, path, err := r.pinSnapshot(ctx, table)
		if err != nil {
			return nil, err
		}
		return r.OpenSnapshot(snapshot, spec, r.root.origin(path, snapshot.Version())), nil
	}
	file, fileErr := r.pinFile(ctx, table)
	// A folder that this run has pinned is still readable after it is removed.
	isFolder := func() bool { return r.folders.Has(folderKeyOf(table)) || r.root.isFolderTable(ctx, table) }
	if fileErr != nil && isFolder() {
		folder, err := r.openFolder(ctx, name, table)
		if err != nil {
			return nil, err
		}
		return folder.ScanSource(), nil
	}
	// If the declared format cannot be used, report that in place of fileErr. A table of that format may not be a file at all.
	if _, _, err := table.Codec(); err != nil && table.Format != "" {
		return nil, err
	}
	if fileErr != nil {
		return nil, fileErr
	}
	return r.OpenFile(ctx, name, spec, r.scanFile(file, file.object.Version()))
}

func (h diskStorage) OpenObject(ctx context.Context, path, version string) (connector.Object, error) {
	return h.run.store.Open(ctx, path, version)
}

func (h diskStorage) Listing(source, glob string) (formats.Table, error) {
	_, err := disk.Clean(glob)
	return filescan.NewListing[*disk.File](h.run.Run, diskLister{h.run.store}, source, glob), err
}

func (h diskStorage) Entries(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return h.run.store.ListWithIdentities(ctx, glob)
}

func (h diskStorage) HasFolder(path string) bool { return h.run.store.HasFolder(path) }

func (h diskStorage) ManagedFileCheck(ctx context.Context, _ string) func(path string) error {
	return h.run.root.managedFileGuard(ctx).Check
}

// A diskLister implements [filescan.Lister] for the built-in sources "files" and "contents".
type diskLister struct{ *disk.Store }

func (diskLister) Path(file *disk.File) string    { return file.Path }
func (diskLister) Size(file *disk.File) int64     { return file.Size }
func (diskLister) Modified(file *disk.File) int64 { return file.Modified }

func (l diskLister) SniffMediaType(ctx context.Context, file *disk.File) (string, error) {
	sniff := func(object *disk.Object) (string, error) { return filescan.SniffMediaType(object) }
	return l.Derive(ctx, file, disk.MediaType, filescan.UnknownMediaType, sniff)
}
