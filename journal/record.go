package journal

import (
	"slices"
	"time"

	"github.com/berthdata/berth/effects"
)

// A record is everything that the journal stores about a plan: its items, their intents and
// their outcomes. It is one file, which is always replaced as a whole.
type record struct {
	ID           string    `json:"id"`
	Expires      time.Time `json:"expires"`
	HeaderDigest string    `json:"header"`
	Items        []*item   `json:"items"`

	isOpen     bool   // it is stored in openDir
	cleanupErr error  // why a file that a commit, a group or a purge must remove may still exist
	raw        []byte // the bytes that it was decoded from
}

func (r *record) outcomes(items []*item) []effects.Outcome {
	outcomes := make([]effects.Outcome, len(items))
	for i, it := range items {
		outcomes[i] = it.outcome(r.ID)
	}
	return outcomes
}

// attemptedOutcomes returns the outcomes of the items that Apply has ever been given.
func (r *record) attemptedOutcomes() []effects.Outcome {
	return r.outcomes(notInState(r.Items, notAttempted))
}

func (r *record) wasAttempted() bool {
	return slices.ContainsFunc(r.Items, func(it *item) bool { return it.State != notAttempted })
}

func (r *record) hasUndecidedItem() bool { return slices.ContainsFunc(r.Items, (*item).isUndecided) }

func (r *record) appliedPurges() []*item {
	return filter(r.Items, func(it *item) bool { return it.Purge && it.State == applied })
}

// filter returns a new slice of the items for which keep is true.
func filter(items []*item, keep func(*item) bool) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !keep(it) })
}

func inState(items []*item, s state) []*item {
	return filter(items, func(it *item) bool { return it.State == s })
}

func notInState(items []*item, s state) []*item {
	return filter(items, func(it *item) bool { return it.State != s })
}
