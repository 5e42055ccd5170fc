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
// the record is saved.
func (it *item) setState(s state, cause error) {
	it.cause = cause
	it.progress = progress{State: s, Conflict: errors.Is(cause, connector.ErrConflict)}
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

// outcome reports the item to the caller. An intended item is reported as unknown.
func (it *item) outcome(planID string) effects.Outcome {
	o := effects.Outcome{Plan: planID, Item: it.ID, Kind: it.Kind, Time: it.Time, Reason: it.Reason, Conflict: it.Conflict, Kept: string(it.Kept)}
	switch {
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
		o.Status, o.Reason = effects.Failed, plans.ReasonNotAttempted
	}
	return o
}
