package plans

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// An Encoding is a plan as JSON, with a digest of each part. A connector detects an edit of the plan by
// the digests, because they stay valid when the values of rows have been erased from the text.
type Encoding struct {
	Header Part // the plan without its items
	Items  []Part
}

// A Part is the header of a plan, or one item.
type Part struct {
	JSON   []byte
	Digest string
}

// Encode encodes a plan. For a large plan it uses every core.
func Encode(plan *effects.Plan) (e Encoding, err error) {
	header := *plan
	header.Items, header.Expires = nil, plan.Expires.UTC()
	if e.Header, err = encodePart(&header); err != nil {
		return e, err
	}
	e.Items, err = encodeItems(plan.Items)
	return e, err
}

// Text returns the JSON of the whole plan, on one line.
func (e Encoding) Text() []byte {
	// The header ends in "items":null}.
	return slices.Concat(bytes.TrimSuffix(e.Header.JSON, []byte("null}")), jsonArray(e.Items), []byte("}"))
}

func jsonArray(parts []Part) []byte {
	elements := make([][]byte, len(parts))
	for i, part := range parts {
		elements[i] = part.JSON
	}
	return slices.Concat([]byte("["), bytes.Join(elements, []byte(",")), []byte("]"))
}

const itemsPerTask = 256

func encodeItems(items []effects.Item) (parts []Part, err error) {
	parts = make([]Part, 0, len(items))
	if len(items) > itemsPerTask {
		collect := func(_ []effects.Item, chunk []Part) error {
			parts = append(parts, chunk...)
			return nil
		}
		err = parallel.InOrder(context.Background(), slices.Collect(slices.Chunk(items, itemsPerTask)), encodeItems, collect, nil)
		return parts, err
	}
	for i := range items {
		part, err := encodeItem(&items[i])
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// encodeItem encodes the steps of an item on their own, so that those of a large transaction use every core.
func encodeItem(item *effects.Item) (Part, error) {
	if len(item.Items) == 0 {
		return encodePart(item)
	}
	withoutSteps := *item
	withoutSteps.Items = nil
	outer, err := encodePart(&withoutSteps)
	if err != nil {
		return Part{}, err
	}
	steps, err := encodeItems(item.Items)
	return newPart(slices.Concat(bytes.TrimSuffix(outer.JSON, []byte("}")), []byte(`,"items":`), jsonArray(steps), []byte("}"))), err
}

func encodePart[T effects.Plan | effects.Item](value *T) (Part, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return Part{}, connector.Errorf(connector.ErrInvalid, "the plan is malformed: %s", err.Error())
	}
	return newPart(data), nil
}

func newPart(data []byte) Part {
	// JSON writes an invalid byte as the escape \ufffd. Once the plan has been saved and
	// loaded, JSON writes the character itself. Both must give the same digest.
	sum := sha256.Sum256(bytes.ReplaceAll(data, []byte(`\ufffd`), []byte("\ufffd")))
	const digestBytes = 16 // 128 bits are enough to detect an edit
	return Part{JSON: data, Digest: hex.EncodeToString(sum[:digestBytes])}
}

// Match returns the stored item for each item of plan, in the order of plan. The plan may
// leave items out, as [effects.Plan.Select] does. Match fails if the plan differs in any other
// way from the digests that Preview stored, or repeats an item.
//
// An item may also be as it is in the plan that loadPlan returns, which has one item for each of stored. That
// is what [effects.PlanStore.Plan] would return now. Match calls loadPlan only if it needs to.
func Match[T any](plan *effects.Plan, headerDigest string, stored []*T, digestOf func(*T) string, loadPlan func() (*effects.Plan, error)) ([]*T, error) {
	errEdited := connector.Errorf(connector.ErrInvalid, "plan %s was edited after its preview", plan.ID)
	given, err := Encode(plan)
	if err != nil || given.Header.Digest != headerDigest {
		return nil, errEdited
	}
	indexByDigest := make(map[string]int, len(stored))
	for i, item := range stored {
		indexByDigest[digestOf(item)] = i
	}
	isUnknown := func(item Part) bool {
		_, known := indexByDigest[item.Digest]
		return !known
	}
	if slices.ContainsFunc(given.Items, isUnknown) {
		loaded, err := loadPlan()
		if errors.Is(err, connector.ErrUnsupported) { // An earlier release stored it, without its text.
			return nil, errEdited
		} else if err != nil {
			return nil, err
		}
		current, err := Encode(loaded)
		if err != nil {
			return nil, err
		}
		for i, item := range current.Items {
			indexByDigest[item.Digest] = i
		}
	}

	matched, taken := make([]*T, len(given.Items)), make([]bool, len(stored))
	for i, item := range given.Items {
		index, known := indexByDigest[item.Digest]
		if !known || taken[index] {
			return nil, errEdited
		}
		matched[i], taken[index] = stored[index], true
	}
	return matched, nil
}
