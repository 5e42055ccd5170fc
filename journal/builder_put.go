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

// Content writes the bytes of a new file to w, which is buffered. It returns the table metadata
// to publish with the file, if any. It must stop when ctx is done.
type Content func(ctx context.Context, w io.Writer) ([]Metadata, error)

// ErrUnchanged may be returned by a [Content] to keep the file that it would have replaced.
var ErrUnchanged = errors.New("the file is to stay as it is")

// Put adds an item that writes a file at planItem.Path, and calls content to stage it. By then the
// links in planItem.Path are resolved.
//
// If a file exists there and content returns [ErrUnchanged], the item changes nothing. Apply
// then only checks that the file is still as it was.
func (b *PlanBuilder) Put(ctx context.Context, planItem *effects.Item, cond Condition, content Content) error {
	it, err := b.addItem(ctx, planItem)
	if err != nil {
		return err
	}
	existing, err := b.setDestination(it, planItem.Path, cond.Overwrite)
	if err != nil {
		return err
	}
	err = b.stagePut(ctx, it, planItem, existing, cond, content)
	if errors.Is(err, ErrUnchanged) && existing != nil {
		err = b.makeCheckOnly(ctx, it, planItem, *existing, cond)
	}
	if err != nil {
		return err
	}
	return b.register(it)
}

// stagePut stages the content of a put whose destination is set, and hashes the existing file
// there, if any. It describes both files in planItem.
func (b *PlanBuilder) stagePut(ctx context.Context, it *item, planItem *effects.Item, existing *vfs.Info, cond Condition, content Content) (err error) {
	to := string(it.To)
	planItem.Path = to

	// The first error of the staging or the hashing cancels the other, and becomes the result.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	observeExisting := func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		it.Replaces, err = b.observe(ctx, to, *existing, hashXXH3, cond.Versions)
		return err
	}
	var background sync.WaitGroup
	switch {
	case existing == nil:
		err = checkNoVersions(to, cond.Versions)
	case existing.Size <= smallFileBytes:
		err = observeExisting()
	default: // Hash a large file while the new one is written.
		background.Go(func() {
			if err := observeExisting(); err != nil {
				cancel(err)
			}
		})
	}
	if err == nil {
		err = stageContent(ctx, b.journal.disk, it, cmp.Or(cond.Like, existing), content)
	}
	if err != nil {
		cancel(err)
	}
	background.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	planItem.Preview = cmp.Or(planItem.Preview, effects.Targeted)
	planItem.Writes = &effects.File{Size: it.File.Size, Checksum: it.File.Sum}
	planItem.Replaces = it.Replaces.forPlan()
	return nil
}

// makeCheckOnly turns a put into a check of the file that it would have replaced.
func (b *PlanBuilder) makeCheckOnly(ctx context.Context, it *item, planItem *effects.Item, existing vfs.Info, cond Condition) (err error) {
	it.File = it.Replaces
	if it.File == nil { // ErrUnchanged has canceled the hashing.
		if it.File, err = b.observe(ctx, string(it.To), existing, hashXXH3, cond.Versions); err != nil {
			return err
		}
	}
	it.CheckOnly, it.Replaces, it.Metadata = true, nil, nil
	planItem.Preview = cmp.Or(planItem.Preview, effects.Targeted)
	planItem.Current = it.File.forPlan()
	return b.journal.disk.Remove(it.slot)
}

// stageContent writes content to the item's [item.slot], fsyncs it, and sets it.File and it.Metadata.
// If permissionsFrom is not nil, the file takes its owner and permissions.
func stageContent(ctx context.Context, d disk, it *item, permissionsFrom *vfs.Info, content Content) (err error) {
	f, err := createStagedFile(ctx, d, it, permissionsFrom)
	if err != nil {
		return err
	}
	defer func() { f.abort(err) }()
	defer fault.Recover(connector.ErrInvalid, &err)
	if it.Metadata, err = content(ctx, f); err != nil {
		return err
	}
	return f.Close()
}
