package disk

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// ErrURL is the error for a path that is a URL. Only an effect can get it, because reads of
// URLs never reach this package.
var ErrURL = connector.Errorf(connector.ErrUnsupported,
	"a local connection only reads what lies at a URL; write or delete the file through the connection of its bucket, as in EFFECT STORE bucket.files")

// Clean returns the shortest form of a path or a glob under the root, without any local://.
// It refuses a path that is absolute, contains "..", or leads into a .berth folder.
func Clean(name string) (string, error) {
	name = strings.TrimPrefix(filepath.ToSlash(name), connector.LocalScheme)
	switch {
	case strings.ContainsRune(name, 0) || strings.HasPrefix(name, connector.LocalScheme):
		return "", connector.Errorf(connector.ErrInvalid, "%q is not a path", name)
	case connector.IsURL(name):
		return "", ErrURL
	case path.IsAbs(name) || filepath.VolumeName(name) != "":
		return "", connector.Errorf(connector.ErrOutsideRoot, "%q is absolute: a path is relative to the root, and cannot lead outside the root", name)
	case slices.Contains(strings.Split(name, "/"), ".."):
		return "", connector.Errorf(connector.ErrOutsideRoot, `%q has "..": a path cannot lead outside the root`, name)
	}
	return path.Clean(name), checkPublic(name, name)
}

// resolve follows the links in a clean path. It refuses a link that leads out of the root, or into .berth.
func (d *Disk) resolve(name string) (string, error) {
	resolved, err := d.fs.Resolve(name)
	if err != nil {
		return "", classify(name, err)
	}
	return resolved, checkPublic(name, resolved)
}

func checkPublic(name, resolved string) error {
	if slices.ContainsFunc(strings.Split(resolved, "/"), isPrivate) {
		return connector.Errorf(connector.ErrOutsideRoot, "%q leads into %s, which is Berth's own", name, vfs.Private)
	}
	return nil
}

// isPrivate reports whether a name is .berth. It ignores case, as some file systems do. Such a
// folder is private at any depth, since a folder under this root can be the root of another connection.
func isPrivate(base string) bool { return strings.EqualFold(base, vfs.Private) }
