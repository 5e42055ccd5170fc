package journal

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/berthdata/berth/internal/vfs"
)

// settle decides the unsettled items of a locked record from the evidence, and
// makes the record durable. It changes no file of the user's, but to carry
// through what a table has committed, or to take back what it has not.
func (j *Journal) settle(ctx context.Context, r *record) error {
	if !r.open {
		return nil
	}
	var examined []*item
	for _, it := range r.Items {
		if it.unsettled() && it.Kept == "" { // A kept file waits for a person.
			err := j.examine(ctx, it)
			if err == nil && it.isCommit() && it.State == failed {
				err = j.withdraw(it)
			} else if err == nil && it.isGroup() && it.State == applied {
				err = j.finishGroup(ctx, it)
			}
			if err != nil {
				return err
			}
			examined = append(examined, it)
		}
	}
	// Even with nothing to decide: its writer may have died before syncing it.
	return j.commit(ctx, r, examined)
}

// commit makes the renames of items durable, then their outcomes, and only then
// clears away the evidence.
func (j *Journal) commit(ctx context.Context, r *record, items []*item) error {
	// A group's manifest was synced before its members were renamed.
	renamed := slices.DeleteFunc(withParts(without(items, failed)), (*item).isGroup)
	if err := j.syncPlaces(renamed); err != nil {
		return err
	}
	for _, it := range withParts(only(items, applied)) {
		if err := j.attach(it, (*attachments).accept); err != nil {
			return err
		}
	}
	if err := j.endAttachments(withParts(only(items, applied))); err != nil {
		return err
	}
	if err := j.save(r); err != nil {
		return err
	}
	j.tidy(ctx, r)
	return nil
}

// syncPlaces syncs the folders between which items are renamed.
func (j *Journal) syncPlaces(items []*item) error {
	dirs := map[string]bool{}
	for _, it := range items {
		dirs[path.Dir(it.target())], dirs[path.Dir(it.origin())] = true, true
		if it.Replaces != nil {
			dirs[path.Dir(it.slot)] = true
		}
	}
	return j.syncExisting(slices.Collect(maps.Keys(dirs)))
}

// tidy follows a save. It removes the previewed files that applied items have
// displaced, and closes a settled record. None of this needs to succeed or to
// last: a record that stays open is tidied again, and the rest expires. It stays
// open while a table or a purge has something to be removed.
func (j *Journal) tidy(ctx context.Context, r *record) {
	r.untidy = nil
	for _, it := range r.Items {
		switch {
		case it.isGroup() && (it.State == applied || it.State == failed || it.Kept != ""):
			r.untidy = cmp.Or(r.untidy, j.removeManifest(it), j.removeEmptied(it))
		case it.isCommit() && it.State == applied:
			r.untidy = cmp.Or(r.untidy, j.replaceHint(it), j.retire(it), j.removeEmptied(it))
		}
	}
	if r.untidy == nil {
		r.untidy = j.purge(context.WithoutCancel(ctx), r)
	}
	if r.untidy != nil {
		return
	}
	for _, it := range withParts(only(r.Items, applied)) {
		if it.displaces() != nil {
			_ = j.fs.Remove(it.slot)
		}
		if it.isMove() && it.Replaces != nil {
			_ = j.fs.Remove(it.sourceSlot())
		}
	}
	if !r.unsettled() && j.fs.Rename(openFile(r.ID), markerFile(r.ID), vfs.Replace) == nil {
		r.open = false
	}
}
