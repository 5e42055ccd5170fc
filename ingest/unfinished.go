package ingest

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/ingest/internal/merge"
)

// The reserve is part of the table's checkpoint, so its size has to be bounded. A line
// that is dropped from it counts as complete, and its file fails if it proves not to be.
const (
	reserveLifetime = 30 * 24 * time.Hour
	maxReserveBytes = 16 << 20
)

// unfinishedLines does for one commit of a load with a key what [merge.Reserve] explains.
// It takes back the rows of lines that have proved to be cut short, and prepares for
// taking back those that now end a file with no line break.
type unfinishedLines struct {
	reader *reader
	files  []*file
	rows   stream // of the files

	reserve    *merge.Reserve
	cut        []stamp
	withdrawal *merge.Withdrawal
	incoming   *merge.Unfinished
}

func (r *reader) openUnfinishedLines(files []*file) (u *unfinishedLines, err error) {
	u = &unfinishedLines{reader: r, files: files, rows: r.incoming(files), reserve: merge.NewReserve(r.layout())}
	if r.keepsRows() && r.state.Reserve != nil {
		// The rows no longer fit if a column was renamed or retyped by hand. The
		// reserve is then empty, which is an error only for a file that needs it.
		_ = u.reserve.Load(*r.state.Reserve, r.conformReserve)
	}
	held := map[merge.Stamp]bool{}
	for _, s := range u.reserve.Stamps() {
		held[s] = true
	}
	var cut []merge.Stamp
	for _, f := range files {
		if f.cut == nil || !r.keepsRows() {
			continue
		}
		s := merge.Stamp{File: f.cut.file, LoadedAt: f.cut.loadedAt}
		// A file that is read again from its start needs no reserve. Format 1 had none.
		if !held[s] && f.firstRow > 0 {
			return nil, &fileError{f, invalid("%s was loaded while its last line was cut short, and the load no longer knows which row "+
				"that line replaced; make a full refresh", f.Path)}
		}
		cut, u.cut = append(cut, s), append(u.cut, *f.cut)
	}
	u.withdrawal, err = u.reserve.Withdraw(cut)
	return u, err
}

func (u *unfinishedLines) anyCut() bool { return len(u.cut) > 0 }

// withdrawnRows streams the stored rows that came from cut lines.
func (u *unfinishedLines) withdrawnRows() stream {
	return u.reader.stored(withStamps(u.cut), u.reader.rankingColumns()).through(u.withdrawal.Withdrawn)
}

// offer reads the files into a sink, and notes their unfinished lines.
func (u *unfinishedLines) offer(ctx context.Context, emit sink) error {
	byStamp := make(map[merge.Stamp]*file, len(u.files))
	for _, f := range u.files {
		byStamp[merge.Stamp{File: f.origin, LoadedAt: f.loadedAt.UnixMicro()}] = f
	}
	u.incoming = merge.NewUnfinished(u.reader.layout(), func(s merge.Stamp) bool {
		f := byStamp[s]                                              // The earlier arrivals of a file have none.
		return u.reader.Mode != Replace && f != nil && f.endsMidLine // Replace loads all the files again.
	})
	defer u.incoming.EndFile()
	return u.rows(ctx, func(batch arrow.RecordBatch) error {
		u.incoming.Observe(batch)
		return emit(batch)
	})
}

// updateReserve returns the reserve for the next checkpoint, given the keys that were offered.
func (u *unfinishedLines) updateReserve(ctx context.Context, offered *merge.Keys) (*merge.SavedReserve, error) {
	r := u.reader
	expiry := r.time.Add(-reserveLifetime).UnixMicro()
	u.reserve.Accept(func(s merge.Stamp) bool { return s.LoadedAt < expiry || !r.mayGrow(stamp{s.File, s.LoadedAt}) })
	update, err := u.reserve.Update(u.incoming)
	if err != nil {
		return nil, err
	}
	if update.NeedsStored() {
		where := r.withKeys(update.Filter())
		if r.Mode == History {
			where = r.versionsWithKeys(update.Filter())
		}
		if err := r.stored(where, r.columnNames()).through(u.withdrawal.Remaining)(ctx, update.Stored); err != nil {
			return nil, err
		}
	}
	if needed, err := update.NeedsIncoming(offered); err != nil {
		return nil, err
	} else if needed {
		if err := u.rows(ctx, update.Incoming); err != nil {
			return nil, err
		}
	}
	update.Finish()
	return u.save()
}

// save drops the older half of the lines until the reserve is small enough.
func (u *unfinishedLines) save() (*merge.SavedReserve, error) {
	for {
		saved, err := u.reserve.Save()
		if err != nil || saved == nil || len(saved.Rows) <= maxReserveBytes {
			return saved, err
		}
		if err := u.reserve.DropOlderHalf(); err != nil {
			return nil, err
		}
	}
}
