package filescan

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/text/globs"
)

// PinURLs pins tables whose paths are URLs. It ignores errors, which are reported when the table is read.
//
// A run that does not name its sources may never read these tables, so it waits only briefly.
// A table that has not been pinned by then is pinned when it is first used.
func (r *Run) PinURLs(ctx context.Context, tables []TableConfig) {
	const (
		briefTimeout  = 2 * time.Second
		maxConcurrent = 16
	)
	if r.Options.Sources == nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, briefTimeout)
		defer cancel()
	}
	var group errgroup.Group
	group.SetLimit(maxConcurrent)
	for _, table := range tables {
		group.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			storage, err := r.remoteFor(table.Path)
			if err != nil {
				return err
			}
			_, err = storage.pinTable(ctx, table)
			return err
		})
	}
	_ = group.Wait()
}

// A remoteTablePin is a pinned table. It is a snapshot, one file, or else the files of a glob.
type remoteTablePin struct {
	resolvedPath
	files []*remoteFile

	snapshot       formats.SnapshotTable
	snapshotFormat string
}

// pinTable finds what is at a table's path. It remembers nothing itself, but gives the same answer
// each time, because the run caches the response to every request that it makes.
func (s *remoteStorage) pinTable(ctx context.Context, table TableConfig) (remoteTablePin, error) {
	if table.HasSnapshots() {
		key, err := s.keyOf(table.Path)
		if err != nil {
			return remoteTablePin{}, err
		}
		return s.pinSnapshot(ctx, key, table)
	}

	resolved, err := s.resolvePath(ctx, table.Path)
	if err != nil || resolved.file != nil {
		return remoteTablePin{resolvedPath: resolved}, err
	}
	if resolved.wholeFolder && table.Format == "" {
		format, err := s.detectTableFormat(ctx, strings.TrimSuffix(resolved.base, "/"))
		if err != nil {
			return remoteTablePin{}, err
		}
		// A glob such as "orders/**" asks for the table's files, and not for the table. That is
		// refused when the files are opened.
		isGlob := resolved.key == resolved.glob
		if format != "" && !isGlob {
			table.Format = format
			return s.pinSnapshot(ctx, resolved.key, table)
		}
	}
	return s.pinFiles(ctx, resolved)
}

func (s *remoteStorage) pinSnapshot(ctx context.Context, key string, table TableConfig) (remoteTablePin, error) {
	snapshot, err := s.run.PinSnapshot(ctx, s.rootURL+key, s.directory(key), table)
	if err != nil && s.rootURL != "" { // The table format's errors name only keys.
		err = fmt.Errorf("in %s: %w", s.rootURL, err)
	}
	return remoteTablePin{resolvedPath: resolvedPath{key: key}, snapshot: snapshot, snapshotFormat: table.Format}, err
}

// pinFiles lists the files of a glob, apart from the files in ignored folders below its base.
func (s *remoteStorage) pinFiles(ctx context.Context, resolved resolvedPath) (remoteTablePin, error) {
	pin := remoteTablePin{resolvedPath: resolved}
	for file, err := range s.list(ctx, resolved.glob) {
		if err != nil {
			return remoteTablePin{}, err
		}
		elements := strings.Split(file.entry.Path[len(resolved.base):], "/")
		if folders := elements[:len(elements)-1]; !slices.ContainsFunc(folders, IsIgnoredFolder) {
			pin.files = append(pin.files, file)
		}
	}
	return pin, nil
}

func (s *remoteStorage) OpenTable(ctx context.Context, name string, table TableConfig) (*ScanSource, error) {
	pin, err := s.pinTable(ctx, table)
	switch {
	case err != nil:
		return nil, err
	case pin.snapshot != nil:
		table.Format = pin.snapshotFormat
		return s.run.OpenSnapshot(pin.snapshot, table, s.origin(pin.key, pin.snapshot.Version())), nil
	case pin.file != nil:
		return s.run.OpenFile(ctx, name, table, PinnedFile{Origin: s.origin(pin.key, pin.file.entry.Version), Content: pin.file})
	case len(pin.files) == 0 && !globs.HasWildcard(pin.key):
		return nil, connector.Errorf(connector.ErrNotFound, "%s does not exist", table.Path)
	}
	return s.openFolder(ctx, name, table, pin)
}

func (s *remoteStorage) openFolder(ctx context.Context, name string, table TableConfig, pin remoteTablePin) (*ScanSource, error) {
	checker := s.managedFileChecker(ctx, pin.base)
	for _, file := range pin.files {
		if err := checker.Check(file.entry.Path); err != nil {
			return nil, err
		}
	}
	filter := FileFilter{Format: table.Format, WholeFolder: pin.wholeFolder}
	files := slices.DeleteFunc(pin.files, func(file *remoteFile) bool { return !filter.Include(file.fullPath()) })
	folder, err := s.run.OpenFolder(ctx, name, table, FolderFiles{
		Origin:   s.origin(pin.key, versionOfFiles(files)),
		Base:     s.rootURL + pin.base,
		Files:    prefetchingMembers(files),
		Notes:    filter.Notes(),
		Identify: func(i int) (resource, version string) { return files[i].fullPath(), files[i].entry.Version },
	})
	if err != nil {
		return nil, err
	}
	return folder.ScanSource(), nil
}

// versionOfFiles returns a version that changes whenever a file is added, removed or replaced.
func versionOfFiles(files []*remoteFile) string {
	hash := sha256.New()
	for _, file := range files {
		fmt.Fprintf(hash, "%q%q", file.entry.Path, file.entry.Version)
	}
	const versionBytes = 16 // 128 bits are enough to tell versions apart
	return fmt.Sprintf("files:%x", hash.Sum(nil)[:versionBytes])
}
