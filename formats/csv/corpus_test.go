package csv

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/texttest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/internal/text/jsontext"
)

func TestSpectrum(t *testing.T) {
	dir := testenv.Corpus(t, "csv-spectrum")
	names, _ := filepath.Glob(filepath.Join(dir, "csvs", "*.csv"))
	if len(names) == 0 {
		t.Fatal("no files")
	}
	for _, name := range names {
		text, err := os.ReadFile(name)
		answer, answerErr := os.ReadFile(filepath.Join(dir, "json", strings.TrimSuffix(filepath.Base(name), "csv")+"json"))
		var want []map[string]string
		if err := errors.Join(err, answerErr, json.Unmarshal(answer, &want)); err != nil {
			t.Fatal(err)
		}
		file := texttest.File{Format: Format{}, Text: string(text)}
		for _, name := range slices.Sorted(maps.Keys(want[0])) {
			file.Options.Columns = append(file.Options.Columns, connector.Column{Name: name, Type: connector.String})
		}
		var wantRows []string
		for _, row := range want {
			var cells []string
			for _, c := range file.Options.Columns {
				cells = append(cells, string(jsontext.AppendQuoted(nil, []byte(row[c.Name]))))
			}
			wantRows = append(wantRows, strings.Join(cells, ","))
		}
		if got := file.Read(t); got.Err != nil || !slices.Equal(got.Rows, wantRows) {
			t.Errorf("%s: got %q, %v; want %q", name, got.Rows, got.Err, wantRows)
		}
	}
}

func TestPublishedFiles(t *testing.T) {
	for _, c := range []struct {
		path, options    string
		rows             int
		column, row, err string
	}{
		{path: "messy-csv/cabinet-turnover__cabinet-turnover.csv", rows: 379, column: "start_date string", row: `"Carter","OMB Director","Bert Lance"`},
		{path: "messy-csv/mad-men__show-data.csv", err: "encoding"},
		{path: "messy-csv/mad-men__show-data.csv", options: `"encoding": "macintosh"`, rows: 248, column: "Show Start int64", row: `"Steven Hill"`},
		{path: "messy-csv/state-of-the-polls-2024__2024_polls.csv", rows: 1700, column: "start_date string"},
		{path: "messy-csv-vega/zipcodes.csv", rows: 42049, column: "zip_code string, latitude float64", row: `"00501",40.922326`},
		{path: "messy-csv-vega/unemployment.tsv", rows: 3218, column: "id int64, rate float64", row: "1001,0.097"},
	} {
		text, err := os.ReadFile(testenv.Corpus(t, c.path))
		if err != nil {
			t.Fatal(err)
		}
		got := texttest.File{Format: Format{}, Text: string(text), Options: texttest.Options(t, c.options)}.Read(t)
		if c.err != "" {
			if got.Err == nil || !strings.Contains(got.Err.Error(), c.err) {
				t.Errorf("%s: got the error %v, want %q", c.path, got.Err, c.err)
			}
		} else if got.Err != nil || len(got.Rows) != c.rows || !strings.Contains(got.Columns, c.column) || !strings.HasPrefix(got.Rows[0], c.row) {
			t.Errorf("%s: %d rows of %s, starting %q: %v", c.path, len(got.Rows), got.Columns, got.Rows[:min(len(got.Rows), 1)], got.Err)
		}
	}
}
