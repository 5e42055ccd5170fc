package plans

import (
	"errors"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// ErrNilPlan is the error of Apply and Discard for a nil plan.
var ErrNilPlan = connector.Errorf(connector.ErrInvalid, "no plan is given")

// ErrPurgeUnfinished means that a purge has deleted its rows, but could not remove an old file.
// This is the only case in which Apply returns an error although every item is applied.
var ErrPurgeUnfinished = errors.New("files that hold them may remain")

// UnfinishedPurge returns the error of an Apply or a Reconcile that cause has kept from finishing a purge.
func UnfinishedPurge(planID string, cause error) error {
	return fmt.Errorf("plan %s has deleted its rows, but %w; correct the cause, and reconcile to finish the purge: %w", planID, ErrPurgeUnfinished, cause)
}

// These are the values of an outcome's Reason that do not come from an error.
const (
	ReasonDiscarded = "not applied: its plan was discarded"
	ReasonExpired   = "not applied: its plan has expired"
	ReasonResolved  = "resolved by a person"
)

// NotFound returns the error for a plan that the connection does not have.
func NotFound(id string) error {
	return connector.Errorf(connector.ErrNotFound, "there is no plan %q: it was discarded, has expired, or belongs to another connection", id)
}

// NoText returns the error of Plan for a plan that an earlier release has stored.
func NoText(id string) error {
	return connector.Errorf(connector.ErrUnsupported, "plan %s was previewed by an earlier release of Berth, which did not store its text; apply it from its JSON, or preview it again", id)
}

// CannotDiscard returns the error of Discard for a plan that has an item with this unknown outcome.
func CannotDiscard(unknown effects.Outcome) error {
	reason := ""
	if unknown.Reason != "" {
		reason = " (" + unknown.Reason + ")"
	}
	return connector.Errorf(connector.ErrConflict, "plan %s is kept, because item %q has an unknown outcome%s; resolve it first", unknown.Plan, unknown.Item, reason)
}

// CheckResolution refuses a status that Resolve cannot give an item.
func CheckResolution(status effects.Status) error {
	if status != effects.Applied && status != effects.Failed {
		return connector.Errorf(connector.ErrInvalid, "an item is resolved as applied or as failed")
	}
	return nil
}

// FindItem returns the stored item of a plan that has the given ID, or fails with connector.ErrNotFound.
func FindItem[T any](planID, itemID string, stored []*T, idOf func(*T) string) (*T, error) {
	i := slices.IndexFunc(stored, func(item *T) bool { return idOf(item) == itemID })
	if i < 0 {
		return nil, connector.Errorf(connector.ErrNotFound, "plan %s has no item %q", planID, itemID)
	}
	return stored[i], nil
}

// CannotResolve returns the error of Resolve for an item whose outcome is already known.
func CannotResolve(known effects.Outcome) error {
	return connector.Errorf(connector.ErrInvalid, "item %q is %s, and only an unknown one can be resolved", known.Item, known.Status)
}

// ApplyError returns the error of an Apply with these outcomes, which is nil if all are
// applied. Otherwise it wraps the cause of the first unknown item, or if there is none, of
// the first failed item.
func ApplyError(outcomes []effects.Outcome, cause func(i int) error) error {
	notApplied := 0
	for _, o := range outcomes {
		if o.Status != effects.Applied {
			notApplied++
		}
	}
	if notApplied == 0 {
		return nil
	}
	first := func(status effects.Status) int {
		return slices.IndexFunc(outcomes, func(o effects.Outcome) bool { return o.Status == status })
	}
	reported, result := first(effects.Unknown), "has an unknown outcome"
	if reported < 0 {
		reported, result = first(effects.Failed), "failed"
	}
	err := fmt.Errorf("item %q %s: %w", outcomes[reported].Item, result, cause(reported))
	if len(outcomes) > 1 {
		err = fmt.Errorf("%d of %d items are not applied: %w", notApplied, len(outcomes), err)
	}
	return err
}
