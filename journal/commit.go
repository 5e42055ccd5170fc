package journal

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
)

// publishCommit makes the supporting files durable in their places, and then
// renames the commit file. After an error the item's state cannot be relied on.
func (j *Journal) publishCommit(ctx context.Context, it *item) error {
	for _, part := range it.parts() {
		if err := j.fs.Rename(part.slot, string(part.To), vfs.NoReplace); err != nil {
			it.set(failed, part.explain(err))
			return j.withdraw(it)
		}
	}
	if err := j.syncPlaces(it.parts()); err != nil {
		return err
	}
	// Another writer may since have committed and left the commit file's name free.
	if err := j.checkBasis(ctx, it); err != nil {
		it.set(failed, err)
		return j.withdraw(it)
	}
	if j.rename(ctx, it) {
		it.set(applied, nil)
	} else if it.State == failed {
		return j.withdraw(it)
	}
	return nil
}

// withdraw durably takes the supporting files of a failed commit out of the
// table and back to their slots, from where the plan can be applied again.
func (j *Journal) withdraw(it *item) error {
	for _, part := range it.parts() {
		info, _, err := j.look(string(part.To))
		if err == nil && part.File.unmodified(info) {
			if err = j.fs.Rename(string(part.To), part.slot, vfs.NoReplace); errors.Is(err, fs.ErrExist) {
				err = j.fs.Remove(string(part.To)) // A rename by links was cut short.
			}
		}
		if ignore(err, fs.ErrNotExist) != nil {
			return err
		}
	}
	return j.syncPlaces(it.parts())
}

// examineCommit decides a commit whose file is not at its target, where the
// table's upkeep may have removed it. If it stayed in its slot, only a rename by
// links can have published it.
func (j *Journal) examineCommit(ctx context.Context, it *item, stayed bool) error {
	switch status, err := j.findCommit(ctx, it); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && status == effects.Applied:
		it.set(applied, nil)
	case stayed, err == nil && status == effects.Failed:
		it.set(failed, errInterrupted)
	case err != nil:
		it.setUnknown(conflict("its commit file is gone, and the table cannot be read: %s", err.Error()))
	default:
		it.setUnknown(conflict("its commit file is gone, and the table does not tell whether it was committed"))
	}
	return nil
}

func (j *Journal) findCommit(ctx context.Context, it *item) (_ effects.Status, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if j.opts.FindCommit == nil {
		return effects.Unknown, nil
	}
	return j.opts.FindCommit(ctx, it.change())
}

// replaceHint follows a durable commit. A hint written since then is newer, and stays.
func (j *Journal) replaceHint(it *item) error {
	hint := it.Table.Hint
	if hint == nil {
		return nil
	}
	committed, found, err := j.look(string(it.To))
	if !found {
		return err
	}
	current, _, err := j.look(string(hint.To))
	if err != nil || current.Changed > committed.Changed {
		return err
	}
	return ignore(j.fs.Rename(hint.slot, string(hint.To), vfs.Replace), fs.ErrNotExist)
}

// retire durably removes the files that a durable commit has given up.
func (j *Journal) retire(it *item) error {
	if hint := it.Table.Hint; it.Purge && hint != nil {
		// A purge retires the commit file that the old hint names, so the new hint must be durable first.
		if err := j.syncExisting([]string{path.Dir(string(hint.To))}); err != nil {
			return err
		}
	}
	var dirs []string
	for _, old := range it.Table.Retire {
		info, _, err := j.look(string(old.From))
		if err == nil && old.File.unmodified(info) {
			err = j.fs.Remove(string(old.From))
		}
		if ignore(err, fs.ErrNotExist) != nil {
			return err
		}
		dirs = append(dirs, path.Dir(string(old.From)))
	}
	return j.syncExisting(dirs)
}
