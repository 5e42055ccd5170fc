package plans

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/berthdata/berth/internal/vfs"
)

// List returns the entries of a directory whose names are plan IDs, oldest first. A
// missing directory has none.
func List(fsys vfs.FS, dir string) ([]vfs.Entry, error) {
	entries, err := listUnsorted(fsys, dir)
	slices.SortFunc(entries, byID)
	return entries, err
}

func listUnsorted(fsys vfs.FS, dir string) ([]vfs.Entry, error) {
	entries, err := fsys.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(e vfs.Entry) bool { return !IsID(e.Name) }), err
}

func byID(a, b vfs.Entry) int { return strings.Compare(a.Name, b.Name) }
