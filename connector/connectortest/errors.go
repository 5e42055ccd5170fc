package connectortest

import "github.com/berthdata/berth/connector"

const errorsRule = "A request that cannot be met must fail with an error that matches exactly one sentinel of package connector."

func testErrors(s suite) {
	s.run("Source", func(s suite) {
		s.newFixture().read.wantScanError("reading an unknown source", connector.Scan{Source: "absent"}, connector.ErrNotFound)
	})
	s.runSeeded("Scan", people, func(f *fixture) {
		f.read.wantScanError("reading an unknown column", connector.Scan{Source: people, Columns: []string{"absent"}}, connector.ErrNotFound)
		f.read.wantScanError("filtering on an unknown column", connector.Scan{Source: people, Where: connector.Eq("absent", 1)}, connector.ErrNotFound)
		f.read.wantScanError("comparing a number with text", connector.Scan{Source: people, Where: connector.Eq("id", "1")}, connector.ErrInvalid)
		f.read.wantScanError("reading with a negative Limit", connector.Scan{Source: people, Limit: -1}, connector.ErrInvalid)
	})
	s.runSeeded("Paths", connector.Contents, func(f *fixture) {
		run := f.read.begin()
		_, err := readContent(f.Context(), run, connector.ContentRef{Resource: "docs/absent"})
		wantError(f, "opening a missing file", err, connector.ErrNotFound)
		_, err = readContent(f.Context(), run, connector.ContentRef{Resource: "../absent"})
		wantError(f, "opening a path above the root", err, connector.ErrOutsideRoot)
		f.read.wantScanError("listing above the root", connector.Scan{Source: connector.Files, Path: "../*"}, connector.ErrOutsideRoot)
	})
}
