package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/ingest/internal/merge"
)

// The reserve is part of the table's checkpoint, so its size has to be bounded. A line
// that is dropped from it counts as complete, and its file fails if it proves not to be.
const (
	undoLogLifetime = 30 * 24 * time.Hour
	maxUndoLogBytes = 16 << 20
)

// unfinishedLines does for one commit of a load with a key what [merge.Reserve] explains.
// It takes back the rows of lines that have proved to be cut short, and prepares for
// taking back those that now end a file with no line break.
type unfinishedLines struct {
	view  *tableView
	files []*file

	undoLog    *merge.Reserve
	cut        []stamp
	withdrawal *merge.Withdrawal
	incoming   *merge.Unfinished
}

func (v *tableView) openUnfinishedLines(files []*file) (u *unfinishedLines, err error) {
	u = &unfinishedLines{view: v, files: files, undoLog: merge.NewReserve(v.mergeLayout())}
	if v.table.keepsRows() && v.table.saved.UndoLog != nil {
		// The rows no longer fit if a column was renamed or retyped by hand. The
		// reserve is then empty, which is an error only for a file that needs it.
		_ = u.undoLog.Load(*v.table.saved.UndoLog, v.conformUndoRows)
	}
	held := map[merge.Stamp]bool{}
	for _, s := range u.undoLog.Stamps() {
		held[s] = true
	}
	var cut []merge.Stamp
	for _, f := range files {
		if f.cutLine == nil || !v.table.keepsRows() {
			continue
		}
		s := merge.Stamp{File: f.cutLine.file, LoadedAt: f.cutLine.loadedAt}
		// A file that is read again from its start needs no reserve. Format 1 had none.
		if !held[s] && f.firstRow > 0 {
			return nil, &fileError{f, invalid("%s was loaded while its last line was cut short, and the load no longer knows which row "+
				"that line replaced; make a full refresh", f.Path)}
		}
		cut, u.cut = append(cut, s), append(u.cut, *f.cutLine)
	}
	u.withdrawal, err = u.undoLog.Withdraw(cut)
	return u, err
}

func (u *unfinishedLines) anyCut() bool { return len(u.cut) > 0 }

// withdrawnRows streams the stored rows that came from cut lines.
func (u *unfinishedLines) withdrawnRows() stream {
	return u.view.storedRows(withStamps(u.cut), u.view.rankingColumns()).through(u.withdrawal.Withdrawn)
}

// offer reads the files into a sink, and notes their unfinished lines.
func (u *unfinishedLines) readFiles(ctx context.Context, rows stream, emit sink) error {
	byStamp := make(map[merge.Stamp]*file, len(u.files))
	for _, f := range u.files {
		byStamp[merge.Stamp{File: f.arrivalPath, LoadedAt: f.loadedAt.UnixMicro()}] = f
	}
	u.incoming = merge.NewUnfinished(u.view.mergeLayout(), func(s merge.Stamp) bool {
		f := byStamp[s]                                                // The earlier arrivals of a file have none.
		return u.view.cfg.Mode != Replace && f != nil && f.endsMidLine // Replace loads all the files again.
	})
	defer u.incoming.EndFile()
	return rows(ctx, func(batch arrow.RecordBatch) error {
		u.incoming.Observe(batch)
		return emit(batch)
	})
}

// updateReserve returns the reserve for the next checkpoint, given the keys that were offered.
func (u *unfinishedLines) updateUndoLog(ctx context.Context, rows stream, offered *merge.Keys, isFinal func(merge.Stamp) bool) (*merge.SavedReserve, error) {
	u.undoLog.Accept(isFinal)
	update, err := u.undoLog.Update(u.incoming)
	if err != nil {
		return nil, err
	}
	if update.NeedsStored() {
		where := u.view.withKeys(update.Filter())
		if u.view.cfg.Mode == History {
			where = u.view.versionsWithKeys(update.Filter())
		}
		if err := u.view.storedRows(where, u.view.columnNames()).through(u.withdrawal.Remaining)(ctx, update.Stored); err != nil {
			return nil, err
		}
	}
	if needed, err := update.NeedsIncoming(offered); err != nil {
		return nil, err
	} else if needed {
		if err := rows(ctx, update.Incoming); err != nil {
			return nil, err
		}
	}
	update.Finish()
	return u.save()
}

// save drops the older half of the lines until the reserve is small enough.
func (u *unfinishedLines) save() (*merge.SavedReserve, error) {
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
// go on, because it is too old or its file is no longer tracked.
func (b *changeBuilder) finalLines() func(merge.Stamp) bool {
	expiry := b.run.time.Add(-undoLogLifetime).UnixMicro()
	mayGrow := sync.OnceValue(func() map[stamp]bool { return b.state.unfinishedStamps(b.files.all) })
	return func(s merge.Stamp) bool {
		return s.LoadedAt < expiry || !mayGrow()[stamp{s.File, s.LoadedAt}]
	}
}
