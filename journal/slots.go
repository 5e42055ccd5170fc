package journal

import "slices"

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
