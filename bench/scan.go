package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// An order is a row of the mixed shape.
type order struct {
	ID, CustomerID int64
	Status         string
	Amount         connector.Number `berth:"amount,decimal(12,2)"`
	Score          float64
	Gift           bool
	Due            time.Time `berth:"due,date"`
	PlacedAt       time.Time `berth:"placed_at,timestamp(6)"`
	Note           *string
}

func scanJobs(b *bench) (jobs []job) {
	add := func(label string, d dataset, extension string, target float64) {
		jobs = append(jobs, job{fmt.Sprintf("Read %s, %s", extension, label), target, func() (contest, error) {
			return b.scanContest(d, extension, nil)
		}})
	}
	for _, f := range []struct {
		extension string
		target    float64
	}{{"csv", 2}, {"jsonl", 3}, {"parquet", 1}} {
		for _, s := range shapes {
			if s.name != "nested" || f.extension != "csv" {
				add(s.name, b.large(s), f.extension, f.target)
			}
		}
		add("mixed, 30,000 rows", dataset{mixed, 30_000}, f.extension, f.target)
	}
	add("mixed", b.large(mixed), "csv.gz", 2)
	add("mixed", b.large(mixed), "csv.zst", 2)
	add("mixed, 10 KB", dataset{mixed, 100}, "csv", 4)
	return append(jobs, job{"Read csv, mixed, European", 0.67, b.europeanContest})
}

func lookUpJobs(b *bench) (jobs []job) {
	d := b.large(mixed)
	for i, keys := range []int64{1, 1000} {
		first := int64(d.size) * 3 / 5
		jobs = append(jobs, job{"Read parquet, " + []string{"one key", "a range of 1,000"}[i], 2, func() (contest, error) {
			return b.scanContest(d, "parquet", []int64{first, first + keys - 1})
		}})
	}
	return jobs
}

// scanContest reads a dataset whole, or the rows with an id between two numbers.
func (b *bench) scanContest(d dataset, extension string, between []int64) (contest, error) {
	name, err := b.file(d, extension)
	if err != nil {
		return contest{}, err
	}
	declared := local.Table{Path: name, Options: formats.Options{Columns: d.columns()}}
	scan, args := connector.Scan{Source: "t"}, []string{"read", "t", "--format", "arrow"}
	if between != nil {
		scan.Where = connector.Between("id", between[0], between[1])
		args = append(args, "--where", scan.Where.String())
	}
	want, err := b.digestOf(declared, scan)
	if err == nil && between == nil {
		err = want.matches(d.digest())
	}
	if err != nil {
		return contest{}, err
	}
	cli, err := b.configured(map[string]local.Table{"t": declared}, args...)
	c := contest{
		peers: request{Job: "tables.read_" + strings.Split(extension, ".")[0], Path: b.path(name), Columns: d.columns(), Numbers: between},
		check: want.inStream(d.columns()),
		ways:  []way{{name: "Arrow", run: func() error { return b.read(declared, scan, drain) }}},
	}
	if d.name == mixed.name && extension != "parquet" {
		c.ways = append(c.ways, way{name: "Arrow, inferred", run: func() error { return b.read(local.Table{Path: name}, scan, drain) }})
	}
	if d.name == mixed.name {
		c.ways = append(c.ways, way{name: "structs", run: func() error { return b.read(declared, scan, drainOrders) }})
	}
	if d.size > 100_000 && between == nil { // Otherwise start-up would drown the figure.
		c.ways = append(c.ways, cli.way(nil, nil))
	}
	return c, err
}

// read does all that a host must, from opening the connection to closing it.
func (b *bench) read(table local.Table, scan connector.Scan, use func(*connector.Reader) error) error {
	conn, err := local.Open(local.Config{Root: b.dir, Tables: map[string]local.Table{"t": table}})
	if err != nil {
		return err
	}
	defer conn.Close()
	run, err := conn.Begin(b.ctx, connector.RunOptions{})
	if err != nil {
		return err
	}
	rows, err := run.Read(b.ctx, scan)
	if err != nil {
		return err
	}
	defer rows.Release()
	return use(rows)
}

func (b *bench) digestOf(table local.Table, scan connector.Scan) (d digest, err error) {
	err = b.read(table, scan, func(rows *connector.Reader) error {
		d, err = digestOf(rows, table.Columns)
		return err
	})
	return d, err
}

func drain(rows *connector.Reader) error {
	for rows.Next() { // The batches are the result.
	}
	return rows.Err()
}

func drainOrders(rows *connector.Reader) error {
	for _, err := range connector.Rows[order](rows) {
		if err != nil {
			return err
		}
	}
	return nil
}

// configured returns a command that has these tables in its configuration.
func (b *bench) configured(tables map[string]local.Table, args ...string) (*command, error) {
	entry, err := json.Marshal(tables)
	if err != nil {
		return nil, err
	}
	config := fmt.Appendf(nil, `{"connections": {"local": {"connector": "local", "root": ".", "tables": %s}}}`, entry)
	return &command{b.berth, append([]string{"-c", b.path("berth.json")}, args...)}, os.WriteFile(b.path("berth.json"), config, 0o666)
}
