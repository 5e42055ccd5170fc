package local

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/local/internal/disk"
)

// A run is a [connector.Run] together with what it has pinned on disk. Each table, file and
// folder is pinned once, and stays the same until the run is closed.
type run struct {
	*filescan.Run
	runner  *runner
	catalog *catalog // the runner's; see [run.currentCatalog]
	guard   pinGuard

	// These show the transactions that have committed but are not finished.
	root    *rootDir
	options optionStore
	store   *disk.Store

	tables  filescan.Memo[string, Table]      // by name
	files   filescan.Memo[string, pinnedFile] // by clean path
	folders filescan.Memo[folderKey, pinnedFolder]

	snapshots filescan.Memo[snapshotKey, struct{}] // those that the guard has passed; the Run holds the snapshots themselves
}

// pinLocalSources pins the named sources, and those of the created tables that exist. It returns the
// tables at URLs, which it leaves for pinRemoteTables.
func (r *run) pinLocalSources(ctx context.Context, names, createdNames []string) (remoteTables []filescan.TableConfig, err error) {
	ctx, finishTask, err := r.StartTask(ctx)
	if err != nil {
		return nil, err
	}
	defer finishTask()
	defer fault.Recover(connector.ErrInvalid, &err)
	for _, name := range names {
		if filescan.IsListing(name) {
			r.pinListing(ctx)
			continue
		}
		table, err := r.pinDeclaration(ctx, name)
		if err != nil {
			return nil, err
		}
		if connector.IsURL(table.Path) {
			remoteTables = append(remoteTables, table.spec())
		} else {
			r.pinTable(ctx, table)
		}
	}
	for _, name := range createdNames {
		if table, err := r.pinDeclaration(ctx, name); err == nil {
			r.pinTable(ctx, table)
		}
	}
	return remoteTables, context.Cause(ctx)
}

func (r *run) pinRemoteTables(ctx context.Context, tables []filescan.TableConfig) (err error) {
	ctx, finishTask, err := r.StartTask(ctx)
	if err != nil {
		return err
	}
	defer finishTask()
	defer fault.Recover(connector.ErrInvalid, &err)
	r.PinURLs(ctx, tables)
	return context.Cause(ctx)
}

// pinListing walks the whole root, which pins the contents of each folder.
func (r *run) pinListing(ctx context.Context) {
	r.guard.reader.Track("./")
	for _, err := range r.store.Walk(ctx, "") {
		if err != nil {
			return // The error is reported when the listing is read.
		}
	}
	r.guard.isRootListed = true
}

// currentCatalog returns the catalog in which to look up a name. It knows what the unfinished transactions create and drop.
func (r *run) currentCatalog(ctx context.Context, name string) (*catalog, error) {
	if _, isConfigured := r.catalog.findConfigured(name); !isConfigured {
		if err := r.guard.refresh(ctx); err != nil {
			return nil, err
		}
	}
	if reader := r.guard.reader; !reader.IsEmpty() {
		return r.catalog.on(r.root, reader.Journal()), nil
	}
	return r.catalog, nil
}

// pinDeclaration returns the same table for a name throughout the run. The catalog does not,
// because a created table disappears with its file.
func (r *run) pinDeclaration(ctx context.Context, name string) (Table, error) {
	pinned, err := r.tables.Get(name, func() (*Table, error) {
		catalog, err := r.currentCatalog(ctx, name)
		if err != nil {
			return nil, err
		}
		table, err := catalog.lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		return &table, nil
	})
	if err != nil {
		return Table{}, err
	}
	return *pinned, nil
}

// pinTable pins a table, however it is stored. Any error is reported when the table is read.
func (r *run) pinTable(ctx context.Context, table Table) {
	if table.spec().HasSnapshots() {
		_, _, _ = r.pinSnapshot(ctx, table)
		return
	}
	_, fileErr := r.pinFile(ctx, table)
	if fileErr == nil {
		return
	}
	table = r.detectPendingFormat(ctx, table)
	if kind, _ := r.root.kindOf(ctx, table); kind == snapshotKind {
		_, _, _ = r.pinSnapshot(ctx, table)
	} else if kind == folderKind {
		_, _ = r.pinFolder(ctx, table)
	}
}

// detectPendingFormat detects a table's format again, for a path that turned out not to be a file. The run may only
// just have learned of an unfinished transaction that creates the table.
func (r *run) detectPendingFormat(ctx context.Context, table Table) Table {
	if r.guard.reader.IsEmpty() {
		return table
	}
	return r.root.detectFormat(ctx, table)
}

// pinSnapshot pins a table that has a table format, and also returns its clean path.
func (r *run) pinSnapshot(ctx context.Context, table Table) (formats.SnapshotTable, string, error) {
	path, err := disk.Clean(table.Path)
	if err != nil {
		return nil, "", err
	}
	pin := func() (formats.SnapshotTable, error) {
		return r.PinSnapshot(ctx, path, r.directory(path), table.spec())
	}
	key := snapshotKey{folderKey: folderKeyOf(table), at: table.spec().TimeTravel()}
	_, err = r.snapshots.Get(key, func() (*struct{}, error) {
		err := r.guard.directory(ctx, path, func() error {
			_, _ = pin() // The result is remembered, even if it is an error.
			return context.Cause(ctx)
		})
		if err != nil {
			return nil, err
		}
		return new(struct{}), nil
	})
	if err != nil {
		return nil, path, err
	}
	snapshot, err := pin()
	return snapshot, path, err
}

// directory returns the directory at path for a table format to read, as this run sees it.
func (r *run) directory(path string) formats.Directory {
	return r.root.directory(r.store, path, r.Options.Limits)
}

