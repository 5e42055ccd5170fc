package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

// showReport prints the result of one run of a load. It ignores a failure to print, which must
// not be mistaken for a failure of the load. It leaves out runErr, which the caller prints.
func (c *syncCommand) showReport(a *app, e *loadEntry, report *ingest.Report, runErr error) {
	if rows := fileRows(report); len(rows) > 0 {
		_ = a.printRows(connector.FromSlice(rows), c.formatFlag)
	}
	a.showNotes(report.Notes)
	for _, table := range report.Tables {
		for _, change := range table.Changes {
			a.messagef("table %s: %s", escape(table.Name), escape(ingest.DescribeChange(change)))
		}
		if c.AllowLoss { // Otherwise the error lists the losses.
			for _, loss := range table.Losses {
				a.messagef("table %s: loses %s", escape(loss.Table), escape(loss.What))
			}
		}
	}
	for _, failure := range report.Failures() {
		if !errors.Is(runErr, failure.Err) {
			a.messagef("%s", escape(failure.Error()))
		}
	}
	summary := summarize(report)
	if c.DryRun {
		showColumns(a.console, report.Tables)
		summary += ", in a dry run that changed nothing"
	}
	a.messagef("%s: %s.", escape(e.name), summary)
}

// A fileRow is one line of the report of a load.
type fileRow struct {
	File     string `berth:"file"`
	Table    string `berth:"table"`
	Class    string `berth:"class"`
	Status   string `berth:"status"`
	Rows     int64  `berth:"rows"`
	Rejected int64  `berth:"rejected"`
	Archive  string `berth:"archive"`
}

// fileRows returns a row for each file of a report, except for those that were only skipped.
func fileRows(report *ingest.Report) (rows []fileRow) {
	for _, f := range report.Files {
		if f.Status != ingest.Skipped || f.Archive != "" {
			rows = append(rows, fileRow{f.Path, f.Table, string(f.Class), string(f.Status), f.Rows, f.Rejected, f.Archive})
		}
	}
	return rows
}

// summarize counts the files of a report, as in "2 loaded with 30 rows, 1 skipped".
func summarize(report *ingest.Report) string {
	var loadedRows int64
	files := map[ingest.Status]int{}
	for _, f := range report.Files {
		files[f.Status]++
		if f.Status == ingest.Loaded { // This includes a file that was loaded, but could not be archived.
			loadedRows += f.Rows
		}
	}
	counts := []string{fmt.Sprintf("%d loaded with %d rows", files[ingest.Loaded], loadedRows)}
	for _, status := range []ingest.Status{ingest.Skipped, ingest.Gone, ingest.Waiting, ingest.Failed} {
		if files[status] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", files[status], status))
		}
	}
	return strings.Join(counts, ", ")
}

func showColumns(console *console, tables []ingest.Table) {
	for _, table := range tables {
		var columns []string
		for _, c := range table.Columns {
			columns = append(columns, c.Name+" "+c.Type.String())
		}
		console.messagef("table %s: %s", escape(table.Name), escape(strings.Join(columns, ", ")))
	}
}

// showMatches lists the files that some loads match, for --test.
func (c *syncCommand) showMatches(a *app, entries []*loadEntry) error {
	type row struct {
		File     string     `berth:"file"`
		Table    string     `berth:"table"`
		Size     int64      `berth:"size"`
		Modified time.Time  `berth:"modified_time"`
		Date     *time.Time `berth:"date,date"`
	}
	var rows []row
	for _, e := range slices.DeleteFunc(entries, (*loadEntry).isQuery) {
		files, err := ingest.Options{Since: c.Since, Until: c.Until}.Match(a.ctx, e.source, e.Load)
		if err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		for _, f := range files {
			r := row{f.Path, f.Table, f.Size, f.Modified.Truncate(time.Second), nil}
			if !f.Date.IsZero() {
				r.Date = new(f.Date.Truncate(24 * time.Hour))
			}
			rows = append(rows, r)
		}
		defer a.messagef("%s: %d files match.", escape(e.name), len(files)) // It is printed after the list.
	}
	return a.printRows(connector.FromSlice(rows), c.formatFlag)
}
