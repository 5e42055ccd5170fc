package outbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// A record is a plan as it is stored. After Preview it changes only to lose the values of rows: see reduceRecord.
type record[S any] struct {
	header
	Entries []*entry[S] `json:"entries"`
}

// A header is what a record says of the plan as a whole.
type header struct {
	TargetID     string        `json:"place"`
	HeaderDigest string        `json:"header"`
	Expires      time.Time     `json:"expires"`
	Connection   string        `json:"connection,omitempty"`
	Request      effects.Audit `json:"request,omitzero"`

	// HasText is false if an earlier release stored the plan, without its samples.
	HasText bool `json:"has_text,omitempty"`

	// Transient says that the plan is not for approval: see [effects.WithTransient].
	Transient bool `json:"transient,omitempty"`
}

// An entry is one item of a record. Each of the item's intent files is a copy of it, without the samples.
type entry[S any] struct {
	TargetID   string       `json:"place"`
	Plan       string       `json:"plan"`
	Number     int          `json:"number"` // the position in the plan, from 1
	Digest     string       `json:"shown"`  // of the item as the plan shows it
	Item       effects.Item `json:"item"`
	State      S            `json:"state,omitzero"`
	StagedSize int64        `json:"size"`
	StagedSum  uint64       `json:"sum,string"` // XXH3

	// Reduced says that the item is finished, and that its state and its values have been erased.
	Reduced bool `json:"reduced,omitempty"`

	// Header is the record's. It is stored only outside the record, so that an intent is enough to write
	// an outcome. The intents of earlier releases lack it.
	Header header `json:"of,omitzero"`

	// Approval and Started are set when Apply attempts the item, and so are stored with the intent.
	Approval effects.Audit `json:"approval,omitzero"`
	Started  time.Time     `json:"started,omitzero"`
}

// A storedOutcome is the content of an outcome file. It names its Target because it outlives
// the plan's record.
type storedOutcome struct {
	effects.Outcome
	TargetID string `json:"place"`

	// Final says that the item has failed, and can never be applied.
	Final bool `json:"final,omitempty"`

	// Entry is set once the item is finished. It is the item's entry, without its state and its values.
	Entry *entry[*struct{}] `json:"entry,omitempty"`
}

// isFinished reports whether an item whose outcome this is, which may be nil, is applied or can never be.
func (o *storedOutcome) isFinished() bool { return o.isApplied() || o != nil && o.Final }

// isApplied reports whether an outcome, which may be nil, is applied.
func (o *storedOutcome) isApplied() bool { return o != nil && o.Status == effects.Applied }

// withoutValues returns what is kept of a finished item's entry, as an entry with any type of state.
func withoutValues[To, From any](e *entry[From]) *entry[To] {
	return &entry[To]{TargetID: e.TargetID, Plan: e.Plan, Number: e.Number, Digest: e.Digest, Item: plans.WithoutValues(e.Item), Header: e.Header, Reduced: true}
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
	return Job[S]{IdempotencyKey: fmt.Sprintf("%s.%d", e.Plan, e.Number), Item: withoutSamples(e.Item), State: e.State}
}

func (e *entry[S]) newOutcome(status effects.Status, reason string) effects.Outcome {
	o := plans.Describe(e.Item)
	o.Plan, o.Path, o.Status, o.Reason = e.Plan, cmp.Or(e.Item.Table, e.Item.Path), status, reason
	o.Request, o.Approval = e.Header.Request, e.Approval
	return o
}

// lastOutcome returns the item's stored outcome, or nil if it has none.
func (e *entry[S]) lastOutcome(s store) (*storedOutcome, error) {
	return readJSON[storedOutcome](s, outcomeFile(e.Plan, e.Number))
}

// storedIntents returns those of the item's intent files that exist and are this item's, and the
// entry that is in them.
func (e *entry[S]) storedIntents(s store) (files []string, attempt *entry[S], _ error) {
	for _, file := range e.intentFiles() {
		intent, err := readIntent[S](s, file)
		if err != nil {
			return nil, nil, err
		}
		if e.isSameItem(intent) {
			files, attempt = append(files, file), intent
		}
	}
	return files, attempt, nil
}

func withoutSamples(item effects.Item) effects.Item {
	item.Samples, item.Items = nil, slices.Clone(item.Items)
	for i, step := range item.Items {
		item.Items[i] = withoutSamples(step)
	}
	return item
}
