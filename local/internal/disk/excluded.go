package disk

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// An Excluded is an entry under the path of a [FileSet] that is not one of its files.
type Excluded struct {
	Path string

	// Mode describes the entry itself, even if it is a link. A folder is reported only if it
	// cannot be listed.
	Mode fs.FileMode

	// Matched is false if the glob does not match the entry, but only a folder above it.
	Matched bool
}

// ListExcluded returns everything that the glob text matches, or that is in a folder which it
// matches, apart from the files of set. The result is sorted by path. Unlike [Store.Walk], it
// enters hidden folders, and reports links and special files that cannot be read.
func (d *Disk) ListExcluded(ctx context.Context, text string, set *FileSet) ([]Excluded, error) {
	g, err := d.NewStore().parseGlob(text)
	if err != nil {
		return nil, err
	}
	l := &excludedLister{disk: d, glob: g, members: make(map[string]bool, len(set.Files))}
	for _, m := range set.Files {
		l.members[m.Path] = true
	}
	const depth, inMatch = 0, false
	err = l.list(ctx, g.base, depth, inMatch)
	slices.SortFunc(l.found, func(a, b Excluded) int { return strings.Compare(a.Path, b.Path) })
	return l.found, err
}

type excludedLister struct {
	disk    *Disk
	glob    glob
	members map[string]bool
	found   []Excluded
}

// list searches a folder at some depth below the base of the glob. inMatch says that the
// glob matches this folder, or one above it.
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
		mayHoldMatch := l.glob.mayMatchIn(depth, e.Name)
		switch {
		case e.Mode.IsDir():
			if inMatch || matched || mayHoldMatch {
				if err := l.list(ctx, name, depth+1, inMatch || matched); err != nil {
					return err
				}
			}
		case inMatch || matched || (mayHoldMatch && l.isLinkToFolder(name, e.Mode)):
			// A walk does not follow such a link, so any matches behind it were missed.
			l.found = append(l.found, Excluded{Path: name, Mode: e.Mode, Matched: matched})
		}
	}
	return nil
}

// isLinkToFolder reports whether name is a link to a folder. A link that cannot be followed counts too,
// since it may lead to a folder.
func (l *excludedLister) isLinkToFolder(name string, mode fs.FileMode) bool {
	if mode&fs.ModeSymlink == 0 {
		return false
	}
	info, err := l.disk.fs.Stat(name)
	return err != nil || info.Mode.IsDir()
}
