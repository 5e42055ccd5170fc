// Approve previews two changes and saves their plan as JSON. It then opens a new connection,
// as another process might on another day, and applies only the change that was approved.
// It works in a temporary folder, which it removes at the end.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

const ordersCSV = `id,customer,status
1,Ada,open
2,Grace,cancelled
3,Edsger,open
`

func main() {
	if err := example(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func example(ctx context.Context, w io.Writer) error {
	root, err := os.MkdirTemp("", "berth-approve-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	orders := filepath.Join(root, "orders.csv")
	if err := os.WriteFile(orders, []byte(ordersCSV), 0o600); err != nil {
		return err
	}
	config := local.Config{Root: root, Tables: map[string]local.Table{"orders": {Path: "orders.csv", Key: []string{"id"}}}}

	saved, err := propose(ctx, config) // The JSON could go into a file, a ticket or a queue.
	if err != nil {
		return err
	}
	if err := approve(ctx, w, config, saved, "drop-cancelled"); err != nil {
		return err
	}
	content, err := os.ReadFile(orders)
	fmt.Fprintf(w, "\norders.csv is now:\n%s", content)
	return err
}

// propose previews two changes, and returns their plan as JSON. Nothing changes yet.
func propose(ctx context.Context, config local.Config) ([]byte, error) {
	conn, err := local.Open(config)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	plan, err := conn.Preview(ctx,
		effects.DeleteRows{ID: "drop-cancelled", Table: "orders", Where: connector.Eq("status", "cancelled")},
		effects.WriteFile{ID: "announce", Path: "outbox/notice.txt", Content: strings.NewReader("Cancelled orders are gone.\n")},
	)
	if err != nil {
		return nil, err
	}
	return json.Marshal(plan)
}

// approve shows a saved plan, and applies the items with these IDs. Apply does exactly what the
// plan shows, or nothing. It refuses a plan that was edited, and a table that has changed since Preview.
func approve(ctx context.Context, w io.Writer, config local.Config, saved []byte, ids ...string) error {
	var plan effects.Plan
	if err := json.Unmarshal(saved, &plan); err != nil {
		return err
	}
	fmt.Fprintln(w, plan)
	approved, err := plan.Select(ids...)
	if err != nil {
		return err
	}

	conn, err := local.Open(config)
	if err != nil {
		return err
	}
	defer conn.Close()
	outcomes, err := conn.Apply(ctx, approved)
	for _, outcome := range outcomes {
		fmt.Fprintln(w, outcome)
	}
	if err != nil {
		return err
	}
	return conn.Discard(ctx, &plan) // This removes the staged files of the items that were not approved.
}
