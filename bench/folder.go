package main

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

const folderFiles, folderRows = 2000, 100

func (s *suite) folderJobs() (jobs []job) {
	for _, f := range []formatTarget{{extension: "csv", target: 4}, {extension: "jsonl", target: 1}, {extension: "parquet", target: 1}} {
		jobs = append(jobs, job{"Read 2,000 " + f.extension + " files of 100 rows", f.target, func() (comparison, error) { return s.folderComparison(f.extension) }})
	}
	return jobs
}

// folderComparison reads a folder of many small files as one table.
func (s *suite) folderComparison(extension string) (comparison, error) {
	d, name := dataset{mixed, folderFiles * folderRows}, "small-"+extension
	if err := s.inputs.split(d, folderFiles, name, extension); err != nil {
		return comparison{}, err
	}
	declared, scan := local.Table{Path: name, Options: formats.Options{Columns: d.columns()}}, connector.Scan{Source: "t"}
	want, err := s.berth.digestOf(declared, scan)
	if err == nil {
		err = want.matches(d.digest())
	}
	if err != nil {
		return comparison{}, err
	}
	cmd, err := s.berth.configuredCommand(map[string]local.Table{"t": declared}, "read", "t", "--format", "arrow")
	return comparison{
		peerJob:   request{Job: "folder.read_" + extension, Path: s.berth.path(name), Columns: d.columns()},
		checkPeer: want.checkIPCFile(d.columns()),
		variants: []variant{
			{name: "Arrow", run: func() error { return s.berth.read(declared, scan, drain) }},
			{name: "Arrow, inferred", run: func() error { return s.berth.read(local.Table{Path: name}, scan, drain) }},
			{name: "structs", run: func() error { return s.berth.read(declared, scan, drainOrders) }},
			cmd.variant(nil, nil),
		},
	}, err
}
