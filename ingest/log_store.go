package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A loadLog is the log of a load, held in memory with the changes that are yet to be written.
//
// The log is a table of its own, so it cannot be committed together with the rows. Instead it is a
// write-ahead log:
//
//  1. A run logs its files as Started.
//  2. It commits their rows, and in the same commit writes its ID to the table's checkpoint.
//  3. It resolves the entries to Loaded or Gone.
//
// If the run is killed after step 1, the next run does step 3. The table's checkpoint tells it whether
// the rows were committed, and if they were not, the entries become Interrupted. A run commits several
// times if the destination refuses some files, so the checkpoint also names the last entry that it covers.
type loadLog struct {
	to     destination
	dryRun bool // flush writes nothing

	checkpoint effects.Checkpoint // as the destination reports it
	saved      logCheckpoint      // decoded from the text of checkpoint

	entries  []Entry
	upToDate int // how many of the first entries are the same in the table
	stored   int // how many entries the table has

	contiguousFrom int64 // no entry is missing from this Seq to the end of the log
}

// A logCheckpoint is the checkpoint of the log.
type logCheckpoint struct {
	checkpointHeader
	Digest string `json:"digest,omitempty"` // see [job.digest]
	Plan   string `json:"plan,omitempty"`   // the ID of the plan that has the rows of the Started entries
}

// openLog reads the checkpoint of a log. Its entries are read only by [loadLog.read].
func openLog(ctx context.Context, to destination) (_ *loadLog, err error) {
	l := &loadLog{to: to}
	l.checkpoint, err = readSideCheckpoint[Entry](ctx, to, to.logTable, &l.saved)
	return l, err
}

func (l *loadLog) read(ctx context.Context) error {
	if l.checkpoint.Columns == nil {
		return nil
	}
	rows, end, err := l.to.scan(ctx, l.to.logTable, nil)
	if err != nil {
		return err
	}
	defer end()
	if l.hasV1Columns() {
		l.entries, err = readEntries[logRowV1](rows)
	} else {
		l.entries, err = readEntries[logRow](rows)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.to.logTable, err)
	}
	slices.SortFunc(l.entries, func(a, b Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	l.upToDate, l.stored, l.contiguousFrom = len(l.entries), len(l.entries), l.nextSeq()
	for i := len(l.entries) - 1; i >= 0 && l.entries[i].Seq == l.contiguousFrom-1; i-- {
		l.contiguousFrom--
	}
	return nil
}

func readEntries[Row interface{ entry() Entry }](rows *connector.Reader) (entries []Entry, _ error) {
	for row, err := range connector.Rows[Row](rows) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, row.entry())
	}
	return entries, nil
}

// hasV1Columns reports whether the log exists, and lacks the columns that format 2 added.
func (l *loadLog) hasV1Columns() bool {
	return l.checkpoint.Columns != nil && !slices.Contains(l.checkpoint.Columns.Names(), "progress")
}

// nextSeq returns the Seq of the next entry.
func (l *loadLog) nextSeq() int64 {
	if len(l.entries) == 0 {
		return 1
	}
	return l.entries[len(l.entries)-1].Seq + 1
}

// add appends an entry with the next Seq, and returns its index.
func (l *loadLog) add(e Entry) int {
	e.Seq = l.nextSeq()
	e.File, e.Error, e.Detail = sanitize(e.File), sanitize(e.Error), sanitize(e.Detail)
	l.entries = append(l.entries, e)
	return len(l.entries) - 1
}

// removeLast takes back the last n entries, which the next flush deletes if they were written.
func (l *loadLog) removeLast(n int) {
	l.entries = l.entries[:len(l.entries)-n]
	l.upToDate = min(l.upToDate, len(l.entries))
}

// resolve gives the entry at an index its final status, once it is known whether its rows were committed.
func (l *loadLog) resolve(i int, committed bool) {
	e := &l.entries[i]
	switch {
	case !committed:
		e.Status = Interrupted
	case e.Class == Deleted:
		e.Status = Gone
	default:
		e.Status = Loaded
	}
	l.upToDate = min(l.upToDate, i)
}

// flush writes the new and changed entries, together with the log's next checkpoint, in one commit. It
// does not create the log's table only to hold a checkpoint.
func (l *loadLog) flush(ctx context.Context, next logCheckpoint) (err error) {
	next.Format = checkpointFormat
	entriesChanged := l.upToDate < len(l.entries) || l.upToDate < l.stored
	checkpointChanged := next != l.saved && l.checkpoint.Columns != nil
	hasChanged := entriesChanged || checkpointChanged
	if l.dryRun || !hasChanged {
		return nil
	}
	change := effects.ReplaceRows{
		Table: l.to.logTable, Rows: connector.FromSlice(l.entries[l.upToDate:]),
		PrimaryKey: []string{"seq"}, Evolve: l.hasV1Columns(), IfVersion: l.checkpoint.Version,
	}
	if l.upToDate < l.stored { // Replace the stored entries that were revised or removed.
		first := l.nextSeq()
		if l.upToDate < len(l.entries) {
			first = l.entries[l.upToDate].Seq
		}
		change.Where = connector.Ge("seq", first)
	}
	if err := replaceRows(ctx, l.to, change, next); err != nil {
		return err
	}
	l.saved = next
	l.upToDate, l.stored = len(l.entries), len(l.entries)
	l.checkpoint, err = l.to.Checkpoint(ctx, l.to.logTable)
	return err
}
