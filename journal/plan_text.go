package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// While a plan has a pending item, its text is the tail of recordFile. So the text is private, and the
// record's own fsync makes it durable. When the last item is finished, the open record takes the place
// of that file, and the text goes to finishedTextFile without any value of a row.

// finishedTextFile also tells [Journal.Plans] that it need not read the record.
func finishedTextFile(id string) string { return planDir(id) + "/finished" }

// Plans returns the plans that have an item left to apply, oldest first, as [effects.PlanStore]
// describes. It neither locks nor writes.
func (j *Journal) Plans(ctx context.Context) ([]*effects.Plan, error) {
	if err := j.store.checkVersion(); err != nil {
		return nil, err
	}
	return j.store.directory().Pending(ctx, j.store.now(), func(id string) (*effects.Plan, error) {
		if _, finished, err := j.disk.lookup(finishedTextFile(id)); finished || err != nil {
			return nil, err
		}
		r, err := j.store.loadUnexpired(id)
		if err != nil || r.Transient || !r.hasPendingItem() {
			return nil, err
		}
		return j.store.planOf(r)
	})
}

// Plan returns a plan by its ID, as [effects.PlanStore] describes. It neither locks nor writes.
func (j *Journal) Plan(ctx context.Context, id string) (*effects.Plan, error) {
	if err := cmp.Or(context.Cause(ctx), j.store.checkVersion()); err != nil {
		return nil, err
	}
	r, err := j.store.loadUnexpired(id)
	if err != nil {
		return nil, err
	}
	return j.store.planOf(r)
}

func (s planStore) loadUnexpired(id string) (*record, error) {
	r, err := s.load(id, nil)
	if err == nil && s.now().After(r.Expires) {
		return nil, plans.NotFound(id)
	}
	return r, err
}

// match returns the item of r for each item of plan. It refuses a plan that was edited.
func (s planStore) match(r *record, plan *effects.Plan) ([]*item, error) {
	digestOf := func(it *item) string { return it.Digest }
	return plans.Match(plan, r.HeaderDigest, r.Items, digestOf, func() (*effects.Plan, error) { return s.planOf(r) })
}

// planOf returns the plan of a record, without the values of the items that are not pending.
func (s planStore) planOf(r *record) (*effects.Plan, error) {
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
func (s planStore) reducedText(r *record) ([]byte, error) {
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

// eraseValues durably erases from the stored text of a plan the values of the items for which erase is true.
// It skips a plan that is damaged or is another user's. The caller must keep other writers away from the plan.
func (s planStore) eraseValues(id string, erase func(*item) bool) error {
	r, err := s.readRecord(recordFile(id), id, nil)
	changed := false
	if r != nil {
		r.text, changed, err = r.withoutValues(r.text, erase)
	}
	if !changed || err != nil {
		return ignore(ignore(err, connector.ErrParse), fs.ErrPermission)
	}
	return s.writeRecord(recordFile(id), r)
}

// eraseFinishedValues does for a record that stays open what closeRecord does for the others.
func (s planStore) eraseFinishedValues(r *record) error {
	isFinished := map[string]bool{}
	for _, it := range r.Items {
		isFinished[it.ID] = !it.isPending()
	}
	r.text = nil // It may be about to differ from the file's.
	return s.eraseValues(r.ID, func(it *item) bool { return isFinished[it.ID] })
}

// saveFinishedText writes finishedTextFile, unless text is nil. It does not fsync the file, and ignores
// errors, because [record.outline] can stand in for it.
func (s planStore) saveFinishedText(id string, text []byte) {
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
