package outbox

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// The name of the top directory carries the version of the format.
const (
	topDir      = "outbox-v1"
	lockFile    = topDir + "/lock"
	claimsFile  = topDir + "/drafts"
	previewsDir = topDir + "/drafting"
	plansDir    = topDir + "/plans"
	intentsDir  = topDir + "/open"
	logsDir     = topDir + "/log"
)

func planDir(id string) string            { return plansDir + "/" + id }
func recordFile(id string) string         { return planDir(id) + "/plan" }
func stagedFile(id string, n int) string  { return fmt.Sprintf("%s/%d.staged", planDir(id), n) }
func outcomeFile(id string, n int) string { return fmt.Sprintf("%s/%d.outcome", planDir(id), n) }
func isOutcomeFile(name string) bool      { return path.Ext(name) == ".outcome" }

// logDir is the directory of one Target's log.
func logDir(targetID string) string {
	sum := sha256.Sum256([]byte(targetID))
	return fmt.Sprintf("%s/%x", logsDir, sum[:16])
}

func logFile(targetID, id string) string { return logDir(targetID) + "/" + id }

// A store is an outbox's directory, opened for the length of one call.
type store struct{ vfs.FS }

func (s store) plans() plans.Directory {
	return plans.Directory{FS: s, PlansDir: plansDir, PreviewsDir: previewsDir, ClaimsFile: claimsFile}
}

// An audience says who may read a file.
type audience bool

const (
	ownerOnly audience = false // for a file that may hold values of rows
	allUsers  audience = true  // as far as the umask allows
)

// writeJSON is [writeJSONFor] the owner only.
func writeJSON[T any](s store, planID, name string, value T) error {
	return writeJSONFor(ownerOnly, s, planID, name, value)
}

// writeJSONFor replaces a file atomically. If it returns nil, the new content is durable. The
// temporary file is made in the directory of a plan, so after a crash it is removed with that plan.
func writeJSONFor[T any](readers audience, s store, planID, name string, value T) error {
	temporary := planDir(planID) + "/" + rand.Text() + ".tmp"
	w, err := s.Create(temporary)
	if err != nil {
		return err
	}
	leavesPlanDir := path.Dir(name) != planDir(planID)
	if leavesPlanDir && readers == ownerOnly {
		// A file system that has no permissions refuses this, and then the plan's directory is not private either.
		err = ignore(ignore(w.Chmod(0o600), fs.ErrPermission), errors.ErrUnsupported)
	}
	if err := errors.Join(err, json.NewEncoder(w).Encode(value), w.Sync(), w.Close()); err != nil {
		return err
	}
	if err := s.Rename(temporary, name, vfs.Replace); err != nil {
		return err
	}
	if leavesPlanDir { // A rename between directories is durable only once both are fsynced.
		if err := s.SyncDir(planDir(planID)); err != nil {
			return err
		}
	}
	return s.SyncDir(path.Dir(name))
}

var errEmptyFile = errors.New("it is empty")

// readJSON decodes a file. It returns nil and no error if the file does not exist.
func readJSON[T any](s store, name string) (*T, error) {
	r, err := s.Open(name)
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	defer r.Close()
	value := new(T)
	err = json.NewDecoder(io.NewSectionReader(r, 0, 1<<62)).Decode(value)
	if errors.Is(err, io.EOF) {
		err = errEmptyFile
	}
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "%s, in the folder for plans, is damaged: %w", name, err)
	}
	return value, nil
}

// readIfOwned is like readJSON, and also returns nil if the file belongs to another Target.
// It checks that first, because another Target's state may not decode as a T.
func readIfOwned[T any](s store, name, targetID string) (*T, error) {
	type owned struct {
		TargetID string `json:"place"`
	}
	if owner, err := readJSON[owned](s, name); owner == nil || owner.TargetID != targetID {
		return nil, err
	}
	return readJSON[T](s, name)
}

// removeDurably removes a file, if it exists, and fsyncs its directory.
func (s store) removeDurably(name string) error {
	if err := s.Remove(name); err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	return s.SyncDir(path.Dir(name))
}

// list returns the sorted names in a directory. A missing directory has none.
func (s store) list(dir string) (names []string, err error) {
	entries, err := s.ReadDir(dir)
	for _, e := range entries {
		names = append(names, e.Name)
	}
	slices.Sort(names)
	return names, ignore(err, fs.ErrNotExist)
}

// A removal says whether the outcomes of a plan are removed with its other files.
type removal bool

const (
	removeEverything removal = false
	keepOutcomes     removal = true // so that Log still shows them
)

// removeFiles removes the files of a plan that has no record, and then its directory if
// that is empty.
func (s store) removeFiles(id string, mode removal) error {
	names, err := s.list(planDir(id))
	if err != nil {
		return err
	}
	keptAny := false
	for _, name := range names {
		if mode == keepOutcomes && isOutcomeFile(name) {
			keptAny = true
		} else if err := ignore(s.Remove(planDir(id)+"/"+name), fs.ErrNotExist); err != nil {
			return err
		}
	}
	if keptAny {
		return nil
	}
	return ignore(s.Remove(planDir(id)), fs.ErrNotExist)
}

// removeFilesIfNoRecord calls removeFiles, unless the plan has a record.
func (s store) removeFilesIfNoRecord(id string, mode removal) error {
	if _, err := s.Lstat(recordFile(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.removeFiles(id, mode)
}

// ignore returns nil if err matches kind, and otherwise err.
func ignore(err, kind error) error {
	if errors.Is(err, kind) {
		return nil
	}
	return err
}
