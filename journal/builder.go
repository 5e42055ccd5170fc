package journal

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// A PlanBuilder builds one plan. It is not safe for concurrent use. After any of its methods has
// returned an error, only [PlanBuilder.Close] may be called.
//
// Each method that adds an item takes an [effects.Item], named planItem, which is the item as the
// plan will show it. The caller sets its Kind and Path, and for a move its Destination. The
// method resolves the links in those paths, and fills in the ID if it is empty and the
// descriptions of the files. The checksum of a file to remove or move may be filled in only by
// [PlanBuilder.Finish]. Until then, the caller may go on adding to planItem.
type PlanBuilder struct {
	journal *Journal
	paths   pathResolver

	record    record
	planItems []*effects.Item // parallel to record.Items
	ids       plans.ItemIDs
	owners    pathOwners
	saved     bool

	// unfinishedGroups were found when the first item was added, and are not yet recovered.
	unfinishedGroups []manifest

	// These are set when the plan's directory is created.
	planDirInfo vfs.Info
	endPreview  func()
	sweepBudget time.Duration

	// These are set when the plan becomes large.
	endBatch func()
	hasher   *backgroundHasher
}

// A Condition is what a put, a removal or a move requires of its files at Preview.
type Condition struct {
	// Versions are the versions at which the caller has read the file at the item's Path. If one
	// of them is not current, the item is a conflict. Empty strings are ignored. A version is
	// "sha256:" and the hexadecimal sum of the content, or one that package local has reported.
	Versions []string

	// Overwrite lets a put or a move replace a file.
	Overwrite bool

	// Like, if set, gives a put's new file its owner and permissions. By default the new file takes
	// the owner and permissions of the file that it replaces. If it replaces nothing, the umask applies.
	Like *FileInfo
}

// NewPlan starts building a plan. The caller must defer [PlanBuilder.Close].
func (j *Journal) NewPlan() *PlanBuilder {
	now := j.store.now()
	return &PlanBuilder{
		journal: j,
		paths:   newPathResolver(j.disk, j.opts.Allow),
		record:  record{ID: plans.NewID(now), Expires: plans.ExpiryTime(now)},
		ids:     plans.ItemIDs{},
		owners:  pathOwners{files: map[string]string{}, dirs: map[string]string{}},
	}
}

// Remove adds an item that removes the file at planItem.Path.
func (b *PlanBuilder) Remove(ctx context.Context, planItem *effects.Item, cond Condition) error {
	it, err := b.addItem(ctx, planItem)
	if err != nil {
		return err
	}
	if err := b.setSource(ctx, it, planItem, cond, b.hasher); err != nil {
		return err
	}
	return b.owners.add(it)
}

// Move adds an item that moves the file at planItem.Path to planItem.Destination.
func (b *PlanBuilder) Move(ctx context.Context, planItem *effects.Item, cond Condition) error {
	it, err := b.addItem(ctx, planItem)
	if err != nil {
		return err
	}
	if err := b.setSource(ctx, it, planItem, cond, b.hasher); err != nil {
		return err
	}
	existing, err := b.setDestination(it, planItem.Destination, cond.Overwrite)
	if err != nil {
		return err
	}
	if existing != nil {
		if it.File.isSameFile(*existing) {
			return connector.Errorf(connector.ErrInvalid, "%q and %q are the same file", it.From, it.To)
		}
		if it.Replaces, err = b.observe(ctx, string(it.To), *existing, hashSHA256, nil); err != nil {
			return err
		}
	}
	planItem.Destination, planItem.Replaces = string(it.To), it.Replaces.forPlan()
	return b.owners.add(it)
}

// SetMetadata publishes table metadata with the move or commit that was added last. No other item of
// the plan may use the same names. A put gets its metadata from its [Content] instead.
func (b *PlanBuilder) SetMetadata(metadata []Metadata) {
	b.record.Items[len(b.record.Items)-1].Metadata = metadata
}

// AddMetadataName durably adds a name of at most 120 bytes to those that [Journal.MetadataNames] returns. Call it
// after adding the item that publishes table metadata under that name.
func (b *PlanBuilder) AddMetadataName(name string) error {
	return b.journal.metadata.addListedName(name)
}

