package local

import (
	"context"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

// put stages new content for a member.
func (f *folderPlace) put(ctx context.Context, member *effects.Item, cond journal.Condition, content journal.Content) error {
	name := member.Path
	if err := f.group.Put(ctx, member, cond, content); err != nil {
		return err
	}
	return f.removeSidecar(ctx, name)
}

// remove stages the removal of a member.
func (f *folderPlace) remove(ctx context.Context, name string, cond journal.Condition) error {
	if err := f.group.Remove(ctx, &effects.Item{Path: name}, cond); err != nil {
		return err
	}
	return f.removeSidecar(ctx, name)
}

// removeSidecar stages the removal of a member's sidecar.
func (f *folderPlace) removeSidecar(ctx context.Context, member string) error {
	sidecar := sidecarOf(member)
	if info, err := f.preview.fs.Lstat(sidecar); err != nil || !info.Mode.IsRegular() {
		return nil
	}
	return f.group.Remove(ctx, &effects.Item{Path: sidecar}, journal.Condition{})
}
