package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

// A snapshotLister is a connection that can list the snapshots of its tables.
type snapshotLister interface {
	Snapshots(ctx context.Context, table string) ([]formats.Snapshot, error)
}

type snapshotsCommand struct {
	Source string `arg:"" help:"The name of an Iceberg table, or its folder."`
	sourceFlags
	formatFlag
}

type snapshotRow struct {
	ID        int64     `berth:"id"`
	Time      time.Time `berth:"time,timestamp(3)"`
	Operation string    `berth:"operation"`
	Current   bool      `berth:"current"`
	Rows      *int64    `berth:"rows"`
	Files     *int64    `berth:"files"`
	Effect    string    `berth:"effect"`
}

func (c *snapshotsCommand) Run(a *app) error {
	from, err := a.tables.source(c.Source, c.sourceFlags)
	if err != nil {
		return err
	}
	conn, ok := from.conn.(snapshotLister)
	if !ok {
		return fmt.Errorf("%s has no snapshots: its connection does not keep them", c.Source)
	}
	snapshots, err := conn.Snapshots(a.ctx, from.name)
	if err != nil {
		return err
	}
	rows := make([]snapshotRow, len(snapshots))
	for i, s := range snapshots {
		rows[i] = snapshotRow{s.ID, s.Time.Truncate(time.Millisecond), s.Operation, s.Current, s.Rows, s.DataFiles, s.Effect}
	}
	return a.printRows(connector.FromSlice(rows), c.formatFlag)
}

type compactCommand struct {
	Table string `arg:"" help:"The name of an Iceberg table, or its folder under the root."`
	approvalFlags
}

func (c *compactCommand) Run(a *app) error {
	to, err := a.tables.destination(c.Table, nil, nil)
	if err != nil {
		return err
	}
	return a.previewAndApply(to.conn, c.approvalFlags, nil, effects.CompactTable{Table: to.name})
}

type expireCommand struct {
	compactCommand
	OlderThan *time.Duration `placeholder:"AGE" help:"Expire the snapshots that are older than this, such as 36h. The default is the table's own setting, or else five days."`
	Keep      int            `placeholder:"N" help:"Keep the latest N snapshots, however old they are."`
}

func (c *expireCommand) Run(a *app) error {
	if c.Keep < 0 || c.OlderThan != nil && *c.OlderThan < 0 {
		return usagef("--older-than and --keep cannot be negative")
	}
	to, err := a.tables.destination(c.Table, nil, nil)
	if err != nil {
		return err
	}
	expire := effects.ExpireSnapshots{Table: to.name, Keep: c.Keep}
	if c.OlderThan != nil {
		expire.Before = time.Now().Add(-*c.OlderThan)
	}
	return a.previewAndApply(to.conn, c.approvalFlags, nil, expire)
}
