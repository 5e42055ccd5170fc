package filescan

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A snapshotKey is all that decides which snapshot a table reads.
type snapshotKey struct {
	path, format string
	at           formats.TimeTravel
}

// A snapshotPin is the snapshot that a Run found, or why there is none to read.
type snapshotPin struct {
	table formats.SnapshotTable
	err   error
}

// PinSnapshot opens a table that has a table format. It returns the same snapshot each time
// for the same clean path or URL.
func (r *Run) PinSnapshot(ctx context.Context, path string, dir formats.Directory, table Table) (formats.SnapshotTable, error) {
	format, _ := table.TableFormat()
	p, err := r.snapshots.Get(snapshotKey{path, format.Name, table.TimeTravel()}, func() (*snapshotPin, error) {
		t, err := format.TableFormat.Open(ctx, dir, table.TimeTravel())
		if err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return &snapshotPin{t, err}, nil
	})
	if err != nil {
		return nil, err
	}
	return p.table, p.err
}

// OpenSnapshot returns a pinned snapshot of table as the source of a scan.
func (r *Run) OpenSnapshot(snapshot formats.SnapshotTable, table Table, origin connector.Origin) *Opened {
	if table.ReadsPast() {
		origin.Root = "" // Rows from the past imply no version, so that they can be put back.
	}
	format, _ := table.TableFormat()
	view := formats.View{Columns: table.Columns, OpenURL: r.openURL}
	return &Opened{Table: ViewOf(snapshot, view), Origin: origin, format: format.Name, snapshot: snapshot, view: view}
}

// filtered returns the table for a scan with a filter, by which a snapshot can skip partitions.
func (o *Opened) filtered(where connector.Filter) formats.Table {
	if o.snapshot == nil {
		return o.Table
	}
	view := o.view
	view.Where = where
	return ViewOf(o.snapshot, view)
}

// ViewOf returns a snapshot as a table whose layout has the declared columns, for [formats.Read] to convert.
func ViewOf(snapshot formats.SnapshotTable, view formats.View) formats.Table {
	return declaredSnapshot{snapshot.WithView(view), view.Columns}
}

type declaredSnapshot struct {
	formats.Table
	columns connector.Columns
}

func (t declaredSnapshot) Layout() formats.Layout {
	layout := t.Table.Layout()
	layout.Options.Columns = t.columns
	return layout
}

// Snapshots lists the snapshots of a table, oldest first.
func (r *Run) Snapshots(ctx context.Context, table Table) ([]formats.Snapshot, error) {
	if !table.HasSnapshots() && !connector.IsURL(table.Path) { // At a URL, only opening it tells.
		return nil, NoSnapshots(table.Path)
	}
	source, err := r.OpenTable(ctx, "", table)
	if err != nil {
		return nil, err
	}
	if source.snapshot == nil {
		return nil, NoSnapshots(table.Path)
	}
	return source.snapshot.Snapshots(), nil
}

// NoSnapshots is the error for a table that would need a table format.
func NoSnapshots(path string) error {
	return connector.Errorf(connector.ErrUnsupported, "%s is not %s, and so has no snapshots", path, ATableOf(TableFormats()...))
}
