package local

import (
	"context"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// A rootDir is the folder of a connection. It answers questions about what lies at a path
// now. It pins nothing, and knows no table by name.
type rootDir struct {
	connection string // the name of the connection
	path       string // absolute, but its links are not followed
	fs         vfs.FS
	disk       *disk.Disk

	staged *journal.Projection // nil unless fs shows changes that are not committed
}

func newRootDir(config Config, fsys vfs.FS) (*rootDir, error) {
	absolute, err := filepath.Abs(config.Root)
	if err != nil {
		return nil, err
	}
	versionByContent := config.Version == "content"
	return &rootDir{connection: config.Name, path: absolute, fs: fsys, disk: disk.New(fsys, versionByContent)}, nil
}

// on returns the root as another view of its files shows it.
func (d *rootDir) on(fsys vfs.FS) *rootDir {
	view := *d
	view.fs, view.disk = fsys, d.disk.On(fsys)
	return &view
}

// isStaged reports whether earlier effects of a transaction have changed a file, or may have changed a
// folder or a glob. The versions that a program has read say nothing about what d shows there.
func (d *rootDir) isStaged(path string) bool {
	if d.staged == nil {
		return false
	}
	resolved, err := d.fs.Resolve(literalPrefix(path))
	return err == nil && d.staged.Changes(resolved)
}

func (d *rootDir) exists(path string) bool {
	_, err := d.fs.Lstat(path)
	return err == nil
}

// origin returns the origin of rows that are read from a version of path.
func (d *rootDir) origin(path, version string) connector.Origin {
	return connector.Origin{Connection: d.connection, Root: d.path, Resource: path, Version: version}
}

// detectFormat sets the Format of a table that declares none, if its directory holds a table
// of a registered table format. It ignores a bad path, which is reported when the table is read.
func (d *rootDir) detectFormat(ctx context.Context, table Table) Table {
	dir, err := disk.Clean(table.Path)
	if table.Format != "" || err != nil {
		return table
	}
	for _, format := range filescan.TableFormats() {
		signature := format.TableFormat.Signature()
		metadataDir := path.Join(dir, signature.MetadataDir)
		if !d.exists(metadataDir) {
			continue // So the common case costs one system call.
		}
		// Finding the pointer file saves listing the metadata of a long history.
		hasPointer := signature.PointerFile != "" && d.exists(path.Join(metadataDir, signature.PointerFile))
		if hasPointer || d.holdsTable(ctx, format, dir) {
			table.Format = format.Name
			break
		}
	}
	return table
}

// holdsTable reports whether dir holds a table of a table format. It is false if that cannot be found out.
func (d *rootDir) holdsTable(ctx context.Context, format formats.Definition, dir string) bool {
	found, _ := format.TableFormat.Detect(ctx, d.currentDirectory(dir))
	return found
}

// directory returns the directory at path for a table format to read, as store sees it.
func (d *rootDir) directory(store *disk.Store, path string, limits connector.Limits) formats.Directory {
	return formats.Directory{Store: unversionedStore{store}, Path: path, Root: filepath.ToSlash(d.path), Limits: limits}
}

// currentDirectory is [rootDir.directory] outside any Run.
func (d *rootDir) currentDirectory(path string) formats.Directory {
	return d.directory(d.disk.NewStore(), path, connector.Limits{})
}

// An unversionedStore lists files without their versions. Table formats do not need
// versions, and computing a version can mean reading the whole file.
type unversionedStore struct{ *disk.Store }

func (s unversionedStore) List(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		for file, err := range s.Walk(ctx, glob) {
			var entry connector.Entry
			if err == nil {
				entry = connector.Entry{Path: file.Path, Size: file.Size, Modified: time.Unix(0, file.Modified)}
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

// A tableKind is a way of storing a table. The zero value stands for a kind that could not be found out.
type tableKind int

const (
	fileKind     tableKind = iota + 1 // one file, which need not exist
	folderKind                        // a folder or a glob of member files
	snapshotKind                      // a directory with a table format
)

// kindOf returns how a table is stored. It fails only if a fault keeps it from finding that out.
func (d *rootDir) kindOf(ctx context.Context, table Table) (tableKind, error) {
	if table.spec().HasSnapshots() {
		return snapshotKind, nil
	}
	switch isFolder, err := d.disk.IsFolderOrGlob(ctx, table.Path); {
	case err != nil:
		return 0, err
	case isFolder:
		return folderKind, nil
	}
	return fileKind, nil
}

// A memberList is the member files of a folder table, sorted by path, together with the
// rule that chose them.
type memberList struct {
	*disk.FileSet
	filescan.FileFilter
}

// listMembers lists the members of the folder table at path. format is the one that the
// table declares, or "".
func (d *rootDir) listMembers(ctx context.Context, path, format string) (memberList, error) {
	set, err := d.disk.ListFileSet(ctx, path, filescan.IsIgnoredFolder)
	if err != nil {
		return memberList{}, err
	}
	guard := d.managedFileGuard(ctx)
	for _, file := range set.Files {
		if err := guard.Check(file.Resolved); err != nil {
			return memberList{}, err
		}
	}
	members := memberList{FileSet: set, FileFilter: filescan.FileFilter{Format: format, WholeFolder: set.IsWholeFolder()}}
	set.Files = slices.DeleteFunc(set.Files, func(file *disk.Member) bool { return !members.Include(file.Path) })
	return members, nil
}

// managedFileGuard returns the check that keeps the data files of a table format, or of a
// Delta table, from being read as plain files.
func (d *rootDir) managedFileGuard(ctx context.Context) *filescan.ManagedFileChecker {
	return &filescan.ManagedFileChecker{
		HasDeltaLog: func(dir string) (bool, error) { return d.exists(path.Join(dir, filescan.DeltaLogDir)), nil },
		HoldsTable: func(format formats.Definition, dir string) (bool, error) {
			metadataDir := path.Join(dir, format.TableFormat.Signature().MetadataDir)
			return d.exists(metadataDir) && d.holdsTable(ctx, format, dir), nil
		},
	}
}
