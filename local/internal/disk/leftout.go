package disk

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A Excluded is something under the path of a [FileSet] that is not one of its files.
type Excluded struct {
	Path string

	// Mode is that of the entry itself, even if it is a link. It is a folder's only if
	// the folder cannot be listed.
	Mode fs.FileMode

	// Matched is false for what only lies in a folder that the glob matches.
	Matched bool
}

// ListExcluded returns, sorted by path, all that a set's pattern matches or that lies in
// a folder which it matches, except the set's files. Unlike a walk, it enters hidden
// folders, and reports the links and special files that it cannot read.
func (d *Disk) ListExcluded(ctx context.Context, text string, set *FileSet) ([]Excluded, error) {
	g, err := d.NewStore().parseGlob(text)
	if err != nil {
		return nil, err
	}
	l := &excludedLister{disk: d, glob: g, members: make(map[string]bool, len(set.Files))}
	for _, m := range set.Files {
		l.members[m.Path] = true
	}
	err = l.list(ctx, g.base, 0, false)
	slices.SortFunc(l.found, func(a, b Excluded) int { return strings.Compare(a.Path, b.Path) })
	return l.found, err
}

type excludedLister struct {
	disk    *Disk
	glob    glob
	members map[string]bool
	found   []Excluded
}

// list goes through a folder at some depth below the base of the glob. The flag
// inMatch says that the glob matches this folder or one above it.
func (l *excludedLister) list(ctx context.Context, folder string, depth int, inMatch bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	entries, err := l.disk.fs.ReadDir(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, fs.ErrPermission):
		l.found = append(l.found, Excluded{Path: folder + "/", Mode: fs.ModeDir})
		return nil
	case err != nil:
		return classify(folder, err)
	}
	for _, e := range entries {
		name := path.Join(folder, e.Name)
		if isPrivate(e.Name) || l.members[name] {
			continue
		}
		matched := l.glob.matches(strings.TrimPrefix(name, l.glob.prefix()))
		entered := l.glob.enters(depth, e.Name)
		switch {
		case e.Mode.IsDir():
			if inMatch || matched || entered {
				if err := l.list(ctx, name, depth+1, inMatch || matched); err != nil {
					return err
				}
			}
		case inMatch || matched || entered && l.isLinkToFolder(name, e.Mode):
			l.found = append(l.found, Excluded{Path: name, Mode: e.Mode, Matched: matched})
		}
	}
	return nil
}

// isLinkToFolder is also true for a link that cannot be followed, which may be one.
func (l *excludedLister) isLinkToFolder(name string, mode fs.FileMode) bool {
	if mode&fs.ModeSymlink == 0 {
		return false
	}
	info, err := l.disk.fs.Stat(name)
	return err != nil || info.Mode.IsDir()
}
