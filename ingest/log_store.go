package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A logbook is the log of a load, with the changes that are yet to be written.
//
// The log is a table of its own, and so cannot commit with the rows. It is written
// ahead: a run logs its files as Started, commits their rows with its own name in
// the table's checkpoint, and then revises the entries. If it is killed, the next
// run revises them by that checkpoint. A run commits several times if the destination
// refuses some files, so the checkpoint also names the last entry that it covers.
type loadLog struct {
	dryRun bool // nothing is written

	to         destination
	checkpoint effects.Checkpoint
	saved      logCheckpoint

	entries  []Entry
	upToDate int // how many of them the table has as they are
	stored   int // how many it has at all

	contiguousFrom int64 // the Seq from which on no entry has been removed
}

// A logNote is the checkpoint of the log.
type logCheckpoint struct {
	checkpointHeader
	Digest string `json:"digest,omitempty"` // of a state of files and tables that leaves nothing to do
	Plan   string `json:"plan,omitempty"`   // that has the rows of the Started entries
}

// openLog reads only the checkpoint.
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

// next returns the Seq of the next entry.
func (l *loadLog) nextSeq() int64 {
	if len(l.entries) == 0 {
		return 1
	}
	return l.entries[len(l.entries)-1].Seq + 1
}

// add returns the place of the new entry.
func (l *loadLog) add(e Entry) int {
	e.Seq, e.File, e.Error, e.Detail = l.nextSeq(), sanitize(e.File), sanitize(e.Error), sanitize(e.Detail)
	l.entries = append(l.entries, e)
	return len(l.entries) - 1
}

// removeLast takes back the last n entries, which the next flush deletes if they were written.
func (l *loadLog) removeLast(n int) {
	l.entries = l.entries[:len(l.entries)-n]
	l.upToDate = min(l.upToDate, len(l.entries))
}

// conclude revises an entry that was Started.
func (l *loadLog) resolve(i int, committed bool) {
	e := &l.entries[i]
	if e.Status = Loaded; !committed {
		e.Status = Interrupted
	} else if e.Class == Deleted {
		e.Status = Gone
	}
	l.upToDate = min(l.upToDate, i)
}

// flush writes what has changed. It makes no log for the sake of a note.
func (l *loadLog) flush(ctx context.Context, note logCheckpoint) (err error) {
	if l.dryRun {
		return nil
	}
	note.Format = checkpointFormat
	if l.upToDate == len(l.entries) && l.upToDate == l.stored && (note == l.saved || l.checkpoint.Columns == nil) {
		return nil
	}
	change := effects.ReplaceRows{Table: l.to.logTable, Rows: connector.FromSlice(l.entries[l.upToDate:]), PrimaryKey: []string{"seq"}, IfVersion: l.checkpoint.Version}
	change.Evolve = l.hasV1Columns()
	if l.upToDate < l.stored {
		first := l.nextSeq()
		if l.upToDate < len(l.entries) {
			first = l.entries[l.upToDate].Seq
		}
		change.Where = connector.Ge("seq", first)
	}
	if err := replaceRows(ctx, l.to, change, note); err != nil {
		return err
	}
	l.saved, l.upToDate, l.stored = note, len(l.entries), len(l.entries)
	l.checkpoint, err = l.to.Checkpoint(ctx, l.to.logTable)
	return err
}
