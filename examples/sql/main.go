// Sql totals some orders with SQL, and then has a Go function classify customers
// into a new table. It works in a temporary folder, which it removes at the end.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing/fstest"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/query"
)

var files = fstest.MapFS{
	"orders.csv":    {Data: []byte("id,customer_id,status,cents\n1,1,open,550\n2,2,open,10000\n3,1,open,25\n4,1,paid,700\n")},
	"customers.csv": {Data: []byte("id,name,notes\n1,Ada,buys a box a week\n2,Bo,buys by the pallet\n3,Cy,\n")},
}

const totals = `
FROM 'orders.csv' AS o
JOIN 'customers.csv' AS c ON o.customer_id = c.id
|> WHERE o.status = @status
|> AGGREGATE SUM(o.cents) AS cents GROUP BY c.name
|> ORDER BY cents DESC`

const classify = `
FROM 'customers.csv'
|> INFER segment INPUT (notes) AS seg
|> WHERE seg.outcome = 'ok'
|> SELECT id, seg.value AS segment
|> CREATE TABLE local.segments`

// segment is the task that INFER calls for each customer. notes is nil for a NULL.
func segment(_ context.Context, notes *string) (string, error) {
	switch {
	case notes == nil:
		return "", errors.New("there are no notes")
	case strings.Contains(*notes, "pallet"):
		return "trade", nil
	}
	return "retail", nil
}

func main() {
	if err := example(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func example(ctx context.Context, w io.Writer) error {
	root, err := os.MkdirTemp("", "berth-sql-example-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if err := os.CopyFS(root, files); err != nil {
		return err
	}
	conn, err := local.Open(local.Config{Root: root})
	if err != nil {
		return err
	}
	defer conn.Close()
	opts := query.Options{
		Connections: connector.Connections{"local": conn},
		Params:      query.Params{"status": "open"},
		Tasks:       map[string]query.Task{"segment": query.NewTask(segment)},
	}

	rows, err := query.Read(ctx, totals, opts)
	if err != nil {
		return err
	}
	type total struct {
		Name  string
		Cents int64
	}
	for t, err := range connector.Rows[total](rows) {
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s owes %d cents\n", t.Name, t.Cents)
	}

	plan, err := query.Preview(ctx, classify, opts)
	if err != nil {
		return err
	}
	outcomes, err := conn.Apply(ctx, plan)
	for _, outcome := range outcomes {
		fmt.Fprintf(w, "%s, %d rows\n", outcome, *plan.Items[0].Rows)
	}
	return err
}
