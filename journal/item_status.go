package journal

import (
	"errors"
	"time"

	"github.com/berthdata/berth/connector"
)

// An itemStatus says how far an item has come. Its methods are the changes of state that an item can go through.
type itemStatus struct {
	progress // the part that is stored

	halfMoved bool  // an overwriting move has put the file at To, and has yet to remove it from From
	cause     error // the error behind Reason, if it happened in this process
}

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

type state string

const (
	notAttempted state = ""
	intended     state = "intended" // it may be published at any moment, or may have been already
	applied      state = "applied"
	failed       state = "failed"
	unknown      state = "unknown" // the files were inspected, and do not show what happened
)

// isPending reports whether Apply may still have something to do for the item.
func (s *itemStatus) isPending() bool { return s.State != applied && (s.State != failed || !s.Final) }

func (s *itemStatus) isUndecided() bool { return s.State == intended || s.State == unknown }

// setState changes the item's state in memory. cause may be nil. The time is filled in when
// the record is saved. The item keeps its approval, so that recovery reports who approved the attempt.
func (s *itemStatus) setState(next state, cause error) {
	s.cause = cause
	s.progress = progress{State: next, Conflict: errors.Is(cause, connector.ErrConflict), Final: s.Final && next != applied, Approval: s.Approval}
	if cause != nil {
		s.Reason = cause.Error()
	}
}

// abort notes that this Apply gives up on the item before changing anything. A move that an
// earlier Apply left half done has changed something, so it stays unknown.
func (s *itemStatus) abort(cause error) {
	if s.halfMoved {
		s.setState(unknown, cause)
	} else {
		s.setState(failed, cause)
	}
}

// setUnknown marks the item as unknown. If it is already unknown for the same reason, it keeps its time.
func (s *itemStatus) setUnknown(cause error) {
	if s.State != unknown || s.Reason != cause.Error() {
		s.setState(unknown, cause)
	}
}

// setRaced notes that the item's rename caught another writer's content, which is now at kept.
func (s *itemStatus) setRaced(kept string) {
	s.setState(unknown, conflictf("another writer changed a file at the moment when it was renamed"))
	s.Kept = storedPath(kept)
	s.halfMoved = false
}
