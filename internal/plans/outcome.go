package plans

import (
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// Describe returns the fields of an item's outcome that are known at Preview.
func Describe(item effects.Item) effects.Outcome {
	o := effects.Outcome{
		Item: item.ID, Kind: item.Kind, Table: item.Table, Path: item.Path, Destination: item.Destination,
		Rows: countRows(item), Undoes: item.Undoes,
	}
	for _, step := range item.Items {
		o.Items = append(o.Items, effects.Step{
			Item: step.ID, Kind: step.Kind, Table: step.Table, Path: step.Path, Destination: step.Destination, Rows: countRows(step),
		})
	}
	return o
}

// countRows returns what an item does to rows. The counts of a transaction are the sums of its steps'.
func countRows(item effects.Item) (counts effects.RowCounts) {
	if item.Rows != nil && storesRows(item) {
		return effects.RowCounts{Stored: *item.Rows}
	}
	adds := item.Kind == effects.AppendRows{}.Kind() || item.Kind == effects.UpsertRows{}.Kind()
	if item.Rows != nil && adds && len(item.Changes) == 0 {
		return effects.RowCounts{Appended: *item.Rows}
	}
	for _, change := range item.Changes {
		counts.Appended += change.Appended
		counts.Updated += change.Updated
		counts.Deleted += change.Deleted
	}
	for _, step := range item.Items {
		ofStep := countRows(step)
		counts.Stored += ofStep.Stored
		counts.Appended += ofStep.Appended
		counts.Updated += ofStep.Updated
		counts.Deleted += ofStep.Deleted
	}
	return counts
}

// storesRows reports whether the rows that an item writes become all the rows of its table or file.
func storesRows(item effects.Item) bool {
	switch item.Kind {
	case effects.CreateTable{}.Kind(), effects.WriteFile{}.Kind():
		return true
	case effects.StoreRows{}.Kind():
		appendsToSnapshot := item.Snapshot != nil && item.Snapshot.Follows != 0
		return !appendsToSnapshot
	case effects.ReplaceRows{}.Kind():
		return len(item.Changes) == 0
	}
	return false
}

// FailWaiting turns each waiting outcome into a failure, because its plan can no longer be applied.
func FailWaiting(outcomes []effects.Outcome, reason string) {
	for i := range outcomes {
		if outcomes[i].Status == effects.Waiting {
			outcomes[i].Status, outcomes[i].Reason = effects.Failed, reason
		}
	}
}

// Reject records in the outcome of an item that a person has discarded its plan, and reports whether that
// changed it. It leaves alone an item that is applied or was resolved, and everything if audit is zero.
func Reject(o *effects.Outcome, audit effects.Audit, now time.Time) bool {
	if audit.IsZero() || o.Status == effects.Applied || !o.Resolution.IsZero() {
		return false
	}
	if o.Status == effects.Waiting {
		o.Status, o.Reason, o.Time = effects.Failed, ReasonDiscarded, now
	}
	o.Resolution = audit
	return true
}

// CheckRejection refuses to reject a plan, which has these outcomes, once all its items are applied. It lets
// through the audit with which an item was approved or resolved, since that caller is only cleaning up.
func CheckRejection(outcomes []effects.Outcome, audit effects.Audit) error {
	allowsDiscard := func(o effects.Outcome) bool {
		return o.Status != effects.Applied || SameAudit(o.Approval, audit) || SameAudit(o.Resolution, audit)
	}
	if audit.IsZero() || len(outcomes) == 0 || slices.ContainsFunc(outcomes, allowsDiscard) {
		return nil
	}
	return connector.Errorf(connector.ErrConflict, "plan %s cannot be rejected, because it is already applied; "+
		"undo it, or to remove only the plan, discard it without an actor, a reason or labels", outcomes[0].Plan)
}
