package journal

import (
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// A GroupBuilder collects changes to the members of a table, which are the files in its directory. Its
// methods may be called from several goroutines at once, until the function that received it
// returns.
//
// Each method takes an [effects.Item] for one member, and fills it in as the methods of a [PlanBuilder]
// do. The item's Path is relative to the root, and must be in the table's directory. That item does not
// become part of the plan.
type GroupBuilder struct {
	// Basis describes the state of the directory that the group is based on, such as a digest of the members'
	// names and versions. The journal does not interpret these bytes. It passes them to [Options.CheckGroup].
	Basis []byte

	// RemovesDir makes the group remove every directory that its removals leave empty, including the table's own
	// unless that is the root. By default it removes only key=value directories.
	RemovesDir bool

	table       *tableBuilder
	emptiedDirs []storedPath // guarded by table.mu
}

// Group adds one item that puts and removes files in the directory planItem.Path. Either all of those
// changes happen or none does, unless another writer changes a member after the group has committed.
// That member is then left alone or its displaced file is kept, and the outcome is unknown.
// The directory need not exist. Group calls build to collect the changes. By then the links
// in planItem.Path are resolved.
//
// Group first recovers any interrupted group in that directory, so it must not be called within
// [Journal.View]. build may call View.
func (b *PlanBuilder) Group(ctx context.Context, planItem *effects.Item, build func(*GroupBuilder) error) error {
	table, err := b.addTable(ctx, planItem)
	if err != nil {
		return err
	}
	g := &GroupBuilder{table: table}
	if err := callSafely(build, g); err != nil {
		return err
	}
	it := table.item
	slices.SortFunc(it.parts(), byUserPath)
	it.Table.IsGroup = true
	if err := listRemovals(b.journal.disk, it, planItem, g.RemovesDir); err != nil {
		return err
	}
	it.Table.EmptiedDirs = mergeEmptiedDirs(it.Table.EmptiedDirs, g.emptiedDirs)
	if b.transaction == nil { // Otherwise the transaction's manifest lists the members.
		if err := b.stageManifest(ctx, it); err != nil {
			return err
		}
	}
	it.Table.Basis = g.Basis // Only the record needs it, so it is set after the manifest is written.
	return b.register(it)
}

// RemoveDirIfEmpty names the table's directory, or one below it, to be removed if the group leaves it empty.
func (g *GroupBuilder) RemoveDirIfEmpty(dir string) error {
	t := g.table
	t.mu.Lock()
	defer t.mu.Unlock()
	resolved, err := t.plan.paths.resolveTableDir(dir)
	if err != nil {
		return err
	}
	if tableDir := string(t.item.Table.Dir); resolved == "." || (resolved != tableDir && !isBelow(resolved, tableDir)) {
		return connector.Errorf(connector.ErrInvalid, "%q is the root, or is not in the table's folder %q", dir, tableDir)
	}
	g.emptiedDirs = append(g.emptiedDirs, storedPath(resolved))
	return nil
}

// Put stages a new member, or new content for an existing one. If content returns [ErrUnchanged],
// Put returns that error, and the group is as if Put had not been called.
func (g *GroupBuilder) Put(ctx context.Context, member *effects.Item, cond Condition, content Content) error {
	b := g.table.plan
	var existing *vfs.Info
	part, err := g.table.newPart(func(part *item) (err error) {
		existing, err = b.setDestination(part, member.Path, cond.Overwrite)
		return err
	})
	if err != nil {
		return err
	}
	if err := b.stagePut(ctx, part, member, existing, cond, content); err != nil {
		_ = b.journal.disk.Remove(part.slot) // If this fails, the file is removed with the plan.
		return err
	}
	return g.table.appendPart(&g.table.item.Table.Parts, part)
}

// Remove adds the removal of a member.
func (g *GroupBuilder) Remove(ctx context.Context, member *effects.Item, cond Condition) error {
	part, err := g.table.newPart(func(part *item) error {
		return g.table.plan.setSource(ctx, part, member, cond, nil)
	})
	if err != nil {
		return err
	}
	return g.table.appendPart(&g.table.item.Table.Parts, part)
}
