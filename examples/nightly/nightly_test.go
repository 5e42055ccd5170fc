package main

import (
	"errors"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

const wednesday = "Order ID,Status,Amount\n1,O,9.50\n2,O,20.00\n"

type order struct {
	ID     int64 `berth:"order_id"`
	Status string
}

// runLoad runs the load on a day of March 2026, into an Iceberg table of the fixture, which stands in for the database.
func runLoad(t *testing.T, f *localtest.Fixture, day int) error {
	load := orders
	load.Settle = new(ingest.Duration(0))
	now := func() time.Time { return time.Date(2026, time.March, day, 2, 0, 0, 0, time.UTC) }
	_, err := ingest.Options{Now: now}.Run(t.Context(), f.Conn, f.Conn, load)
	return err
}

func TestAWorkbookUpdatesWhatACSVFileBrought(t *testing.T) {
	f := localtest.New(t, local.Config{}, localtest.Files{"inbound/orders_2026-03-25.csv": wednesday})
	if err := runLoad(t, f, 26); err != nil {
		t.Fatal(err)
	}
	f.WantFiles("**/*.csv", localtest.Files{"archive/20260326T020000.000000Z/inbound/orders_2026-03-25.csv": wednesday})

	type row struct {
		ID     int64   `berth:"Order ID"`
		Status string  `berth:"Status"`
		Amount float64 `berth:"Amount"`
	}
	plan, err := f.Preview(t.Context(), effects.WriteFile{Path: "inbound/orders_2026-03-26.xlsx", Rows: connector.FromSlice([]row{{2, "S", 20}, {3, "O", 1.25}})})
	if err == nil {
		_, err = f.Apply(t.Context(), plan)
	}
	if err := errors.Join(err, runLoad(t, f, 27)); err != nil {
		t.Fatal(err)
	}
	localtest.WantRows(f, "orders", []order{{1, "open"}, {2, "shipped"}, {3, "open"}})
	f.WantFiles("inbound/*", nil)
}

func TestABadFileStaysInbound(t *testing.T) {
	bad := localtest.Files{"inbound/orders_2026-03-24.csv": "Order ID,Status,Amount\n7,O,ask Sales\n"}
	f := localtest.New(t, local.Config{}, localtest.Files{"inbound/orders_2026-03-25.csv": wednesday})
	f.Write(bad)
	if err := runLoad(t, f, 26); !errors.Is(err, connector.ErrParse) {
		t.Errorf("got %v", err)
	}
	localtest.WantRows(f, "orders", []order{{1, "open"}, {2, "open"}})
	f.WantFiles("inbound/*", bad)
}
