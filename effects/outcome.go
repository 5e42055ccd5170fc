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
)

var statusNames = []string{"unknown", "applied", "failed"}

// String returns "unknown", "applied" or "failed".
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
		return connector.Errorf(connector.ErrInvalid, "%q is not a status: use applied, failed or unknown", text)
	}
	*s = Status(i)
	return nil
}

// An Outcome is what became of one item of a plan.
type Outcome struct {
	Plan        string `json:"plan"`
	Item        string `json:"item"`
	Kind        string `json:"kind"`
	Path        string `json:"path,omitempty"`
	Destination string `json:"destination,omitempty"`

	Status   Status    `json:"status"`
	Time     time.Time `json:"time,omitzero"`      // when that was decided
	Reason   string    `json:"reason,omitempty"`   // why it failed or is unknown, or that a person resolved it
	Conflict bool      `json:"conflict,omitempty"` // it failed or is unknown because of another writer
	Kept     string    `json:"kept,omitempty"`     // the path of a displaced file that a person should look at
}
