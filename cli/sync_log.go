package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

// logFlags filter what --log shows.
type logFlags struct {
	File   string `placeholder:"TEXT" help:"With --log: show only the files whose paths contain this text."`
	Status string `enum:",loaded,failed,skipped,deleted,moved,archived,started,interrupted" default:"" placeholder:"STATUS" help:"With --log: show only this status, which is loaded, failed, skipped, deleted, moved, archived, started or interrupted."`
	RunID  string `name:"run" placeholder:"ID" help:"With --log: show only the run with this ID."`
	Last   int    `placeholder:"N" help:"With --log: show only the last N entries of each load."`
}

// showLog prints the logs of some loads, merged in order of time.
func (c *syncCommand) showLog(a *app, entries []*loadEntry) error {
	if !c.Until.IsZero() {
		return usagef("--log takes --since, and not --date or --until")
	}
	var all []ingest.Entry
	filter := ingest.LogFilter{File: c.File, Status: ingest.Status(c.Status), Run: c.RunID, Since: c.Since, Last: c.Last}
	for _, e := range slices.DeleteFunc(entries, (*loadEntry).isQuery) {
		log, err := ingest.ReadLog(a.ctx, e.destination, e.Load, filter)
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
