package outbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// A record is a plan as it is stored. It never changes.
type record[S any] struct {
	Place   string     `json:"place"`
	Header  string     `json:"header"` // digest of the plan as shown, without its items
	Expires time.Time  `json:"expires"`
	Entries []entry[S] `json:"entries"`
}

// An entry is an item of a record. A copy of it is the item's intent.
type entry[S any] struct {
	Place  string       `json:"place"`
	Plan   string       `json:"plan"`
	Number int          `json:"number"` // its position, from 1
	Shown  string       `json:"shown"`  // digest of the item as shown
	Item   effects.Item `json:"item"`
	State  S            `json:"state"`
	Size   int64        `json:"size"`       // of what is staged
	Sum    uint64       `json:"sum,string"` // its XXH3
}

func (e *entry[S]) destination() string { return cmp.Or(e.Item.Table, e.Item.Path) }

func (e *entry[S]) intentFile() string {
	return fmt.Sprintf("%s/%x", openDir, sha256.Sum256([]byte(e.Place+"\x00"+e.destination())))
}

func (e *entry[S]) identity() string { return fmt.Sprintf("%s.%d", e.Plan, e.Number) }

func (e *entry[S]) job() Job[S] {
	return Job[S]{Identity: e.identity(), Plan: e.Plan, Item: e.Item, State: e.State}
}

func (e *entry[S]) outcome(status effects.Status, reason string) effects.Outcome {
	return effects.Outcome{Plan: e.Plan, Item: e.Item.ID, Kind: e.Item.Kind, Path: e.destination(), Status: status, Reason: reason}
}

// A verdict is an outcome as it is stored.
type verdict struct {
	effects.Outcome
	Place string `json:"place"`
}

// lastOutcome returns what was last recorded of an item, or nil if it was never attempted.
func (e *entry[S]) lastOutcome(f folder) (*effects.Outcome, error) {
	v, err := read[verdict](f, outcomeFile(e.Plan, e.Number))
	if v == nil {
		return nil, err
	}
	return &v.Outcome, nil
}

func noPlan(id string) error {
	return connector.Errorf(connector.ErrNotFound, "there is no plan %q: it was discarded, has expired, or is another connection's", id)
}

// load returns a plan of this outbox's Target.
func (o *Outbox[S]) load(f folder, id string) (*record[S], error) {
	if !plans.IsID(id) {
		return nil, noPlan(id)
	}
	r, err := readOwn[record[S]](f, recordFile(id), o.opts.Place)
	if err == nil && r == nil {
		err = noPlan(id)
	}
	return r, err
}

// readOwn is [read] for a file that may be another Target's, and of another shape.
func readOwn[T any](f folder, name, place string) (*T, error) {
	if owner, err := read[struct{ Place string }](f, name); owner == nil || owner.Place != place {
		return nil, err
	}
	return read[T](f, name)
}

// match returns the entries that plan shows, unless it was edited.
func (r *record[S]) match(plan *effects.Plan) ([]*entry[S], error) {
	edited := connector.Errorf(connector.ErrInvalid, "plan %s was edited after its preview", plan.ID)
	if header, err := plans.HeaderDigest(*plan); err != nil || header != r.Header {
		return nil, edited
	}
	byDigest := make(map[string]*entry[S], len(r.Entries))
	for i := range r.Entries {
		byDigest[r.Entries[i].Shown] = &r.Entries[i]
	}
	entries := make([]*entry[S], len(plan.Items))
	for i := range plan.Items {
		shown, err := plans.Digest(&plan.Items[i])
		if entries[i] = byDigest[shown]; err != nil || entries[i] == nil {
			return nil, edited
		}
		delete(byDigest, shown)
	}
	return entries, nil
}
