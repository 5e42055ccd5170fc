package journal

import "slices"

// rivals finds the other plans with unsettled items on the names that items
// touch. It returns those that a crash cut short, and the items that are blocked
// by an unknown outcome. None of them is running: it would hold our locks.
func (j *Journal) rivals(r *record, items []*item) (unfinished []string, blocked map[*item]error, err error) {
	others, err := j.openRecords()
	others = slices.DeleteFunc(others, func(other *record) bool { return other.ID == r.ID })
	if err != nil || len(others) == 0 {
		return nil, nil, err
	}
	ours, blocked := indexItems(items), map[*item]error{}
	for _, other := range others {
		for _, it := range other.Items {
			if !it.unsettled() {
				continue
			}
			for _, met := range ours.meeting(it) {
				if it.State == intended {
					unfinished = append(unfinished, other.ID)
				} else {
					blocked[met] = conflict("item %q of plan %s has an unknown outcome on the same file; resolve it first", it.ID, other.ID)
				}
			}
		}
	}
	return slices.Compact(unfinished), blocked, nil
}

// An itemIndex finds items by the names that they touch, and by the folders above those.
type itemIndex struct{ at, below map[string][]*item }

func indexItems(items []*item) itemIndex {
	x := itemIndex{map[string][]*item{}, map[string][]*item{}}
	for _, it := range items {
		for _, name := range it.touches() {
			x.at[fold(name)] = append(x.at[fold(name)], it)
			for dir := range ancestors(fold(name)) {
				x.below[dir] = append(x.below[dir], it)
			}
		}
	}
	return x
}

// meeting returns the items that touch what other does, where a table touches all that is in its folder.
func (x itemIndex) meeting(other *item) (met []*item) {
	if other.Table != nil {
		met = append(met, x.below[fold(string(other.Table.Folder))]...)
	}
	for _, name := range other.touches() {
		met = append(met, x.at[fold(name)]...)
		for dir := range ancestors(fold(name)) {
			met = append(met, slices.DeleteFunc(slices.Clone(x.at[dir]), func(it *item) bool { return it.Table == nil })...)
		}
	}
	return met
}
