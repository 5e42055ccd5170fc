package connector_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/iofs"
)

// beginRun returns a Run that can read the file orders.csv.
func beginRun(ctx context.Context) connector.Run {
	const orders = "id,status,placed\n1,open,2024-03-01\n2,paid,2024-03-02\n3,open,\n"
	conn, err := iofs.Open(fstest.MapFS{"orders.csv": {Data: []byte(orders)}}, iofs.Config{})
	if err != nil {
		log.Fatal(err)
	}
	run, err := conn.Begin(ctx, connector.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	return run
}

// Maps suit a program that does not know the columns, such as one that serves rows as JSON.
func ExampleCollect() {
	ctx := context.Background()
	run := beginRun(ctx)
	defer run.Close()

	orders, err := connector.Collect[map[string]any](ctx, run, connector.Scan{Path: "orders.csv", Where: connector.Eq("status", "open")})
	if err != nil {
		log.Fatal(err)
	}
	text, err := json.Marshal(orders)
	fmt.Println(string(text), err)
	// Output: [{"id":1,"placed":"2024-03-01","status":"open"},{"id":3,"placed":null,"status":"open"}] <nil>
}

func ExampleCount() {
	ctx := context.Background()
	run := beginRun(ctx)
	defer run.Close()

	fmt.Println(connector.Count(ctx, run, connector.Scan{Path: "orders.csv", Where: connector.Eq("status", "open")}))
	// Output: 2 <nil>
}
