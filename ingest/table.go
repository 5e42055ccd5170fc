package ingest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest/internal/merge"
)

// A table is one destination of a job.
type table struct {
	*job
	name    string
	files   []*file
	columns connector.Columns // for the report
	err     error             // which has ended the work on it

	checkpoint effects.Checkpoint
	own        bool // a load has made it
	state      tableState

	keepsStructs bool // it can have struct and map columns

	logged     []int                // the places of its entries in the log
	deliveries map[string]*delivery // by path
	archived   map[string]*delivery // those that were moved, by their place in the archive
	successors *successors          // the cache of findSuccessors
	trials     sync.Mutex           // lets beginsWithStoredRows read the table for one file at a time
	openEnded  map[stamp]bool       // the cache of mayGrow

	// deliveriesBySeq also has the deliveries whose files were overwritten, but none that a later one continues.
	deliveriesBySeq map[int64]*delivery

	blank  map[string]bool // the columns that have text, though none that tells a type
	typing []string        // the notes of the latest survey

	outgrown map[string]bool        // the columns for which a file with its own types has had a value that does not fit
	restarts bool                   // it has only rows that cut lines take back, and the commit replaces them all
	changes  []effects.ColumnChange // for the report
	losses   []effects.Loss         // for the report
}

// A tableState is the checkpoint of a table.
type tableState struct {
	header
	Load     string   `json:"load"`
	Mode     Mode     `json:"mode"`
	Key      []string `json:"key,omitempty"`
	LatestBy string   `json:"latest_by,omitempty"`
	shape

	Since  int64     `json:"since"`           // the first entry of the log that speaks of these rows
	Run    string    `json:"run,omitempty"`   // the last that committed, unless it had no files
	Newest time.Time `json:"newest,omitzero"` // of the files, if History orders by their time

	// LastEntry is the Seq of the last entry of Run whose rows are in the table. In the
	// checkpoints of earlier versions, whose runs committed once, it is 0.
	LastEntry int64 `json:"last_entry,omitempty"`

	Reserve *merge.SavedReserve `json:"reserve,omitempty"` // see [unfinishedLines]
}

// openTables opens those of files that are sorted by table.
func (j *job) openTables(ctx context.Context, files []*file) error {
	for len(files) > 0 {
		n := slices.IndexFunc(files, func(f *file) bool { return f.Table != files[0].Table })
		if n < 0 {
			n = len(files)
		}
		if err := j.openTable(ctx, files[0].Table, files[:n:n]); err != nil {
			return err
		}
		files = files[n:]
	}
	return nil
}

func (j *job) openTable(ctx context.Context, name string, files []*file) (err error) {
	t := &table{job: j, name: name, files: files, blank: map[string]bool{}, outgrown: map[string]bool{}}
	t.keepsStructs = effects.KeepsStructs(ctx, j.to.Checkpointer, effects.ReplaceRows{Table: name})
	j.tables = append(j.tables, t)
	if t.checkpoint, t.own, err = readCheckpoint(ctx, j.to, name, &t.state); err != nil {
		return err
	}
	t.columns = t.checkpoint.Columns
	return nil
}

// fresh tells whether the next commit loads the files as if none had been loaded before.
func (t *table) fresh() bool { return !t.own || t.opts.FullRefresh }

// exists tells whether the destination has the table, whoever made it.
func (t *table) exists() bool { return t.checkpoint.Columns != nil }

// hasColumn tells whether the table has a column before the commit.
func (t *table) hasColumn(name string) bool {
	_, exists := t.presentType(name)
	return exists
}

// entry is that of a file in this run.
func (t *table) entry(f *file, status Status) Entry {
	e := Entry{
		Run: t.id, Time: t.time, Table: t.name, Root: t.root, File: f.Path, Class: f.Class, Status: status, Size: f.Size, Modified: f.Modified,
		Version: f.version, Checksum: f.Checksum, Rows: f.Rows, Rejected: f.Rejected,
	}
	if f.loadedAt.After(e.Time) { // See separateStamps.
		e.Time = f.loadedAt
	}
	if f.Class != Deleted && status != Failed {
		e.Progress = f.progress().encode()
	}
	if f.Err != nil {
		e.Error = f.Err.Error()
	} else if t.ArchiveTo != "" && f.Class != Deleted && f.Path == f.origin {
		e.Archive = storable(t.ArchiveTo + "/" + f.loadedAt.Format(runLayout) + "/" + f.Path)
	}
	return e
}
