// This program writes what stored_columns_test.go opens: a DuckDB file with two tables, and a
// waiting plan that changes the columns of both. Run it with the release that has that
// version of the format, and pack the contents of /tmp/columns as columns.tar.gz.
// Never write a released version again.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"log"
	"os"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
)

type before struct {
	ID   int64
	Rank sql.Null[string]
}

type after struct {
	ID   int64
	Name string
	Rank int64
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	check(os.Mkdir("/tmp/columns", 0o777))
	conn, err := duckdb.Open(duckdb.Config{Path: "/tmp/columns/columns.duckdb"})
	check(err)
	for _, table := range []string{"replaced", "evolved"} {
		plan, err := conn.Preview(ctx, effects.CreateTable{Table: table, Key: []string{"id"}, Rows: connector.FromSlice([]before{{ID: 1}})})
		check(err)
		_, err = conn.Apply(ctx, plan)
		check(err)
	}
	rows := []after{{2, "bob", 7}}
	plan, err := conn.Preview(ctx,
		effects.CreateTable{Table: "replaced", Replace: true, Rows: connector.FromSlice(rows)},
		effects.ReplaceRows{Table: "evolved", Evolve: true, Rows: connector.FromSlice(rows)})
	check(err)
	text, err := json.Marshal(plan)
	check(err)
	check(os.WriteFile("/tmp/columns/waiting.json", text, 0o666))
	check(conn.Close())
}
