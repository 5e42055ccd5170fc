package effects

import (
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// A Status is what became of an item.
type Status uint8

// The statuses. The zero value is Unknown.
const (
	Unknown Status = iota // it may have happened, in whole or in part
	Applied               // it happened, and survives a power cut
	Failed                // it changed no table or file, although it may have left an empty folder
	Waiting               // nobody has tried to apply it yet, and it can still be applied
)

var statusNames = []string{"unknown", "applied", "failed", "waiting"}

// String returns "unknown", "applied", "failed" or "waiting".
func (s Status) String() string {
	if int(s) >= len(statusNames) {
		s = Unknown
	}
	return statusNames[s]
}

// MarshalText returns the name of s.
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the name of a status.
func (s *Status) UnmarshalText(text []byte) error {
	i := slices.Index(statusNames, string(text))
	if i < 0 {
		return connector.Errorf(connector.ErrInvalid, "%q is not a status: use applied, failed, unknown or waiting", text)
	}
	*s = Status(i)
	return nil
}

// An Outcome is what became of one item of a plan.
type Outcome struct {
	Plan        string `json:"plan"`
	Item        string `json:"item"`
	Kind        string `json:"kind"`
	Table       string `json:"table,omitempty"`
	Path        string `json:"path,omitempty"`
	Destination string `json:"destination,omitempty"`

	Status   Status    `json:"status"`
	Time     time.Time `json:"time,omitzero"`      // when that was decided
	Reason   string    `json:"reason,omitempty"`   // why it failed or is unknown, or that a person resolved it
	Conflict bool      `json:"conflict,omitempty"` // it failed or is unknown because of another writer
	Kept     string    `json:"kept,omitempty"`     // the path of a displaced file that a person should look at

	// AlreadyApplied is set by an Apply that had nothing to do, because an earlier Apply had applied the item.
	AlreadyApplied bool `json:"already_applied,omitempty"`

	// Rows counts what the item does to rows. It has done so only if Status is [Applied].
	Rows RowCounts `json:"rows,omitzero"`

	// Undoes is the ID of the plan that an [Undo] reverses.
	Undoes string `json:"undoes,omitempty"`

	// These say who previewed the plan, who applied the item, and who resolved the item or discarded
	// the plan. See [WithAudit].
	Request    Audit `json:"request,omitzero"`
	Approval   Audit `json:"approval,omitzero"`
	Resolution Audit `json:"resolution,omitzero"`

	// Items say what a [Transaction] or an [Undo] consists of. They all share the outcome's Status.
	Items []Step `json:"items,omitempty"`
}

// A Step is one of the effects in the [Outcome] of a transaction.
type Step struct {
	Item        string    `json:"item"`
	Kind        string    `json:"kind"`
	Table       string    `json:"table,omitempty"`
	Path        string    `json:"path,omitempty"`
	Destination string    `json:"destination,omitempty"`
	Rows        RowCounts `json:"rows,omitzero"`
}

// RowCounts count the rows that an item changes.
type RowCounts struct {
	Stored   int64 `json:"stored,omitempty"` // the rows that replace a table's, or that a new table or file starts with
	Appended int64 `json:"appended,omitempty"`
	Updated  int64 `json:"updated,omitempty"`
	Deleted  int64 `json:"deleted,omitempty"`
}
