package main

import (
	"os"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// europeanContest sets semicolons, decimal commas and day-first dates, which the
// reader has to find for itself, against the same rows in clean CSV.
func (b *bench) europeanContest() (contest, error) {
	d, scan := b.large(mixed), connector.Scan{Source: "t"}
	name, err := b.file(d, "csv")
	if err != nil {
		return contest{}, err
	}
	clean := local.Table{Path: name, Options: formats.Options{Columns: d.columns()}}
	european := local.Table{Path: "european-" + name, Options: clean.Options}
	if _, err := os.Stat(b.path(european.Path)); err != nil {
		dialect := formats.Options{Separator: ";", DecimalMark: formats.ByColumn{"*": ","}, DateFormat: formats.ByColumn{"*": "%d.%m.%Y"}}
		if err := b.write(b.path("out/partial"), local.Table{Path: name, Options: dialect}, d.generate()); err != nil {
			return contest{}, err
		}
		if err := os.Rename(b.path("out/partial"), b.path(european.Path)); err != nil {
			return contest{}, err
		}
	}
	got, err := b.digestOf(european, scan)
	if err == nil {
		err = got.matches(d.digest())
	}
	return contest{
		others: []way{{name: "our clean CSV", run: func() error { return b.read(clean, scan, drain) }}},
		ways: []way{
			{name: "Arrow", run: func() error { return b.read(european, scan, drain) }},
			{name: "Arrow, inferred", run: func() error { return b.read(local.Table{Path: european.Path}, scan, drain) }},
		},
	}, err
}
