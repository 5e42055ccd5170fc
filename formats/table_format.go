package formats

import (
	"context"
	"time"

	"github.com/berthdata/berth/connector"
)

// A TableFormat keeps a table as a directory whose metadata says which files belong to
// it, as Apache Iceberg does. It only reads, unless it is also a [WritableFormat].
type TableFormat interface {
	// Signature must return the same value each time.
	Signature() Signature

	// Detect reports whether dir holds a table of this format. Berth refuses to read the
	// files in such a directory as a plain folder, since they may hold deleted rows.
	Detect(ctx context.Context, dir Directory) (bool, error)

	// Open reads the table's metadata, and so pins one snapshot. It must fail with
	// [connector.ErrNotFound] if dir holds no table, and must refuse a field of
	// at that it does not support.
	Open(ctx context.Context, dir Directory, at TimeTravel) (SnapshotTable, error)
}

// A Signature is how a table format is recognised, by people and by Berth.
type Signature struct {
	// Title is the format's name in messages, such as "Iceberg".
	Title string

	// MetadataDir is the subdirectory that every table has, such as "metadata". Berth may
	// take a directory without it for a plain folder, and not call Detect.
	MetadataDir string

	// PointerFile, unless it is empty, is a file in MetadataDir that only a table has.
	// Where it exists, Berth may take the directory for a table, and not call Detect.
	PointerFile string
}

// A Directory is where a table is stored.
type Directory struct {
	Store connector.Store
	Path  string // in the Store, and clean

	// Root is the absolute path or URL of the Store's root, for a format that records
	// absolute locations.
	Root string

	Limits connector.Limits // zero fields take their defaults
}

// TimeTravel chooses a past state of a table. The zero value chooses the current one.
// A table that is opened with any other cannot be written.
type TimeTravel struct {
	// Snapshot is the ID of the snapshot to read.
	Snapshot int64

	// AsOf reads the snapshot that was current at that time.
	AsOf time.Time

	// Metadata names the metadata file to read in place of the newest.
	Metadata string
}

// A SnapshotTable is one snapshot of a table. It must give the same rows however the
// table changes afterwards, or else fail with [connector.ErrChanged].
type SnapshotTable interface {
	Table

	// Version must differ whenever the rows, the columns or the checkpoint do.
	Version() string

	// Snapshots lists the table's snapshots that have not expired, oldest first.
	Snapshots() []Snapshot

	// WithView returns the same snapshot, prepared for one kind of scan. A table
	// that has no use for the view may return itself.
	WithView(view View) SnapshotTable
}

// A View is what a [SnapshotTable] is told of a scan beyond the [Request].
type View struct {
	// Columns are the declared columns. The table gives them in its own types, and Berth converts
	// them. Where compares the converted values.
	Columns connector.Columns

	// Where is the scan's filter, or nil. The table may use it to skip files. [Read] applies it to the rows.
	Where connector.Filter

	// OpenURL, unless it is nil, opens a file that the metadata places outside the Store.
	OpenURL func(ctx context.Context, url string) (connector.Object, error)
}

// A Snapshot describes one state of a table.
type Snapshot struct {
	ID        int64
	Parent    int64 // 0 if it has none
	Time      time.Time
	Operation string // such as "append", "delete", "overwrite" or "replace"
	Current   bool

	// Effect is the [Commit.Effect] that made the snapshot, or "" if another program did.
	Effect string

	// Rows and DataFiles are the table's totals, or nil where the writer did not record them.
	Rows, DataFiles *int64

	// Summary is all that the writer recorded about the snapshot, in the format's own terms.
	Summary map[string]string
}
