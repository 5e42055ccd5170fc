package local

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/local/internal/disk"
)

// A folderReadCheck makes sure that a folder table has not changed since the calling program read from it,
// so that writing the rows back cannot lose another writer's change. It compares with the members
// that Preview has pinned. A change after that is caught at Apply.
type folderReadCheck struct {
	root   *rootDir
	store  *disk.Store
	folder *pinnedFolder
}

// unchanged fails with [connector.ErrConflict] or [connector.ErrChanged] unless each non-empty entry
// of versions is the table's version, and every member that rows were read from is still the same.
// rows may be nil.
func (c folderReadCheck) unchanged(ctx context.Context, versions []string, rows array.RecordReader) error {
	if c.root.isStaged(c.folder.path) {
		rows = nil // The [stepPlanner] compares them with the table as it was before the transaction.
	}
	versions = slices.Concat(versions, impliedVersions(c.root, rows, c.folder.path))
	if firstOtherVersion(versions, c.folder.version) != "" {
		return connector.Errorf(connector.ErrConflict, "%s has changed since it was read", c.folder.path)
	}
	return c.checkMembers(ctx, localOrigins(rows))
}

// checkMembers compares each file that rows were read from with the table's pinned members.
// That catches rows which were read through another path or glob than the table's own.
func (c folderReadCheck) checkMembers(ctx context.Context, origins []connector.Origin) error {
	if len(origins) == 0 {
		return nil
	}
	members := make(map[string]*disk.Member, len(c.folder.Files))
	for _, member := range c.folder.Files {
		members[member.Resolved] = member
	}
	resolver := newOriginResolver(c.root)
	readByGlob := map[string]map[string]bool{} // for each other folder or glob, the members that were read through it
	for _, origin := range origins {
		file := resolver.resolve(origin)
		member := members[file]
		if member == nil {
			if c.isRemovedMember(file) {
				return connector.Errorf(connector.ErrConflict, "%s was removed since it was read", file)
			}
			continue
		}
		if origin.Version != member.Info.IdentityVersion() { // It may be a checksum, which Open can compare.
			object, err := c.store.Open(ctx, file, origin.Version)
			if err != nil {
				return err
			}
			object.Close()
		}
		glob := origin.MemberOf
		viaOtherGlob := glob != "" && glob != c.folder.path
		if viaOtherGlob && origin.Root == c.root.path {
			if readByGlob[glob] == nil {
				readByGlob[glob] = map[string]bool{}
			}
			readByGlob[glob][file] = true
		}
	}
	for glob, filesRead := range readByGlob {
		if err := c.checkNoneAdded(ctx, glob, filesRead, members); err != nil {
			return err
		}
	}
	return nil
}

// isRemovedMember reports whether a file is gone, and would be a member of the table if it existed.
func (c folderReadCheck) isRemovedMember(file string) bool {
	base, err := c.root.fs.Resolve(c.folder.Folder)
	if err != nil || file == "" {
		return false
	}
	relative, hasPrefix := strings.CutPrefix(file, base+"/")
	isInside := hasPrefix || base == "."
	if !isInside || !c.folder.Matches(c.folder.Prefix()+relative) {
		return false
	}
	filter := filescan.FileFilter{Format: c.folder.Format, WholeFolder: c.folder.WholeFolder} // A new filter, since Include records what it rejects.
	if isInSkippedFolder(relative) || globs.HasSyntax(relative) || !filter.Include(file) {
		return false
	}
	_, err = c.root.fs.Lstat(file)
	return errors.Is(err, fs.ErrNotExist)
}

// checkNoneAdded fails if the table has gained a member that reading glob again would include.
// Storing the rows that were read earlier would drop the rows of that member.
func (c folderReadCheck) checkNoneAdded(ctx context.Context, glob string, filesRead map[string]bool, members map[string]*disk.Member) error {
	if len(filesRead) == len(members) {
		return nil
	}
	extensionsRead := map[string]bool{} // The read may have been limited to one format.
	for file := range filesRead {
		extensionsRead[path.Ext(file)] = true
	}
	current, err := c.root.listMembers(ctx, glob, c.folder.Format)
	if err != nil {
		return err
	}
	for _, file := range current.Files {
		isUnreadMember := members[file.Resolved] != nil && !filesRead[file.Resolved]
		if isUnreadMember && extensionsRead[path.Ext(file.Resolved)] {
			return connector.Errorf(connector.ErrConflict, "%s was added since %s was read", file.Path, glob)
		}
	}
	return nil
}
