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

func (s *suite) icebergJobs() []job {
	const target = 2
	large := s.inputs.large(mixed)
	scan := func(d dataset, table func(dataset) (string, error), key ...int64) func() (comparison, error) {
		return func() (comparison, error) {
			name, err := table(d)
			if err != nil {
				return comparison{}, err
			}
			return s.icebergScanComparison(d, name, key)
		}
	}
	berthTable := func(partition ...string) func(dataset) (string, error) {
		return func(d dataset) (string, error) { return s.inputs.berthIcebergTable(d, partition) }
	}
	return []job{
		{"Read iceberg, mixed, written by pyiceberg", target, scan(large, s.inputs.pyicebergTable)},
		{"Read iceberg, mixed, written by Berth", target, scan(large, berthTable())},
		{"Read iceberg, 1,000 files", target, scan(dataset{mixed, 99_999}, berthTable("truncate(100, id)"))},
		{"Read iceberg, one key of 1,000 files", target, scan(dataset{mixed, 99_999}, berthTable("truncate(100, id)"), 60_000)},
		{"Append iceberg, 100 rows, after 1 snapshot", target, func() (comparison, error) { return s.icebergAppendComparison(1) }},
		{"Append iceberg, 100 rows, after 100 snapshots", target, func() (comparison, error) { return s.icebergAppendComparison(100) }},
	}
}

func icebergAt(name string, d dataset) local.Table {
	return local.Table{Path: name, Format: "iceberg", Options: formats.Options{Columns: d.columns()}}
}

// pyicebergTable returns the folder of a table that pyiceberg has written, with Zstandard compression.
func (in *inputs) pyicebergTable(d dataset) (string, error) {
	source, err := in.file(d, "parquet")
	if _, statErr := os.Stat(in.berth.path(source + ".pyiceberg")); err == nil && statErr != nil {
		_, err = in.peers.run(request{Job: "iceberg.make", Path: in.berth.path(source)})
	}
	return source + ".pyiceberg", err
}

// berthIcebergTable returns the folder of a table that Berth has written.
func (in *inputs) berthIcebergTable(d dataset, partition []string) (string, error) {
	table := icebergAt(fmt.Sprintf("%s-%d-%d.iceberg", d.name, d.size, len(partition)), d)
	if _, err := os.Stat(in.berth.path(table.Path)); err == nil {
		return table.Path, nil
	}
	table.Partition = partition
	return table.Path, in.berth.apply(table, effects.StoreRows{Table: "t", Rows: d.generate()})
}

// icebergScanComparison reads a whole table or, if key has an element, the row with that id.
func (s *suite) icebergScanComparison(d dataset, name string, key []int64) (comparison, error) {
	table, scan := icebergAt(name, d), connector.Scan{Source: "t"}
	if key != nil {
		scan.Where = connector.Eq("id", key[0])
	}
	want, err := s.berth.digestOf(table, scan)
	if err == nil && key == nil {
		err = want.matches(d.digest())
	}
	c := comparison{
		peerJob: request{Job: "iceberg.scan", Path: s.berth.path(name), Numbers: key}, checkPeer: want.checkIPCFile(d.columns()),
		variants: []variant{{name: "Arrow", run: func() error { return s.berth.read(table, scan, drain) }}},
	}
	if key == nil {
		c.variants = append(c.variants, s.berth.command("read", name, "--format", "arrow").variant(nil, nil))
	}
	return c, err
}

// icebergAppendComparison appends the same 100 rows again and again to a table that starts with
// some snapshots. Each side has a table of its own.
func (s *suite) icebergAppendComparison(snapshots int64) (comparison, error) {
	d := dataset{mixed, 100}
	source, err := s.inputs.file(d, "parquet")
	oneCopy, digestErr := d.digest()
	// The number of runs varies, so the table must hold some whole number of copies of the rows.
	check := func(path string) error {
		got, err := s.berth.digestOf(icebergAt("out/"+filepath.Base(path), d), connector.Scan{Source: "t"})
		times := max(got.rows/oneCopy.rows, snapshots+1)
		return digest{oneCopy.rows * times, oneCopy.sum * uint64(times)}.matches(got, err)
	}
	generated, table := d.generate(), icebergAt("out/ours.iceberg", d)
	generated.Next()
	run := func() error {
		rows, err := array.NewRecordReader(generated.Schema(), []arrow.RecordBatch{generated.RecordBatch()})
		return errors.Join(err, s.berth.apply(table, effects.AppendRows{Table: "t", Rows: rows}))
	}
	err = errors.Join(err, digestErr, os.RemoveAll(s.berth.path(table.Path)))
	for i := int64(0); i < snapshots && err == nil; i++ {
		err = run()
	}
	verify := func() error { return check(table.Path) }
	return comparison{
		peerJob: request{Job: "iceberg.append", Path: s.berth.path(source), Numbers: []int64{snapshots}}, checkPeer: check, cleanUp: generated.Release,
		variants: []variant{{name: "Arrow", run: run, verify: verify}, s.berth.command("append", table.Path, "--from", source, "--yes").variant(nil, verify)},
	}, err
}
