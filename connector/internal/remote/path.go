package remote

import (
	"io/fs"
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// Key returns the object key for a path. It does not clean the path, since in a bucket "a//b" and "a/b" are
// different objects.
func (s *Store[D]) Key(name string) (string, error) {
	if err := Confine(name); err != nil {
		return "", err
	}
	if !isPlain(name) {
		return "", connector.Errorf(connector.ErrInvalid, `%q is not the path of a file: it must be UTF-8, and no part of it empty or "."`, name)
	}
	return s.prefix + name, nil
}

// Prefix validates the folder in a configuration, and returns it in the form that [New] takes.
func Prefix(folder string) (string, error) {
	if folder = strings.Trim(folder, "/"); folder == "" {
		return "", nil
	}
	if !isPlain(folder) || Confine(folder) != nil {
		return "", connector.Errorf(connector.ErrInvalid, `%q is not a plain path: no part of it may be empty, ".", ".." or %q`, folder, vfs.Private)
	}
	return folder + "/", nil
}

func isPlain(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.ContainsRune(name, 0)
}

// Confine refuses a path or a glob that leads out of the root. It treats a backslash as a separator, as Azure and
// Windows do.
func Confine(name string) error {
	if path.IsAbs(name) {
		return connector.Errorf(connector.ErrOutsideRoot, "%q is absolute: a path is relative to the connection's root", name)
	}
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' || r == '\\' }) {
		if part == ".." || strings.EqualFold(part, vfs.Private) {
			return connector.Errorf(connector.ErrOutsideRoot, "%q has %q, which leads outside what the connection may touch", name, part)
		}
	}
	return nil
}
