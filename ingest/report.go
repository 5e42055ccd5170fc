package ingest

import (
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A Report tells what a run did, or in a dry run what it would do.
type Report struct {
	Run    string   `json:"run"` // the ID of the run, as in [Entry.Run]
	Tables []Table  `json:"tables"`
	Files  []File   `json:"files"`           // by table, and then by path
	Notes  []string `json:"notes,omitempty"` // what the run decided on its own, such as to read a column as text
}

// A Table is a table that a run loads into.
type Table struct {
	Name    string            `json:"name"`
	Columns connector.Columns `json:"columns"` // with the tracking columns; nil if it does not exist

	// Changes are the columns that the run added to, retyped in or dropped from a table that existed.
	Changes []effects.ColumnChange `json:"changes,omitempty"`

	// Losses are what the run has destroyed that no file can give back, or what it would
	// have destroyed with [Options.AllowLoss].
	Losses []effects.Loss `json:"losses,omitempty"`
}

// A File is a file that a load's path matches, and what became of it.
type File struct {
	Path     string    `json:"path"`
	Table    string    `json:"table"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified_time"`
	Date     time.Time `json:"date,omitzero"` // in its path

	Class    Class  `json:"class,omitempty"`
	Status   Status `json:"status,omitempty"`
	Checksum string `json:"checksum,omitempty"` // "sha256:" and hexadecimal digits, if it was read
	Rows     int64  `json:"rows"`               // read from it by this run
	Rejected int64  `json:"rejected,omitempty"` // its bad rows, which Rows does not count
	Archive  string `json:"archive,omitempty"`  // where this run moved it
	Err      error  `json:"-"`                  // why it failed, or could not be archived
}

// A Class says how a file compares with what has been loaded from its path.
type Class string

// The classes.
const (
	New       Class = "new"
	Updated   Class = "updated"
	Unchanged Class = "unchanged" // in content, though it may have been touched
	Deleted   Class = "deleted"
)

// A Status is what became of a file.
type Status string

// The statuses of a [Report]. All but Waiting are also in the log.
const (
	Loaded  Status = "loaded"
	Failed  Status = "failed"  // none of its rows are loaded, and the next run tries again
	Skipped Status = "skipped" // it is unchanged; this is logged only if the file was touched
	Gone    Status = "deleted"
	Waiting Status = "waiting" // it is still changing, or has to be loaded with one that is not ready
)

// The statuses that only the log has.
const (
	Archived    Status = "archived"
	Moved       Status = "moved"       // it was loaded under another path
	Started     Status = "started"     // its run is under way, or was killed and no run has followed it yet
	Interrupted Status = "interrupted" // its run ended before the table changed
)
