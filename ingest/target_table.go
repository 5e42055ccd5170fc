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

	// replacesCutRows is set while all the stored rows are from cut lines that the next commit takes back.
	// That commit then replaces them all. See [cutLineRetyper].
	replacesCutRows bool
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

// rows streams some columns of the stored rows that match a filter. A nil filter means all rows, and no
// columns means all columns.
func (t *targetTable) rows(where connector.Filter, columns ...string) stream {
	return func(ctx context.Context, emit sink) error {
		rows, end, err := t.scan(ctx, where, columns...)
		if err != nil {
			return err
		}
		defer end()
		for rows.Next() {
			if err := emit(rows.RecordBatch()); err != nil {
				return err
			}
		}
		return rows.Err()
	}
}

// startsOver reports whether the next commit loads the files as if none had been loaded before.
func (t *targetTable) startsOver() bool { return !t.hasLoadState || t.cfg.opts.FullRefresh }

// exists reports whether the destination has the table, whoever made it.
func (t *targetTable) exists() bool { return t.checkpoint.Columns != nil }

// reloadCheckpoint reads the table's version and columns again after an Apply. Even an Apply that
// has failed may have changed them, since MySQL adds columns outside the transaction.
func (t *targetTable) reloadCheckpoint(ctx context.Context) error {
	var state tableCheckpoint
	checkpoint, writtenByLoad, err := readCheckpoint(ctx, t.to, t.name, &state)
	if err != nil {
		return err
	}
	hasOtherCommit := state.Run != t.saved.Run || state.LastEntry != t.saved.LastEntry
	wasReplaced := writtenByLoad && checkpoint.Replaced
	if hasOtherCommit || wasReplaced {
		return connector.Errorf(connector.ErrConflict, "another writer has replaced the table %s while it was being loaded", t.name)
	}
	t.checkpoint, t.hasLoadState, t.saved = checkpoint, writtenByLoad, state
	return nil
}

// isTracked reports whether the table exists, and has the columns that a load gives it.
func (t *targetTable) isTracked() bool {
	names := t.checkpoint.Columns.Names()
	return !slices.ContainsFunc(trackingColumns, func(c connector.Column) bool { return !slices.Contains(names, c.Name) })
}

// replacesAllRows reports whether the commit replaces every row of a table that exists.
func (t *targetTable) replacesAllRows() bool {
	return t.exists() && (t.cfg.opts.FullRefresh || t.cfg.Mode == Replace || t.replacesCutRows)
}

// keepsRows reports whether the table may have rows that remain after the commit.
func (t *targetTable) keepsRows() bool { return t.exists() && !t.replacesAllRows() }

// isAllOrNothing reports whether the run must not load some files without the others.
func (t *targetTable) isAllOrNothing() bool {
	return t.cfg.Mode == Replace || t.cfg.opts.FullRefresh || t.replacesAllRows()
}

// hasOneRowPerKey reports whether the table exists, and no earlier mode or key of the
// load has left it with several rows for one key.
func (t *targetTable) hasOneRowPerKey() bool {
	if !t.exists() {
		return false
	}
	if !t.hasLoadState {
		return true
	}
	return t.saved.Mode != History && sameColumns(t.saved.Key, t.cfg.Key)
}

// A tableCheckpoint is the load state that is committed together with a table's rows.
type tableCheckpoint struct {
	checkpointHeader
	Load     string   `json:"load"`
	Mode     Mode     `json:"mode"`
	Key      []string `json:"key,omitempty"`
	LatestBy string   `json:"latest_by,omitempty"`
	learnedSchema

	Since  int64     `json:"since"`           // the Seq of the first entry of the log that is about the present rows
	Run    string    `json:"run,omitempty"`   // the last run that committed any files
	Newest time.Time `json:"newest,omitzero"` // the time of the newest file, if History orders rows by the time of their file

	// LastEntry is the Seq of the last entry of Run whose rows are in the table. In the
	// checkpoints of earlier versions, whose runs committed once, it is 0.
	LastEntry int64 `json:"last_entry,omitempty"`

	UndoLog *merge.SavedUndoLog `json:"reserve,omitempty"` // see [unfinishedLines]
}

// hasCommitted reports whether the rows of an entry of the latest run are in the table.
func (s *tableCheckpoint) hasCommitted(e Entry) bool {
	return e.Run == s.Run && (s.LastEntry == 0 || e.Seq <= s.LastEntry)
}
