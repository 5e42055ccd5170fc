package journal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
)

// Content writes the bytes of a new file, and returns what to attach to it. It
// gives up when ctx is done.
type Content func(ctx context.Context, w io.Writer) ([]Attachment, error)

// ErrUnchanged from a [Content] says that the file which it would replace is to stay.
var ErrUnchanged = errors.New("the file is to stay as it is")

// Put adds a new file at shown.Path, and stages its content. Path has its links
// followed by the time that content is called. After [ErrUnchanged] the item only
// requires, at Apply, that the file is still as it was.
func (d *Draft) Put(ctx context.Context, shown *effects.Item, cond Condition, content Content) error {
	it, err := d.add(ctx, shown)
	if err != nil {
		return err
	}
	current, err := d.findDestination(it, &shown.Path, cond.Overwrite)
	if err != nil {
		return err
	}
	if err = d.fill(ctx, it, shown, current, cond, content); errors.Is(err, ErrUnchanged) && current != nil {
		err = d.letStay(ctx, it, shown, *current, cond)
	}
	if err != nil {
		return err
	}
	return d.claim(it)
}

// letStay turns a put into the mere condition on the file that it would have replaced.
func (d *Draft) letStay(ctx context.Context, it *item, shown *effects.Item, current vfs.Info, cond Condition) (err error) {
	if it.File = it.Replaces; it.File == nil { // Its hashing was called off.
		if it.File, err = d.observe(ctx, shown.Path, current, fastPrefix, cond.Versions); err != nil {
			return err
		}
	}
	it.Stays, it.Replaces, it.Attach = true, nil, nil
	shown.Preview, shown.Current = cmp.Or(shown.Preview, effects.Targeted), it.File.shown()
	return d.j.fs.Remove(it.slot)
}

// fill stages the content of a put, and observes the file that it replaces.
func (d *Draft) fill(ctx context.Context, it *item, shown *effects.Item, current *vfs.Info, cond Condition, content Content) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var background sync.WaitGroup
	observe := func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		it.Replaces, err = d.observe(ctx, shown.Path, *current, fastPrefix, cond.Versions)
		return err
	}
	switch {
	case current == nil:
		err = checkAbsent(shown.Path, cond.Versions)
	case current.Size <= small:
		err = observe()
	default: // The old file is hashed while the new one is written.
		background.Go(func() {
			if err := observe(); err != nil {
				cancel(err)
			}
		})
	}
	if err == nil {
		err = d.stage(ctx, it, cmp.Or(cond.Like, current), content)
	}
	if err != nil {
		cancel(err)
	}
	if background.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	shown.Preview = cmp.Or(shown.Preview, effects.Targeted)
	shown.Writes, shown.Replaces = &effects.File{Size: it.File.Size, Checksum: it.File.Sum}, it.Replaces.shown()
	return nil
}

// stage writes content to the item's slot, hashes it on the way, and syncs it.
func (d *Draft) stage(ctx context.Context, it *item, current *vfs.Info, content Content) (err error) {
	f, err := d.j.createStaged(ctx, it, current)
	if err != nil {
		return err
	}
	defer func() { f.abandon(err) }()
	defer fault.Recover(connector.ErrInvalid, &err)
	if it.Attach, err = content(ctx, f); err != nil {
		return err
	}
	return f.Close()
}
