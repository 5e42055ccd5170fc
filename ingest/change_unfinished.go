package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest/internal/merge"
)

// The undo log is part of the table's checkpoint, so its size has to be bounded. A line that is dropped
// from it counts as complete. If that line later proves to have been cut short, its file fails.
const (
	undoLogLifetime = 30 * 24 * time.Hour
	maxUndoLogBytes = 16 << 20
)

// unfinishedLines keeps the [merge.UndoLog] of a load with a key up to date through one commit.
// It takes back the rows of lines that have proved to be cut short. It also records what is
// needed to take back the lines that now end a file with no line break.
type unfinishedLines struct {
	view  *tableView
	files []*file

	undoLog    *merge.UndoLog
	cut        []stamp // the stamps of the lines that have proved to be cut short
	withdrawal *merge.Withdrawal
	incoming   *merge.Unfinished // set by readFiles
}

// openUnfinishedLines loads the table's undo log, and withdraws the lines that files prove to have been cut short.
func (v *tableView) openUnfinishedLines(files []*file) (u *unfinishedLines, err error) {
	u = &unfinishedLines{view: v, files: files, undoLog: merge.NewUndoLog(v.mergeLayout())}
	if v.table.keepsRows() && v.table.saved.UndoLog != nil {
		// The rows no longer fit if a column was renamed or retyped by hand. The
		// undo log is then empty, which is an error only for a file that needs it.
		_ = u.undoLog.Load(*v.table.saved.UndoLog, v.conformUndoRows)
	}
	canUndo := map[merge.Stamp]bool{}
	for _, s := range u.undoLog.Stamps() {
		canUndo[s] = true
	}
	var cut []merge.Stamp
	for _, f := range files {
		if f.cutLine == nil || !v.table.keepsRows() {
			continue
		}
		s := f.cutLine.forMerge()
		// A file that is read again from its start needs no undo log. Format 1 had none.
		if !canUndo[s] && f.firstRow > 0 {
			return nil, &fileError{f, invalid("%s was loaded while its last line was cut short, and the load no longer knows which row "+
				"that line replaced; make a full refresh", f.Path)}
		}
		cut = append(cut, s)
		u.cut = append(u.cut, *f.cutLine)
	}
	u.withdrawal, err = u.undoLog.Withdraw(cut)
	return u, err
}

func (u *unfinishedLines) anyCut() bool { return len(u.cut) > 0 }

// withdrawnRows streams the stored rows that came from cut lines.
func (u *unfinishedLines) withdrawnRows() stream {
	return u.view.storedRows(withStamps(u.cut), u.view.rankingColumns()).through(u.withdrawal.Withdrawn)
}

// remainingRows is [tableView.storedRows] without the rows that came from cut lines.
func (u *unfinishedLines) remainingRows(where connector.Filter, columns []string) stream {
	return u.view.storedRows(where, columns).through(u.withdrawal.Remaining)
}

// readFiles passes the rows of the files to emit, and meanwhile collects their unfinished lines.
func (u *unfinishedLines) readFiles(ctx context.Context, rows stream, emit sink) error {
	byStamp := make(map[merge.Stamp]*file, len(u.files))
	for _, f := range u.files {
		byStamp[f.stamp().forMerge()] = f
	}
	u.incoming = merge.NewUnfinished(u.view.mergeLayout(), func(s merge.Stamp) bool {
		if u.view.cfg.Mode == Replace { // It loads all the files again, and so never has to undo a line.
			return false
		}
		f := byStamp[s] // This is nil for rows that keep an earlier load time in a full refresh.
		return f != nil && f.endsMidLine
	})
	defer u.incoming.EndFile()
	return rows(ctx, func(batch arrow.RecordBatch) error {
		u.incoming.Observe(batch)
		return emit(batch)
	})
}

// updateUndoLog returns the undo log for the next checkpoint. rows are the incoming rows, and incomingKeys
// their keys. isFinal reports whether an unfinished line of an earlier run can no longer be continued.
func (u *unfinishedLines) updateUndoLog(ctx context.Context, rows stream, incomingKeys *merge.Keys, isFinal func(merge.Stamp) bool) (*merge.SavedUndoLog, error) {
	u.undoLog.MarkComplete(isFinal)
	update, err := u.undoLog.Update(u.incoming)
	if err != nil {
		return nil, err
	}
	if update.NeedsStored() {
		where := u.view.withKeys(update.Filter())
		if u.view.cfg.Mode == History {
			where = u.view.versionsWithKeys(update.Filter())
		}
		if err := u.remainingRows(where, u.view.columnNames())(ctx, update.AddStored); err != nil {
			return nil, err
		}
	}
	if needed, err := update.NeedsIncoming(incomingKeys); err != nil {
		return nil, err
	} else if needed {
		if err := rows(ctx, update.AddIncoming); err != nil {
			return nil, err
		}
	}
	update.Finish()
	return u.save()
}

// save encodes the undo log. It drops the older half of the lines until the result is small enough.
func (u *unfinishedLines) save() (*merge.SavedUndoLog, error) {
	for {
		saved, err := u.undoLog.Save()
		if err != nil || saved == nil || len(saved.Rows) <= maxUndoLogBytes {
			return saved, err
		}
		if err := u.undoLog.DropOlderHalf(); err != nil {
			return nil, err
		}
	}
}

// finalLines returns a function that reports whether the unfinished line with a stamp can no longer
// be continued, because the line is too old or its file is no longer tracked.
func (b *changeBuilder) finalLines() func(merge.Stamp) bool {
	expiry := b.run.time.Add(-undoLogLifetime).UnixMicro()
	mayGrow := sync.OnceValue(func() map[stamp]bool { return b.state.unfinishedStamps(b.files.all) })
	return func(s merge.Stamp) bool {
		return s.LoadedAt < expiry || !mayGrow()[stamp{s.File, s.LoadedAt}]
	}
}
