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
	Loads []string `arg:"" optional:"" name:"load" help:"Entries of \"loads\" in the configuration; all that are enabled if none is named."`
	loadFlags

	DryRun   bool `xor:"action" help:"Show files, columns and counts, and change nothing."`
	Test     bool `xor:"action" help:"List the files that match, and read none."`
	Log      bool `xor:"action" help:"Show what became of each file."`
	Schedule bool `xor:"action,refresh,loss,adopt,schema" help:"Keep running, and start each load at the times of its schedule."`

	FullRefresh        bool `xor:"refresh" help:"Replace the rows with those of all files, archived ones too, and infer the types again."`
	AllowLoss          bool `xor:"loss" help:"Go ahead even if rows, values or indexes are lost that no file can give back. --dry-run names them."`
	Adopt              bool `xor:"adopt" help:"Take over a table that this load filled under an earlier name, or with --from."`
	AllowSchemaChanges bool `xor:"schema" help:"Add new columns, fill missing ones with NULL and widen types, in this run alone."`

	Date  time.Time `format:"2006-01-02" placeholder:"YYYY-MM-DD" xor:"since,until" help:"Only the files of this day."`
	Since time.Time `format:"2006-01-02" placeholder:"YYYY-MM-DD" xor:"since" help:"Only the files, or the log, from this day on."`
	Until time.Time `format:"2006-01-02" placeholder:"YYYY-MM-DD" xor:"until" help:"Only the files up to this day."`

	logFlags
	formatFlag
}

func (c *syncCommand) Run(a *app) error {
	if !c.Log && c.logFlags != (logFlags{}) {
		return usagef("--file, --status, --run and --last are for --log")
	} else if !c.Date.IsZero() {
		c.Since, c.Until = c.Date, c.Date
	}
	entries, err := c.entries(a)
	if err != nil {
		return err
	}
	chosen, err := c.choose(entries)
	switch {
	case err != nil:
		return err
	case c.Log:
		return c.showLog(a, chosen)
	case c.Test:
		return c.showMatches(a, chosen)
	}
	jobs := c.jobs(a, entries, chosen)
	if !c.Schedule {
		return schedule.Once(a.ctx, jobs)
	}
	err = schedule.Keep(a.ctx, jobs, func(err error) { a.sayf("%s %v", time.Now().UTC().Format(time.RFC3339), err) })
	if a.ctx.Err() != nil {
		return nil // It was asked to stop.
	}
	return err
}

// choose returns the entries that are named, or else all that are enabled.
func (c *syncCommand) choose(entries []*loadEntry) (chosen []*loadEntry, err error) {
	var names []string
	for _, e := range entries {
		named := slices.Contains(c.Loads, e.name)
		if named && !e.Enabled && !c.Log && !c.Test && !c.DryRun {
			return nil, usagef(`the load %q has "enabled": false`, e.name)
		}
		if names = append(names, e.name); named || len(c.Loads) == 0 && e.Enabled {
			chosen = append(chosen, e)
		}
	}
	for _, name := range c.Loads {
		if !slices.Contains(names, name) {
			return nil, usagef("the configuration has no load %q%s", name, suggest.Hint(name, names))
		}
	}
	return chosen, nil
}

// jobs makes one of every entry, so that those not chosen still order the others.
func (c *syncCommand) jobs(a *app, entries, chosen []*loadEntry) (jobs []schedule.Job) {
	for _, e := range entries {
		job := schedule.Job{Name: e.name, After: e.After, Run: func(context.Context) error { return nil }}
		if slices.Contains(chosen, e) {
			job.Cron, job.Run = e.Schedule, func(context.Context) error { return c.runEntry(a, e) }
		}
		jobs = append(jobs, job)
	}
	return jobs
}

func (c *syncCommand) runEntry(a *app, e *loadEntry) error {
	if e.isQuery() {
		defer a.endReads()
		saved := queryCommand{SQL: e.Query, File: e.QueryFile, Explain: c.DryRun, saved: e.name, formatFlag: c.formatFlag, approvalFlags: approvalFlags{Yes: true}}
		return saved.Run(a)
	}
	run, err := a.runOptions()
	if err != nil {
		return err
	}
	report, err := ingest.Options{
		Since: c.Since, Until: c.Until, DryRun: c.DryRun, FullRefresh: c.FullRefresh, AllowLoss: c.AllowLoss, Adopt: c.Adopt,
		AllowSchemaChanges: c.AllowSchemaChanges, Limits: run.Limits, Progress: run.Progress,
	}.Run(a.ctx, e.from, e.to, e.Load)
	c.showReport(a, e, report, err)
	return err
}
