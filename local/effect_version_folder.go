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

// checkFilesRead fails with a conflict if rows were read from a file of the table, by any
// path or glob, and that file has since been changed or removed. It compares with the pinned
// members, so a later change is caught at Apply.
func (f *folderPlace) checkFilesRead(ctx context.Context, r *run, rows array.RecordReader) error {
	origins := localOrigins(rows)
	if len(origins) == 0 {
		return nil
	}
	members := make(map[string]*disk.Member, len(f.pin.Files))
	for _, m := range f.pin.Files {
		members[m.Resolved] = m
	}
	resolver := f.preview.newOriginResolver()
	readThrough := map[string]map[string]bool{} // by folder or glob, the members that were read through it
	for _, origin := range origins {
		file := resolver.resolve(origin)
		member := members[file]
		if member == nil {
			if f.wasMember(file) {
				return connector.Errorf(connector.ErrConflict, "%s was removed since it was read", file)
			}
			continue
		}
		if origin.Version != member.Info.IdentityVersion() { // It may be a checksum.
			object, err := r.store.Open(ctx, file, origin.Version)
			if err != nil {
				return err
			}
			object.Close()
		}
		if origin.MemberOf != "" && origin.MemberOf != f.pin.path && origin.Root == f.preview.root {
			if readThrough[origin.MemberOf] == nil {
				readThrough[origin.MemberOf] = map[string]bool{}
			}
			readThrough[origin.MemberOf][file] = true
		}
	}
	for glob, read := range readThrough {
		if err := f.checkNoneAdded(ctx, glob, read, members); err != nil {
			return err
		}
	}
	return nil
}

// wasMember reports whether a file is gone, and would be a member of the table if it existed.
func (f *folderPlace) wasMember(file string) bool {
	folder, err := f.preview.fs.Resolve(f.pin.Folder)
	if err != nil || file == "" {
		return false
	}
	rest, inside := strings.CutPrefix(file, folder+"/")
	if !inside && folder != "." || !f.pin.Matches(f.pin.Prefix()+rest) {
		return false
	}
	folders := strings.Split(rest, "/")
	admission := filescan.Roster{Format: f.table.Format, Whole: f.pin.Whole}
	if slices.ContainsFunc(folders[:len(folders)-1], filescan.IsAsideFolder) || globs.HasSyntax(rest) || !admission.Admit(file) {
		return false
	}
	_, err = f.preview.fs.Lstat(file)
	return errors.Is(err, fs.ErrNotExist)
}

// checkNoneAdded fails with a conflict if the table has gained a member that a read of glob
// would now include. A store of the earlier rows would drop the rows of that member.
func (f *folderPlace) checkNoneAdded(ctx context.Context, glob string, read map[string]bool, members map[string]*disk.Member) error {
	if len(read) == len(members) {
		return nil
	}
	extensions := map[string]bool{} // The read may have been limited to one format.
	for file := range read {
		extensions[path.Ext(file)] = true
	}
	now, err := f.preview.listMembers(ctx, Table{Path: glob, Format: f.table.Format}, nil)
	if err != nil {
		return err
	}
	for _, m := range now.Files {
		if members[m.Resolved] != nil && !read[m.Resolved] && extensions[path.Ext(m.Resolved)] {
			return connector.Errorf(connector.ErrConflict, "%s was added since %s was read", m.Path, glob)
		}
	}
	return nil
}
