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

func (s *suite) sqlJobs() []job {
	return []job{
		{name: "SQL join and aggregate, csv", target: 1.5, prepare: func() (comparison, error) { return s.sqlComparison("csv", false) }},
		{name: "SQL join and aggregate, csv, all columns declared", target: 1.5, prepare: func() (comparison, error) { return s.sqlComparison("csv", true) }},
		{name: "SQL join and aggregate, parquet", target: 0.8, prepare: func() (comparison, error) { return s.sqlComparison("parquet", false) }},
	}
}

// sqlComparison joins and aggregates two files. DuckDB is always given the types of all columns,
// and parses only those that the query uses. If declared is set, Berth is given them too, and
// then checks every cell of every column.
func (s *suite) sqlComparison(extension string, declared bool) (comparison, error) {
	tables := map[string]local.Table{}
	for name, shape := range map[string]shape{"orders": mixed, "customers": customers} {
		path, err := s.inputs.file(s.inputs.large(shape), extension)
		if err != nil {
			return comparison{}, err
		}
		table := local.Table{Path: path}
		if declared {
			table.Columns = shape.columns()
		} else if name == "orders" {
			table.Columns = connector.Columns{{Name: "amount", Type: connector.Decimal(12, 2)}} // It would be inferred as a float.
		}
		tables[name] = table
	}
	result := connector.Columns{{Name: "segment", Type: connector.String}, {Name: "orders", Type: connector.Int64}, {Name: "total", Type: connector.Decimal(38, 2)}}
	var want digest
	run := func() error {
		conn, err := local.Open(local.Config{Root: s.berth.dir, Tables: tables})
		if err != nil {
			return err
		}
		defer conn.Close()
		rows, err := query.Read(s.berth.ctx, totals, query.Options{Connections: connector.Connections{"local": conn}})
		if err == nil {
			want, err = digestOf(rows, result)
		}
		return err
	}
	if err := run(); err != nil {
		return comparison{}, err
	}
	cmd, err := s.berth.configuredCommand(tables, "query", totals, "--format", "csv")
	return comparison{
		peerJob:   request{Job: "sql.totals_" + extension, Path: s.berth.path(tables["orders"].Path), Second: s.berth.path(tables["customers"].Path), Columns: mixed.columns()},
		checkPeer: want.checkIPCFile(result),
		variants:  []variant{{name: "SQL", run: run}, cmd.variant(nil, nil)},
	}, err
}
