package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

func writeJobs(b *bench) (jobs []job) {
	for _, f := range []struct {
		extension string
		target    float64
	}{{"csv", 2}, {"jsonl", 2}, {"parquet", 1}} {
		add := func(label string, d dataset) {
			jobs = append(jobs, job{fmt.Sprintf("Write %s, %s", f.extension, label), f.target, func() (contest, error) {
				return b.writeContest(d, f.extension)
			}})
		}
		for _, s := range shapes {
			if s.name != "nested" || f.extension != "csv" {
				add(s.name, b.large(s))
			}
		}
		add("mixed, 30,000 rows", dataset{mixed, 30_000})
		jobs = append(jobs, job{"Store parquet as " + f.extension + ", mixed", f.target, func() (contest, error) {
			return b.copyContest(b.large(mixed), f.extension)
		}})
	}
	return jobs
}

// An output is a table that a job writes, and what it must then hold.
type output struct {
	*bench
	local.Table
	want digest
}

func (b *bench) output(d dataset, extension string) (output, error) {
	want, err := d.digest()
	return output{b, local.Table{Path: "out/ours." + extension, Options: formats.Options{Columns: d.columns()}}, want}, err
}

func (o output) reset() error { return os.RemoveAll(o.path(o.Path)) }

func (o output) verify() error { return o.check(o.path(o.Path)) }

func (o output) check(path string) error {
	o.Path = "out/" + filepath.Base(path)
	return o.want.matches(o.digestOf(o.Table, connector.Scan{Source: "t"}))
}

// apply previews and applies effects on the table t.
func (b *bench) apply(table local.Table, items ...effects.Effect) error {
	conn, err := local.Open(local.Config{Root: b.dir, Tables: map[string]local.Table{"t": table}})
	if err != nil {
		return err
	}
	defer conn.Close()
	plan, err := conn.Preview(b.ctx, items...)
	if err == nil {
		_, err = conn.Apply(b.ctx, plan)
	}
	return err
}

// writeContest writes rows that are in memory to a new, synced file.
func (b *bench) writeContest(d dataset, extension string) (contest, error) {
	source, err := b.file(d, "parquet")
	out, outErr := b.output(d, extension)
	if err := errors.Join(err, outErr); err != nil {
		return contest{}, err
	}
	var batches []arrow.RecordBatch
	for batch, err := range array.IterFromReader(d.generate()) {
		if err != nil {
			return contest{}, err
		}
		batch.Retain()
		batches = append(batches, batch)
	}
	c := contest{peers: request{Job: "tables.write_" + extension, Path: b.path(source)}, check: out.check}
	c.ways = []way{{name: "Arrow", reset: out.reset, verify: out.verify, run: func() error {
		rows, err := array.NewRecordReader(d.columns().Schema(), batches)
		return errors.Join(err, b.apply(out.Table, effects.StoreRows{Table: "t", Rows: rows}))
	}}}
	if d.name != mixed.name {
		return c, nil
	}
	var orders []order
	err = b.read(local.Table{Path: source}, connector.Scan{Source: "t"}, func(rows *connector.Reader) error {
		for o, err := range connector.Rows[order](rows) {
			if orders = append(orders, o); err != nil {
				return err
			}
		}
		return nil
	})
	c.ways = append(c.ways, way{name: "structs", reset: out.reset, verify: out.verify, run: func() error {
		return b.apply(out.Table, effects.StoreRows{Table: "t", Rows: connector.FromSlice(orders)})
	}})
	return c, err
}

// copyContest streams a Parquet file into a new, synced file.
func (b *bench) copyContest(d dataset, extension string) (contest, error) {
	source, err := b.file(d, "parquet")
	out, outErr := b.output(d, extension)
	cli := b.command("store", out.Path, "--from", source, "--yes")
	return contest{
		peers: request{Job: "tables.copy_to_" + extension, Path: b.path(source)}, check: out.check,
		ways: []way{cli.way(out.reset, out.verify)},
	}, errors.Join(err, outErr)
}
