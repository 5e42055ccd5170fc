package main

import (
	"os"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// europeanComparison times a CSV file with semicolons, decimal commas and day-first dates, all of
// which the reader has to detect. The baseline is Berth on the same rows in plain CSV.
func (s *suite) europeanComparison() (comparison, error) {
	d, scan := s.inputs.large(mixed), connector.Scan{Source: "t"}
	name, err := s.inputs.file(d, "csv")
	if err != nil {
		return comparison{}, err
	}
	clean := local.Table{Path: name, Options: formats.Options{Columns: d.columns()}}
	european := local.Table{Path: "european-" + name, Options: clean.Options}
	if _, err := os.Stat(s.berth.path(european.Path)); err != nil {
		dialect := formats.Options{Separator: ";", DecimalMark: formats.ByColumn{"*": ","}, DateFormat: formats.ByColumn{"*": "%d.%m.%Y"}}
		if err := s.berth.writeFile(s.berth.path("out/partial"), local.Table{Path: name, Options: dialect}, d.generate()); err != nil {
			return comparison{}, err
		}
		if err := os.Rename(s.berth.path("out/partial"), s.berth.path(european.Path)); err != nil {
			return comparison{}, err
		}
	}
	got, err := s.berth.digestOf(european, scan)
	if err == nil {
		err = got.matches(d.digest())
	}
	return comparison{
		baselines: []variant{{name: "our clean CSV", run: func() error { return s.berth.read(clean, scan, drain) }}},
		variants: []variant{
			{name: "Arrow", run: func() error { return s.berth.read(european, scan, drain) }},
			{name: "Arrow, inferred", run: func() error { return s.berth.read(local.Table{Path: european.Path}, scan, drain) }},
		},
	}, err
}
