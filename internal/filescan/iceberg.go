package filescan

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/iceberg"
)

// A snapshotKey is all that decides which snapshot an entry reads.
type snapshotKey struct {
	path    string
	options iceberg.Options
}

// A snapshotPin is the snapshot that a Run found, or why there is none to read.
type snapshotPin struct {
	table *iceberg.Table
	err   error
}

// PinSnapshot returns the same snapshot each time for a clean path or URL.
func (r *Run) PinSnapshot(ctx context.Context, path string, folder iceberg.Folder, table Table) (*iceberg.Table, error) {
	p, err := r.snapshots.Get(snapshotKey{path, table.IcebergOptions()}, func() (*snapshotPin, error) {
		t, err := iceberg.Open(ctx, folder, table.IcebergOptions())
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

// OpenIceberg returns a snapshot as the source of a scan.
func (r *Run) OpenIceberg(snapshot *iceberg.Table, table Table, origin connector.Origin) *Opened {
	if table.IcebergOptions() != (iceberg.Options{}) {
		origin.Root = "" // Rows from the past imply no version, so that they can be put back.
	}
	return &Opened{Table: snapshot.Reaching(r.openURL).For(table.Columns, nil), Origin: origin, format: Iceberg}
}

// filtered tells an Iceberg table the filter of a scan, by which it skips buckets.
func (o *Opened) filtered(where connector.Filter) formats.Table {
	t, ok := o.Table.(*iceberg.Table)
	if !ok {
		return o.Table
	}
	return t.For(t.Layout().Options.Columns, where)
}

// Snapshots lists those of an Iceberg table, oldest first.
func (r *Run) Snapshots(ctx context.Context, table Table) ([]iceberg.Snapshot, error) {
	if !table.IsIceberg() && !connector.IsURL(table.Path) { // At a URL, only opening it tells.
		return nil, NoSnapshots(table.Path)
	}
	source, err := r.OpenTable(ctx, "", table)
	if err != nil {
		return nil, err
	} else if t, ok := source.Table.(*iceberg.Table); ok {
		return t.Snapshots(), nil
	}
	return nil, NoSnapshots(table.Path)
}

// NoSnapshots is the error for a table that had to be an Iceberg table.
func NoSnapshots(path string) error {
	return connector.Errorf(connector.ErrUnsupported, "%s is not an Iceberg table, and so has no snapshots", path)
}
