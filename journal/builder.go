package journal

import (
	"cmp"
	"context"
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
	root    *Journal
	batched *Journal // root, with its directories kept open once the plan is large
	journal *Journal // batched, with the staged steps shown while a transaction is being built
	paths   pathResolver

	transaction *TransactionBuilder // nil unless one is being built
	itemCount   int                 // counts the steps of transactions too

	record    record
	planItems []*effects.Item // parallel to record.Items
	ids       plans.ItemIDs
	owners    pathOwners
	saved     bool

	unfinished unfinishedGroups

	// These are set when the plan's directory is created.
	planDirInfo vfs.Info
	draft       *plans.Draft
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
		root:       j,
		unfinished: unfinishedGroups{journal: j},
		batched:    j,
		journal:    j,
		paths:      newPathResolver(j.disk, j.opts.Allow),
		record:     record{ID: plans.NewID(now), Expires: plans.ExpiryTime(now)},
		ids:        plans.ItemIDs{},
		owners:     pathOwners{files: map[string]string{}, dirs: map[string]string{}},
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
	return b.register(it)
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
	return b.register(it)
}

// SetMetadata publishes table metadata with the removal, move, commit or group that was added last. It fails if another
// item of the plan uses one of the same names. A put gets its metadata from its [Content] instead.
func (b *PlanBuilder) SetMetadata(metadata []Metadata) error {
	it := b.record.Items[len(b.record.Items)-1]
	if b.transaction != nil {
		it = b.transaction.lastStep
	} else if err := b.owners.addMetadata(it, metadata); err != nil {
		return err
	}
	if it.isGroup() && len(it.parts()) > 0 { // A manifest does not stay at its path, so a member carries the metadata.
		it = it.parts()[0]
		metadata = slices.Concat(it.Metadata, metadata)
	}
	it.Metadata = metadata
	return nil
}

// AddMetadataName durably adds a name of at most 120 bytes to those that [Journal.MetadataNames] returns. Call it
// after adding the item that publishes table metadata under that name.
func (b *PlanBuilder) AddMetadataName(name string) error {
	return b.journal.metadata.addListedName(name)
}

// addItem appends an item to the plan, for the caller to fill in.
func (b *PlanBuilder) addItem(ctx context.Context, planItem *effects.Item) (*item, error) {
	if err := b.unfinished.recoverOverlapping(ctx, planItem.Path, planItem.Destination); err != nil {
		return nil, err
	}
	if isLarge(b.itemCount) && b.endBatch == nil {
		// The plan has just become large. From now on, keep directories open and hash on other cores.
		batch, done := b.root.disk.batch(b.itemCount)
		b.batched, b.endBatch = assemble(batch, b.root.opts, b.root.store.cache), done
		b.hasher = startBackgroundHasher(ctx, batch)
		b.useDisk()
	}
	b.itemCount++
	if b.transaction != nil {
		return b.transaction.newStep(ctx, planItem)
	}
	index := len(b.planItems)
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

// register completes an item that addItem has started.
func (b *PlanBuilder) register(it *item) error {
	if b.transaction != nil {
		b.transaction.lastStep = it
		return nil
	}
	return b.owners.add(it)
}

// useDisk sets b.journal, after b.batched or b.transaction has changed.
func (b *PlanBuilder) useDisk() {
	b.journal = b.batched
	if tx := b.transaction; tx != nil {
		b.journal = new(*b.batched)
		b.journal.disk = disk{tx.Staged.files.On(b.batched.disk.FS)}
	}
}

// RecoverTransactions finishes the transactions that were interrupted after their commit point. Call it before
// reading any table that the plan will change, because finishing a transaction changes the versions of its files.
// A transaction that cannot be finished is reported once an item needs one of its paths.
func (b *PlanBuilder) RecoverTransactions(ctx context.Context) error {
	return b.unfinished.recoverTransactions(ctx)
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
	if b.draft, err = store.directory().Create(b.record.ID); err != nil {
		return err
	}
	b.planDirInfo, err = store.disk.Lstat(planDir(b.record.ID))
	return err
}

// Close releases the builder's resources. Unless [PlanBuilder.Finish] has succeeded, it also removes
// the staged files. Whatever it cannot remove is removed when the plan expires.
func (b *PlanBuilder) Close() {
	if b.draft != nil {
		defer b.draft.End()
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
	// The paths of a transaction may overlap each other.
	isOther := func(owner string) bool { return owner != "" && (owner != it.ID || !it.isTransaction()) }
	for _, name := range it.affectedPaths() {
		if other := cmp.Or(o.files[name], o.dirs[name]); isOther(other) {
			return errItemsCollide(other, it.ID, name)
		}
		o.files[name] = it.ID
		if isBelow(name, topDir) { // A metadata file does not collide with a table that is the whole root.
			continue
		}
		for dir := range ancestors(name) {
			if other := o.files[dir]; isOther(other) {
				return errItemsCollide(other, it.ID, dir)
			}
			if o.dirs[dir] != "" {
				break
			}
			o.dirs[dir] = it.ID
		}
	}
	return nil
}

// addMetadata is add for the metadata that an item gets afterwards.
func (o pathOwners) addMetadata(it *item, metadata []Metadata) error {
	for _, m := range metadata {
		file := metadataFile(m.Name)
		if other := o.files[file]; other != "" && other != it.ID {
			return errItemsCollide(other, it.ID, m.Name)
		}
		o.files[file] = it.ID
	}
	return nil
}

func errItemsCollide(firstID, secondID, name string) error {
	if firstID == secondID {
		return connector.Errorf(connector.ErrInvalid, "item %q collides with itself at %q", firstID, name)
	}
	return connector.Errorf(connector.ErrInvalid,
		"items %q and %q collide at %q; to apply one after the other, put both in a transaction", firstID, secondID, name)
}
