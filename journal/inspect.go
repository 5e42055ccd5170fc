package journal

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// An inspector finds out from the files on disk whether an interrupted item was published. It
// changes nothing on disk.
//
// An inspector trusts only a file's identity together with its content. Another writer can reuse a path,
// copy content or remove a file, so a path, matching content or a missing file alone proves nothing.
type inspector struct {
	disk       disk
	findCommit func(context.Context, Change) (effects.Status, error) // may be nil
}

// inspect sets the item's state to applied, failed or unknown. After an error the item is unchanged.
func (in inspector) inspect(ctx context.Context, it *item) error {
	if it.CheckOnly { // Such an item changes no file, so it is applied only once its outcome is recorded.
		it.setState(failed, errInterrupted)
		return nil
	}
	atTarget, err := in.disk.isAt(ctx, it.renameTarget(), it.File)
	if it.isGroup() { // For a manifest the path is enough: nobody else writes one, and readers go by the path.
		_, atTarget, err = in.disk.lookup(it.renameTarget())
	}
	if err != nil {
		return err
	}
	if atTarget {
		return in.inspectPublished(ctx, it)
	}

	atSource, err := in.disk.isAt(ctx, it.renameSource(), it.File)
	if err != nil {
		return err
	}
	if it.isCommit() {
		return in.inspectMissingCommit(ctx, it, atSource)
	}
	inSlot, slotTaken, err := in.disk.lookup(it.slot)
	if err != nil {
		return err
	}
	// The slot, in the plan's directory, holds the staged file before the rename and the user's old file after it.
	hasDisplacedFile := slotTaken && (it.isRemoval() || !it.File.isSameFile(inSlot))
	if atSource && !hasDisplacedFile {
		it.setState(failed, errInterrupted)
		return nil
	}
	it.setUnknown(conflictf("it was interrupted, and another writer has since changed its files"))
	if hasDisplacedFile {
		it.Kept = storedPath(it.slot)
	}
	return nil
}

// inspectPublished decides an item whose file is at the target of its rename.
func (in inspector) inspectPublished(ctx context.Context, it *item) error {
	racedSlot, err := in.findRacedSlot(ctx, it)
	if err != nil {
		return err
	}
	if racedSlot != "" {
		it.setRaced(racedSlot)
		return nil
	}
	if it.isMove() {
		source, _, err := in.disk.lookup(string(it.From))
		if err != nil {
			return err
		}
		it.halfMoved = it.File.isSameFile(source)
		if it.halfMoved {
			it.setUnknown(conflictf("the move was interrupted with the file under both names; apply the plan again to finish it"))
			return nil
		}
	}
	it.setState(applied, nil)
	return nil
}

// findRacedSlot returns the slot into which a published item has displaced something other than
// what Preview saw, or "" if there is none. It has to compare content: a rename changes the
// ctime, and a writer can restore the size and the modification time.
func (in inspector) findRacedSlot(ctx context.Context, it *item) (string, error) {
	if it.Replaces == nil {
		return "", nil
	}
	same, found, err := in.disk.compareContent(ctx, it.slot, it.Replaces)
	displacedOtherContent := found && !same
	if err != nil || displacedOtherContent {
		return it.slot, err
	}
	if it.isMove() {
		info, found, err := in.disk.lookup(it.sourceSlot())
		removedOtherFile := found && !it.File.isSameFile(info)
		if err != nil || removedOtherFile {
			return it.sourceSlot(), err
		}
	}
	return "", nil
}

// inspectMissingCommit decides a commit whose commit file is not at its path. The table's
// maintenance may have removed it, so the table is asked. It is asked even if the file is still
// in its slot, because a file system that renames by linking may have published it from there.
func (in inspector) inspectMissingCommit(ctx context.Context, it *item, stillInSlot bool) error {
	status, err := in.askTable(ctx, it)
	tableSaysApplied := err == nil && status == effects.Applied
	tableSaysFailed := err == nil && status == effects.Failed
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case tableSaysApplied:
		it.setState(applied, nil)
	case stillInSlot || tableSaysFailed:
		it.setState(failed, errInterrupted)
	case err != nil:
		it.setUnknown(conflictf("its commit file is gone, and the table cannot be read: %s", err.Error()))
	default:
		it.setUnknown(conflictf("its commit file is gone, and the table does not tell whether it was committed"))
	}
	return nil
}

func (in inspector) askTable(ctx context.Context, it *item) (_ effects.Status, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if in.findCommit == nil {
		return effects.Unknown, nil
	}
	return in.findCommit(ctx, changeOf(it))
}