// addItem appends an item to the plan, for the caller to fill in.
func (b *PlanBuilder) addItem(ctx context.Context, planItem *effects.Item) (*item, error) {
	if err := b.recoverGroups(ctx, planItem.Path, planItem.Destination); err != nil {
		return nil, err
	}
	index := len(b.planItems)
	if isLarge(index) && b.endBatch == nil {
		// The plan has just become large. From now on, keep directories open and hash on other cores.
		batch, done := b.journal.disk.batch(index)
		b.journal, b.endBatch = assemble(batch, b.journal.opts, b.journal.store.cache), done
		b.hasher = startBackgroundHasher(ctx, batch)
	}
	id, err := b.ids.Add(planItem.ID)
	if err != nil {
		return nil, err
	}
	planItem.ID = id
	it := &item{ID: id, Kind: planItem.Kind, Purge: planItem.Purge, slot: slotFile(b.record.ID, index)}
	b.planItems = append(b.planItems, planItem)
	b.record.Items = append(b.record.Items, it)
	return it, nil
}

// recoverGroups finishes the interrupted groups whose directories overlap the given paths. The
// item is then previewed on the same files that readers see.
func (b *PlanBuilder) recoverGroups(ctx context.Context, paths ...string) (err error) {
	if len(b.planItems) == 0 {
		if b.unfinishedGroups, err = readManifests(b.journal.disk); err != nil {
			return err
		}
	}
	for i, group := range slices.Backward(b.unfinishedGroups) {
		overlapsGroup := func(name string) bool {
			return name != "" && pathsOverlap(path.Clean(name), string(group.Dir))
		}
		if !slices.ContainsFunc(paths, overlapsGroup) {
			continue
		}
		if _, err := b.journal.Reconcile(ctx, group.planID); ignore(err, connector.ErrNotFound) != nil {
			return err
		}
		b.unfinishedGroups = slices.Delete(b.unfinishedGroups, i, i+1)
	}
	return nil
}

func (b *PlanBuilder) hasPlanDir() bool { return b.planDirInfo.Mode.IsDir() }

// createPlanDir creates the plan's directory, unless that is already done.
func (b *PlanBuilder) createPlanDir() error {
	if b.hasPlanDir() {
		return nil
	}
	store := b.journal.store
	if err := store.checkVersion(); err != nil {
		return err
	}
	if err := store.createDirs(); err != nil {
		return err
	}
	plansDirInfo, err := store.disk.Lstat(plansDir)
	if err != nil {
		return err
	}
	b.sweepBudget = plans.SweepBudget(plansDirInfo, store.now())
	if b.endPreview, err = store.directory().Create(b.record.ID); err != nil {
		return err
	}
	b.planDirInfo, err = store.disk.Lstat(planDir(b.record.ID))
	return err
}

// Close releases the builder's resources. Unless [PlanBuilder.Finish] has succeeded, it also removes
// the staged files. Whatever it cannot remove is removed when the plan expires.
func (b *PlanBuilder) Close() {
	if b.endPreview != nil {
		defer b.endPreview()
	}
	if b.endBatch != nil {
		defer b.endBatch()
		b.hasher.stop()
	}
	if !b.saved && b.hasPlanDir() {
		_ = b.journal.store.removePlanDir(b.record.ID)
	}
}

// pathOwners keeps the items of a plan independent of each other, so that any subset of them
// can be applied, in any order. Its maps hold item IDs.
type pathOwners struct {
	files map[string]string // the item that changes a path
	dirs  map[string]string // an item that needs a path to be a directory
}

// add refuses an item that changes the same path as an earlier one, or a path above or below it.
func (o pathOwners) add(it *item) error {
	errCollision := func(other, name string) error {
		return connector.Errorf(connector.ErrInvalid, "items %q and %q collide at %q", other, it.ID, name)
	}
	for _, name := range it.affectedPaths() {
		if other := cmp.Or(o.files[name], o.dirs[name]); other != "" {
			return errCollision(other, name)
		}
		o.files[name] = it.ID
		if isBelow(name, topDir) { // A metadata file does not collide with a table that is the whole root.
			continue
		}
		for dir := range ancestors(name) {
			if other := o.files[dir]; other != "" {
				return errCollision(other, dir)
			}
			if o.dirs[dir] != "" {
				break
			}
			o.dirs[dir] = it.ID
		}
	}
	return nil
}
