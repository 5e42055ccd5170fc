package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest/internal/merge"
)

// A targetTable is a destination table as it is now: the columns that it really has, and what the
// load saved in its checkpoint. It is updated after each commit.
type targetTable struct {
	cfg  *runConfig
	to   destination
	name string

	checkpoint   effects.Checkpoint // as the destination reports it, with the table's columns and version
	hasLoadState bool               // a load wrote the checkpoint
	saved        tableCheckpoint    // the decoded text of the checkpoint, if hasLoadState

	keepsStructs bool // the destination can store struct and map columns

	// restarts is set while all the stored rows are from cut lines that the next commit takes back.
	// That commit then replaces them all. See [cutLineRetyper].
	restarts bool
}

// openTargetTable reads the checkpoint of a table, which need not exist. It returns a table even with an error.
func openTargetTable(ctx context.Context, cfg *runConfig, to destination, name string) (t *targetTable, err error) {
	t = &targetTable{cfg: cfg, to: to, name: name}
	t.keepsStructs = effects.KeepsStructs(ctx, to.Checkpointer, effects.ReplaceRows{Table: name})
	t.checkpoint, t.hasLoadState, err = readCheckpoint(ctx, to, name, &t.saved)
	return t, err
}

// scan is [destination.scan] for this table.
func (t *targetTable) scan(ctx context.Context, where connector.Filter, columns ...string) (rows *connector.Reader, end func(), err error) {
	return t.to.scan(ctx, t.name, where, columns...)
}

// fresh tells whether the next commit loads the files as if none had been loaded before.
func (t *targetTable) startsOver() bool { return !t.hasLoadState || t.cfg.opts.FullRefresh }

// exists tells whether the destination has the table, whoever made it.
func (t *targetTable) exists() bool { return t.checkpoint.Columns != nil }

// reloadCheckpoint reads the table's version and columns again after an Apply. Even one that
// has failed may have changed them, since MySQL adds columns outside the transaction.
func (t *targetTable) reloadCheckpoint(ctx context.Context) error {
	var state tableCheckpoint
	checkpoint, own, err := readCheckpoint(ctx, t.to, t.name, &state)
	if err != nil {
		return err
	}
	if state.Run != t.saved.Run || state.LastEntry != t.saved.LastEntry || own && checkpoint.Replaced {
		return connector.Errorf(connector.ErrConflict, "another writer has replaced the table %s while it was being loaded", t.name)
	}
	t.checkpoint, t.hasLoadState, t.saved = checkpoint, own, state
	return nil
}

// isTracked tells whether the table exists, and has the columns that a load gives it.
func (t *targetTable) isTracked() bool {
	names := t.checkpoint.Columns.Names()
	return !slices.ContainsFunc(trackingColumns, func(c connector.Column) bool { return !slices.Contains(names, c.Name) })
}

// replacesAllRows tells whether the commit replaces every row of a table that exists.
func (t *targetTable) replacesAllRows() bool {
	return t.exists() && (t.cfg.opts.FullRefresh || t.cfg.Mode == Replace || t.restarts)
}

// keepsRows tells whether the table may have rows that outlast the commit.
func (t *targetTable) keepsRows() bool { return t.exists() && !t.replacesAllRows() }

// isAllOrNothing tells whether the run must not load some files without the others.
func (t *targetTable) isAllOrNothing() bool {
	return t.cfg.Mode == Replace || t.cfg.opts.FullRefresh || t.replacesAllRows()
}

// hasOneRowPerKey tells whether the table exists, and no earlier mode or key of the
// load has left it with several rows for one key.
func (t *targetTable) hasOneRowPerKey() bool {
	return t.exists() && (!t.hasLoadState || t.saved.Mode != History && sameColumns(t.saved.Key, t.cfg.Key))
}

// A tableState is the checkpoint of a table.
type tableCheckpoint struct {
	checkpointHeader
	Load     string   `json:"load"`
	Mode     Mode     `json:"mode"`
	Key      []string `json:"key,omitempty"`
	LatestBy string   `json:"latest_by,omitempty"`
	learnedSchema

	Since  int64     `json:"since"`           // the first entry of the log that speaks of these rows
	Run    string    `json:"run,omitempty"`   // the last that committed, unless it had no files
	Newest time.Time `json:"newest,omitzero"` // of the files, if History orders by their time

	// LastEntry is the Seq of the last entry of Run whose rows are in the table. In the
	// checkpoints of earlier versions, whose runs committed once, it is 0.
	LastEntry int64 `json:"last_entry,omitempty"`

	UndoLog *merge.SavedReserve `json:"reserve,omitempty"` // see [unfinishedLines]
}

// hasCommitted tells whether the rows of an entry of the latest run are in the table.
func (s *tableCheckpoint) hasCommitted(e Entry) bool {
	return e.Run == s.Run && (s.LastEntry == 0 || e.Seq <= s.LastEntry)
}
