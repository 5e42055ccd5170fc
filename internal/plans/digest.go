package plans

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A connector stores digests of a plan, and not its text. That is enough to detect an edit,
// and keeps the sample rows that a plan shows off the disk.

func digest[T effects.Plan | effects.Item](value *T) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", connector.Errorf(connector.ErrInvalid, "the plan is malformed: %s", err.Error())
	}
	// JSON writes an invalid byte as the escape \ufffd. Once the plan has been saved and
	// loaded, JSON writes the character itself. Both must give the same digest.
	normalized := strings.ReplaceAll(string(data), `\ufffd`, "\ufffd")
	sum := sha256.Sum256([]byte(normalized))
	const digestBytes = 16 // 128 bits are enough to detect an edit
	return hex.EncodeToString(sum[:digestBytes]), nil
}

// HeaderDigest returns the digest of a plan without its items.
func HeaderDigest(plan effects.Plan) (string, error) {
	plan.Items, plan.Expires = nil, plan.Expires.UTC()
	return digest(&plan)
}

// ItemDigests returns the digest of each item. For a large plan it uses every core.
func ItemDigests(items []effects.Item) ([]string, error) {
	const itemsPerTask = 256
	if len(items) <= itemsPerTask {
		return digestEach(items)
	}
	all := make([]string, 0, len(items))
	collect := func(_ []effects.Item, digests []string) error {
		all = append(all, digests...)
		return nil
	}
	chunks := slices.Collect(slices.Chunk(items, itemsPerTask))
	err := parallel.InOrder(context.Background(), chunks, digestEach, collect, nil)
	return all, err
}

func digestEach(items []effects.Item) (digests []string, err error) {
	digests = make([]string, len(items))
	for i := range items {
		if digests[i], err = digest(&items[i]); err != nil {
			return nil, err
		}
	}
	return digests, nil
}

// Match returns the stored item for each item of plan, in the order of plan. The plan may
// leave items out, as [effects.Plan.Select] does. Match fails if the plan differs in any other
// way from the digests that Preview stored, or repeats an item.
func Match[T any](plan *effects.Plan, headerDigest string, stored []*T, digestOf func(*T) string) ([]*T, error) {
	errEdited := connector.Errorf(connector.ErrInvalid, "plan %s was edited after its preview", plan.ID)
	if header, err := HeaderDigest(*plan); err != nil || header != headerDigest {
		return nil, errEdited
	}
	digests, err := ItemDigests(plan.Items)
	if err != nil {
		return nil, errEdited
	}
	unmatched := make(map[string]*T, len(stored))
	for _, item := range stored {
		unmatched[digestOf(item)] = item
	}
	matched := make([]*T, len(digests))
	for i, digest := range digests {
		if matched[i] = unmatched[digest]; matched[i] == nil {
			return nil, errEdited
		}
		delete(unmatched, digest)
	}
	return matched, nil
}
