package connectortest

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
)

const readsRule = "Sources must be sorted by name, and must give each source's Site and Key. Read must return the columns and the number " +
	"of rows that the Scan asks for, in the same order each time, and must agree with Describe."

func testReads(s suite) {
	s.run("Sources", checkSources)
	s.runSeeded("Rows", people, func(f *fixture) {
		f.otherConnection().read.wantState(initialState(), "another connection must read what was written")
	})
	s.runSeeded("Columns", people, checkColumns)
	s.runSeeded("Limit", people, func(f *fixture) {
		run := f.read.begin()
		all := f.read.rows(run, connector.Scan{Source: people})
		wantEqual(f, "the rows with a Limit of 2", f.read.rows(run, connector.Scan{Source: people, Limit: 2}), all[:2])
		wantEqual(f, "the rows with a Limit past the end", f.read.rows(run, connector.Scan{Source: people, Limit: 9}), all)
		filtered := f.read.rows(run, connector.Scan{Source: people, Where: connector.Eq("id", 4), Limit: 1})
		wantEqual(f, "the rows with a Limit, which must be applied after the filter", filtered, initialPeople()[3:])
	})
	s.runSeeded("Empty", people, func(f *fixture) {
		f.write.fill(keyless)
		wantEqual(f, "the rows of an empty table", f.read.rows(f.read.begin(), connector.Scan{Source: keyless}), nil)
	})
	s.runSeeded("Many", people, checkOrderIsStable)
}

func checkSources(s suite) {
	f := s.newFixture()
	sources := f.sources.list()
	if !f.sources.has(people) && !f.sources.has(connector.Files) {
		f.Errorf("Sources must list the declared tables or the source files, but gave %v", sources)
	}
	if !slices.IsSortedFunc(sources, func(a, b connector.Source) int { return cmp.Compare(a.Name, b.Name) }) {
		f.Errorf("Sources must be sorted by name, but gave %v", sources)
	}
	for _, source := range sources {
		if source.Site == "" {
			f.Errorf("every source must have a Site, but %q has none", source.Name)
		}
	}
	if f.sources.has(people) {
		wantEqual(f, "the Key of a table with a compound key", f.sources.get(pairs).Key, []string{"id", "name"})
		wantEqual(f, "the Key of a table with no key", f.sources.get(keyless).Key, nil)
	}
}

// checkColumns checks that Describe and Read agree, and give the columns that were asked for.
func checkColumns(f *fixture) {
	run, scan := f.read.begin(), connector.Scan{Source: people, Columns: []string{"score", "id"}}
	description, err := run.Describe(f.Context(), scan)
	must(f, "Describe", err)
	columns, err := connector.ColumnsOf(description.Schema)
	must(f, "finding the column types of the described schema", err)
	wantEqual(f, "the described columns", columns, connector.Columns{{Name: "score", Type: connector.Int64}, {Name: "id", Type: connector.Int64}})

	rows, err := run.Read(f.Context(), scan)
	must(f, "Read", err)
	defer rows.Release()
	for rows.Next() {
		if got := rows.RecordBatch().Schema(); !got.Equal(description.Schema) {
			f.Errorf("every batch must have the schema that Describe gives: got %v, want %v", got, description.Schema)
		}
	}
	must(f, "reading the batches", rows.Err())
	if origin := rows.Origin(); origin != description.Origin || origin.Version == "" {
		f.Errorf("Read and Describe must give the same Origin, with a Version, but gave %+v and %+v", origin, description.Origin)
	}
	if got, want := rows.Stats().Rows, len(initialPeople()); got != int64(want) {
		f.Errorf("Read gave %d rows, want %d", got, want)
	}
}

// checkOrderIsStable checks that the order of rows is the same at any thread count, and in concurrent reads.
func checkOrderIsStable(f *fixture) {
	written, scan := f.write.fillLarge(), connector.Scan{Source: keyless}
	onOneThread := f.read.rows(f.read.beginWith(connector.RunOptions{Threads: 1}), scan)
	wantEqual(f, "the rows of a large table", sortedRows(onOneThread), written)

	run := f.read.beginWith(connector.RunOptions{Threads: 4})
	var readers errgroup.Group
	for range 3 {
		readers.Go(func() error {
			rows, err := readAll[row](f.Context(), run, scan)
			wantEqual(f, "the rows on four threads, which must be in the same order as on one", rows, onOneThread)
			return err
		})
	}
	must(f, "reading concurrently from one Run", readers.Wait())
}
