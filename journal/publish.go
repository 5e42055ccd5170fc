package journal

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
)

// A publisher does the renames that make items visible. It sets each item's state in memory,
// and leaves it to the protocol to make the renames and the states durable.
type publisher struct {
	disk      disk
	locks     locks
	checker   checker
	inspector inspector
}

// publish publishes items whose intent is durable. Once an item is renamed, canceling ctx no
// longer stops it. After an error, the caller must not record the states of the items.
func (p publisher) publish(ctx context.Context, items []*item) error {
	if err := p.publishTables(ctx, items); err != nil {
		for _, it := range items {
			it.setState(intended, err)
		}
		return err
	}
	if err := p.publishFiles(ctx, items); err != nil {
		return err
	}
	return p.finishMoves(ctx, items)
}

func (p publisher) publishTables(ctx context.Context, items []*item) (err error) {
	for _, it := range items {
		switch {
		case it.isCommit():
			err = p.publishCommit(ctx, it)
		case it.isGroup():
			err = p.publishGroup(ctx, it)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// publishFiles renames and verifies the puts, removals and moves among items.
//
// The kernel does one rename between directories at a time, and makes other threads spin while
// they wait. So one goroutine does all the renames, and other goroutines verify each chunk once it is renamed.
func (p publisher) publishFiles(ctx context.Context, items []*item) error {
	batch, done := p.disk.batch(len(items))
	defer done()
	p.disk, p.checker.disk, p.inspector.disk = batch, batch, batch // p is a copy.

	var verifiers errgroup.Group
	verifiers.SetLimit(hashWorkersPerCore * runtime.GOMAXPROCS(0))
	for chunk := range slices.Chunk(items, chunkSize) {
		renamed := make([]*item, 0, len(chunk))
		for _, it := range chunk {
			if it.Table != nil { // publishTables has handled it.
				continue
			}
			// An earlier Apply has already done the rename of a half-done move.
			if it.halfMoved || p.rename(ctx, it) {
				renamed = append(renamed, it)
			}
		}
		verifiers.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			for _, it := range renamed {
				p.verifyRename(context.WithoutCancel(ctx), it)
			}
			return nil
		})
	}
	return verifiers.Wait()
}

// rename does the one rename that publishes an item. If it returns true, the rename succeeded
// and the caller must set the item's state. If it returns false, the state is already set.
func (p publisher) rename(ctx context.Context, it *item) bool {
	// Fsyncing the intent took time. Checking again needs no hashing, and turns most races with
	// other writers into plain failures.
	err := context.Cause(ctx)
	if err == nil {
		err = p.checker.checkFiles(ctx, it)
	}
	source := it.renameSource()
	isOverwritingMove := it.isMove() && it.Replaces != nil
	if err == nil && isOverwritingMove {
		source, err = it.slot, p.linkSourceIntoSlot(ctx, it, source)
	}
	if err != nil {
		it.setState(failed, err)
		return false
	}
	if it.CheckOnly {
		it.setState(applied, nil)
		return false
	}
	if err := p.disk.Rename(source, it.renameTarget(), it.renameMode()); err != nil {
		p.handleRenameError(ctx, it, err)
		return false
	}
	it.halfMoved = isOverwritingMove
	return true
}

// handleRenameError sets the state of an item whose rename returned err.
func (p publisher) handleRenameError(ctx context.Context, it *item, err error) {
	// For a commit or a group, the file that has taken the name may be our own, so it is inspected below.
	nameIsTaken := errors.Is(err, fs.ErrExist) && it.Table == nil
	if errors.Is(err, fs.ErrNotExist) || nameIsTaken {
		it.setState(failed, explainRenameError(it, err))
		return
	}
	// A failing device, or a file server that got the request twice, may have done the rename
	// in spite of the error. Only the files can tell.
	inspectErr := p.inspector.inspect(context.WithoutCancel(ctx), it)
	switch {
	case inspectErr != nil:
		it.setState(intended, err)
	case it.State == failed:
		it.setState(failed, explainRenameError(it, err))
	case it.halfMoved:
		it.setState(intended, nil) // finishMoves does the rest.
	}
}

// explainRenameError turns the errors that another writer causes into conflicts.
func explainRenameError(it *item, err error) error {
	switch {
	case errors.Is(err, fs.ErrExist):
		return errCreated(it.To)
	case errors.Is(err, fs.ErrNotExist):
		return conflictf("a file or folder was removed by another writer: %w", err)
	}
	return err
}

// verifyRename checks that the files which a rename has displaced or moved have the content
// that Preview saw. If so, the item becomes applied, unless it is a move that is only half done.
// If not, the item becomes unknown.
func (p publisher) verifyRename(ctx context.Context, it *item) {
	// A write and the rename may fall in the same tick of the file system's clock as the last
	// check. The ctime would then not show them, so the files must be hashed again.
	it.File.forgetVerification()
	if it.Replaces != nil {
		it.Replaces.forgetVerification()
	}
	racedPath, err := p.inspector.findRacedSlot(ctx, it)
	movedUserFile := !it.isPut() && !it.halfMoved
	if movedUserFile && err == nil && racedPath == "" {
		var same bool
		same, _, err = p.disk.compareContent(ctx, it.renameTarget(), it.File)
		if !same {
			racedPath = it.renameTarget()
		}
	}
	switch {
	case err != nil:
		it.setState(intended, err)
	case racedPath != "":
		it.setRaced(racedPath)
	case !it.halfMoved:
		it.setState(applied, nil)
		p.statPublished(it)
	}
}

// statPublished notes the ctime that a file with table metadata has after its rename. The ctime is
// stored with the metadata, and lets readers recognize the file without hashing it.
func (p publisher) statPublished(it *item) {
	if len(it.Metadata) > 0 {
		it.File.verified, _, _ = p.disk.lookup(it.renameTarget())
	}
}

// An overwriting move takes two steps, because a plain exchange would leave the displaced file
// at the source's path. First the source is hard-linked at the item's [item.slot], and that link is exchanged
// with the destination. Then the source is renamed into the source slot.

// linkSourceIntoSlot makes the item's slot a hard link to its file, which is at source.
func (p publisher) linkSourceIntoSlot(ctx context.Context, it *item, source string) error {
	if err := p.disk.removeIfExists(it.slot); err != nil { // A failed Apply may have left a link.
		return err
	}
	if err := p.disk.Link(source, it.slot); errors.Is(err, fs.ErrNotExist) {
		return errChanged(source)
	} else if err != nil {
		return err
	}
	same, err := p.disk.isAt(ctx, it.slot, it.File)
	if err == nil && !same {
		return errChanged(source)
	}
	return err
}

// finishMoves takes the second step of the overwriting moves among items.
func (p publisher) finishMoves(ctx context.Context, items []*item) error {
	moves := filter(items, func(it *item) bool { return it.State == intended && it.halfMoved && it.cause == nil })
	// A source may go only once its file is durable at the destination.
	if err := p.disk.syncRenames(moves...); err != nil {
		for _, it := range moves {
			it.setState(intended, err)
		}
		return err
	}
	for _, it := range moves {
		if err := p.removeSource(it); err != nil {
			it.setState(intended, err)
			continue
		}
		it.halfMoved = false
		p.verifyRename(context.WithoutCancel(ctx), it)
	}
	return nil
}

// removeSource renames a move's source into the source slot. If another file has taken the
// source's path meanwhile, that file stays.
func (p publisher) removeSource(it *item) error {
	info, _, err := p.disk.lookup(string(it.From))
	if err != nil || !it.File.isSameFile(info) {
		return err
	}
	return ignore(p.disk.Rename(string(it.From), it.sourceSlot(), vfs.NoReplace), fs.ErrNotExist)
}
