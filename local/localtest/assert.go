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

// Rows returns the current rows of a table, converted as [connector.Rows] does.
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

// WantRows marks the test as failed, without stopping it, unless a table has exactly these rows in
// this order. It ignores columns for which T has no field. It compares values as a table holds
// them, so times are equal if they are the same instant, and decimals if they are the same number.
func WantRows[T any](f *Fixture, table string, want []T) {
	f.t.Helper()
	got := Rows[T](f, table)
	wantLines := f.jsonLines(connector.FromSlice(want))
	gotLines := f.jsonLines(connector.FromSlice(got))
	if d := diff(wantLines, gotLines); d != "" {
		f.t.Errorf("table %s (-want +got):\n%s", table, d)
	}
}

// jsonLines returns each row as a JSON object.
func (f *Fixture) jsonLines(rows array.RecordReader) (lines []string) {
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

// Files returns the current files that match glob. The empty glob matches all of them.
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

// WantFiles marks the test as failed, without stopping it, unless the files that match glob are
// exactly these.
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

// quoteLines quotes each line, so that line endings and other invisible characters show.
func quoteLines(content string) (lines []string) {
	for line := range strings.Lines(content) {
		lines = append(lines, strconv.Quote(line))
	}
	return lines
}

func (f *Fixture) begin() connector.Run {
	f.t.Helper()
	noSources := []string{} // A nil list would pin every table.
	run, err := f.Begin(f.t.Context(), connector.RunOptions{Sources: noSources})
	f.must(err)
	return run
}
