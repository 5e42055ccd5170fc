package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/berthdata/berth/internal/vfs"
)

var errTaken = errors.New("already exists")

// writeAtomically makes path appear whole and synced, or leaves its folder as it was.
func writeAtomically(path string, replace bool, write func(io.Writer) error) error {
	if _, base := filepath.Split(path); base == "" {
		return fmt.Errorf("%q names a folder, not a file", path)
	}
	folder, name := splitReal(path)
	if name = filepath.Clean(name); name != filepath.Base(name) {
		return fmt.Errorf("the folder of %s does not exist", path)
	}
	fsys, err := vfs.Open(folder)
	if err != nil {
		return err
	}
	defer fsys.Close()

	taken := fmt.Errorf("%s %w", path, errTaken)
	mode := vfs.NoReplace
	old, err := fsys.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode.IsRegular():
		return fmt.Errorf("%s exists, and is not a file", path)
	case !replace:
		return taken
	default:
		mode = vfs.Replace
	}

	temporary := ".berth-" + rand.Text() + ".tmp"
	file, err := fsys.Create(temporary)
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", folder, err)
	}
	if mode == vfs.Replace {
		err = file.Chmod(old.Mode.Perm())
	}
	if err == nil {
		err = write(file)
	}
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = fsys.Rename(temporary, name, mode)
	}
	if err == nil {
		return fsys.SyncDir(".")
	} else if errors.Is(err, fs.ErrExist) {
		err = taken
	}
	return errors.Join(err, fsys.Remove(temporary))
}
