package journal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A disk is the root's file system, with the operations that all parts of the journal share.
type disk struct{ vfs.FS }

// lookup is Lstat, for which a missing file is not an error.
func (d disk) lookup(name string) (info vfs.Info, found bool, err error) {
	info, err = d.Lstat(name)
	return info, err == nil, ignore(err, fs.ErrNotExist)
}

func (d disk) readFile(name string) ([]byte, error) {
	r, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	info, err := r.Stat()
	if err != nil {
		return nil, err
	}
	data := make([]byte, info.Size)
	_, err = io.ReadFull(io.NewSectionReader(r, 0, info.Size), data)
	return data, err
}

func temporaryFile(name string) string { return name + ".tmp" }

// writeFile replaces one of the journal's own files atomically. If it returns nil, the new
// content is durable. After an error, the file has either the old content or the new.
//
// The content is fsynced before it gets its name. So a process that can read the file, and
// needs it to be durable, only has to fsync the directory.
func (d disk) writeFile(name string, data []byte) error {
	temporary := temporaryFile(name)
	w, err := d.Create(temporary)
	if errors.Is(err, fs.ErrExist) { // An earlier writer died.
		if err = d.Remove(temporary); err == nil {
			w, err = d.Create(temporary)
		}
	}
	if err != nil {
		return err
	}
	if _, err = w.Write(data); err == nil {
		err = w.Sync()
	}
	if err = cmp.Or(err, w.Close()); err == nil {
		err = d.Rename(temporary, name, vfs.Replace)
	}
	if err != nil {
		_ = d.Remove(temporary)
		return err
	}
	return d.SyncDir(path.Dir(name))
}

// removeIfExists is Remove, for which a missing file is not an error.
func (d disk) removeIfExists(name string) error { return ignore(d.Remove(name), fs.ErrNotExist) }

// makeParents creates the missing directories above name. It skips those in seen, and adds
// the others to seen, whether or not they were missing.
func (d disk) makeParents(name string, seen map[string]bool) error {
	dir := path.Dir(name)
	if dir == "." || seen[dir] {
		return nil
	}
	_, found, err := d.lookup(dir)
	if err != nil {
		return err
	}
	if err := d.makeParents(dir, seen); err != nil {
		return err
	}
	if !found {
		if err := ignore(d.Mkdir(dir), fs.ErrExist); err != nil {
			return err
		}
	}
	seen[dir] = true
	return nil
}

// syncParents makes directories durable by fsyncing their parents, because a file that is
// moved into a directory is lost if the directory is. A directory that already existed is treated
// in the same way, because someone may have made it a moment ago without an fsync.
func (d disk) syncParents(dirs map[string]bool) error {
	var parents []string
	for dir := range dirs {
		parents = append(parents, path.Dir(dir))
	}
	return d.syncDirs(parents...)
}

// syncDirs fsyncs each directory once, in sorted order, and stops at the first error.
func (d disk) syncDirs(dirs ...string) error {
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if err := d.SyncDir(dir); err != nil {
			return err
		}
	}
	return nil
}

// syncExistingDirs is like syncDirs, but skips a missing directory. Another writer may remove
// one of the user's directories, and then there is nothing in it to lose.
func (d disk) syncExistingDirs(dirs ...string) error {
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if err := ignore(d.SyncDir(dir), fs.ErrNotExist); err != nil {
			return err
		}
	}
	return nil
}

// syncRenames makes the renames of items durable, by fsyncing the directories on both sides.
func (d disk) syncRenames(items ...*item) error {
	dirs := map[string]bool{}
	for _, it := range items {
		dirs[path.Dir(it.renameSource())] = true
		dirs[path.Dir(it.renameTarget())] = true
		if it.Replaces != nil {
			dirs[path.Dir(it.slot)] = true
		}
	}
	return d.syncExistingDirs(slices.Collect(maps.Keys(dirs))...)
}

// isAt reports whether name is the very file f, and still has f's content.
func (d disk) isAt(ctx context.Context, name string, f *fileState) (bool, error) {
	info, _, err := d.lookup(name)
	if err != nil || !f.isSameFile(info) {
		return false, err
	}
	return d.hasContent(ctx, name, info, f)
}

// compareContent reports whether name exists, and whether it has f's content. It ignores the
// file's identity, which an overlay file system changes when a file is first renamed.
func (d disk) compareContent(ctx context.Context, name string, f *fileState) (same, found bool, err error) {
	info, found, err := d.lookup(name)
	if found {
		same, err = d.hasContent(ctx, name, info, f)
	}
	return same, found, err
}

// hasContent reports whether the file at name, which info describes, has f's content. It
// hashes the file unless info alone proves that.
func (d disk) hasContent(ctx context.Context, name string, info vfs.Info, f *fileState) (bool, error) {
	if !info.Mode.IsRegular() || info.Size != f.Size {
		return false, nil
	}
	if info != f.verified && !f.isProvablyUnchanged(info) {
		sum, err := d.checksum(ctx, name, info, algorithmOf(f.Sum))
		if sum != f.Sum {
			return false, ignore(err, connector.ErrConflict)
		}
	}
	f.verified = info
	return true, nil
}

// checksum hashes the file at name. It fails with connector.ErrConflict unless info still
// describes that file when the hashing ends.
func (d disk) checksum(ctx context.Context, name string, info vfs.Info, algorithm hashAlgorithm) (string, error) {
	r, err := d.Open(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, connector.ErrInvalid) { // It is gone, or is no longer a regular file.
		return "", errChanged(name)
	} else if err != nil {
		return "", err
	}
	defer r.Close()
	sum, err := algorithm.sum(ctx, r, info.Size)
	if err != nil {
		return "", err
	}
	after, err := r.Stat()
	if err != nil {
		return "", err
	}
	if after != info {
		return "", errChanged(name)
	}
	return sum, nil
}
