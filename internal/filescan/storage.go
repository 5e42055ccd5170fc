package filescan

import (
	"context"
	"iter"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A Storage is a directory on disk, a bucket or a file server, as one [Run] sees it. It must pin
// what it opens, so that the run sees the same version each time.
type Storage interface {
	// Listing returns the source "files" or "contents", narrowed to the files that match glob.
	Listing(source, glob string) (formats.Table, error)

	// OpenTable finds what is at the table's path, and opens it with [Run.OpenFile],
	// [Run.OpenFolder] or [Run.OpenSnapshot]. name is empty unless the table is declared.
	OpenTable(ctx context.Context, name string, table TableConfig) (*ScanSource, error)

	// OpenObject opens one version of a file, as [connector.Store.Open] does.
	OpenObject(ctx context.Context, path, version string) (connector.Object, error)

	// Entries implements [Run.Entries].
	Entries(ctx context.Context, glob string) iter.Seq2[connector.Entry, error]

	// HasFolder implements [Run.HasFolder].
	HasFolder(path string) bool

	// ManagedFileCheck returns a function that does what [ManagedFileChecker.Check] does, for paths that begin with base.
	ManagedFileCheck(ctx context.Context, base string) func(path string) error
}

// A RootStorage is the storage of a connection's own paths, which are all those that are not URLs.
// It also knows the connection's declared tables.
type RootStorage interface {
	Storage

	// DeclaredTable returns the table that has a name. It must give the same answer throughout the run.
	DeclaredTable(ctx context.Context, name string) (TableConfig, error)
}

// storageFor returns the storage that a path or a URL refers to.
func (r *Run) storageFor(path string) (Storage, error) {
	if !connector.IsURL(path) {
		return r.root, nil
	}
	return r.remoteFor(path)
}

// OpenTable opens a table in the storage that its path refers to. name is empty unless the table is declared.
func (r *Run) OpenTable(ctx context.Context, name string, table TableConfig) (*ScanSource, error) {
	storage, err := r.storageFor(table.Path)
	if err != nil {
		return nil, err
	}
	return storage.OpenTable(ctx, name, table)
}

// OpenObject opens one version of the file at a path or a URL. The caller closes it.
func (r *Run) OpenObject(ctx context.Context, path, version string) (connector.Object, error) {
	storage, err := r.storageFor(path)
	if err != nil {
		return nil, err
	}
	return storage.OpenObject(ctx, path, version)
}

// Entries lists the files that match a glob, sorted by path, without reading them.
//
// On a disk, the version of an entry changes after any write, even one that keeps the size and
// the modification time. It may therefore differ from the version in the connection's listings.
func (r *Run) Entries(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	storage, err := r.storageFor(glob)
	if err != nil {
		return func(yield func(connector.Entry, error) bool) { yield(connector.Entry{}, err) }
	}
	return storage.Entries(ctx, glob)
}

// HasFolder reports whether there may be a folder at a path. It is always true within a
// [connector.Remote], which cannot tell an empty folder from a missing one.
func (r *Run) HasFolder(path string) bool {
	storage, err := r.storageFor(path)
	return err == nil && storage.HasFolder(path)
}

// RefuseManagedFiles fails if any of the files at paths is part of an Iceberg or a Delta table.
// All the paths must begin with base.
func (r *Run) RefuseManagedFiles(ctx context.Context, base string, paths []string) error {
	storage, err := r.storageFor(base)
	if err != nil {
		return err
	}
	check := storage.ManagedFileCheck(ctx, base)
	for _, path := range paths {
		if err := check(path); err != nil {
			return err
		}
	}
	return nil
}
