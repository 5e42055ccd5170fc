package local

import (
	"context"
	"errors"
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
	var file *pinnedFile
	var fileErr error
	if !table.spec().HasSnapshots() {
		if file, fileErr = r.pinFile(ctx, table); fileErr != nil {
			table = r.detectPendingFormat(ctx, table)
		}
	}
	if table.spec().HasSnapshots() {
		snapshot, path, err := r.pinSnapshot(ctx, table)
		if err != nil {
			return nil, err
		}
		return r.OpenSnapshot(snapshot, spec, r.root.origin(path, snapshot.Version())), nil
	}
	isFolder := fileErr != nil && r.folders.Has(folderKeyOf(table)) // A pinned folder is still readable after it is removed.
	if fileErr != nil && !isFolder {
		kind, err := r.root.kindOf(ctx, table)
		if err != nil {
			return nil, err
		}
		isFolder = kind == folderKind
	}
	if isFolder {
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

func (h diskStorage) OpenObject(ctx context.Context, path, version string) (object connector.Object, err error) {
	r := h.run
	open := func() { object, err = r.store.Open(ctx, path, version) }
	if version != "" {
		// The version says which content is meant. If it is not there, an unfinished transaction may have it.
		if open(); errors.Is(err, connector.ErrChanged) && r.guard.refresh(ctx) == nil && !r.guard.reader.IsEmpty() {
			open()
		}
		return object, err
	}
	clean, err := disk.Clean(path)
	if err != nil {
		return nil, err
	}
	if guardErr := r.guard.file(ctx, clean, open); guardErr != nil {
		if object != nil {
			object.Close()
		}
		return nil, guardErr
	}
	return object, err
}

func (h diskStorage) Listing(source, glob string) (formats.Table, error) {
	_, err := disk.Clean(glob)
	return filescan.NewListing[*disk.File](h.run.Run, diskLister{h.run.store, &h.run.guard}, source, glob), err
}

func (h diskStorage) Entries(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return guardWalk(ctx, &h.run.guard, glob, h.run.store.ListWithIdentities(ctx, glob))
}

func (h diskStorage) HasFolder(path string) bool { return h.run.store.HasFolder(path) }

func (h diskStorage) ManagedFileCheck(ctx context.Context, _ string) func(path string) error {
	return h.run.root.managedFileGuard(ctx).Check
}

// A diskLister implements [filescan.Lister] for the built-in sources "files" and "contents".
type diskLister struct {
	*disk.Store
	guard *pinGuard
}

func (l diskLister) Walk(ctx context.Context, glob string) iter.Seq2[*disk.File, error] {
	return guardWalk(ctx, l.guard, glob, l.Store.Walk(ctx, glob))
}

func (diskLister) Path(file *disk.File) string    { return file.Path }
func (diskLister) Size(file *disk.File) int64     { return file.Size }
func (diskLister) Modified(file *disk.File) int64 { return file.Modified }

func (l diskLister) SniffMediaType(ctx context.Context, file *disk.File) (string, error) {
	sniff := func(object *disk.Object) (string, error) { return filescan.SniffMediaType(object) }
	return l.Derive(ctx, file, disk.MediaType, filescan.UnknownMediaType, sniff)
}
