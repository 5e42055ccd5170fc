package outbox

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// The version of the format is in the name of its folder.
const (
	home     = "outbox-v1"
	lockFile = home + "/lock"
	plansDir = home + "/plans"
	openDir  = home + "/open"
)

func planDir(id string) string            { return plansDir + "/" + id }
func recordFile(id string) string         { return planDir(id) + "/plan" }
func stagedFile(id string, n int) string  { return fmt.Sprintf("%s/%d.staged", planDir(id), n) }
func outcomeFile(id string, n int) string { return fmt.Sprintf("%s/%d.outcome", planDir(id), n) }

// DefaultDir is the folder for the plans of a connection that names none: .berth
// beside its configuration file, which listings leave out.
func DefaultDir(s connector.Settings) string { return filepath.Join(s.Dir, vfs.Private) }

// A folder is an outbox's folder, open for one call.
type folder struct{ vfs.FS }

// openFolder fails with fs.ErrNotExist if nothing was ever previewed in Dir.
func (opts Options) openFolder() (folder, error) {
	if opts.Dir == "" {
		return folder{}, fs.ErrNotExist
	}
	fsys, err := opts.OpenFS(opts.Dir)
	if err == nil {
		if _, err = fsys.Stat(openDir); err != nil {
			fsys.Close()
		}
	}
	return folder{fsys}, err
}

// makeFolder opens Dir, and lays it out durably if it is new.
func (opts Options) makeFolder() (folder, error) {
	if opts.Dir == "" {
		return folder{}, connector.Errorf(connector.ErrInvalid, `effects need "plans", a folder in which the connection stages them`)
	}
	if f, err := opts.openFolder(); !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	for _, name := range []string{plansDir, openDir} {
		if err := opts.makeDir(filepath.Join(opts.Dir, name)); err != nil {
			return folder{}, connector.Errorf(connector.ErrInvalid, "making the folder for plans: %w", err)
		}
	}
	return opts.openFolder()
}

// makeDir is os.MkdirAll, with an fsync of each new name.
func (opts Options) makeDir(dir string) error {
	if existing, err := opts.OpenFS(dir); err == nil {
		opts.syncName(dir)
		return existing.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := opts.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	parent, err := opts.OpenFS(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := ignore(parent.Mkdir(filepath.Base(dir)), fs.ErrExist); err != nil {
		return err
	}
	return parent.SyncDir(".")
}

// syncName makes the name of an existing folder durable, in case the process that made
// it died before doing so. It ignores errors: a folder that someone else has provided
// may lie in one that cannot be opened or synced.
func (opts Options) syncName(dir string) {
	if parent, err := opts.OpenFS(filepath.Dir(dir)); err == nil {
		_ = parent.SyncDir(".")
		parent.Close()
	}
}

// write replaces a file with the JSON of value, atomically and durably. Its
// temporary file is in the folder of a plan, and so goes when that does.
func write[T any](f folder, plan, name string, value T) error {
	temporary := planDir(plan) + "/" + rand.Text() + ".tmp"
	w, err := f.Create(temporary)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(w).Encode(value), w.Sync(), w.Close()); err != nil {
		return err
	}
	if err := f.Rename(temporary, name, vfs.Replace); err != nil {
		return err
	}
	if path.Dir(name) != planDir(plan) { // A rename is durable only once both of its folders are.
		if err := f.SyncDir(planDir(plan)); err != nil {
			return err
		}
	}
	return f.SyncDir(path.Dir(name))
}

// read decodes a file, or returns nil if there is none.
func read[T any](f folder, name string) (*T, error) {
	r, err := f.Open(name)
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	defer r.Close()
	value := new(T)
	if err := json.NewDecoder(io.NewSectionReader(r, 0, 1<<62)).Decode(value); err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "%s, in the folder for plans, is damaged: %w", name, err)
	}
	return value, nil
}

// remove removes a file durably, if it is there.
func (f folder) remove(name string) error {
	if err := f.Remove(name); err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	return f.SyncDir(path.Dir(name))
}

// names lists a folder in order. One that is gone is empty.
func (f folder) names(dir string) (names []string, err error) {
	entries, err := f.ReadDir(dir)
	for _, e := range entries {
		names = append(names, e.Name)
	}
	slices.Sort(names)
	return names, ignore(err, fs.ErrNotExist)
}

func (f folder) drafts() plans.Drafts {
	return plans.Drafts{FS: f, Dir: home + "/drafting", Claims: home + "/drafts"}
}

// ignore returns err, unless it is of the given kind.
func ignore(err, kind error) error {
	if errors.Is(err, kind) {
		return nil
	}
	return err
}