// A pinnedFile is what a run found at a path: a file, or the reason why there is none to read.
type pinnedFile struct {
	path   string
	object *disk.Object
	err    error

	stored    *filescan.StoredOptions // nil unless an effect wrote the file as text
	storedErr error                   // from reading stored; a table that ignores stored types ignores this too
}

// pinFile pins the file of a table. It pins the file's stored options at the same time, since a
// later effect could replace them. All tables with the same path share one pin.
func (r *run) pinFile(ctx context.Context, table Table) (*pinnedFile, error) {
	path, err := disk.Clean(table.Path)
	if err != nil {
		return nil, err
	}
	file, err := r.files.Get(path, func() (*pinnedFile, error) {
		file := &pinnedFile{path: path}
		guardErr := r.guard.file(ctx, path, func() {
			file.object, file.err = r.store.Pin(ctx, path)
			if file.err == nil {
				file.err = r.OnClose(func() { file.object.Close() })
			}
			format, _ := table.spec().FileFormat()
			mayBeText := format.Untyped || format.Codec == nil
			if mayBeText && file.err == nil {
				file.stored, file.storedErr = r.options.read(ctx, path, file.object)
			}
		})
		file.err = cmp.Or(guardErr, file.err)
		failed := file.err != nil || file.storedErr != nil
		if failed && ctx.Err() != nil {
			return nil, context.Cause(ctx) // A cancellation says nothing about the file, so it is not pinned.
		}
		return file, nil
	})
	if err != nil {
		return nil, err
	}
	if table.IgnoreStoredTypes {
		return file, file.err
	}
	return file, cmp.Or(file.err, file.storedErr)
}

// scanFile returns a pinned file in the form that package filescan opens.
func (r *run) scanFile(file *pinnedFile, version string) filescan.PinnedFile {
	return filescan.PinnedFile{Origin: r.root.origin(file.path, version), Content: file.object, Stored: file.stored}
}

// A pinnedFolder is what a run found for a folder table: its files, which are called members, or the
// reason why there are none to read.
type pinnedFolder struct {
	memberList
	path    string // the table's clean path, which may be a glob
	version string
	err     error

	mayHaveOptions optionIndex
}

// A folderKey holds all that decides which files are the members of a table.
type folderKey struct{ path, format string }

type snapshotKey struct {
	folderKey
	at formats.TimeTravel
}

func folderKeyOf(table Table) folderKey {
	path, _ := disk.Clean(table.Path) // A bad path is never pinned, so its key does not matter.
	return folderKey{path: path, format: table.Format}
}

// maxFolderPinAttempts is how often a run tries to pin a folder that another program is changing.
const maxFolderPinAttempts = 4

// pinFolder pins the members of a folder table. It sees either all of an effect on the table, or none of it.
func (r *run) pinFolder(ctx context.Context, table Table) (*pinnedFolder, error) {
	path, err := disk.Clean(table.Path)
	if err != nil {
		return nil, err
	}
	folder, err := r.folders.Get(folderKeyOf(table), func() (*pinnedFolder, error) {
		folder := &pinnedFolder{path: path}
		release := func() {}
		listAndPin := func() (err error) {
			release() // This function may be called again, and then drops what it pinned before.
			release = func() {}
			folder.mayHaveOptions = r.options.index()
			if folder.memberList, err = r.root.listMembers(ctx, table.Path, table.Format); err != nil {
				return err
			}
			releaseMembers, err := r.store.PinFileSet(ctx, folder.FileSet)
			if err == nil {
				release, folder.version = releaseMembers, folder.Version()
			}
			return err
		}
		folder.err = r.guard.directory(ctx, path, func() (err error) {
			for range maxFolderPinAttempts {
				if err = listAndPin(); !errors.Is(err, connector.ErrChanged) {
					break
				}
			}
			return err
		})
		if err := r.OnClose(release); err != nil {
			release()
			return nil, err
		}
		if folder.err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx) // A cancellation says nothing about the folder, so it is not pinned.
		}
		return folder, nil
	})
	if err != nil {
		return nil, err
	}
	return folder, folder.err
}

// openFolder pins and opens a folder table. name is empty for a bare path.
func (r *run) openFolder(ctx context.Context, name string, table Table) (*filescan.Folder, error) {
	folder, err := r.pinFolder(ctx, table)
	if err != nil {
		return nil, err
	}
	members := filescan.FolderFiles{
		Origin:          r.root.origin(folder.path, folder.version),
		Base:            folder.Prefix(),
		Files:           make([]union.Member, len(folder.Files)),
		Notes:           folder.Notes(),
		StoredOptionsOf: folder.storedOptionsReader(r.options),
		Identify: func(i int) (resource, version string) {
			return folder.Files[i].Resolved, folder.Files[i].Info.IdentityVersion()
		},
	}
	for i, member := range folder.Files {
		members.Files[i] = union.Member{Path: member.Path, File: member}
	}
	return r.OpenFolder(ctx, name, table.spec(), members)
}

// storedOptionsReader returns a function that gives the stored options of a member, or nil if
// it has none. The function gives the same answer each time, and is safe for concurrent use.
func (f *pinnedFolder) storedOptionsReader(options optionStore) func(ctx context.Context, member int) (*filescan.StoredOptions, error) {
	var cache sync.Map // from the index of a member to its *filescan.StoredOptions
	return func(ctx context.Context, i int) (*filescan.StoredOptions, error) {
		member := f.Files[i]
		if mayHave, err := f.mayHaveOptions(member.Resolved); !mayHave {
			return nil, err
		}
		cached, ok := cache.Load(i)
		if !ok {
			stored, err := options.readResolved(ctx, member.Resolved, member.Info, member)
			if err != nil {
				return nil, err
			}
			cached, _ = cache.LoadOrStore(i, stored)
		}
		return cached.(*filescan.StoredOptions), nil
	}
}
