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

func (s *suite) writeJobs() (jobs []job) {
	for _, f := range []formatTarget{{extension: "csv", target: 2}, {extension: "jsonl", target: 2}, {extension: "parquet", target: 1}} {
		add := func(label string, d dataset) {
			jobs = append(jobs, job{fmt.Sprintf("Write %s, %s", f.extension, label), f.target, func() (comparison, error) {
				return s.writeComparison(d, f.extension)
			}})
		}
		for _, shape := range shapes {
			if shape.name != "nested" || f.extension != "csv" {
				add(shape.name, s.inputs.large(shape))
			}
		}
		add("mixed, 30,000 rows", dataset{mixed, 30_000})
		jobs = append(jobs, job{"Store parquet as " + f.extension + ", mixed", f.target, func() (comparison, error) {
			return s.copyComparison(s.inputs.large(mixed), f.extension)
		}})
	}
	return jobs
}

// An output is a table that a job writes, and the digest that it must then have.
type output struct {
	*berth
	local.Table
	want digest
}

func (s *suite) output(d dataset, extension string) (output, error) {
	want, err := d.digest()
	return output{s.berth, local.Table{Path: "out/ours." + extension, Options: formats.Options{Columns: d.columns()}}, want}, err
}

func (o output) reset() error { return os.RemoveAll(o.path(o.Path)) }

func (o output) verify() error { return o.check(o.path(o.Path)) }

// check compares the file at path, which is in the folder out, with the output's digest.
func (o output) check(path string) error {
	o.Path = "out/" + filepath.Base(path)
	return o.want.matches(o.digestOf(o.Table, connector.Scan{Source: "t"}))
}

// writeComparison writes rows that are in memory to a new, synced file.
func (s *suite) writeComparison(d dataset, extension string) (comparison, error) {
	source, err := s.inputs.file(d, "parquet")
	out, outErr := s.output(d, extension)
	if err := errors.Join(err, outErr); err != nil {
		return comparison{}, err
	}
	var batches []arrow.RecordBatch
	for batch, err := range array.IterFromReader(d.generate()) {
		if err != nil {
			return comparison{}, err
		}
		batch.Retain()
		batches = append(batches, batch)
	}
	c := comparison{peerJob: request{Job: "tables.write_" + extension, Path: s.berth.path(source)}, checkPeer: out.check}
	c.variants = []variant{{name: "Arrow", reset: out.reset, verify: out.verify, run: func() error {
		rows, err := array.NewRecordReader(d.columns().Schema(), batches)
		return errors.Join(err, s.berth.apply(out.Table, effects.StoreRows{Table: "t", Rows: rows}))
	}}}
	if d.name != mixed.name {
		return c, nil
	}
	var orders []order
	err = s.berth.read(local.Table{Path: source}, connector.Scan{Source: "t"}, func(rows *connector.Reader) error {
		for o, err := range connector.Rows[order](rows) {
			if err != nil {
				return err
			}
			orders = append(orders, o)
		}
		return nil
	})
	c.variants = append(c.variants, variant{name: "structs", reset: out.reset, verify: out.verify, run: func() error {
		return s.berth.apply(out.Table, effects.StoreRows{Table: "t", Rows: connector.FromSlice(orders)})
	}})
	return c, err
}

// copyComparison streams a Parquet file into a new, synced file.
func (s *suite) copyComparison(d dataset, extension string) (comparison, error) {
	source, err := s.inputs.file(d, "parquet")
	out, outErr := s.output(d, extension)
	cmd := s.berth.command("store", out.Path, "--from", source, "--yes")
	return comparison{
		peerJob: request{Job: "tables.copy_to_" + extension, Path: s.berth.path(source)}, checkPeer: out.check,
		variants: []variant{cmd.variant(out.reset, out.verify)},
	}, errors.Join(err, outErr)
}
