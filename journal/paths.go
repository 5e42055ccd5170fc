package journal

import (
	"cmp"
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A pathResolver turns the paths that a caller gives into the paths that items change. It
// resolves symbolic links, and refuses paths that are off limits. It caches directories, so
// it must serve only one Preview or one Apply.
type pathResolver struct {
	fs    vfs.FS
	allow func(path string) error
	dirs  map[string]string
}

func newPathResolver(d disk, allow func(path string) error) pathResolver {
	return pathResolver{fs: d.FS, allow: allow, dirs: map[string]string{}}
}

// A lastLinkMode says what to do with a path whose last element is a symbolic link.
type lastLinkMode int

const (
	keepLastLink   lastLinkMode = iota // the path names the link itself
	followLastLink                     // the path names the link's target
)

// resolveFile resolves the links in a file's path, and fails if items may not change the result.
func (r pathResolver) resolveFile(requested string, lastLink lastLinkMode) (string, error) {
	dir, base := path.Split(requested)
	switch {
	case base == "..":
		return "", errOutsideRoot(requested)
	case base == "" || base == "." || strings.ContainsRune(requested, 0):
		return "", connector.Errorf(connector.ErrInvalid, "%q is not the name of a file", requested)
	}
	dir, err := r.resolveDir(dir, requested)
	if err != nil {
		return "", err
	}
	resolved := path.Join(dir, base)
	if lastLink == followLastLink {
		if resolved, err = r.fs.Resolve(resolved); err != nil {
			return "", err
		}
	}
	if err := checkNotPrivate(resolved, requested); err != nil {
		return "", err
	}
	return resolved, r.allow(resolved)
}

// resolveTableDir resolves the directory of a commit or a group. It does not call allow, which
// is asked about each of the table's files instead.
func (r pathResolver) resolveTableDir(requested string) (string, error) {
	if requested == "" || strings.ContainsRune(requested, 0) {
		return "", connector.Errorf(connector.ErrInvalid, "%q is not the name of a folder", requested)
	}
	resolved, err := r.resolveDir(requested, requested)
	if err != nil {
		return "", err
	}
	return resolved, checkNotPrivate(resolved, requested)
}

// resolveDir resolves the links in dir. Its errors name the requested path.
func (r pathResolver) resolveDir(dir, requested string) (string, error) {
	if resolved, cached := r.dirs[dir]; cached {
		return resolved, nil
	}
	if path.IsAbs(dir) || slices.Contains(strings.Split(dir, "/"), "..") {
		return "", errOutsideRoot(requested)
	}
	resolved, err := r.fs.Resolve(path.Clean(dir))
	if err == nil {
		r.dirs[dir] = resolved
	}
	return resolved, err
}

// checkItem makes sure that an item's paths are still allowed, and resolve as they did at Preview.
func (r pathResolver) checkItem(it *item) error {
	for _, table := range it.tables() {
		if err := r.checkTable(table); err != nil {
			return err
		}
	}
	switch {
	case it.isTransaction():
		return r.checkItems(it.parts())
	case it.Table != nil:
		return nil
	}
	return r.checkFile(it)
}

func (r pathResolver) checkItems(items []*item) error {
	for _, it := range items {
		if err := r.checkFile(it); err != nil {
			return err
		}
	}
	return nil
}

func (r pathResolver) checkTable(it *item) error {
	t := it.Table
	requested := cmp.Or(it.RequestedFrom, t.Dir)
	resolved, err := r.resolveTableDir(string(requested))
	if err := compareResolution(requested, t.Dir, resolved, err); err != nil {
		return err
	}
	if err := r.checkItems(t.allFiles()); err != nil || t.IsGroup { // A group's own path is its manifest, which is in .berth.
		return err
	}
	return r.checkFile(it)
}

func (r pathResolver) checkFile(it *item) error {
	if err := r.checkPath(it.RequestedFrom, it.From, keepLastLink); err != nil {
		return err
	}
	lastLink := keepLastLink
	if it.RequestedTo != "" { // Preview may have followed a link at the destination.
		lastLink = followLastLink
	}
	return r.checkPath(it.RequestedTo, it.To, lastLink)
}

func (r pathResolver) checkPath(requested, atPreview storedPath, lastLink lastLinkMode) error {
	if atPreview == "" {
		return nil
	}
	requested = cmp.Or(requested, atPreview)
	resolved, err := r.resolveFile(string(requested), lastLink)
	return compareResolution(requested, atPreview, resolved, err)
}

// compareResolution compares what a path resolved to at Preview with the result of resolving
// it now. A path that now leads elsewhere, even out of the root, is a conflict.
func compareResolution(requested, atPreview storedPath, resolved string, err error) error {
	leadsSomewhere := err == nil || errors.Is(err, connector.ErrOutsideRoot)
	if leadsSomewhere && resolved != string(atPreview) {
		return conflictf("%q no longer leads to %q", requested, atPreview)
	}
	return err
}

func errOutsideRoot(requested string) error {
	return connector.Errorf(connector.ErrOutsideRoot, "%q must be a path under the root, without \"..\"", requested)
}

// checkNotPrivate refuses a path in .berth, including the .berth of a root nested in this one.
func checkNotPrivate(resolved, requested string) error {
	for element := range strings.SplitSeq(resolved, "/") {
		if strings.EqualFold(element, vfs.Private) {
			return connector.Errorf(connector.ErrOutsideRoot, "%q is in %s, which effects may not change", requested, vfs.Private)
		}
	}
	return nil
}

// isBelow reports whether name is inside dir, at any depth.
func isBelow(name, dir string) bool {
	if dir == "." { // Every path is inside the root.
		return true
	}
	rest, hasPrefix := strings.CutPrefix(name, dir)
	return hasPrefix && strings.HasPrefix(rest, "/")
}

// ancestors yields the directories above name, from its parent to the root.
func ancestors(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name != "." {
			name = path.Dir(name)
			if !yield(name) {
				return
			}
		}
	}
}
