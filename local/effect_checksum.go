package local

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
)

// hashBeside calls stage. For a plan that shows what it takes away, it meanwhile
// hashes the pinned file.
func hashBeside(ctx context.Context, detail effects.Detail, pinned formats.File, stage func(context.Context) error) (checksum string, err error) {
	group, ctx := errgroup.WithContext(ctx)
	if detail == effects.FullDiff {
		group.Go(func() (err error) { checksum, err = checksumOf(ctx, pinned); return err })
	}
	group.Go(func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		return stage(ctx)
	})
	err = group.Wait()
	return checksum, err
}

func checksumOf(ctx context.Context, file formats.File) (_ string, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	return vfs.Checksum(ctx, file, file.Size())
}
