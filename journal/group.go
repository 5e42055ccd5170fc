package journal

import (
	"context"
	"encoding/json"
	"io"
	"path"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// A Group collects the changes to the members of a folder table. Its methods
// take an Item for each member, whose Path is relative to the root and lies in
// the table's folder, and fill it in as those of a [Draft] do; it is not part of
// the plan. They may be called from several goroutines at once, until the
// function that was given the Group returns.
type Group struct {
	// Basis may be set to whatever [Options.CheckGroup] needs to know, such as a
	// digest of the members' names and versions.
	Basis []byte

	t *tableDraft
}

// Group adds one item that puts and removes files in the folder at shown.Path,
// all of them or none. Path has its links followed by the time that change is
// called. The folder need not exist. Group first finishes what a crash has left
// there, so it must not be called within [Journal.View]; change may call View.
func (d *Draft) Group(ctx context.Context, shown *effects.Item, change func(*Group) error) error {
	t, err := d.addTable(ctx, shown)
	if err != nil {
		return err
	}
	it, g := t.it, &Group{t: t}
	if err := guarded(change, g); err != nil {
		return err
	}
	slices.SortFunc(it.parts(), byPlace)
	it.To, it.Table.Group = name(manifestFile(d.record.ID, path.Base(it.slot))), true
	if err := d.listRemovals(it, shown); err != nil {
		return err
	}
	err = d.stage(ctx, it, nil, func(_ context.Context, w io.Writer) ([]Attachment, error) {
		return nil, json.NewEncoder(w).Encode(it.Table)
	})
	if err != nil {
		return err
	}
	it.Table.Basis = g.Basis
	return d.claim(it)
}

// Put stages a new member, or new content for one. If content returns
// [ErrUnchanged], so does Put, and the group is as if Put had not been called.
func (g *Group) Put(ctx context.Context, member *effects.Item, cond Condition, content Content) error {
	d := g.t.d
	var current *vfs.Info
	part, err := g.t.newPart(func(part *item) (err error) {
		current, err = d.findDestination(part, &member.Path, cond.Overwrite)
		return err
	})
	if err != nil {
		return err
	}
	if err := d.fill(ctx, part, member, current, cond, content); err != nil {
		_ = d.j.fs.Remove(part.slot) // Otherwise it goes with the plan.
		return err
	}
	return g.t.enter(&g.t.it.Table.Parts, part)
}

// Remove adds the removal of a member.
func (g *Group) Remove(ctx context.Context, member *effects.Item, cond Condition) error {
	part, err := g.t.newPart(func(part *item) error { return g.t.d.takeSource(ctx, part, member, cond, nil) })
	if err != nil {
		return err
	}
	return g.t.enter(&g.t.it.Table.Parts, part)
}
