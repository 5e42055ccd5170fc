// Package unittest is a small program that uses Berth. Its tests show how to use package localtest.
// Run them with: go test -v ./examples/unittest
package unittest

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// An Order is a row of the table orders, and of each inbound file.
type Order struct {
	ID     int64
	Status string
}

// Import upserts each inbound file into the table orders, and then archives it.
// It can be run again after a crash: a file is moved only after its rows are stored,
// and upserting them twice does no harm.
func Import(ctx context.Context, conn *local.Conn) error {
	run, err := conn.Begin(ctx, connector.RunOptions{Sources: []string{}})
	if err != nil {
		return err
	}
	defer run.Close()
	for file, err := range connector.ListFiles(ctx, run, "inbound/*.csv") {
		if err != nil {
			return err
		}
		rows, err := run.Read(ctx, connector.Scan{Path: file.Path})
		if err != nil {
			return err
		}
		// Use two plans. In a single plan, the move could succeed although the upsert failed.
		if err := previewAndApply(ctx, conn, effects.UpsertRows{Table: "orders", Rows: rows}); err != nil {
			return err
		}
		if err := previewAndApply(ctx, conn, effects.Move{Path: file.Path, Destination: "archive/" + file.Path, IfVersion: file.Version}); err != nil {
			return err
		}
	}
	return nil
}

func previewAndApply(ctx context.Context, conn *local.Conn, effect effects.Effect) error {
	plan, err := conn.Preview(ctx, effect)
	if err == nil {
		_, err = conn.Apply(ctx, plan)
	}
	return err
}
