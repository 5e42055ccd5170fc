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

// publish does the renames of intended items, and leaves each in the state that
// commit is to record. Once an item is renamed, ctx no longer stops it.
func (j *Journal) publish(ctx context.Context, items []*item) error {
	for _, it := range items {
		var err error
		if it.isCommit() {
			err = j.publishCommit(ctx, it)
		} else if it.isGroup() {
			err = j.publishGroup(ctx, it)
		}
		if err != nil {
			for _, it := range items {
				it.set(intended, err)
			}
			return err
		}
	}
	err := j.publishFiles(ctx, items)
	halfway := slices.DeleteFunc(only(items, intended), func(it *item) bool { return !it.halfway || it.cause != nil })
	if err != nil || len(halfway) == 0 {
		return err
	}
	// A source may go only once its file is sure to be found at the destination.
	err = j.syncPlaces(halfway)
	for _, it := range halfway {
		if err != nil {
			it.set(intended, err)
		} else if j.leaveSource(it) {
			j.confirm(context.WithoutCancel(ctx), it)
		}
	}
	return err
}

// publishFiles takes the first step of the items that are no table's. The kernel
// does one rename between folders at a time, and makes the others spin. So one
// goroutine renames, and others confirm each run of items behind it.
func (j *Journal) publishFiles(ctx context.Context, items []*item) error {
	j, done := j.batch(len(items))
	defer done()
	var workers errgroup.Group
	workers.SetLimit(4 * runtime.GOMAXPROCS(0))
	for run := range slices.Chunk(items, bulk) {
		renamed := slices.DeleteFunc(slices.Clone(run), func(it *item) bool {
			return it.Table != nil || !it.halfway && !j.rename(ctx, it)
		})
		workers.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			for _, it := range renamed {
				j.confirm(context.WithoutCancel(ctx), it)
			}
			return nil
		})
	}
	return workers.Wait()
}

// rename takes the one step that publishes an item, and tells whether it did.
func (j *Journal) rename(ctx context.Context, it *item) bool {
	from, mode := it.origin(), it.mode()
	// Syncing the intent took time. A second look costs no hashing, and turns most
	// races into plain failures.
	err := context.Cause(ctx)
	if err == nil {
		err = j.checkFiles(ctx, it)
	}
	twoSteps := it.isMove() && mode == vfs.Exchange
	if err == nil && twoSteps {
		from, err = it.slot, j.linkSource(ctx, it)
	}
	if err != nil {
		it.set(failed, err)
		return false
	}
	if it.Stays {
		it.set(applied, nil)
		return false
	}
	switch err := j.fs.Rename(from, it.target(), mode); {
	case err == nil:
		it.halfway = twoSteps
		return true
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist) && it.Table == nil:
		it.set(failed, it.explain(err))
	default: // A device that fails, or a server that is asked twice, may have done the rename all the same.
		if j.examine(context.WithoutCancel(ctx), it) != nil {
			it.set(intended, err)
		} else if it.State == failed {
			it.set(failed, it.explain(err))
		} else if it.halfway {
			it.set(intended, nil)
		}
	}
	return false
}

// explain blames another writer for a rename that failed, where it is to blame.
func (it *item) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrExist):
		return appeared(it.To)
	case errors.Is(err, fs.ErrNotExist):
		return conflict("a file or folder was removed by another writer: %w", err)
	}
	return err
}

// linkSource gives the source of an overwriting move a second name in its slot,
// so that the exchange puts the displaced file there and not at the source.
func (j *Journal) linkSource(ctx context.Context, it *item) error {
	if err := ignore(j.fs.Remove(it.slot), fs.ErrNotExist); err != nil { // the link of a failed attempt
		return err
	}
	if err := j.fs.Link(string(it.From), it.slot); errors.Is(err, fs.ErrNotExist) {
		return changed(string(it.From))
	} else if err != nil {
		return err
	}
	same, err := j.isAt(ctx, it.slot, it.File)
	if err == nil && !same {
		return changed(string(it.From))
	}
	return err
}

// leaveSource takes the second step of an overwriting move, and tells whether
// it did. Another file that has arrived under the source's name stays.
func (j *Journal) leaveSource(it *item) bool {
	info, _, err := j.look(string(it.From))
	if err == nil && it.File.is(info) {
		err = ignore(j.fs.Rename(string(it.From), it.sourceSlot(), vfs.NoReplace), fs.ErrNotExist)
	}
	if err != nil {
		it.set(intended, err)
	}
	it.halfway = err != nil
	return err == nil
}

// confirm compares what a rename has displaced or moved with what Preview saw.
// The item is then applied, unknown, or halfway and still intended.
func (j *Journal) confirm(ctx context.Context, it *item) {
	// Within one tick of the clock, neither a write nor the rename moves the change time.
	if it.File.verified = (vfs.Info{}); it.Replaces != nil {
		it.Replaces.verified = vfs.Info{}
	}
	raced, err := j.findRace(ctx, it)
	if err == nil && raced == "" && !it.isPut() && !it.halfway {
		var same bool
		if same, _, err = j.sameContent(ctx, it.target(), it.File); !same {
			raced = it.target()
		}
	}
	switch {
	case err != nil:
		it.set(intended, err)
	case raced != "":
		it.setRaced(raced)
	case !it.halfway:
		it.set(applied, nil)
		j.notePublished(it)
	}
}

// notePublished follows the rename of a put, and spares the readers of its attachments the hashing.
func (j *Journal) notePublished(it *item) {
	if len(it.Attach) > 0 {
		it.File.verified, _, _ = j.look(it.target())
	}
}
