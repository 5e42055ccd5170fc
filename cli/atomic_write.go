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

var errAlreadyExists = errors.New("already exists")

// writeAtomically writes a file outside any connection, such as a saved plan. It writes a
// temporary file, fsyncs it and renames it. If it returns nil, the whole file is durable. After
// any other error than a failed fsync of the directory, the directory is as it was before.
//
// Unless replace is set, it fails with [errAlreadyExists] if the file exists.
func writeAtomically(path string, replace bool, write func(io.Writer) error) error {
	if _, base := filepath.Split(path); base == "" {
		return fmt.Errorf("%q names a folder, not a file", path)
	}
	folder, name := splitAtRealFolder(path)
	name = filepath.Clean(name)
	if name != filepath.Base(name) {
		return fmt.Errorf("the folder of %s does not exist", path)
	}
	fsys, err := vfs.Open(folder)
	if err != nil {
		return err
	}
	defer fsys.Close()

	errExists := fmt.Errorf("%s %w", path, errAlreadyExists)
	renameMode := vfs.NoReplace
	old, err := fsys.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode.IsRegular():
		return fmt.Errorf("%s exists, and is not a file", path)
	case !replace:
		return errExists
	default:
		renameMode = vfs.Replace
	}

	temporary := ".berth-" + rand.Text() + ".tmp"
	file, err := fsys.Create(temporary)
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", folder, err)
	}
	fill := func() error {
		if renameMode == vfs.Replace { // Keep the permissions of the old file.
			if err := file.Chmod(old.Mode.Perm()); err != nil {
				return err
			}
		}
		if err := write(file); err != nil {
			return err
		}
		return file.Sync()
	}
	err = errors.Join(fill(), file.Close())
	if err == nil {
		err = fsys.Rename(temporary, name, renameMode)
	}
	if err == nil {
		return fsys.SyncDir(".")
	}
	if errors.Is(err, fs.ErrExist) { // Another process has created the file in the meantime.
		err = errExists
	}
	return errors.Join(err, fsys.Remove(temporary))
}
