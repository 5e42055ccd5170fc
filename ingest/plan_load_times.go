package ingest

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// A full refresh reads all files in one run. If all their rows got the time of that run, the order of
// the paths would decide between the rows of a key, and an older row could replace a newer one. So in a
// load with a key, each row that was loaded before keeps its load time. The log has that time for each
// part of a file.

// An arrival says when the rows of a file from FirstRow on were first loaded. Rejected rows count too.
type arrival struct {
	FirstRow int64 `json:"first_row,omitempty"`
	LoadedAt int64 `json:"loaded_at"` // in microseconds since 1970

	path string // the path that the file had at that time; it is not logged
}

// restoreLoadTimes sets the arrivals of each file of a full refresh.
func (p *planner) restoreLoadTimes(ctx context.Context) error {
	if !p.cfg.opts.FullRefresh || len(p.cfg.Key) == 0 || p.cfg.Mode == Replace || p.table.saved.Mode == Replace {
		return nil
	}
	err := forEachFile(ctx, p.files.all, func(f *file) error {
		if f.isPending() {
			f.arrivals = p.arrivalsOf(ctx, f)
		}
		return nil
	})
	keepOrderOfRenamedFiles(p.files.all)
	for _, f := range p.files.all {
		if len(f.arrivals) > 0 {
			f.loadedAt = time.UnixMicro(f.arrivals[len(f.arrivals)-1].LoadedAt).UTC()
		}
	}
	return err
}

// keepOrderOfRenamedFiles keeps the order of rows whose files have since been renamed. A full refresh
// writes the present paths to _file, and those may sort differently from the old paths. To make up for
// that, this function moves load times later by microseconds. See [stamp.compare].
func keepOrderOfRenamedFiles(files []*file) {
	type renamed struct {
		*arrival
		presentPath string
	}
	var all []renamed
	for _, f := range files {
		for i := range f.arrivals {
			all = append(all, renamed{&f.arrivals[i], f.arrivalPath})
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
func (p *planner) arrivalsOf(ctx context.Context, f *file) (arrivals []arrival) {
	compared := *f // compare must not change f, which a full refresh reads from its start.
	compared.previous = cmp.Or(f.previous, p.state.archived[f.Path])
	if compared.previous == nil {
		return nil
	}
	if compared.isKnownUnchanged(p.cfg.spec) {
		compared.Class = Unchanged
	} else if err := p.compare(ctx, &compared); err != nil {
		return nil // If the file cannot be read, loading it reports that.
	}
	if compared.continues != nil {
		arrivals = []arrival{{FirstRow: compared.firstRow, LoadedAt: p.timeOfNewRows(f).UnixMicro(), path: f.arrivalPath}}
	} else if compared.Class != Unchanged {
		return nil
	}
	for earlier := compared.previous.lastPart; earlier != nil; earlier = earlier.previous {
		// Skip a part whose rows have all been read again by a later part.
		if len(arrivals) == 0 || earlier.firstRow < arrivals[len(arrivals)-1].FirstRow {
			arrivals = append(arrivals, arrival{FirstRow: earlier.firstRow, LoadedAt: earlier.loadedAt, path: earlier.file})
		}
	}
	slices.Reverse(arrivals)
	return arrivals
}

// timeOfNewRows returns the load time of the rows that a file has gained since the last run.
func (p *planner) timeOfNewRows(f *file) time.Time {
	if f.loadedAt.Before(p.run.time) { // The file is archived, and loadedAt is the time of the run that archived it.
		return p.run.time
	}
	return f.loadedAt
}
