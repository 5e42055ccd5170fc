package ingest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// A change is what one commit does to a table: it deletes the rows that match a
// filter, if there is one, and adds those that its steps emit.
type change struct {
	where connector.Filter
	steps []step
}

type step func(context.Context, sink) error

// change works out what files that have arrived, and others that are deleted, do to the table.
func (r *reader) change(ctx context.Context, files, deleted []*file) (change, error) {
	for _, f := range files {
		if f.cut != nil { // All rows with the stamp are withdrawn, so all are read again.
			f.firstRow = f.continues.last.firstRow
		}
	}
	superseded := rowsOf(files)
	incoming := func(ctx context.Context, emit sink) error { return r.read(ctx, files, emit, stop) }
	switch {
	case r.Mode == History:
		return r.mergeVersions(ctx, incoming, superseded)
	case len(r.Key) > 0:
		return r.mergeLatest(ctx, incoming, superseded)
	case r.Mode == Mirror:
		gone := rowsOf(deleted)
		return change{either(superseded, gone), []step{r.stored(gone).through(markDeleted), incoming}}, nil
	}
	return change{superseded, []step{incoming}}, nil
}

// rowsOf is true of the rows that files supersede.
func rowsOf(files []*file) connector.Filter {
	byRun := map[int64][]string{}
	for _, f := range files {
		for _, s := range f.supersedes {
			byRun[s.loadedAt] = append(byRun[s.loadedAt], s.file)
		}
		if f.cut != nil {
			byRun[f.cut.loadedAt] = append(byRun[f.cut.loadedAt], f.cut.file)
		}
	}
	var terms []connector.Filter
	for _, run := range slices.Sorted(maps.Keys(byRun)) {
		terms = append(terms, connector.And(connector.Eq(LoadedAtColumn, time.UnixMicro(run).UTC()), connector.In(FileColumn, byRun[run]...)))
	}
	return either(terms...)
}

// either is [connector.Or] where nil stands for no rows.
func either(terms ...connector.Filter) connector.Filter {
	if terms = slices.DeleteFunc(terms, func(f connector.Filter) bool { return f == nil }); len(terms) == 0 {
		return nil
	}
	return connector.Or(terms...)
}

// except is true where all is, but for the rows of some deliveries.
func except(all, deliveries connector.Filter) connector.Filter {
	if all == nil || deliveries == nil {
		return all
	}
	return connector.And(all, connector.Or(connector.Not(deliveries), connector.IsNull(FileColumn), connector.IsNull(LoadedAtColumn)))
}

// A transform is lent a batch, and returns one that its caller releases.
type transform func(arrow.RecordBatch) (arrow.RecordBatch, error)

func (s step) through(t transform) step {
	return func(ctx context.Context, emit sink) error { return s(ctx, emit.after(t)) }
}

func (emit sink) after(t transform) sink {
	return func(batch arrow.RecordBatch) error {
		out, err := t(batch)
		if err != nil {
			return err
		}
		defer out.Release()
		return emit(out)
	}
}

func drain(arrow.RecordBatch) error { return nil }
