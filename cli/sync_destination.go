package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// databaseUnderRoot returns the path of the DuckDB file that --to names under the root. It
// refuses a name that leads out of the root, whether through ".." or a symbolic link.
func databaseUnderRoot(root, name string) (string, error) {
	fsys, err := vfs.Open(root)
	if err != nil {
		return "", err
	}
	defer fsys.Close()
	relative := name
	if filepath.IsAbs(name) {
		realRoot, _ := splitAtRealFolder(root)
		if relative, err = filepath.Rel(realRoot, filepath.Join(splitAtRealFolder(name))); err != nil {
			return "", err
		}
	}
	resolved, err := fsys.Resolve(filepath.ToSlash(relative))
	// DuckDB's write-ahead log and Berth's staged plans lie beside the file, and must stay under the root too.
	for _, sidecar := range []string{resolved + ".wal", path.Join(path.Dir(resolved), vfs.Private)} {
		if err == nil {
			_, err = fsys.Resolve(sidecar)
		}
	}
	if errors.Is(err, connector.ErrOutsideRoot) {
		return "", fmt.Errorf("--to %s: %w; name a file under the root, or declare the database in a configuration", name, err)
	}
	if err != nil {
		return "", fmt.Errorf("--to %s: %w", name, err)
	}
	underRoot := filepath.Join(root, resolved)
	if _, err := os.Stat(underRoot); errors.Is(err, fs.ErrNotExist) {
		// The user probably means that file, and a second database would load everything again.
		if _, err := os.Stat(name); err == nil {
			return "", usagef("--to is relative to the root, but %s is in the current folder and %s does not exist; "+
				"give its path from the root, move it there, or declare it in a configuration", name, underRoot)
		}
	}
	return underRoot, nil
}
