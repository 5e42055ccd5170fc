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

func icebergJobs(b *bench) []job {
	const target = 2
	large := b.large(mixed)
	scan := func(d dataset, table func(dataset) (string, error), key ...int64) func() (contest, error) {
		return func() (contest, error) {
			name, err := table(d)
			if err != nil {
				return contest{}, err
			}
			return b.icebergScanContest(d, name, key)
		}
	}
	ours := func(partition ...string) func(dataset) (string, error) {
		return func(d dataset) (string, error) { return b.ourIceberg(d, partition) }
	}
	return []job{
		{"Read iceberg, mixed, written by pyiceberg", target, scan(large, b.peersIceberg)},
		{"Read iceberg, mixed, written by Berth", target, scan(large, ours())},
		{"Read iceberg, 1,000 files", target, scan(dataset{mixed, 99_999}, ours("truncate(100, id)"))},
		{"Read iceberg, one key of 1,000 files", target, scan(dataset{mixed, 99_999}, ours("truncate(100, id)"), 60_000)},
		{"Append iceberg, 100 rows, after 1 snapshot", target, func() (contest, error) { return b.icebergAppendContest(1) }},
		{"Append iceberg, 100 rows, after 100 snapshots", target, func() (contest, error) { return b.icebergAppendContest(100) }},
	}
}

func icebergAt(name string, d dataset) local.Table {
	return local.Table{Path: name, Format: "iceberg", Options: formats.Options{Columns: d.columns()}}
}

// peersIceberg returns the folder of a table that pyiceberg wrote, in Zstandard.
func (b *bench) peersIceberg(d dataset) (string, error) {
	source, err := b.file(d, "parquet")
	if _, missing := os.Stat(b.path(source + ".pyiceberg")); err == nil && missing != nil {
		_, err = b.peers.ask(request{Job: "iceberg.make", Path: b.path(source)})
	}
	return source + ".pyiceberg", err
}

func (b *bench) ourIceberg(d dataset, partition []string) (string, error) {
	table := icebergAt(fmt.Sprintf("%s-%d-%d.iceberg", d.name, d.size, len(partition)), d)
	if _, err := os.Stat(b.path(table.Path)); err == nil {
		return table.Path, nil
	}
	table.Partition = partition
	return table.Path, b.apply(table, effects.StoreRows{Table: "t", Rows: d.generate()})
}

// icebergScanContest reads a table whole, or the row with a key.
func (b *bench) icebergScanContest(d dataset, name string, key []int64) (contest, error) {
	table, scan := icebergAt(name, d), connector.Scan{Source: "t"}
	if key != nil {
		scan.Where = connector.Eq("id", key[0])
	}
	want, err := b.digestOf(table, scan)
	if err == nil && key == nil {
		err = want.matches(d.digest())
	}
	c := contest{
		peers: request{Job: "iceberg.scan", Path: b.path(name), Numbers: key}, check: want.inStream(d.columns()),
		ways: []way{{name: "Arrow", run: func() error { return b.read(table, scan, drain) }}},
	}
	if key == nil {
		c.ways = append(c.ways, b.command("read", name, "--format", "arrow").way(nil, nil))
	}
	return c, err
}

// icebergAppendContest appends the same rows again and again, each side to a table of its own.
func (b *bench) icebergAppendContest(snapshots int64) (contest, error) {
	d := dataset{mixed, 100}
	source, err := b.file(d, "parquet")
	once, digestErr := d.digest()
	check := func(path string) error {
		got, err := b.digestOf(icebergAt("out/"+filepath.Base(path), d), connector.Scan{Source: "t"})
		times := max(got.rows/once.rows, snapshots+1)
		return digest{once.rows * times, once.sum * uint64(times)}.matches(got, err)
	}
	generated, table := d.generate(), icebergAt("out/ours.iceberg", d)
	generated.Next()
	run := func() error {
		rows, err := array.NewRecordReader(generated.Schema(), []arrow.RecordBatch{generated.RecordBatch()})
		return errors.Join(err, b.apply(table, effects.AppendRows{Table: "t", Rows: rows}))
	}
	err = errors.Join(err, digestErr, os.RemoveAll(b.path(table.Path)))
	for i := int64(0); i < snapshots && err == nil; i++ {
		err = run()
	}
	verify := func() error { return check(table.Path) }
	return contest{
		peers: request{Job: "iceberg.append", Path: b.path(source), Numbers: []int64{snapshots}}, check: check, done: generated.Release,
		ways: []way{{name: "Arrow", run: run, verify: verify}, b.command("append", table.Path, "--from", source, "--yes").way(nil, verify)},
	}, err
}
