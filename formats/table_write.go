package formats

import (
	"context"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A WritableFormat is a [TableFormat] whose tables can be changed. The tables that it opens
// must be [WritableTable]s.
//
// A change is made in two steps. At Preview, the table hands its new files to a [Stage].
// At Apply, Berth calls CheckBasis, fsyncs those files, and publishes the commit file by a
// rename that replaces nothing. Of two writers that stage the same commit file, one wins.
type WritableFormat interface {
	TableFormat

	// New returns a table that does not exist yet, without any I/O. Replace creates it. It
	// must have the same optional abilities, such as [Purger], as the tables that Open returns,
	// and one Version, which is not empty, whatever dir is. dir may be the zero value. The
	// table is neither scanned nor asked for its layout.
	New(dir Directory) WritableTable

	// CheckColumns must refuse a declared column whose values the format cannot store exactly.
	CheckColumns(columns connector.Columns) error

	// CheckBasis must fail with [connector.ErrConflict] unless the table is as it was when
	// a change was staged. basis is that change's [CommitResult.Basis].
	CheckBasis(ctx context.Context, dir Directory, basis []byte) error

	// FindCommit tells what became of the commit with the given [Commit.Effect], after a crash
	// whose outcome the files alone do not show. It must return [effects.Unknown] unless it is certain.
	FindCommit(ctx context.Context, dir Directory, effect string, basis []byte) (effects.Status, error)
}

// A WritableTable stages changes to the snapshot that it has pinned. No method may change
// a file in the table's directory.
type WritableTable interface {
	SnapshotTable

	// CheckWritable returns why this table can only be read, or nil.
	CheckWritable() error

	// Replace stages a snapshot that has only rows, with their columns. partition has the
	// terms of the table's "partition" setting.
	Replace(ctx context.Context, commit Commit, rows array.RecordReader, partition []string) (CommitResult, error)

	// Edit stages a snapshot that deletes, updates and appends rows.
	Edit(ctx context.Context, commit Commit, edit Edit) (CommitResult, error)
}

// A Purger is a [WritableTable] that can erase rows from its history too.
type Purger interface {
	// Purge stages a commit after which no file of the table holds a row that edit deletes.
	// matches reports whether a batch of the edit's fields has such a row. Unlike edit.Match,
	// it may be shown rows of the history, and the same row more than once.
	Purge(ctx context.Context, commit Commit, edit Edit, matches func(arrow.RecordBatch) (bool, error)) (CommitResult, error)
}

// A Maintainer is a [WritableTable] that can compact its files and expire its snapshots.
type Maintainer interface {
	// Compact stages a snapshot with the same rows in fewer files.
	Compact(ctx context.Context, commit Commit) (CommitResult, error)

	// Expire stages the removal of the snapshots from before a time, apart from the last keep,
	// and of the files that only they need. A zero argument takes the table's default.
	Expire(ctx context.Context, commit Commit, before time.Time, keep int) (CommitResult, error)

	// Maintain stages compaction and expiry as one commit. Unless keep is 0, it is the
	// number of snapshots to retain in a table that has no retention rule of its own.
	Maintain(ctx context.Context, commit Commit, keep int) (CommitResult, error)

	// MaintenanceDue reports whether Maintain is worth running.
	MaintenanceDue() bool

	// Creator returns the [Commit.Effect] that created the table, or "" if that is not known.
	Creator() string
}

// A Commit identifies one change, and says where its files go.
type Commit struct {
	Stage Stage

	// Effect identifies the change. The table must record it for [WritableFormat.FindCommit].
	Effect string

	// Checkpoint, unless it is empty, must be committed with the snapshot, in place of the
	// last one. It is set only for a [Merger].
	Checkpoint string

	// DeletesAllRows says that the change deletes every row, without selecting any. A [Merger]
	// must record that as it does a replacement, for its ReplacedSinceCheckpoint.
	DeletesAllRows bool

	// SmallFiles hints that the new rows will be replaced a few at a time, so that small
	// files will save copying.
	SmallFiles bool
}

// A Stage takes the files of one commit, by their paths in the [Directory]'s Store.
type Stage interface {
	// Create starts a file that will be durable before the commit is.
	Create(path string) (io.WriteCloser, error)

	// Commit takes the file whose arrival is the commit. No file may exist at path.
	Commit(path string, data []byte) error

	// Hint takes a file that replaces the one at path after the commit.
	Hint(path string, data []byte) error

	// Retire names a file to remove after the commit, if it exists.
	Retire(path string) error
}

// A CommitResult describes a staged change for its plan.
type CommitResult struct {
	Snapshot int64 // the ID of the new snapshot, or 0 if the change makes none
	Follows  int64 // the ID of the current snapshot, or 0

	Rows           int64         // the rows that are written, including copied ones
	Added, Removed int           // data files; an expiry counts files of every kind
	Changed        []FileChange  // the data files in which rows change
	Schema         *arrow.Schema // the table's schema after Replace

	Expired    []effects.ExpiredSnapshot // oldest first
	Unsearched []effects.Unsearched      // what a purge could not search

	// Notes say what the change decided for itself, such as a repair of the metadata.
	Notes []string

	// Basis is stored with the plan, for [WritableFormat.CheckBasis] and [WritableFormat.FindCommit].
	Basis []byte
}

// A FileChange counts the rows of a data file that change.
type FileChange struct {
	Path             string
	Deleted, Updated int64
}
