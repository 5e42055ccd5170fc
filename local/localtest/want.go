package localtest

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/render"
)

// Rows returns the rows that a table now has, as [connector.Rows] maps them.
func Rows[T any](f *Fixture, table string) (rows []T) {
	f.t.Helper()
	run := f.begin()
	defer run.Close()
	reader, err := run.Read(f.t.Context(), connector.Scan{Source: table})
	f.must(err)
	for row, err := range connector.Rows[T](reader) {
		f.must(err)
		rows = append(rows, row)
	}
	return rows
}

// WantRows fails the test, and lets it go on, unless a table has these rows in
// this order. Columns that T has no field for are left aside. Values are compared
// as a table holds them: times by their instant, and decimals by their number.
func WantRows[T any](f *Fixture, table string, want []T) {
	f.t.Helper()
	got := Rows[T](f, table)
	if d := diff(f.spell(connector.FromSlice(want)), f.spell(connector.FromSlice(got))); d != "" {
		f.t.Errorf("table %s (-want +got):\n%s", table, d)
	}
}

// spell returns each row as a JSON object.
func (f *Fixture) spell(rows array.RecordReader) (lines []string) {
	f.t.Helper()
	defer rows.Release()
	for rows.Next() {
		batch := rows.RecordBatch()
		object, err := render.Object(batch.Schema().Fields(), batch.Columns())
		f.must(err)
		for i := range int(batch.NumRows()) {
			lines = append(lines, string(object(nil, i)))
		}
	}
	f.must(rows.Err())
	return lines
}

// Files returns the files that now match glob. The empty glob matches all.
func (f *Fixture) Files(glob string) Files {
	f.t.Helper()
	run, files := f.begin(), Files{}
	defer run.Close()
	for entry, err := range connector.ListFiles(f.t.Context(), run, glob) {
		f.must(err)
		content, err := run.Open(f.t.Context(), connector.ContentRef{Resource: entry.Resource})
		f.must(err)
		data, err := io.ReadAll(content)
		content.Close()
		f.must(err)
		files[entry.Path] = string(data)
	}
	return files
}

// WantFiles fails the test, and lets it go on, unless the files that match glob
// are exactly these.
func (f *Fixture) WantFiles(glob string, want Files) {
	f.t.Helper()
	got, all := f.Files(glob), Files{}
	maps.Copy(all, got)
	maps.Copy(all, want)
	var report strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		wanted, isWanted := want[name]
		switch content, isThere := got[name]; {
		case !isThere:
			fmt.Fprintf(&report, "%q is missing\n", name)
		case !isWanted:
			fmt.Fprintf(&report, "%q is not wanted\n", name)
		case content != wanted:
			fmt.Fprintf(&report, "%q differs (-want +got):\n%s", name, diff(quoteLines(wanted), quoteLines(content)))
		}
	}
	if report.Len() > 0 {
		f.t.Errorf("files:\n%s", &report)
	}
}

// quoteLines lets line ends and other unseen characters show.
func quoteLines(content string) (lines []string) {
	for line := range strings.Lines(content) {
		lines = append(lines, strconv.Quote(line))
	}
	return lines
}

func (f *Fixture) begin() connector.Run {
	f.t.Helper()
	run, err := f.Begin(f.t.Context(), connector.RunOptions{Sources: []string{}})
	f.must(err)
	return run
}
