package journal

import (
	"path"
	"slices"
)

// allSlots lists every file that an item may have in its plan's directory. Its own slot comes first.
func (it *item) allSlots() []string {
	slots := []string{it.slot}
	if it.isMove() {
		slots = append(slots, it.sourceSlot())
	}
	if it.Table != nil {
		for _, part := range slices.Concat(it.Table.Parts, it.Table.Tables) {
			slots = append(slots, part.allSlots()...)
		}
		if it.Table.Hint != nil {
			slots = append(slots, it.Table.Hint.slot)
		}
	}
	return slots
}

// emptySlots durably removes all the files that some items of one plan have in its directory.
func (d disk) emptySlots(items ...*item) error {
	if len(items) == 0 {
		return nil
	}
	for _, it := range items {
		for _, slot := range it.allSlots() {
			if err := d.removeIfExists(slot); err != nil {
				return err
			}
		}
	}
	return d.syncExistingDirs(path.Dir(items[0].slot))
}

// commitsOf returns the commits that items are or contain.
func commitsOf(items []*item) (commits []*item) {
	for _, it := range items {
		commits = append(commits, it.commits()...)
	}
	return commits
}

// movedFrom returns the path from which a change takes one of the user's files to another path, or "".
func (it *item) movedFrom() string {
	if it.isMove() {
		return string(it.From)
	}
	return string(it.Source)
}

// slotName returns the name of an item's slot within the plan's directory.
func slotName(it *item) string { return path.Base(it.slot) }
