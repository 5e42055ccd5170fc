package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

type logCommand struct{ formatFlag }

func (c *logCommand) Run(a *app) error {
	conns, err := connectionsThatAre[effects.Resolver](a.workspace)
	if err != nil {
		return err
	}
	var outcomes []effects.Outcome
	for _, conn := range conns {
		log, err := conn.Log(a.ctx)
		if err != nil {
			return err
		}
		outcomes = append(outcomes, log...)
	}
	slices.SortStableFunc(outcomes, func(x, y effects.Outcome) int { return x.Time.Compare(y.Time) })
	var rows []logRow
	for _, outcome := range outcomes {
		rows = append(rows, logRowsOf(outcome)...)
	}
	if c.Format != "table" {
		return a.printRows(connector.FromSlice(rows), c.formatFlag)
	}
	brief := make([]briefLogRow, len(rows))
	for i, row := range rows {
		brief[i] = row.brief()
	}
	return a.printRows(connector.FromSlice(brief), c.formatFlag)
}

// A logRow is an outcome, or one step of the outcome of a transaction.
type logRow struct {
	logColumns
	Step   string `berth:"step"`
	Undoes string `berth:"undoes"`
	Table  string `berth:"table"`
	effects.RowCounts

	Request    *effects.Audit `berth:"request"`
	Approval   *effects.Audit `berth:"approval"`
	Resolution *effects.Audit `berth:"resolution"`
}

// A briefLogRow is a [logRow] in fewer columns, for a person at a terminal.
type briefLogRow struct {
	logColumns
	Rows  string `berth:"rows"`
	Audit string `berth:"audit"`
}

// logColumns are the columns that the log has in every format.
type logColumns struct {
	Time        time.Time `berth:"time,timestamp(3)"`
	Plan        string    `berth:"plan"`
	Item        string    `berth:"item"`
	Status      string    `berth:"status"`
	Kind        string    `berth:"kind"`
	Path        string    `berth:"path"`
	Destination string    `berth:"destination"`
	Reason      string    `berth:"reason"`
	Kept        string    `berth:"kept"`
}

// logRowsOf returns one row for an outcome, or for a transaction one row for each of its steps.
func logRowsOf(o effects.Outcome) (rows []logRow) {
	steps := o.Items
	if len(steps) == 0 {
		steps = []effects.Step{{Table: o.Table, Path: o.Path, Destination: o.Destination, Rows: o.Rows}}
	}
	request, approval, resolution := nilIfZero(o.Request), nilIfZero(o.Approval), nilIfZero(o.Resolution)
	for _, step := range steps {
		if o.Status == effects.Failed {
			step.Rows = effects.RowCounts{} // In a log, the counts would read as rows that were changed.
		}
		rows = append(rows, logRow{
			logColumns: logColumns{
				Time: o.Time.Truncate(time.Second), Plan: o.Plan, Item: o.Item, Status: o.Status.String(), Reason: o.Reason, Kept: o.Kept,
				Kind: cmp.Or(step.Kind, o.Kind), Path: step.Path, Destination: step.Destination,
			},
			Step: step.Item, Undoes: o.Undoes, Table: step.Table, RowCounts: step.Rows,
			Request: request, Approval: approval, Resolution: resolution,
		})
	}
	return rows
}

func nilIfZero(audit effects.Audit) *effects.Audit {
	if audit.IsZero() {
		return nil
	}
	return &audit
}

func (r logRow) brief() briefLogRow {
	var audit []string
	if r.Undoes != "" {
		audit = append(audit, "undoes "+r.Undoes)
	}
	add := func(verb string, step *effects.Audit) {
		if step != nil {
			audit = append(audit, verb+" "+step.String())
		}
	}
	add("requested", r.Request)
	add("approved", r.Approval)
	if r.Reason == plans.ReasonResolved {
		add("resolved", r.Resolution)
	} else {
		add("rejected", r.Resolution)
	}
	counts := r.RowCounts
	return briefLogRow{logColumns: r.logColumns, Rows: counts.String(), Audit: strings.Join(audit, "; ")}
}
