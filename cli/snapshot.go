package cli

import (
	"errors"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// isIceberg tells whether a path is the folder of an Iceberg table, which needs no extension.
func (a *app) isIceberg(path string) bool {
	conn, path, err := a.locate(path)
	return err == nil && conn.FormatAt(a.ctx, path) == "iceberg"
}

type snapshotsCommand struct {
	Source string `arg:"" help:"A declared Iceberg table, or its folder."`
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
	from, err := a.source(c.Source, c.sourceFlags)
	if err != nil {
		return err
	}
	conn, ok := from.conn.(*local.Conn)
	if !ok {
		return errors.New("only a local Iceberg table has snapshots")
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
	Table string `arg:"" help:"A declared Iceberg table, or its folder under the root."`
	approvalFlags
}

func (c *compactCommand) Run(a *app) error {
	to, err := a.destination(c.Table, nil)
	if err != nil {
		return err
	}
	return a.carryOut(to.conn, c.approvalFlags, nil, effects.CompactTable{Table: to.name})
}

type expireCommand struct {
	compactCommand
	OlderThan *time.Duration `placeholder:"AGE" help:"Expire snapshots older than this, such as 36h; by default the table's own rule, or five days."`
	Keep      int            `placeholder:"N" help:"Spare the latest N, however old."`
}

func (c *expireCommand) Run(a *app) error {
	if c.Keep < 0 || c.OlderThan != nil && *c.OlderThan < 0 {
		return usagef("--older-than and --keep cannot be negative")
	}
	to, err := a.destination(c.Table, nil)
	if err != nil {
		return err
	}
	expire := effects.ExpireSnapshots{Table: to.name, Keep: c.Keep}
	if c.OlderThan != nil {
		expire.Before = time.Now().Add(-*c.OlderThan)
	}
	return a.carryOut(to.conn, c.approvalFlags, nil, expire)
}
