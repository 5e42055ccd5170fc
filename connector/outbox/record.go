package outbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/berthdata/berth/effects"
)

// A record is a plan as it is stored. It never changes after Preview.
type record[S any] struct {
	TargetID     string      `json:"place"`
	HeaderDigest string      `json:"header"`
	Expires      time.Time   `json:"expires"`
	Entries      []*entry[S] `json:"entries"`
}

// An entry is one item of a record. The item's intent file is a copy of it.
type entry[S any] struct {
	TargetID   string       `json:"place"`
	Plan       string       `json:"plan"`
	Number     int          `json:"number"` // the position in the plan, from 1
	Digest     string       `json:"shown"`  // of the item as the plan shows it
	Item       effects.Item `json:"item"`
	State      S            `json:"state"`
	StagedSize int64        `json:"size"`
	StagedSum  uint64       `json:"sum,string"` // XXH3
}

// A storedOutcome is the content of an outcome file. It names its Target because it outlives
// the plan's record.
type storedOutcome struct {
	effects.Outcome
	TargetID string `json:"place"`
}

// destination returns the table or path that the item changes.
func (e *entry[S]) destination() string { return cmp.Or(e.Item.Table, e.Item.Path) }

// intentFile is the same for all items with one destination, so only one of them can be unfinished.
func (e *entry[S]) intentFile() string {
	return fmt.Sprintf("%s/%x", intentsDir, sha256.Sum256([]byte(e.TargetID+"\x00"+e.destination())))
}

// isSameItem reports whether other, which may be nil, is a copy of e.
func (e *entry[S]) isSameItem(other *entry[S]) bool {
	return other != nil && other.Plan == e.Plan && other.Number == e.Number
}

func (e *entry[S]) job() Job[S] {
	return Job[S]{IdempotencyKey: fmt.Sprintf("%s.%d", e.Plan, e.Number), Item: e.Item, State: e.State}
}

func (e *entry[S]) newOutcome(status effects.Status, reason string) effects.Outcome {
	return effects.Outcome{Plan: e.Plan, Item: e.Item.ID, Kind: e.Item.Kind, Path: e.destination(), Status: status, Reason: reason}
}

// lastOutcome returns the item's stored outcome, or nil if it has none.
func (e *entry[S]) lastOutcome(s store) (*effects.Outcome, error) {
	stored, err := readJSON[storedOutcome](s, outcomeFile(e.Plan, e.Number))
	if stored == nil {
		return nil, err
	}
	return &stored.Outcome, nil
}

// hasIntent reports whether the intent on the item's destination is this item's.
func (e *entry[S]) hasIntent(s store) (bool, error) {
	intent, err := readJSON[entry[S]](s, e.intentFile())
	return e.isSameItem(intent), err
}

// isApplied reports whether an outcome, which may be nil, is applied.
func isApplied(outcome *effects.Outcome) bool {
	return outcome != nil && outcome.Status == effects.Applied
}
