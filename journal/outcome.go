package journal

import (
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// A summary is what the outcome of an item repeats from the plan, beyond what the protocol needs.
type summary struct {
	Table  string            `json:"table,omitempty"`
	Rows   effects.RowCounts `json:"rows,omitzero"`
	Undoes string            `json:"undoes,omitempty"`
	Steps  []stepSummary     `json:"steps,omitempty"`

	// Columns lets an undo of the item show how the columns change back.
	Columns []effects.ColumnChange `json:"columns,omitempty"`

	// ShowsValues says that the plan showed values of rows for this item at Preview.
	ShowsValues bool `json:"values,omitempty"`
}

// A stepSummary is an [effects.Step] whose paths need not be UTF-8.
type stepSummary struct {
	Item        string            `json:"item"`
	Kind        string            `json:"kind"`
	Table       string            `json:"table,omitempty"`
	Path        storedPath        `json:"path,omitempty"`
	Destination storedPath        `json:"destination,omitempty"`
	Rows        effects.RowCounts `json:"rows,omitzero"`

	Columns []effects.ColumnChange `json:"columns,omitempty"` // see [summary.Columns]
}

// summarize returns the summaries of the items of a plan, for [record.Summaries].
func summarize(planItems []effects.Item) map[string]summary {
	summaries := map[string]summary{}
	for _, planItem := range planItems {
		o := plans.Describe(planItem)
		s := summary{Table: o.Table, Rows: o.Rows, Undoes: o.Undoes, Columns: planItem.ColumnChanges, ShowsValues: plans.ShowsValues(planItem)}
		for i, step := range o.Items {
			s.Steps = append(s.Steps, stepSummary{
				step.Item, step.Kind, step.Table, storedPath(step.Path), storedPath(step.Destination), step.Rows, planItem.Items[i].ColumnChanges,
			})
		}
		if s.Table != "" || s.Rows != (effects.RowCounts{}) || s.Undoes != "" || s.Steps != nil || s.Columns != nil || s.ShowsValues {
			summaries[planItem.ID] = s
		}
	}
	return summaries
}

// outcome reports an item to the caller. An intended item is reported as unknown.
func (r *record) outcome(it *item) effects.Outcome {
	s := r.Summaries[it.ID]
	o := effects.Outcome{
		Plan: r.ID, Item: it.ID, Kind: it.Kind, Table: s.Table, Rows: s.Rows, Undoes: s.Undoes,
		Time: it.Time, Reason: it.Reason, Conflict: it.Conflict, Kept: string(it.Kept),
		Request: r.Request, Approval: r.audit(it.Approval), Resolution: r.audit(it.Resolution),
	}
	for _, step := range s.Steps {
		o.Items = append(o.Items, effects.Step{
			Item: step.Item, Kind: step.Kind, Table: step.Table, Path: string(step.Path), Destination: string(step.Destination), Rows: step.Rows,
		})
	}
	switch {
	case len(o.Items) > 0: // Only the steps have paths.
	case it.Table != nil:
		o.Path = string(it.Table.Dir)
	case it.isPut():
		o.Path = string(it.To)
	default:
		o.Path, o.Destination = string(it.From), string(it.To)
	}
	switch it.State {
	case applied:
		o.Status = effects.Applied
	case failed:
		o.Status = effects.Failed
	case notAttempted:
		o.Status = effects.Waiting
	}
	return o
}

// reject records in memory that a person has discarded the plan, and reports whether that changed an outcome.
func (r *record) reject(audit effects.Audit, now time.Time) (changed bool) {
	if audit.IsZero() {
		return false
	}
	for _, it := range notInState(r.Items, applied) {
		if o := r.outcome(it); plans.Reject(&o, audit, now) {
			it.State, it.Reason, it.Time, it.Resolution = failed, o.Reason, o.Time, r.addAudit(audit)
			changed = true
		}
	}
	return changed
}
