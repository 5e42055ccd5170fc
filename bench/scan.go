package main

import (
	"fmt"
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

func (s *suite) scanJobs() (jobs []job) {
	add := func(label string, d dataset, extension string, target float64) {
		jobs = append(jobs, job{fmt.Sprintf("Read %s, %s", extension, label), target, func() (comparison, error) {
			return s.scanComparison(d, extension, nil)
		}})
	}
	for _, f := range []formatTarget{{extension: "csv", target: 2}, {extension: "jsonl", target: 3}, {extension: "parquet", target: 1}} {
		for _, shape := range shapes {
			if shape.name != "nested" || f.extension != "csv" {
				add(shape.name, s.inputs.large(shape), f.extension, f.target)
			}
		}
		add("mixed, 30,000 rows", dataset{mixed, 30_000}, f.extension, f.target)
	}
	add("mixed", s.inputs.large(mixed), "csv.gz", 2)
	add("mixed", s.inputs.large(mixed), "csv.zst", 2)
	add("mixed, 10 KB", dataset{mixed, 100}, "csv", 4)
	return append(jobs, job{name: "Read csv, mixed, European", target: 0.67, prepare: s.europeanComparison})
}

func (s *suite) lookUpJobs() (jobs []job) {
	d := s.inputs.large(mixed)
	const target = 2
	labels := []string{"one key", "a range of 1,000"}
	for i, keys := range []int64{1, 1000} {
		first := int64(d.size) * 3 / 5
		jobs = append(jobs, job{"Read parquet, " + labels[i], target, func() (comparison, error) {
			return s.scanComparison(d, "parquet", []int64{first, first + keys - 1})
		}})
	}
	return jobs
}

// scanComparison reads a whole dataset or, if between is not nil, the rows with an id between its two numbers.
func (s *suite) scanComparison(d dataset, extension string, between []int64) (comparison, error) {
	name, err := s.inputs.file(d, extension)
	if err != nil {
		return comparison{}, err
	}
	declared := local.Table{Path: name, Options: formats.Options{Columns: d.columns()}}
	scan, args := connector.Scan{Source: "t"}, []string{"read", "t", "--format", "arrow"}
	if between != nil {
		scan.Where = connector.Between("id", between[0], between[1])
		args = append(args, "--where", scan.Where.String())
	}
	want, err := s.berth.digestOf(declared, scan)
	if err == nil && between == nil {
		err = want.matches(d.digest())
	}
	if err != nil {
		return comparison{}, err
	}
	cmd, err := s.berth.configuredCommand(map[string]local.Table{"t": declared}, args...)
	c := comparison{
		peerJob:   request{Job: "tables.read_" + strings.Split(extension, ".")[0], Path: s.berth.path(name), Columns: d.columns(), Numbers: between},
		checkPeer: want.checkIPCFile(d.columns()),
		variants:  []variant{{name: "Arrow", run: func() error { return s.berth.read(declared, scan, drain) }}},
	}
	if d.name == mixed.name && extension != "parquet" {
		c.variants = append(c.variants, variant{name: "Arrow, inferred", run: func() error { return s.berth.read(local.Table{Path: name}, scan, drain) }})
	}
	if d.name == mixed.name {
		c.variants = append(c.variants, variant{name: "structs", run: func() error { return s.berth.read(declared, scan, drainOrders) }})
	}
	if d.size > 100_000 && between == nil { // For a smaller job, the command's start-up time would hide the result.
		c.variants = append(c.variants, cmd.variant(nil, nil))
	}
	return c, err
}

func drain(rows *connector.Reader) error {
	for rows.Next() { // Decoding the batches is all the work.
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
