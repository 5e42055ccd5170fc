package journal

import (
	"slices"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// A record is everything that the journal stores about a plan: its items, their intents and
// their outcomes. It is one file, which is always replaced as a whole.
type record struct {
	ID           string    `json:"id"`
	Expires      time.Time `json:"expires"`
	HeaderDigest string    `json:"header"`

	// HasText is false if an earlier release stored the plan, with only the digests of its text.
	HasText    bool          `json:"has_text,omitempty"`
	Connection string        `json:"connection,omitempty"`
	Request    effects.Audit `json:"request,omitzero"`

	// Transient says that the plan is not for approval: see [effects.WithTransient].
	Transient bool `json:"transient,omitempty"`

	// Audits has each approval and resolution once. Items refer to them by number.
	Audits []effects.Audit `json:"audits,omitempty"`

	// Summaries has an entry, by ID, for each item whose summary is not empty.
	Summaries map[string]summary `json:"summaries,omitempty"`

	Undo undoState `json:"undo,omitzero"`

	Items []*item `json:"items"` // It must be the last field: see encode.

	text        []byte  // the JSON of the plan, if the record was read from a file that has it
	interrupted []*item // the items that were undecided when the record was read
	isOpen      bool    // it is stored in openDir
	cleanupErr  error   // why a file that a commit, a group or a purge must remove may still exist
	raw         []byte  // the bytes that it was decoded from
}

func (r *record) outcomes(items []*item) []effects.Outcome {
	outcomes := make([]effects.Outcome, len(items))
	for i, it := range items {
		outcomes[i] = r.outcome(it)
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

func (r *record) hasPendingItem() bool { return slices.ContainsFunc(r.Items, (*item).isPending) }

// An auditNumber is a position in [record.Audits], counted from 1. Zero stands for no audit.
type auditNumber int

// addAudit returns the number of an audit, and adds it to the record if it is new.
func (r *record) addAudit(audit effects.Audit) auditNumber {
	if audit.IsZero() {
		return 0
	}
	i := slices.IndexFunc(r.Audits, func(other effects.Audit) bool { return plans.SameAudit(other, audit) })
	if i < 0 {
		i, r.Audits = len(r.Audits), append(r.Audits, audit)
	}
	return auditNumber(i + 1)
}

func (r *record) audit(number auditNumber) effects.Audit {
	if number < 1 || int(number) > len(r.Audits) {
		return effects.Audit{}
	}
	return r.Audits[number-1]
}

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

// checkRejection refuses a Discard with an audit that comes after every item was applied.
func (r *record) checkRejection(audit effects.Audit) error {
	if audit.IsZero() {
		return nil
	}
	return plans.CheckRejection(r.outcomes(r.Items), audit)
}
