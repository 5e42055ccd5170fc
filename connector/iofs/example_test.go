package iofs_test

import (
	"context"
	"embed"
	"fmt"
	"log"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/iofs"
)

//go:embed testdata/countries.csv
var embedded embed.FS

// A table that is compiled into the program is read like any other.
func Example() {
	ctx := context.Background()
	conn, err := iofs.Open(embedded, iofs.Config{Tables: map[string]iofs.Table{"countries": {Path: "testdata/countries.csv"}}})
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	run, err := conn.Begin(ctx, connector.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer run.Close()

	type Country struct{ Code, Name string }
	fmt.Println(connector.Collect[Country](ctx, run, connector.Scan{Source: "countries"}))
	// Output: [{NO Norway} {PE Peru}] <nil>
}
