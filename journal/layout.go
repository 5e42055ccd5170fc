package journal

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// The version of the format is the name of its folder, which no crash can tear.
const (
	home        = vfs.Private + "/v1"
	lockFile    = home + "/lock"
	claimsFile  = home + "/claims"
	plansDir    = home + "/plans"    // a folder for each plan: its marker, and its items' slots
	openDir     = home + "/open"     // the records of unsettled plans, which override their markers
	logDir      = home + "/log"      // the records of plans that were discarded or have expired
	attachedDir = home + "/attached" // attachments
	keptDir     = home + "/kept"     // files left to a person by Resolve
	groupsDir   = home + "/groups"   // the manifests of committed groups
	draftsDir   = home + "/drafts"   // marks of the plans that are being previewed
	readyDir    = home + "/ready"    // empty, and made only once the others are durable
)

var folders = []string{plansDir, openDir, logDir, attachedDir, keptDir, groupsDir}

func planDir(id string) string    { return plansDir + "/" + id }
func markerFile(id string) string { return planDir(id) + "/plan" }
func openFile(id string) string   { return openDir + "/" + id }
func logFile(id string) string    { return logDir + "/" + id }

func manifestFile(id, index string) string { return groupsDir + "/" + id + "." + index }

var versionSyntax = regexp.MustCompile(`^v\d+$`)

// checkFormat refuses a journal that is not ours to change.
func (j *Journal) checkFormat() error {
	info, err := j.fs.Lstat(vfs.Private)
	if err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	if !info.Mode.IsDir() {
		return connector.Errorf(connector.ErrInvalid, "%s must be a folder, not a file or a link", vfs.Private)
	}
	entries, err := j.fs.ReadDir(vfs.Private)
	for _, e := range entries {
		if versionSyntax.MatchString(e.Name) && e.Name != path.Base(home) {
			return connector.Errorf(connector.ErrUnsupported, "%s/%s was written by a newer version of Berth", vfs.Private, e.Name)
		}
	}
	return err
}

// layOut makes the journal's folders, unless they are all there and durable. Some
// are missing from a root that was copied by a tool, such as Git, that leaves
// out empty ones.
func (j *Journal) layOut() error {
	entries, err := j.fs.ReadDir(home)
	entries = slices.DeleteFunc(entries, func(e vfs.Entry) bool {
		return !slices.Contains(folders, home+"/"+e.Name) && e.Name != path.Base(readyDir)
	})
	if ignore(err, fs.ErrNotExist) != nil || len(entries) > len(folders) {
		return err
	}
	if len(entries) > 0 {
		if err := ignore(j.fs.Remove(readyDir), fs.ErrNotExist); err != nil {
			return err
		}
	}
	for _, dir := range slices.Concat([]string{vfs.Private, home}, folders) {
		if err := ignore(j.fs.Mkdir(dir), fs.ErrExist); err != nil {
			return err
		}
	}
	if err := j.syncDirs(".", vfs.Private, home); err != nil {
		return err
	}
	return ignore(j.fs.Mkdir(readyDir), fs.ErrExist)
}

// syncExisting is syncDirs for the user's folders. One that another writer has
// removed has nothing left to lose.
func (j *Journal) syncExisting(dirs []string) error {
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if err := ignore(j.fs.SyncDir(dir), fs.ErrNotExist); err != nil {
			return err
		}
	}
	return nil
}

// syncDirs syncs each folder once, and stops at the first failure.
func (j *Journal) syncDirs(dirs ...string) error {
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if err := j.fs.SyncDir(dir); err != nil {
			return err
		}
	}
	return nil
}

// ignore returns err, unless it is of the given kind.
func ignore(err, kind error) error {
	if errors.Is(err, kind) {
		return nil
	}
	return err
}
