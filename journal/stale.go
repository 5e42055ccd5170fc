package journal

import (
	"context"
	"errors"
	"slices"

	"github.com/berthdata/berth/connector"
)

// An item is stale once another writer has changed the file or the table that it was built on. It
// can then never be applied, so its staged files are freed as soon as Apply finds that out.
//
// Other causes of a failure can go away, and leave the staged files in place: a file that is in the
// way of a new one, a permission, a symbolic link that leads elsewhere, or an unknown item of another plan.

// freeStaleItems removes the staged files of the items of r that have just failed because they are
// stale. Their outcomes must be durable. Whatever it cannot remove is removed with the plan.
func (c cleaner) freeStaleItems(ctx context.Context, r *record) {
	conflicting := filter(r.Items, func(it *item) bool { return it.hasConflicted() && it.cause != nil })
	if len(conflicting) == 0 {
		return
	}
	open, err := c.store.readOpenRecords()
	if err != nil {
		return
	}
	blocked := findConflicts(r.ID, conflicting, open).blockedItems
	for _, it := range conflicting {
		if blocked[it] != nil || !c.isStale(ctx, it) {
			continue
		}
		for _, slot := range it.allSlots() {
			_ = c.disk.Remove(slot)
		}
	}
}

// hasConflicted reports whether an item that has staged files has failed because of another writer.
func (it *item) hasConflicted() bool {
	return it.State == failed && it.Conflict && it.isPut() && !it.CheckOnly
}

// isStale reports whether an item's table, or a file that it replaces, removes or moves, has changed.
func (c cleaner) isStale(ctx context.Context, it *item) bool {
	if it.Table != nil {
		isStalePart := func(part *item) bool { return c.isStale(ctx, part) }
		return errors.Is(c.checker.checkTable(ctx, it), connector.ErrConflict) || slices.ContainsFunc(it.parts(), isStalePart)
	}
	if it.Replaces != nil && c.hasChanged(ctx, string(it.To), it.Replaces) {
		return true
	}
	return (!it.isPut() || it.CheckOnly) && c.hasChanged(ctx, it.renameSource(), it.File)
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

// isFreed reports whether an item has failed for good, and has lost its staged files. Apply must
// not try it again: the outcome that it has names the true conflict.
func (d disk) isFreed(it *item) bool {
	if !it.hasConflicted() {
		return false
	}
	_, found, err := d.lookup(it.slot)
	return !found && err == nil
}
