package journal

import (
	"errors"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// progress is the part of an item that changes after Preview.
type progress struct {
	State    state      `json:"state,omitempty"`
	Time     time.Time  `json:"time,omitzero"`
	Reason   string     `json:"reason,omitempty"`
	Conflict bool       `json:"conflict,omitempty"`
	Kept     storedPath `json:"kept,omitempty"` // a file that a person must look at

	// Final says that the item has failed, and can never be applied.
	Final bool `json:"final,omitempty"`

	Approval   auditNumber `json:"approval,omitempty"`
	Resolution auditNumber `json:"resolution,omitempty"`
}

// isPending reports whether Apply may still have something to do for the item.
func (it *item) isPending() bool { return it.State != applied && (it.State != failed || !it.Final) }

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

type state string

const (
	notAttempted state = ""
	intended     state = "intended" // it may be published at any moment, or may have been already
	applied      state = "applied"
	failed       state = "failed"
	unknown      state = "unknown" // the files were inspected, and do not show what happened
)

// setState changes the item's state in memory. cause may be nil. The time is filled in when
// the record is saved. The item keeps its approval, so that recovery reports who approved the attempt.
func (it *item) setState(s state, cause error) {
	it.cause = cause
	it.progress = progress{State: s, Conflict: errors.Is(cause, connector.ErrConflict), Final: it.Final && s != applied, Approval: it.Approval}
	if cause != nil {
		it.Reason = cause.Error()
	}
}

// abort notes that this Apply gives up on the item before changing anything. A move that an
// earlier Apply left half done has changed something, so it stays unknown.
func (it *item) abort(cause error) {
	if it.halfMoved {
		it.setState(unknown, cause)
	} else {
		it.setState(failed, cause)
	}
}

// setUnknown marks the item as unknown. If it is already unknown for the same reason, it keeps its time.
func (it *item) setUnknown(cause error) {
	if it.State != unknown || it.Reason != cause.Error() {
		it.setState(unknown, cause)
	}
}

// setRaced notes that the item's rename caught another writer's content, which is now at kept.
func (it *item) setRaced(kept string) {
	it.setState(unknown, conflictf("another writer changed a file at the moment when it was renamed"))
	it.Kept = storedPath(kept)
	it.halfMoved = false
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
