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
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/local"
)

// locateForRead returns the connection through which to read a path, a glob or a URL, and its
// path within that connection. In an unconfined workspace, a path outside the current folder
// gets a connection of its own.
func (w *workspace) locateForRead(name string) (*local.Conn, string, error) {
	if connector.IsURL(name) {
		conn, err := w.urlReader()
		return conn, name, err
	}
	defaultFolder, err := w.defaultFolder()
	if err != nil || !w.unconfined || name == "" || strings.HasPrefix(name, connector.LocalScheme) {
		return defaultFolder, name, err
	}
	info, statErr := os.Stat(name)
	if statErr == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, "", fmt.Errorf("%s is a pipe, a socket or a device, not a file", name)
	}
	folder, rest := splitAtRealFolder(name)
	currentFolder, _ := splitAtRealFolder(".")
	if relative, err := filepath.Rel(currentFolder, folder); err == nil && filepath.IsLocal(relative) {
		return defaultFolder, filepath.Join(relative, rest), nil
	}
	if errors.Is(statErr, fs.ErrNotExist) && !globs.HasSyntax(filepath.ToSlash(name)) {
		// Report it here, because the error of the new connection would show only the end of the path.
		return nil, "", fmt.Errorf("%s does not exist", name)
	}
	folder, rest = raiseToTableFolder(folder, cmp.Or(rest, "."))
	// The connection is named after its folder. As "local", its files would be mistaken for those of the current folder.
	conn, err := w.openFolder(folder, folder)
	return conn, rest, err
}

// raiseToTableFolder moves the split of a path up to the folder of the table that contains it,
// if it lies in a table of a table format. A connection with that root can then tell that the
// files belong to a table, and refuse to read them one by one.
func raiseToTableFolder(folder, rest string) (string, string) {
	metadataDirs := []string{"_delta_log"} // Delta Lake is not supported, but its files are recognized and refused.
	for _, format := range formats.Registered() {
		if format.TableFormat != nil {
			metadataDirs = append(metadataDirs, format.TableFormat.Signature().MetadataDir)
		}
	}
	for dir, below := folder, rest; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, metadataDir := range metadataDirs {
			if isDir(filepath.Join(dir, metadataDir)) {
				return dir, below
			}
		}
		below = filepath.Join(filepath.Base(dir), below)
	}
	return folder, rest
}

// isFolderOrGlob reports whether an argument names several files, and so needs no extension.
func (w *workspace) isFolderOrGlob(arg string) bool {
	conn, name, err := w.locateForRead(arg)
	if err != nil || arg == "" {
		return false
	}
	return isFolderIn(conn, strings.TrimPrefix(name, connector.LocalScheme)) || globs.HasWildcard(arg)
}

// isFolderIn reports whether a path under a connection's root is a folder.
func isFolderIn(conn *local.Conn, name string) bool { return isDir(filepath.Join(conn.Root(), name)) }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// splitAtRealFolder follows the symbolic links in a path. It returns the absolute path of the
// deepest folder in it that exists, and the rest of the path after that folder.
func splitAtRealFolder(name string) (folder, rest string) {
	const separator = string(filepath.Separator)
	if currentFolder, err := os.Getwd(); err == nil && !filepath.IsAbs(name) {
		name = currentFolder + separator + name // filepath.Join would wrongly remove a ".." that follows a link.
	}
	for name != "" {
		if target, err := filepath.EvalSymlinks(name); err == nil {
			if isDir(target) {
				return target, rest
			}
			return filepath.Dir(target), filepath.Join(filepath.Base(target), rest)
		}
		parent, base := filepath.Split(strings.TrimRight(name, separator))
		name, rest = parent, filepath.Join(base, rest)
	}
	return ".", rest
}
