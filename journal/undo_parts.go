package journal

import (
	"slices"
)

// A pastUndo is an applied undo.
type pastUndo struct {
	plan, item string   // its own IDs
	reversed   []string // the IDs of the items that it has reversed
}

func (u *undoState) noteReversed(undoID string, items []*item) {
	if u.Reverses == nil {
		u.Reverses = map[string][]string{}
	}
	for _, it := range items {
		u.Reverses[undoID] = append(u.Reverses[undoID], it.ID)
	}
}

// itemsToUndo returns the applied items of a plan that are not undone already.
//
// It searches the other plans only if this one was applied in parts. Otherwise any earlier undo has reversed all
// of its items, and their files show that.
func (j *Journal) itemsToUndo(plan keptPlan) ([]*item, error) {
	items := inState(plan.Items, applied)
	if !slices.ContainsFunc(items, func(it *item) bool { return !it.Time.Equal(items[0].Time) }) {
		return items, nil
	}
	undos, err := j.store.pastUndos()
	if err != nil {
		return nil, err
	}
	// undone returns the items of a plan that an undo has reversed, unless that undo has been undone too.
	var undone func(planID string) map[string]bool
	undone = func(planID string) map[string]bool {
		ids := map[string]bool{}
		for _, undo := range undos[planID] {
			if !undone(undo.plan)[undo.item] {
				for _, id := range undo.reversed {
					ids[id] = true
				}
			}
		}
		return ids
	}
	isUndone := undone(plan.ID)
	if items = filter(items, func(it *item) bool { return !isUndone[it.ID] }); len(items) == 0 {
		return nil, conflictf("the plan is already undone")
	}
	return items, nil
}

// pastUndos returns the applied undos that the journal remembers, by the ID of the plan that they have undone. One may be there twice.
func (s planStore) pastUndos() (map[string][]pastUndo, error) {
	undos := map[string][]pastUndo{}
	add := func(r *record) {
		for _, it := range filter(inState(r.Items, applied), (*item).isUndo) {
			undone := r.Summaries[it.ID].Undoes
			undos[undone] = append(undos[undone], pastUndo{plan: r.ID, item: it.ID, reversed: r.Undo.Reverses[it.ID]})
		}
	}
	err := s.forEachKept(func(plan keptPlan) error {
		add(plan.record)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return undos, s.forEachLogged(add)
}
