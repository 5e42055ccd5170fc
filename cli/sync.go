package cli

import (
	"context"
	"slices"
	"time"

	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/ingest/schedule"
	"github.com/berthdata/berth/internal/text/suggest"
)

type syncCommand struct {
	Loads []string `arg:"" optional:"" name:"load" help:"The names of entries under \"loads\" in the configuration. The default is all enabled loads."`
	loadFlags

	DryRun   bool `xor:"action" help:"Show the files, columns and row counts that would be loaded, and change nothing."`
	Test     bool `xor:"action" help:"List the files that match, without reading them."`
	Log      bool `xor:"action" help:"Show the history of each file: when it was loaded, skipped or failed."`
	Schedule bool `xor:"action,refresh,loss,adopt,schema" help:"Keep running, and start each load according to its schedule."`

	FullRefresh        bool `xor:"refresh" help:"Reload the table from all files, including archived ones, and infer the types again."`
	AllowLoss          bool `xor:"loss" help:"Continue even if rows, values or indexes would be lost that no file can restore. --dry-run lists them."`
	Adopt              bool `xor:"adopt" help:"Take over a table that this load filled under an earlier name, or that was filled with --from."`
	AllowSchemaChanges bool `xor:"schema" help:"For this run only: add new columns, fill missing ones with NULL and widen types."`

	Date  time.Time `format:"2006-01-02" placeholder:"YYYY-MM-DD" xor:"since,until" help:"Load only the files of this day."`
	Since time.Time `format:"2006-01-02" placeholder:"YYYY-MM-DD" xor:"since" help:"Load only the files from this day on. With --log, show the log from this day on."`
	Until time.Time `format:"2006-01-02" placeholder:"YYYY-MM-DD" xor:"until" help:"Load only the files up to and including this day."`

	logFlags
	formatFlag
	auditFlags
}

func (c *syncCommand) Run(a *app) error {
	if !c.Log && c.logFlags != (logFlags{}) {
		return usagef("--file, --status, --run and --last can be used only with --log")
	}
	if !c.Date.IsZero() {
		c.Since, c.Until = c.Date, c.Date
	}
	entries, err := c.entries(a)
	if err != nil {
		return err
	}
	selected, err := c.selectEntries(entries)
	switch {
	case err != nil:
		return err
	case c.Log:
		return c.showLog(a, selected)
	case c.Test:
		return c.showMatches(a, selected)
	}
	jobs := c.jobs(a, entries, selected)
	if !c.Schedule {
		return schedule.Once(a.ctx, jobs)
	}
	logFailure := func(err error) { a.messagef("%s %v", time.Now().UTC().Format(time.RFC3339), err) }
	err = schedule.Keep(a.ctx, jobs, logFailure)
	if a.ctx.Err() != nil {
		return nil // A signal is the normal way to stop a schedule.
	}
	return err
}

// selectEntries returns the entries that are named on the command line, or else all that are enabled.
func (c *syncCommand) selectEntries(entries []*loadEntry) (selected []*loadEntry, err error) {
	var names []string
	for _, e := range entries {
		named := slices.Contains(c.Loads, e.name)
		if named && !e.Enabled && !c.Log && !c.Test && !c.DryRun {
			return nil, usagef(`the load %q has "enabled": false; enable it in the configuration to run it`, e.name)
		}
		names = append(names, e.name)
		if named || len(c.Loads) == 0 && e.Enabled {
			selected = append(selected, e)
		}
	}
	for _, name := range c.Loads {
		if !slices.Contains(names, name) {
			return nil, usagef("the configuration has no load %q%s", name, suggest.Hint(name, names))
		}
	}
	return selected, nil
}

// jobs returns a job for every entry. The job of an entry that is not selected does nothing, but
// still passes on the order that "after" gives to the others.
func (c *syncCommand) jobs(a *app, entries, selected []*loadEntry) (jobs []schedule.Job) {
	for _, e := range entries {
		job := schedule.Job{Name: e.name, After: e.After, Run: func(context.Context) error { return nil }}
		if slices.Contains(selected, e) {
			job.Cron, job.Run = e.Schedule, func(context.Context) error { return c.runEntry(a, e) }
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// runEntry runs a load or a saved query once.
func (c *syncCommand) runEntry(a *app, e *loadEntry) error {
	if e.isQuery() {
		defer a.runs.endAll()
		saved := queryCommand{
			SQL: e.Query, File: e.QueryFile, Explain: c.DryRun, savedName: e.name,
			formatFlag: c.formatFlag, approvalFlags: approvalFlags{Yes: true},
		}
		return saved.Run(a)
	}
	run, err := a.runs.options()
	if err != nil {
		return err
	}
	report, err := ingest.Options{
		Since: c.Since, Until: c.Until, DryRun: c.DryRun, FullRefresh: c.FullRefresh, AllowLoss: c.AllowLoss, Adopt: c.Adopt,
		AllowSchemaChanges: c.AllowSchemaChanges, Limits: run.Limits, Progress: run.Progress,
	}.Run(a.ctx, e.source, e.destination, e.Load)
	c.showReport(a, e, report, err)
	return err
}
