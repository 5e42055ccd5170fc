package iceberg

import (
	"cmp"
	"crypto/rand"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/effects"
)

// A Stage collects the files of one commit, by their paths in the store. Nothing that it is given
// may be visible in the table until its owner publishes the commit.
type Stage interface {
	// Create starts a new file, which must be durable before the commit is.
	Create(path string) (io.WriteCloser, error)

	// Commit takes the metadata file. The commit happens when that file appears, and must fail if
	// the path is taken.
	Commit(path string, data []byte) error

	// Hint takes a file that replaces the one at path after the commit.
	Hint(path string, data []byte) error

	// Retire names a file to remove after the commit, if it exists.
	Retire(path string) error
}

// A Target says where to stage a change, and what to record with it.
type Target struct {
	Stage Stage

	// Effect identifies the change. The summary of its snapshot has it under [EffectKey].
	Effect string

	// Checkpoint, unless it is empty, is committed with the snapshot and replaces the previous one.
	Checkpoint string

	// Piecemeal says that later changes will replace a few of the new rows at a time. The rows then
	// go to small files, so that those changes have little to copy.
	Piecemeal bool
}

// A Result describes what a staged change will do.
type Result struct {
	Snapshot int64 // the ID of the new snapshot, or 0 if there is none
	Follows  int64 // the ID of the current snapshot, or 0 if there is none

	Rows           int64         // written to new data files, including copied rows
	Added, Removed int           // data files; for an expiry, Removed counts files of every kind
	Expired        int           // snapshots
	Changed        []FileChange  // the data files in which rows are deleted or updated
	Schema         *arrow.Schema // the new columns, after [Table.Replace]

	Ended      []effects.ExpiredSnapshot // the snapshots that Expired counts, oldest first
	Unsearched []effects.Unsearched      // the files that a purge leaves without a full search

	// Notes report what the change decided for itself, such as a repair of the metadata.
	Notes []string

	// Basis identifies the state of the table that the change builds on. It is for [CheckBasis] and [Find].
	Basis []byte
}

// A FileChange counts the deleted and the updated rows of one data file.
type FileChange struct {
	Path             string
	Deleted, Updated int64
}

// A fileStager names the new files of one commit, and creates them in a Stage.
type fileStager struct {
	stage  Stage
	paths  pathResolver
	prefix string // random, so that no other commit has the same names
	count  int
}

func newFileStager(stage Stage, paths pathResolver) *fileStager {
	return &fileStager{stage: stage, paths: paths, prefix: strings.ToLower(rand.Text())}
}

// create starts a file in a subfolder of the table, and returns the location to record for it.
func (s *fileStager) create(subfolder, extension string) (_ io.WriteCloser, location string, _ error) {
	s.count++
	name := subfolder + "/" + s.prefix + "-" + strconv.Itoa(s.count) + extension
	w, err := s.stage.Create(path.Join(s.paths.tablePath, name))
	return w, s.paths.locationOf(name), err
}

// writeAvro stages a manifest or a manifest list, and returns its location.
func (s *fileStager) writeAvro(content []byte) (location string, _ error) {
	w, location, err := s.create("metadata", ".avro")
	if err != nil {
		return "", err
	}
	_, err = w.Write(content)
	return location, cmp.Or(err, w.Close())
}

// isStaged reports whether a path is that of one of this commit's files.
func (s *fileStager) isStaged(name string) bool { return strings.HasPrefix(path.Base(name), s.prefix) }

func retireAll(stage Stage, paths []string) error {
	for _, name := range paths {
		if err := stage.Retire(name); err != nil {
			return err
		}
	}
	return nil
}
