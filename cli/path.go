package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

// locate returns the connection through which to read a path or glob, and its
// name there. Where paths may lie anywhere, one outside the current folder gets
// a root of its own.
func (a *app) locate(name string) (*local.Conn, string, error) {
	if connector.IsURL(name) {
		conn, err := a.urlReader()
		return conn, name, err
	}
	home, err := a.home()
	if err != nil || !a.unconfined || name == "" || strings.HasPrefix(name, connector.LocalScheme) {
		return home, name, err
	}
	info, statErr := os.Stat(name)
	if statErr == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, "", fmt.Errorf("%s is a pipe, a socket or a device, not a file", name)
	}
	folder, rest := splitReal(name)
	here, _ := splitReal(".")
	if inside, err := filepath.Rel(here, folder); err == nil && filepath.IsLocal(inside) {
		return home, filepath.Join(inside, rest), nil
	}
	if errors.Is(statErr, fs.ErrNotExist) && !strings.ContainsAny(name, "*?[{") {
		return nil, "", fmt.Errorf("%s does not exist", name) // The new root would know only the end of the name.
	}
	folder, rest = aboveTable(folder, cmp.Or(rest, "."))
	conn, err := a.openFolder(folder, folder) // Under the name "local", its files would pass for those at home.
	return conn, rest, err
}

// aboveTable moves a root up to the folder of the Iceberg or Delta table that it
// lies in, if any, so that the connection can tell that table's files for what they are.
func aboveTable(folder, rest string) (string, string) {
	for dir, below := folder, rest; dir != filepath.Dir(dir); dir, below = filepath.Dir(dir), filepath.Join(filepath.Base(dir), below) {
		for _, mark := range []string{"metadata", "_delta_log"} {
			if info, err := os.Stat(filepath.Join(dir, mark)); err == nil && info.IsDir() {
				return dir, below
			}
		}
	}
	return folder, rest
}

// namesMany tells whether an argument is a glob or a folder, which need no extension.
func (a *app) namesMany(arg string) bool {
	conn, name, err := a.locate(arg)
	if err != nil || arg == "" {
		return false
	}
	info, err := os.Stat(filepath.Join(conn.Root(), strings.TrimPrefix(name, connector.LocalScheme)))
	return err == nil && info.IsDir() || strings.ContainsAny(arg, "*?")
}

// splitReal follows the links in name. It returns the absolute path of the
// deepest folder of it that exists, and what comes after that.
func splitReal(name string) (folder, rest string) {
	const separator = string(filepath.Separator)
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(name) {
		name = here + separator + name // Join would drop a ".." that follows a link.
	}
	for name != "" {
		if target, err := filepath.EvalSymlinks(name); err == nil {
			if info, err := os.Stat(target); err == nil && info.IsDir() {
				return target, rest
			}
			return filepath.Dir(target), filepath.Join(filepath.Base(target), rest)
		}
		parent, base := filepath.Split(strings.TrimRight(name, separator))
		name, rest = parent, filepath.Join(base, rest)
	}
	return ".", rest
}
