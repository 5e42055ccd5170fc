package iceberg

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/effects"
)

// A Stage takes the files of one commit, by their paths in the store.
type Stage interface {
	// Create starts a file that must be durable before the commit is.
	Create(path string) (io.WriteCloser, error)

	// Commit takes the file whose arrival is the commit. It must replace nothing.
	Commit(path string, data []byte) error

	// Hint takes a file that replaces the one at path after the commit.
	Hint(path string, data []byte) error

	// Retire names a file to remove after the commit, if it is there.
	Retire(path string) error
}

// A Target is where a change goes.
type Target struct {
	Stage Stage

	// Effect identifies the change. Its snapshot has it under [EffectKey].
	Effect string

	// Checkpoint, unless it is empty, commits with the snapshot, in place of the last one.
	Checkpoint string

	// Piecemeal says that the new rows will be replaced some at a time. They go to
	// small files, so that little is copied then.
	Piecemeal bool
}

// A Result is what a staged change will do.
type Result struct {
	Snapshot int64 // 0 if it makes none
	Follows  int64 // the current snapshot, or 0

	Rows           int64         // that are written, the copied ones too
	Added, Removed int           // data files, and for an expiry files of every kind
	Expired        int           // snapshots
	Changed        []FileChange  // by an edit
	Schema         *arrow.Schema // that a replacement gives the table

	Ended      []effects.ExpiredSnapshot // the snapshots that Expired counts, oldest first
	Unsearched []effects.Unsearched      // by a purge

	// Notes say what the change decided for itself, such as a repair of the metadata.
	Notes []string

	// Basis is what [CheckBasis] and [Find] need to know.
	Basis []byte
}

// A FileChange counts what becomes of the rows of a data file.
type FileChange struct {
	Path             string
	Deleted, Updated int64
}
