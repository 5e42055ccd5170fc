package journal

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// A Draft is a plan being previewed. Its methods each take the item as the plan
// is to show it, act on its Path and Destination, and fill in what they find.
// The checksum of a file to remove or move may be left for Seal to fill in.
// The caller may add to the item until then. After an error only Abandon may be
// called. A Draft is for one goroutine.
type Draft struct {
	j      *Journal
	record record
	shown  []*effects.Item
	sealed bool
	sweep  time.Duration // how long Seal may clear away expired plans
	done   func()        // ends the batch of a large plan
	later  *backlog      // of a large plan

	end     func()     // lets a sweep at it
	folder  vfs.Info   // of the plan, once it is made
	left    []manifest // of the groups that were unfinished at the first item
	names   resolver
	ids     map[string]bool
	files   map[string]string // the ID of the item that touches a name
	folders map[string]string // the ID of an item that needs a folder
}

// A Condition is what a put, a removal or a move requires at Preview.
type Condition struct {
	// Versions are those that the host read of the item's Path, of any kind. One
	// that is not current is a conflict. Empty ones are ignored.
	Versions []string

	// Overwrite lets a put or a move replace a file.
	Overwrite bool

	// Like, unless it is nil, has the owner and permissions for a put, in place of
	// those of the file that it replaces, or of the umask.
	Like *vfs.Info
}

// Draft starts a plan. The caller defers [Draft.Abandon].
func (j *Journal) Draft() *Draft {
	now := j.now()
	return &Draft{
		j: j, record: record{ID: plans.NewID(now), Expires: now.Add(Lifetime).Truncate(time.Second)},
		names: j.resolver(), ids: map[string]bool{}, files: map[string]string{}, folders: map[string]string{},
	}
}

// Remove adds the removal of the file at shown.Path.
func (d *Draft) Remove(ctx context.Context, shown *effects.Item, cond Condition) error {
	it, err := d.add(ctx, shown)
	if err != nil {
		return err
	}
	if err := d.takeSource(ctx, it, shown, cond, d.later); err != nil {
		return err
	}
	return d.claim(it)
}

// Move adds the move of the file at shown.Path to shown.Destination.
func (d *Draft) Move(ctx context.Context, shown *effects.Item, cond Condition) error {
	it, err := d.add(ctx, shown)
	if err != nil {
		return err
	}
	if err := d.takeSource(ctx, it, shown, cond, d.later); err != nil {
		return err
	}
	current, err := d.findDestination(it, &shown.Destination, cond.Overwrite)
	if err != nil {
		return err
	}
	if current != nil {
		if it.File.is(*current) {
			return connector.Errorf(connector.ErrInvalid, "%q and %q are the same file", it.From, it.To)
		}
		if it.Replaces, err = d.observe(ctx, string(it.To), *current, vfs.ChecksumPrefix, nil); err != nil {
			return err
		}
	}
	shown.Replaces = it.Replaces.shown()
	return d.claim(it)
}

// add starts an item.
func (d *Draft) add(ctx context.Context, shown *effects.Item) (*item, error) {
	if err := d.finishGroups(ctx, shown.Path, shown.Destination); err != nil {
		return nil, err
	}
	index := len(d.shown)
	if d.done == nil && index > bulk {
		d.j, d.done = d.j.batch(index)
		d.later = startBacklog(ctx, d.j)
	}
	shown.ID = cmp.Or(shown.ID, strconv.Itoa(index+1))
	if !utf8.ValidString(shown.ID) {
		return nil, connector.Errorf(connector.ErrInvalid, "the item ID %q is not UTF-8", shown.ID)
	}
	if d.ids[shown.ID] {
		return nil, connector.Errorf(connector.ErrInvalid, "two items have the ID %q", shown.ID)
	}
	d.ids[shown.ID] = true
	it := &item{ID: shown.ID, Kind: shown.Kind, Purge: shown.Purge, slot: slotName(d.record.ID, index)}
	d.shown, d.record.Items = append(d.shown, shown), append(d.record.Items, it)
	return it, nil
}

// claim refuses an item that collides with an earlier one. The items of a plan
// are then independent: any of them may be applied, in any order.
func (d *Draft) claim(it *item) error {
	collision := func(other, name string) error {
		return connector.Errorf(connector.ErrInvalid, "items %q and %q collide at %q", other, it.ID, name)
	}
	for _, name := range it.touches() {
		if other := cmp.Or(d.files[name], d.folders[name]); other != "" {
			return collision(other, name)
		}
		if d.files[name] = it.ID; within(name, home) {
			continue
		}
		for dir := range ancestors(name) {
			if other := d.files[dir]; other != "" {
				return collision(other, dir)
			}
			if d.folders[dir] != "" {
				break
			}
			d.folders[dir] = it.ID
		}
	}
	return nil
}

// makeFolder makes the plan's folder, if that has not been done. Only its owner
// can enter it, since it holds files from folders that may be closed to others.
func (d *Draft) makeFolder() (err error) {
	if d.folder.Mode.IsDir() {
		return nil
	}
	if err := d.j.checkFormat(); err != nil {
		return err
	}
	if err := d.j.layOut(); err != nil {
		return err
	}
	folder, err := d.j.fs.Lstat(plansDir)
	if err != nil {
		return err
	}
	d.sweep = plans.SweepBudget(folder, d.j.now())
	if d.end, err = d.j.drafts().Begin(d.record.ID); err != nil {
		return err
	}
	if err := d.j.fs.MkdirPrivate(planDir(d.record.ID)); err != nil {
		return err
	}
	d.folder, err = d.j.fs.Lstat(planDir(d.record.ID))
	return err
}

// Seal makes the plan durable, and returns it.
func (d *Draft) Seal(ctx context.Context, connection string) (_ *effects.Plan, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r := new(d.record)
	plan := &effects.Plan{ID: r.ID, Connection: connection, Expires: r.Expires, Items: make([]effects.Item, len(d.shown))}
	if r.Header, err = plans.HeaderDigest(*plan); err != nil {
		return nil, err
	}
	if err := d.later.finish(ctx); err != nil {
		return nil, err
	}
	err = inChunks(d.shown, func(first int, chunk []*effects.Item) (err error) {
		for i := first; i < first+len(chunk) && err == nil; i++ {
			plan.Items[i] = *d.shown[i]
			r.Items[i].Shown, err = plans.Digest(d.shown[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := d.makeFolder(); err != nil {
		return nil, err
	}
	if r.raw, err = r.encode(); err != nil {
		return nil, err
	}
	if err := d.j.write(markerFile(r.ID), r.raw); err != nil { // This syncs the names of the staged files too.
		return nil, err
	}
	if err := d.j.fs.SyncDir(plansDir); err != nil {
		return nil, err
	}
	if len(r.Items) > bulk {
		remember(plan, r)
	}
	d.sealed = true
	d.j.sweep(ctx, d.sweep)
	if slices.ContainsFunc(r.Items, func(it *item) bool { return it.Purge }) {
		d.j.sweepDeadDrafts(ctx) // They may hold copies of the rows.
	}
	return plan, nil
}

// Abandon removes what was staged, unless the draft was sealed. What it cannot
// remove is left to expire.
func (d *Draft) Abandon() {
	if d.end != nil {
		defer d.end()
	}
	if d.done != nil {
		defer d.done()
		d.later.stop()
	}
	if !d.sealed && d.folder.Mode.IsDir() {
		_ = d.j.removeFolder(d.record.ID)
	}
}
