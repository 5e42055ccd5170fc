package main

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

const folderFiles, folderRows = 2000, 100

func folderJobs(b *bench) (jobs []job) {
	for _, f := range []struct {
		extension string
		target    float64
	}{{"csv", 4}, {"jsonl", 1}, {"parquet", 1}} {
		jobs = append(jobs, job{"Read 2,000 " + f.extension + " files of 100 rows", f.target, func() (contest, error) { return b.folderContest(f.extension) }})
	}
	return jobs
}

func (b *bench) folderContest(extension string) (contest, error) {
	d, name := dataset{mixed, folderFiles * folderRows}, "small-"+extension
	if err := b.split(d, folderFiles, name, extension); err != nil {
		return contest{}, err
	}
	declared, scan := local.Table{Path: name, Options: formats.Options{Columns: d.columns()}}, connector.Scan{Source: "t"}
	want, err := b.digestOf(declared, scan)
	if err == nil {
		err = want.matches(d.digest())
	}
	if err != nil {
		return contest{}, err
	}
	cli, err := b.configured(map[string]local.Table{"t": declared}, "read", "t", "--format", "arrow")
	return contest{
		peers: request{Job: "folder.read_" + extension, Path: b.path(name), Columns: d.columns()},
		check: want.inStream(d.columns()),
		ways: []way{
			{name: "Arrow", run: func() error { return b.read(declared, scan, drain) }},
			{name: "Arrow, inferred", run: func() error { return b.read(local.Table{Path: name}, scan, drain) }},
			{name: "structs", run: func() error { return b.read(declared, scan, drainOrders) }},
			cli.way(nil, nil),
		},
	}, err
}

// split cuts a dataset into the files of a folder, unless that is there.
func (b *bench) split(d dataset, files int, name, extension string) error {
	rows := d.generate()
	defer rows.Release()
	var at int64
	return b.folder(name, files, files, func(stem string, i int) error {
		var parts []arrow.RecordBatch
		for need := int64(d.size*(i+1)/files - d.size*i/files); need > 0; {
			if i == 0 && at == 0 || at == rows.RecordBatch().NumRows() {
				if at = 0; !rows.Next() {
					return rows.Err()
				}
			}
			n := min(need, rows.RecordBatch().NumRows()-at)
			parts, at, need = append(parts, rows.RecordBatch().NewSlice(at, at+n)), at+n, need-n
		}
		file, err := array.NewRecordReader(rows.Schema(), parts)
		if err != nil {
			return err
		}
		return b.write(stem+"."+extension, local.Table{Path: "file." + extension}, file)
	})
}
