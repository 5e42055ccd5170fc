package connectortest

import (
	"slices"

	"github.com/berthdata/berth/connector"
)

// filters maps conditions to the ids of the initial rows that they keep.
var filters = map[string][]int64{
	"id = 2":                     {2},
	"id > 2.5":                   {3, 4},
	"id < 1e30":                  {1, 2, 3, 4},
	"id BETWEEN 2 AND 3":         {2, 3},
	"id IN (1, 4, 9)":            {1, 4},
	"id NOT IN (1, NULL)":        nil,
	"score <> 30":                {2},
	"NOT (score < 0)":            {1, 4},
	"score IS NULL":              {3},
	"score IS NOT NULL":          {1, 2, 4},
	"score = 30 AND id > 1":      {4},
	"score < 0 OR id = 3":        {2, 3},
	"name = 'it''s'":             {2},
	"name = 'x'' OR ''1''=''1'":  nil,
	"name = 'ADA'":               nil,
	"name = 'ada '":              nil,
	"name > 'zoz'":               {4},
	"name LIKE 'zo_'":            {4},
	"name LIKE 'A%'":             nil,
	"name ILIKE 'A%'":            {1},
	"name LIKE '%!%' ESCAPE '!'": {3},
	"FALSE":                      nil,
}

const filtersRule = "Read must return exactly the rows that Scan.Where selects, with SQL's rules for NULL. " +
	"Strings must be compared byte by byte, so letter case and trailing spaces count."

func testFilters(s suite) {
	s.runSeeded("Exact", people, func(f *fixture) {
		run := f.read.begin()
		for text, want := range filters {
			where, err := connector.ParseFilter(text)
			must(f, "ParseFilter", err)
			// Most of the filters test a column that is not returned.
			ids, err := readAll[int64](f.Context(), run, connector.Scan{Source: people, Columns: []string{"id"}, Where: where})
			must(f, "reading with the filter "+text, err)
			slices.Sort(ids)
			wantEqual(f, "the ids where "+text, ids, want)
		}
	})
	s.runSeeded("Files", connector.Files, func(f *fixture) {
		scan := connector.Scan{Source: connector.Files, Path: "docs/**", Columns: []string{"path"}, Where: connector.Ge("size", 5)}
		wantEqual(f, "the files where size >= 5", mustRead[string](f, f.read.begin(), scan), []string{"docs/a.txt", "docs/b.txt"})
	})
}
