package outbox

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A location is the path of an outbox's directory, which may not exist yet.
type location struct {
	dir string

	// openFS opens dir or a directory above it. Tests replace it with a disk that crashes.
	openFS func(dir string) (vfs.FS, error)
}

// open fails with fs.ErrNotExist if nothing was ever previewed in the directory.
func (l location) open() (store, error) {
	if l.dir == "" {
		return store{}, fs.ErrNotExist
	}
	fsys, err := l.openFS(l.dir)
	if err != nil {
		return store{}, err
	}
	if _, err := fsys.Stat(intentsDir); err != nil { // openOrCreate makes this one last.
		fsys.Close()
		return store{}, err
	}
	return store{fsys}, nil
}

// openOrCreate is like open, but first creates the directories, durably, if they are missing.
func (l location) openOrCreate() (store, error) {
	if l.dir == "" {
		return store{}, connector.Errorf(connector.ErrInvalid, `effects need "plans", a folder in which the connection stages them`)
	}
	if s, err := l.open(); !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	for _, name := range []string{plansDir, intentsDir} {
		if err := l.mkdirAll(filepath.Join(l.dir, name)); err != nil {
			return store{}, connector.Errorf(connector.ErrInvalid, "making the folder for plans: %w", err)
		}
	}
	return l.open()
}

// mkdirAll is like os.MkdirAll, and also fsyncs the parent of each directory that it makes.
func (l location) mkdirAll(dir string) error {
	existing, err := l.openFS(dir)
	if err == nil {
		l.syncParent(dir)
		return existing.Close()
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.mkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	parent, err := l.openFS(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := ignore(parent.Mkdir(filepath.Base(dir)), fs.ErrExist); err != nil {
		return err
	}
	return parent.SyncDir(".")
}

// syncParent makes an existing directory durable, in case the process that made it died
// before doing so. It ignores errors: if someone else provided the directory, we may not be
// allowed to open its parent.
func (l location) syncParent(dir string) {
	if parent, err := l.openFS(filepath.Dir(dir)); err == nil {
		_ = parent.SyncDir(".")
		parent.Close()
	}
}
