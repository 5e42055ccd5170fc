package journal

import (
	"context"
	"errors"
	"slices"

	"github.com/berthdata/berth/connector"
)

// An item is stale once another writer has changed the file or the table that it was built on. It
// can then never be applied, so its staged files are freed as soon as Apply or a sweep finds that out.
//
// Other causes of a failure can go away, and leave the staged files in place: a file that is in the
// way of a new one, a permission, a symbolic link that leads elsewhere, or an unknown item of another plan.

// markStaleItems marks as final the items of r that have just failed because they are stale, and reports
// whether there are any. After an error it marks nothing, and the staged files go with the plan.
func (c cleaner) markStaleItems(ctx context.Context, r *record) (marked bool) {
	conflicting := filter(r.Items, func(it *item) bool { return it.State == failed && it.Conflict && it.cause != nil && !it.Final })
	if len(conflicting) == 0 {
		return false
	}
	open, err := c.store.readOpenRecords()
	if err != nil {
		return false
	}
	blocked := findConflicts(r.ID, conflicting, open).blockedItems
	for _, it := range conflicting {
		it.Final = blocked[it] == nil && c.isStale(ctx, it)
		marked = marked || it.Final
	}
	return marked
}

// freeStaleItems removes the staged files of the stale items of an open record. The record first says durably
// that they are final, so that a later Apply reports the true conflict and not a missing file.
func (c cleaner) freeStaleItems(ctx context.Context, r *record) error {
	if c.markStaleItems(ctx, r) {
		if err := c.store.saveOpenRecord(r); err != nil {
			return err
		}
	}
	for _, it := range inState(r.Items, failed) {
		if it.Final {
			for _, slot := range it.allSlots() {
				_ = c.disk.Remove(slot) // Whatever is left is removed with the plan.
			}
		}
	}
	return nil
}

// isStale reports whether one of an item's tables, or a file that it replaces, removes or moves, has changed.
func (c cleaner) isStale(ctx context.Context, it *item) bool {
	return c.isStaleBy(ctx, it, c.hasChanged)
}

// isStaleBy is isStale with another test for a changed file.
func (c cleaner) isStaleBy(ctx context.Context, it *item, hasChanged func(context.Context, string, *fileState) bool) bool {
	if it.Table != nil {
		isStalePart := func(part *item) bool { return c.isStaleBy(ctx, part, hasChanged) }
		return errors.Is(c.checker.checkTables(ctx, it), connector.ErrConflict) || slices.ContainsFunc(it.parts(), isStalePart)
	}
	if it.Replaces != nil && hasChanged(ctx, string(it.To), it.Replaces) {
		return true
	}
	source := it.currentSource()
	return source != it.slot && hasChanged(ctx, source, it.File)
}

// hasChanged reports whether the file f is certainly gone from name, or has been written to.
func (c cleaner) hasChanged(ctx context.Context, name string, f *fileState) bool {
	info, _, err := c.disk.lookup(name)
	if err != nil || !f.looksUnchanged(info) {
		return err == nil
	}
	same, err := c.disk.hasContent(ctx, name, info, f)
	return err == nil && !same
}
