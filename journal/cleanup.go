package journal

import (
	"cmp"
	"context"
)

// A cleaner removes the files that are no longer needed once the outcomes of a plan are durable.
// Everything that it does can be repeated.
type cleaner struct {
	disk    disk
	store   planStore
	log     *logStore
	windows *undoWindowStore
	marks   *undoMarkStore
	orphans *orphanRemover
	locks   locks
	checker checker
}

// cleanUp is called after an open record has been saved. It finishes commits, groups, undos and purges. It removes
// the files that applied items have displaced, unless they are kept for an undo, and the staged files of stale
// items. Then it closes the record if every item is decided.
//
// If one of those cannot be finished, it sets r.cleanupErr. The record then
// stays open, so the next recovery tries again. cleanUp ignores other errors, since whatever they
// leave behind is removed when the plan expires.
func (c cleaner) cleanUp(ctx context.Context, r *record) {
	r.cleanupErr = nil
	for _, it := range r.Items {
		r.cleanupErr = cmp.Or(r.cleanupErr, c.cleanUpTable(it))
	}
	for _, undo := range r.appliedUndos() {
		r.cleanupErr = cmp.Or(r.cleanupErr, c.marks.markUndone(r, undo))
	}
	if r.cleanupErr == nil {
		r.cleanupErr = c.purge(context.WithoutCancel(ctx), r)
	}
	if r.cleanupErr != nil {
		return
	}
	var isKept map[string]bool
	if r.keepsFiles(c.store.now()) {
		isKept = r.keptSlots()
	}
	for _, it := range withGroupMembers(inState(r.Items, applied)) {
		if it.displacedFile() != nil && !isKept[slotName(it)] {
			_ = c.disk.Remove(it.slot)
		}
		if it.isMove() && it.Replaces != nil {
			_ = c.disk.Remove(it.sourceSlot())
		}
	}
	if err := c.freeStaleItems(ctx, r); err == nil && !r.hasUndecidedItem() {
		_ = c.store.closeRecord(r)
	}
}
