package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

// showReport lists the files that a run did something about, and sums it up. It
// ignores a failure to print, which must not pass for that of the load. It gives each reason
// for which files failed once, and leaves out the one in runErr, which its caller prints.
func (c *syncCommand) showReport(a *app, e *loadEntry, report *ingest.Report, runErr error) {
	type row struct {
		File     string `berth:"file"`
		Table    string `berth:"table"`
		Class    string `berth:"class"`
		Status   string `berth:"status"`
		Rows     int64  `berth:"rows"`
		Rejected int64  `berth:"rejected"`
		Archive  string `berth:"archive"`
	}
	var rows []row
	var total int64
	counts := map[ingest.Status]int{}
	for _, f := range report.Files {
		if counts[f.Status]++; f.Status != ingest.Skipped || f.Archive != "" {
			rows = append(rows, row{f.Path, f.Table, string(f.Class), string(f.Status), f.Rows, f.Rejected, f.Archive})
		}
		if f.Status == ingest.Loaded { // It has an error too if it could not be archived.
			total += f.Rows
		}
	}
	if len(rows) > 0 {
		_ = a.printRows(connector.FromSlice(rows), c.formatFlag)
	}
	a.notes(report.Notes)
	for _, table := range report.Tables {
		for _, change := range table.Changes {
			a.sayf("table %s: %s", escape(table.Name), escape(ingest.DescribeChange(change)))
		}
		if c.AllowLoss { // Otherwise the error names them.
			for _, loss := range table.Losses {
				a.sayf("table %s: loses %s", escape(loss.Table), escape(loss.What))
			}
		}
	}
	for _, failure := range report.Failures() {
		if !errors.Is(runErr, failure.Err) {
			a.sayf("%s", escape(failure.Error()))
		}
	}
	words := []string{fmt.Sprintf("%d loaded with %d rows", counts[ingest.Loaded], total)}
	for _, status := range []ingest.Status{ingest.Skipped, ingest.Gone, ingest.Waiting, ingest.Failed} {
		if counts[status] > 0 {
			words = append(words, fmt.Sprint(counts[status], " ", status))
		}
	}
	if c.DryRun {
		showColumns(a, report.Tables)
		words = append(words, "in a dry run that changed nothing")
	}
	a.sayf("%s: %s.", escape(e.name), strings.Join(words, ", "))
}

func showColumns(a *app, tables []ingest.Table) {
	for _, table := range tables {
		var columns []string
		for _, c := range table.Columns {
			columns = append(columns, c.Name+" "+c.Type.String())
		}
		a.sayf("table %s: %s", escape(table.Name), escape(strings.Join(columns, ", ")))
	}
}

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
		files, err := ingest.Options{Since: c.Since, Until: c.Until}.Match(a.ctx, e.from, e.Load)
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
		defer a.sayf("%s: %d files match.", escape(e.name), len(files))
	}
	return a.printRows(connector.FromSlice(rows), c.formatFlag)
}

// logFlags narrow what --log shows.
type logFlags struct {
	File   string `placeholder:"TEXT" help:"With --log: only the files whose paths contain this."`
	Status string `enum:",loaded,failed,skipped,deleted,moved,archived,started,interrupted" default:"" help:"With --log: only loaded, failed, skipped, deleted, moved, archived, started or interrupted."`
	RunID  string `name:"run" placeholder:"ID" help:"With --log: only this run."`
	Last   int    `placeholder:"N" help:"With --log: only the latest entries of each load."`
}

func (c *syncCommand) showLog(a *app, entries []*loadEntry) error {
	if !c.Until.IsZero() {
		return usagef("--log takes --since, and not --date or --until")
	}
	var all []ingest.Entry
	filter := ingest.LogFilter{File: c.File, Status: ingest.Status(c.Status), Run: c.RunID, Since: c.Since, Last: c.Last}
	for _, e := range slices.DeleteFunc(entries, (*loadEntry).isQuery) {
		log, err := ingest.ReadLog(a.ctx, e.to, e.Load, filter)
		if err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		all = append(all, log...)
	}
	slices.SortStableFunc(all, func(x, y ingest.Entry) int { return x.Time.Compare(y.Time) })
	if c.Format != "table" {
		return a.printRows(connector.FromSlice(all), c.formatFlag)
	}
	type row struct {
		Run    string `berth:"run"`
		Table  string `berth:"table"`
		File   string `berth:"file"`
		Status string `berth:"status"`
		Rows   int64  `berth:"rows"`
		Detail string `berth:"detail"`
	}
	rows := make([]row, len(all))
	for i, e := range all {
		rows[i] = row{e.Run, e.Table, e.File, string(e.Status), e.Rows, cmp.Or(e.Error, e.Detail, e.Archive, e.MovedFrom)}
	}
	return a.printRows(connector.FromSlice(rows), c.formatFlag)
}
