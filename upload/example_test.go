package upload_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/upload"
)

// An upload with its own separator and order of columns is upserted into a table.
func Example() {
	ctx := context.Background()
	root, err := os.MkdirTemp("", "berth-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	columns := connector.Columns{{Name: "code", Type: connector.String}, {Name: "price", Type: connector.Decimal(6, 2)}}
	conn, err := local.Open(local.Config{Root: root, Tables: map[string]local.Table{
		"prices": {Path: "prices.csv", Key: []string{"code"}, Options: formats.Options{Columns: columns}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	run, err := conn.Begin(ctx, connector.RunOptions{Limits: connector.Limits{Bytes: 10 << 20}})
	if err != nil {
		log.Fatal(err)
	}
	defer run.Close()

	body := strings.NewReader("price;code\n2,5;007\n")
	rows, err := upload.Read(ctx, run, "prices", upload.File{Name: "march.csv", Content: body})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := conn.Preview(ctx, effects.UpsertRows{Table: "prices", Rows: rows})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := conn.Apply(ctx, plan); err != nil {
		log.Fatal(err)
	}

	content, err := os.ReadFile(filepath.Join(root, "prices.csv"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(content))
	// Output:
	// code,price
	// 007,2.50
}
