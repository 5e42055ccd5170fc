package ingest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A full refresh reads all files in one run. If all their rows got the time of that run, the order of
// paths would decide between the rows of a key, and an older row could replace a newer one. So in a load
// with a key, each row that was loaded before keeps its load time, which the log has for each part of a file.

// An arrival says when the rows of a file from FirstRow on were first loaded. Rejected rows count too.
type arrival struct {
	FirstRow int64 `json:"first_row,omitempty"`
	LoadedAt int64 `json:"loaded_at"` // in microseconds since 1970

	path string // that the file had then; it is not logged
}

// recallArrivals finds out, for each file of a full refresh, when its rows first arrived.
func (t *table) recallArrivals(ctx context.Context) error {
	if !t.opts.FullRefresh || len(t.Key) == 0 || t.Mode == Replace || t.state.Mode == Replace {
		return nil
	}
	err := parallel.InOrder(ctx, t.files, func(f *file) (struct{}, error) {
		if f.Status == "" {
			f.arrivals = t.arrivalsOf(ctx, f)
		}
		return struct{}{}, nil
	}, nil, nil)
	keepOrderOfRenamedFiles(t.files)
	for _, f := range t.files {
		if len(f.arrivals) > 0 {
			f.loadedAt = time.UnixMicro(f.arrivals[len(f.arrivals)-1].LoadedAt).UTC()
		}
	}
	return err
}

// keepOrderOfRenamedFiles moves arrivals by microseconds where the files of one run have since
// been given names that sort in another order. A refresh stamps rows with the present names.
func keepOrderOfRenamedFiles(files []*file) {
	type renamed struct {
		*arrival
		presentPath string
	}
	var all []renamed
	for _, f := range files {
		for i := range f.arrivals {
			all = append(all, renamed{&f.arrivals[i], f.origin})
		}
	}
	slices.SortStableFunc(all, func(a, b renamed) int { return stamp{a.path, a.LoadedAt}.compare(stamp{b.path, b.LoadedAt}) })
	var previous stamp
	for _, a := range all {
		previous = stamp{a.presentPath, a.LoadedAt}.after(previous)
		a.LoadedAt = previous.loadedAt
	}
}

// arrivalsOf returns the arrivals of a file in the order of its rows, or nil if it is new or was rewritten.
func (t *table) arrivalsOf(ctx context.Context, f *file) (arrivals []arrival) {
	compared := *f
	if compared.earlier = cmp.Or(f.earlier, t.archived[f.Path]); compared.earlier == nil {
		return nil
	}
	if t.isKnown(&compared) {
		compared.Class = Unchanged
	} else if t.compare(ctx, &compared) != nil {
		return nil // If the file cannot be read, loading it reports that.
	}
	if compared.continues != nil {
		arrivals = []arrival{{compared.firstRow, t.timeOfNewRows(f).UnixMicro(), f.origin}}
	} else if compared.Class != Unchanged {
		return nil
	}
	for p := compared.earlier.last; p != nil; p = p.previous {
		if len(arrivals) == 0 || p.firstRow < arrivals[len(arrivals)-1].FirstRow {
			arrivals = append(arrivals, arrival{p.firstRow, p.loadedAt, p.file})
		}
	}
	slices.Reverse(arrivals)
	return arrivals
}

// timeOfNewRows returns the load time of the rows that a file has gained since the last run.
func (t *table) timeOfNewRows(f *file) time.Time {
	if f.loadedAt.Before(t.time) { // That is the time at which it was archived.
		return t.time
	}
	return f.loadedAt
}

// partsOf returns the last part of a file that was loaded with its arrivals, given how many rows that took.
func partsOf(path string, arrivals []arrival, rows int64) (last *part) {
	for _, a := range arrivals {
		if last != nil {
			last.rowsSoFar = min(rows, a.FirstRow)
		}
		last = &part{stamp: stamp{path, a.LoadedAt}, firstRow: a.FirstRow, rowsSoFar: rows, previous: last}
	}
	return last
}

// withArrivalTimes returns a sink for the rows of a file that passes them on with the load times of
// their arrivals. It splits a batch where the time changes, so that each batch has one stamp.
func (r *reader) withArrivalTimes(f *file, counter *rowCounter, emit sink) sink {
	if len(f.arrivals) < 2 {
		return emit
	}
	remaining, emitted := f.arrivals, int64(0)
	return func(batch arrow.RecordBatch) error {
		for start := int64(0); start < batch.NumRows(); {
			count, loadedAt := batch.NumRows()-start, remaining[0].LoadedAt
			if len(remaining) > 1 {
				count = min(count, counter.goodRowsBefore(remaining[1].FirstRow)-emitted)
			}
			if count <= 0 {
				remaining = remaining[1:]
				continue
			}
			if err := r.emitLoadedAt(batch, start, start+count, loadedAt, emit); err != nil {
				return err
			}
			start, emitted = start+count, emitted+count
		}
		return nil
	}
}

// emitLoadedAt gives emit some rows of a batch, with another load time.
func (r *reader) emitLoadedAt(batch arrow.RecordBatch, start, end, loadedAt int64, emit sink) error {
	slice := batch.NewSlice(start, end)
	defer slice.Release()
	columns, i := slices.Clone(slice.Columns()), r.indexOf(LoadedAtColumn)
	columns[i] = repeat(r.schema.Field(i).Type, loadedAt, int(end-start))
	rows := array.NewRecordBatch(r.schema, columns, end-start)
	defer rows.Release()
	return emit(rows)
}
