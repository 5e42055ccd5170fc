package filescan

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A snapshotKey is everything that decides which snapshot a table reads.
type snapshotKey struct {
	path, format string
	at           formats.TimeTravel
}

// A snapshotPin is the outcome of opening a table. A failure is remembered too, so that a table that
// was missing does not appear partway through a run.
type snapshotPin struct {
	table formats.SnapshotTable
	err   error
}

// PinSnapshot opens a table that declares a table format. path is the clean path or URL of dir.
// Within a run, the same path and time travel always give the same snapshot.
func (r *Run) PinSnapshot(ctx context.Context, path string, dir formats.Directory, table TableConfig) (formats.SnapshotTable, error) {
	format, _ := table.TableFormat()
	key := snapshotKey{path: path, format: format.Name, at: table.TimeTravel()}
	pin, err := r.snapshots.Get(key, func() (*snapshotPin, error) {
		snapshot, err := format.TableFormat.Open(ctx, dir, key.at)
		if err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx) // Cancellation says nothing about the table, so it is not pinned.
		}
		return &snapshotPin{table: snapshot, err: err}, nil
	})
	if err != nil {
		return nil, err
	}
	return pin.table, pin.err
}

// OpenSnapshot returns a pinned snapshot of table as the source of a scan.
func (r *Run) OpenSnapshot(snapshot formats.SnapshotTable, table TableConfig, origin connector.Origin) *ScanSource {
	if table.HasTimeTravel() {
		// Writing rows back to the table that they came from normally requires it to be still at the
		// version that was read. That would make it impossible to restore rows from an old snapshot.
		// An origin without a Root is exempt from that check.
		origin.Root = ""
	}
	format, _ := table.TableFormat()
	view := formats.View{Columns: table.Columns, OpenURL: r.openURL}
	return &ScanSource{Table: ApplyView(snapshot, view), Origin: origin, format: format.Name, snapshot: snapshot, view: view}
}

// tableForFilter returns the table to scan with a filter. A snapshot is told the filter, so that it
// can skip partitions.
func (s *ScanSource) tableForFilter(where connector.Filter) formats.Table {
	if s.snapshot == nil {
		return s.Table
	}
	view := s.view
	view.Where = where
	return ApplyView(s.snapshot, view)
}

// ApplyView applies a view to a snapshot. The layout of the result has the view's declared columns,
// so that [formats.Read] converts to their types.
func ApplyView(snapshot formats.SnapshotTable, view formats.View) formats.Table {
	return tableWithDeclaredColumns{Table: snapshot.WithView(view), columns: view.Columns}
}

type tableWithDeclaredColumns struct {
	formats.Table
	columns connector.Columns
}

func (t tableWithDeclaredColumns) Layout() formats.Layout {
	layout := t.Table.Layout()
	layout.Options.Columns = t.columns
	return layout
}

// Snapshots lists the snapshots of a table, oldest first.
func (r *Run) Snapshots(ctx context.Context, table TableConfig) ([]formats.Snapshot, error) {
	// The format of a table at a URL may be detected only when the table is opened.
	if !table.HasSnapshots() && !connector.IsURL(table.Path) {
		return nil, NoSnapshotsError(table.Path)
	}
	source, err := r.OpenTable(ctx, "", table)
	if err != nil {
		return nil, err
	}
	if source.snapshot == nil {
		return nil, NoSnapshotsError(table.Path)
	}
	return source.snapshot.Snapshots(), nil
}

// NoSnapshotsError returns the error for asking about the snapshots of a table that has no table format.
func NoSnapshotsError(path string) error {
	return connector.Errorf(connector.ErrUnsupported, "%s is not %s, and so has no snapshots", path, TableNoun(TableFormats()...))
}
