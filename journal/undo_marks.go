package journal

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/berthdata/berth/internal/plans"
)

// An undoMarkStore records which items of a plan are undone.
//
// The files alone do not show that a plan is undone: the path of a restored file may be free again. So an applied
// undo leaves a mark in the directory of the plan that it has undone. A mark is never taken back. It stops counting
// if the undo gets a mark of its own.
type undoMarkStore struct {
	disk  disk
	store planStore
}

// An undoMark says that an undo was applied.
type undoMark struct {
	Plan     string   `json:"plan"` // with Item, the IDs of the undo
	Item     string   `json:"item"`
	Reversed []string `json:"reversed"` // the IDs of the items that it has reversed
}

func (r *record) markOf(undo *item) undoMark {
	return undoMark{Plan: r.ID, Item: undo.ID, Reversed: r.Undo.Reverses[undo.ID]}
}

func (u *undoState) noteReversed(undoID string, items []*item) {
	if u.Reverses == nil {
		u.Reverses = map[string][]string{}
	}
	for _, it := range items {
		u.Reverses[undoID] = append(u.Reverses[undoID], it.ID)
	}
}

// markUndone durably marks the plan that an applied undo has reversed, unless only the log has that plan.
func (s *undoMarkStore) markUndone(r *record, undo *item) error {
	data, err := json.Marshal(r.markOf(undo))
	if err != nil {
		return err
	}
	for _, dir := range placesOf(r.Summaries[undo.ID].Undoes) {
		if err := s.disk.writeFile(dir+"/"+undoMarkPrefix+r.ID+"."+slotName(undo), data); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// undoMarks returns the marks of a plan, possibly with repeats. It includes those that open records have yet to write.
func (s *undoMarkStore) undoMarks(id string, open []*record) (marks []undoMark, _ error) {
	for _, r := range open {
		for _, undo := range r.appliedUndos() {
			if r.Summaries[undo.ID].Undoes == id {
				marks = append(marks, r.markOf(undo))
			}
		}
	}
	for _, dir := range placesOf(id) {
		entries, err := s.disk.ReadDir(dir)
		if ignore(err, fs.ErrNotExist) != nil {
			return nil, err
		}
		for _, e := range entries {
			if !strings.HasPrefix(e.Name, undoMarkPrefix) || strings.HasSuffix(e.Name, temporaryFile("")) {
				continue
			}
			name := dir + "/" + e.Name
			data, err := s.disk.readFile(name)
			if errors.Is(err, fs.ErrNotExist) { // It has moved to the next place.
				continue
			} else if err != nil {
				return nil, err
			}
			var mark undoMark
			if err := json.Unmarshal(data, &mark); err != nil || !plans.IsID(mark.Plan) {
				return nil, errDamaged(name, errors.New("this is not the mark of an undo"))
			}
			marks = append(marks, mark)
		}
	}
	return marks, nil
}

func (r *record) appliedUndos() []*item {
	return filter(r.Items, func(it *item) bool { return it.isUndo() && it.State == applied })
}

// undoneItems returns the IDs of the items of a plan that an undo has reversed, unless that undo has been undone too.
func (s *undoMarkStore) undoneItems(id string) (map[string]bool, error) {
	open, err := s.store.readOpenRecords() // These are read first, because a record is closed only after its mark is written.
	if err != nil {
		return nil, err
	}
	byPlan := map[string]map[string]bool{}
	var find func(id string) error
	find = func(id string) error {
		if byPlan[id] != nil {
			return nil
		}
		byPlan[id] = map[string]bool{}
		marks, err := s.undoMarks(id, open)
		for _, mark := range marks {
			if err := find(mark.Plan); err != nil {
				return err
			}
			for _, itemID := range mark.Reversed {
				byPlan[id][itemID] = byPlan[id][itemID] || !byPlan[mark.Plan][mark.Item]
			}
		}
		return err
	}
	err = find(id)
	return byPlan[id], err
}

func errAlreadyUndone(id string) error {
	return conflictf("plan %s is already undone; to redo it, undo its undo", id)
}

// itemsToUndo returns the applied items of a plan that are not undone already.
func (s *undoMarkStore) itemsToUndo(plan keptPlan) ([]*item, error) {
	isUndone, err := s.undoneItems(plan.ID)
	if err != nil {
		return nil, err
	}
	all := inState(plan.Items, applied)
	if items := filter(all, func(it *item) bool { return !isUndone[it.ID] }); len(items) > 0 {
		return items, nil
	}
	// A rollback can be undone from the log alone, which leaves no mark. The table itself shows whether it is rolled back.
	if !slices.ContainsFunc(all, (*item).changesFiles) {
		return all, nil
	}
	return nil, errAlreadyUndone(plan.ID)
}
