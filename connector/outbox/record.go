package outbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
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

// An entry is one item of a record. Each of the item's intent files is a copy of it.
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

// destinations returns the tables or paths that the item changes, sorted and each once. Only an
// item with steps can have more than one.
func (e *entry[S]) destinations() []string {
	if len(e.Item.Items) == 0 {
		return []string{cmp.Or(e.Item.Table, e.Item.Path)}
	}
	var names []string
	for _, step := range e.Item.Items {
		names = append(names, cmp.Or(step.Table, step.Path))
		if step.Destination != "" {
			names = append(names, step.Destination)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// intentFiles returns the intent file of each destination. All items with one destination share
// its file, so only one of them can be unfinished.
func (e *entry[S]) intentFiles() []string {
	files := e.destinations()
	for i, destination := range files {
		files[i] = fmt.Sprintf("%s/%x", intentsDir, sha256.Sum256([]byte(e.TargetID+"\x00"+destination)))
	}
	return files
}

// isSameItem reports whether other, which may be nil, is a copy of e.
func (e *entry[S]) isSameItem(other *entry[S]) bool {
	return other != nil && other.Plan == e.Plan && other.Number == e.Number
}

func (e *entry[S]) job() Job[S] {
	return Job[S]{IdempotencyKey: fmt.Sprintf("%s.%d", e.Plan, e.Number), Item: e.Item, State: e.State}
}

func (e *entry[S]) newOutcome(status effects.Status, reason string) effects.Outcome {
	return effects.Outcome{Plan: e.Plan, Item: e.Item.ID, Kind: e.Item.Kind, Path: cmp.Or(e.Item.Table, e.Item.Path), Status: status, Reason: reason}
}

// lastOutcome returns the item's stored outcome, or nil if it has none.
func (e *entry[S]) lastOutcome(s store) (*effects.Outcome, error) {
	stored, err := readJSON[storedOutcome](s, outcomeFile(e.Plan, e.Number))
	if stored == nil {
		return nil, err
	}
	return &stored.Outcome, nil
}

// storedIntents returns those of the item's intent files that exist and are this item's.
func (e *entry[S]) storedIntents(s store) (files []string, _ error) {
	for _, file := range e.intentFiles() {
		intent, err := readJSON[entry[S]](s, file)
		if err != nil {
			return nil, err
		}
		if e.isSameItem(intent) {
			files = append(files, file)
		}
	}
	return files, nil
}

// isApplied reports whether an outcome, which may be nil, is applied.
func isApplied(outcome *effects.Outcome) bool {
	return outcome != nil && outcome.Status == effects.Applied
}
