// Quickstart makes a small folder, reads a table from it, previews a change,
// applies it, and reads the result. It removes the folder at the end.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

const ordersCSV = `id,customer,status,amount
1,Ada,open,19.99
2,Grace,shipped,250
3,Edsger,open,7.5
`

// An Order is a row of either table.
type Order struct {
	ID       int64   `berth:"id"`
	Customer string  `berth:"customer"`
	Status   string  `berth:"status"`
	Amount   float64 `berth:"amount"`
}

func main() {
	if err := quickstart(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func quickstart(ctx context.Context, w io.Writer) error {
	root, err := os.MkdirTemp("", "berth-quickstart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if err := os.WriteFile(filepath.Join(root, "orders.csv"), []byte(ordersCSV), 0o600); err != nil {
		return err
	}

	conn, err := local.Open(local.Config{Root: root, Tables: map[string]local.Table{
		"orders":      {Path: "orders.csv", Key: []string{"id"}},
		"open_orders": {Path: "out/open_orders.parquet", Key: []string{"id"}},
	}})
	if err != nil {
		return err
	}
	defer conn.Close()

	fmt.Fprintln(w, "1. Read orders.csv")
	if err := printOrders(ctx, w, conn, "orders"); err != nil {
		return err
	}

	fmt.Fprintln(w, "\n2. Preview storing the open orders as Parquet")
	plan, err := previewOpenOrders(ctx, conn)
	if err != nil {
		return err
	}
	fmt.Fprint(w, plan)

	fmt.Fprintln(w, "\n3. Apply the plan")
	outcomes, err := conn.Apply(ctx, plan)
	if err != nil {
		return err
	}
	fmt.Fprintln(w, outcomes[0])

	fmt.Fprintln(w, "\n4. Read the new table")
	return printOrders(ctx, w, conn, "open_orders")
}

// previewOpenOrders returns a plan that stores the open orders in the table open_orders. Nothing changes yet.
func previewOpenOrders(ctx context.Context, conn *local.Conn) (*effects.Plan, error) {
	run, err := conn.Begin(ctx, connector.RunOptions{})
	if err != nil {
		return nil, err
	}
	defer run.Close()
	rows, err := run.Read(ctx, connector.Scan{Source: "orders", Where: connector.Eq("status", "open")})
	if err != nil {
		return nil, err
	}
	return conn.Preview(ctx, effects.StoreRows{Table: "open_orders", Rows: rows})
}

// printOrders begins a Run of its own, since a Run sees tables as they were when it began.
func printOrders(ctx context.Context, w io.Writer, conn *local.Conn, table string) error {
	run, err := conn.Begin(ctx, connector.RunOptions{})
	if err != nil {
		return err
	}
	defer run.Close()
	rows, err := run.Read(ctx, connector.Scan{Source: table})
	if err != nil {
		return err
	}
	for order, err := range connector.Rows[Order](rows) {
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%+v\n", order)
	}
	return nil
}
