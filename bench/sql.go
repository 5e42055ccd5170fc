package main

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/query"
)

// totals is the query of peers/sql.py.
const totals = `FROM local.orders AS o JOIN local.customers AS c ON o.customer_id = c.id
|> WHERE o.status = 'open'
|> AGGREGATE COUNT(*) AS orders, SUM(o.amount) AS total GROUP BY c.segment
|> ORDER BY total DESC`

var customers = shape{"customers", 1_000_000, []field{serial(), words("name", english, 2, 2), words("segment", english, 1, 1)}}

func sqlJobs(b *bench) []job {
	return []job{
		{"SQL join and aggregate, csv", 1.5, func() (contest, error) { return b.sqlContest("csv", false) }},
		{"SQL join and aggregate, csv, all columns declared", 1.5, func() (contest, error) { return b.sqlContest("csv", true) }},
		{"SQL join and aggregate, parquet", 0.8, func() (contest, error) { return b.sqlContest("parquet", false) }},
	}
}

// sqlContest gives DuckDB the types of all columns. If we are given them too, we
// check every cell of them, where it parses only the columns that the query uses.
func (b *bench) sqlContest(extension string, declared bool) (contest, error) {
	tables := map[string]local.Table{}
	for name, s := range map[string]shape{"orders": mixed, "customers": customers} {
		path, err := b.file(b.large(s), extension)
		if err != nil {
			return contest{}, err
		}
		table := local.Table{Path: path}
		if declared {
			table.Columns = s.columns()
		} else if name == "orders" {
			table.Columns = connector.Columns{{Name: "amount", Type: connector.Decimal(12, 2)}} // Or it would be a float.
		}
		tables[name] = table
	}
	result := connector.Columns{{Name: "segment", Type: connector.String}, {Name: "orders", Type: connector.Int64}, {Name: "total", Type: connector.Decimal(38, 2)}}
	var want digest
	run := func() error {
		conn, err := local.Open(local.Config{Root: b.dir, Tables: tables})
		if err != nil {
			return err
		}
		defer conn.Close()
		rows, err := query.Read(b.ctx, totals, query.Options{Connections: connector.Connections{"local": conn}})
		if err == nil {
			want, err = digestOf(rows, result)
		}
		return err
	}
	if err := run(); err != nil {
		return contest{}, err
	}
	cli, err := b.configured(tables, "query", totals, "--format", "csv")
	return contest{
		peers: request{Job: "sql.totals_" + extension, Path: b.path(tables["orders"].Path), Second: b.path(tables["customers"].Path), Columns: mixed.columns()},
		check: want.inStream(result),
		ways:  []way{{name: "SQL", run: run}, cli.way(nil, nil)},
	}, err
}
