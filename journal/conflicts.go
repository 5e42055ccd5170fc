package journal

import "slices"

// conflicts are the undecided items of other plans on the paths that a plan wants to change.
type conflicts struct {
	// interruptedPlans are the IDs of the plans in which such an item is still intended. Recovery may decide that item.
	interruptedPlans []string

	// blockedItems are our items that overlap an unknown item, with the error that they fail with.
	blockedItems map[*item]error
}

// findConflicts compares items of the plan planID with the open records of other plans. The
// caller holds the locks of items, so no plan that overlaps them can be running.
func findConflicts(planID string, items []*item, open []*record) (found conflicts) {
	others := slices.DeleteFunc(open, func(r *record) bool { return r.ID == planID })
	if len(others) == 0 {
		return found
	}
	index := newItemIndex(items)
	found.blockedItems = map[*item]error{}
	for _, other := range others {
		for _, otherItem := range other.Items {
			if !otherItem.isUndecided() {
				continue
			}
			for _, blocked := range index.overlapping(otherItem) {
				if otherItem.State == intended {
					found.interruptedPlans = append(found.interruptedPlans, other.ID)
				} else {
					found.blockedItems[blocked] = conflictf("item %q of plan %s has an unknown outcome on the same file; resolve it first", otherItem.ID, other.ID)
				}
			}
		}
	}
	found.interruptedPlans = slices.Compact(found.interruptedPlans)
	return found
}

// An itemIndex finds items by the paths that they affect. Its keys are case-folded.
type itemIndex struct {
	byPath     map[string][]*item
	byAncestor map[string][]*item
}

func newItemIndex(items []*item) itemIndex {
	index := itemIndex{byPath: map[string][]*item{}, byAncestor: map[string][]*item{}}
	for _, it := range items {
		for _, name := range it.affectedPaths() {
			name = foldCase(name)
			index.byPath[name] = append(index.byPath[name], it)
			for dir := range ancestors(name) {
				below := index.byAncestor[dir]
				if len(below) > 0 && below[len(below)-1] == it { // Another path of the item has the same ancestors from here up.
					break
				}
				index.byAncestor[dir] = append(below, it)
			}
		}
	}
	return index
}

// overlapping returns the items that affect a path that other affects, possibly with repeats.
// A commit or a group affects everything below its directory.
func (x itemIndex) overlapping(other *item) (found []*item) {
	for _, table := range other.tables() {
		found = append(found, x.byAncestor[foldCase(string(table.Table.Dir))]...)
	}
	for _, name := range other.affectedPaths() {
		name = foldCase(name)
		found = append(found, x.byPath[name]...)
		for dir := range ancestors(name) {
			tables := filter(x.byPath[dir], func(it *item) bool { return it.Table != nil })
			found = append(found, tables...)
		}
	}
	return found
}

func (x itemIndex) overlaps(other *item) bool { return len(x.overlapping(other)) > 0 }
