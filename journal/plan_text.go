package journal

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// A textStore reads and writes the texts of plans. A text is the JSON of the plan as Preview returned it.
//
// While a plan has a pending item, its text is the tail of recordFile. So the text is private, and the
// record's own fsync makes it durable. When the last item is finished, the open record takes the place
// of that file, and the text goes to finishedTextFile without any value of a row.
type textStore struct{ disk disk }

// finishedTextFile also tells [Journal.Plans] that it need not read the record.
func finishedTextFile(id string) string { return planDir(id) + "/finished" }

// match returns the item of r for each item of plan. It refuses a plan that was edited.
func (s textStore) match(r *record, plan *effects.Plan) ([]*item, error) {
	digestOf := func(it *item) string { return it.Digest }
	return plans.Match(plan, r.HeaderDigest, r.Items, digestOf, func() (*effects.Plan, error) { return s.planOf(r) })
}

// planOf returns the plan of a record, without the values of the items that are not pending.
func (s textStore) planOf(r *record) (*effects.Plan, error) {
	if !r.HasText {
		return nil, plans.NoText(r.ID)
	}
	text, err := s.reducedText(r)
	if err != nil {
		return nil, err
	}
	if text != nil {
		return r.decodeText(text)
	}
	if text, err = s.disk.readFile(finishedTextFile(r.ID)); ignore(err, fs.ErrNotExist) != nil {
		return nil, err
	}
	if plan, err := r.decodeText(text); err == nil {
		return plan, nil
	}
	if r.hasPendingItem() { // It was discarded after r was read.
		return nil, plans.NotFound(r.ID)
	}
	return r.outline(), nil
}

func (r *record) decodeText(text []byte) (*effects.Plan, error) {
	plan := new(effects.Plan)
	if err := json.Unmarshal(text, plan); err != nil {
		return nil, errDamaged(recordFile(r.ID), err)
	}
	if plan.ID != r.ID || len(plan.Items) != len(r.Items) {
		return nil, errDamaged(recordFile(r.ID), errors.New("this is not the text of that plan"))
	}
	return plan, nil
}

// outline stands in for the text of a finished plan that a power cut has lost. It has only the
// names of the items, which is enough for Apply to report their outcomes.
func (r *record) outline() *effects.Plan {
	plan := &effects.Plan{ID: r.ID, Connection: r.Connection, Expires: r.Expires, Request: r.Request}
	for _, o := range r.outcomes(r.Items) {
		plan.Items = append(plan.Items, effects.Item{
			ID: o.Item, Kind: o.Kind, Preview: effects.Targeted, Table: o.Table, Path: o.Path, Destination: o.Destination, Undoes: o.Undoes,
		})
	}
	return plan
}

// reducedText returns the text that is in the plan's recordFile, without the values of the items
// that r shows not to be pending. It returns nil if that file has no text.
func (s textStore) reducedText(r *record) ([]byte, error) {
	text := r.text
	if text == nil && r.HasText {
		data, err := s.disk.readFile(recordFile(r.ID))
		if err != nil {
			return nil, ignore(err, fs.ErrNotExist)
		}
		_, text = cutText(data)
	}
	text, _, err := r.withoutValues(text, func(it *item) bool { return !it.isPending() })
	return text, err
}

// withoutValues erases from text, which may be nil, the values of the items for which erase is true.
func (r *record) withoutValues(text []byte, erase func(*item) bool) (_ []byte, changed bool, _ error) {
	mayChange := func(it *item) bool { return r.Summaries[it.ID].ShowsValues && erase(it) }
	if text == nil || !slices.ContainsFunc(r.Items, mayChange) {
		return text, false, nil
	}
	plan, err := r.decodeText(text)
	if err != nil {
		return nil, false, err
	}
	for i, it := range r.Items {
		if mayChange(it) && plans.ShowsValues(plan.Items[i]) {
			plan.Items[i], changed = plans.WithoutValues(plan.Items[i]), true
		}
	}
	encoding, err := plans.Encode(plan)
	return encoding.Text(), changed, err
}

// saveFinishedText writes finishedTextFile, unless text is nil. It does not fsync the file, and ignores
// errors, because [record.outline] can stand in for it.
func (s textStore) saveFinishedText(id string, text []byte) {
	if text == nil {
		return
	}
	w, err := s.disk.Create(finishedTextFile(id))
	if errors.Is(err, fs.ErrExist) && s.disk.Remove(finishedTextFile(id)) == nil { // An earlier writer died.
		w, err = s.disk.Create(finishedTextFile(id))
	}
	if err == nil {
		_, _ = w.Write(text)
		w.Close()
	}
}
