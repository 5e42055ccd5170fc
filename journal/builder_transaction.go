package journal

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// A TransactionBuilder is a transaction that is being built. Its steps are added with the methods
// of the [PlanBuilder]. It is valid until the function that received it returns.
type TransactionBuilder struct {
	// Staged shows the root as the steps that have ended would leave it. See [TransactionBuilder.EndStep].
	Staged *Projection

	// Rebase is needed for a group with a Basis, in a directory that earlier steps have changed. That Basis
	// describes the directory as Staged shows it, whereas Apply checks the directory as it is on disk.
	// Rebase must return the Basis of the directory on disk. It is called when the group's step ends,
	// before Staged shows the group.
	Rebase func(context.Context, Change) ([]byte, error)

	plan      *PlanBuilder
	item      *item
	ids       plans.ItemIDs
	planItems []*effects.Item
	slotCount int

	files    netChange
	tables   []*item          // becomes [tableChange.Tables]
	lastStep *item            // the step that has been added and has not ended, or nil
	tableOf  map[string]*item // for each file that a commit in tables stages or retires, that commit
}

// Transaction adds one item whose steps all happen, or none. It calls build, within which each method
// of b that would add an item adds a step instead. Afterwards planItem.Items describes the steps.
//
// Each step sees what the earlier ones have done, so several steps may change the same file or table. The
// versions in a step's [Condition] are compared with the file that the step sees.
//
// If another writer changes a file, or commits to a table, after the transaction has committed and
// before it is finished, that change is kept and the outcome is unknown.
func (b *PlanBuilder) Transaction(ctx context.Context, planItem *effects.Item, build func(*TransactionBuilder) error) error {
	if b.transaction != nil {
		return connector.Errorf(connector.ErrInvalid, "a transaction cannot hold another transaction")
	}
	it, err := b.addItem(ctx, planItem)
	if err != nil {
		return err
	}
	if err := b.createPlanDir(); err != nil {
		return err
	}
	it.Table = &tableChange{IsGroup: true}
	tx := &TransactionBuilder{Staged: b.root.newProjection(), plan: b, item: it, ids: plans.ItemIDs{}, tableOf: map[string]*item{}}
	tx.files = newNetChange(b.journal.disk, b.journal.opts.MetadataNameFor)
	b.transaction = tx
	b.useDisk()
	if err = callSafely(build, tx); err == nil {
		err = tx.EndStep(ctx)
	}
	b.transaction = nil
	b.useDisk()
	if err != nil {
		return err
	}
	if b.hasher != nil { // The manifest needs the checksums.
		if err := b.hasher.finish(ctx); err != nil {
			return err
		}
	}
	tx.finish(planItem)
	if err := b.stageManifest(ctx, it); err != nil {
		return err
	}
	return b.owners.add(it)
}

// Nothing adds an item that changes nothing, and is always applied.
func (b *PlanBuilder) Nothing(ctx context.Context, planItem *effects.Item) error {
	if b.transaction == nil {
		return b.Transaction(ctx, planItem, func(*TransactionBuilder) error { return nil })
	}
	planItem.Preview = cmp.Or(planItem.Preview, effects.Targeted)
	_, err := b.addItem(ctx, planItem)
	return err
}

// newStep is [PlanBuilder.addItem] within a transaction.
func (tx *TransactionBuilder) newStep(ctx context.Context, planItem *effects.Item) (_ *item, err error) {
	if err := tx.EndStep(ctx); err != nil {
		return nil, err
	}
	if planItem.ID, err = tx.ids.Add(planItem.ID); err != nil {
		return nil, err
	}
	tx.planItems = append(tx.planItems, planItem)
	tx.item.Purge = tx.item.Purge || planItem.Purge
	return &item{ID: planItem.ID, Kind: planItem.Kind, Purge: planItem.Purge, slot: tx.newSlot()}, nil
}

func (tx *TransactionBuilder) newSlot() string {
	tx.slotCount++
	return partSlot(tx.item.slot, strconv.Itoa(tx.slotCount))
}

// stepName identifies a step within its plan. It is the [CommitBuilder.Item] of a commit.
func (tx *TransactionBuilder) stepName(stepID string) string { return tx.item.ID + "/" + stepID }

// EndStep makes Staged show the step that was added last. Until then the caller can still read the
// files that the step replaces. Adding another step ends the last one too.
func (tx *TransactionBuilder) EndStep(ctx context.Context) error {
	step := tx.lastStep
	tx.lastStep = nil
	switch {
	case step == nil:
		return nil
	case step.isCommit():
		return tx.addCommit(ctx, step)
	case step.isGroup():
		return tx.addGroup(ctx, step)
	}
	return tx.addFile(ctx, step)
}

func (tx *TransactionBuilder) addFile(ctx context.Context, step *item) error {
	if len(tx.tableOf) > 0 {
		for _, name := range step.filePaths() {
			if err := tx.dissolveCommitsAt(ctx, name); err != nil {
				return err
			}
		}
	}
	source := tx.files.locate(step)
	if err := tx.files.add(step); err != nil {
		return err
	}
	tx.Staged.showFile(step, source)
	tx.replaceMetadata(step)
	tx.files.attach(step.userPath(), step.Metadata)
	return nil
}

func (tx *TransactionBuilder) addGroup(ctx context.Context, group *item) (err error) {
	t := group.Table
	group.Step = tx.stepName(group.ID)
	if t.Basis != nil && tx.Staged.Changes(string(t.Dir)) {
		if tx.Rebase == nil {
			return connector.Errorf(connector.ErrUnsupported, "an earlier step has changed %q, so a group with a basis needs Rebase to be set", t.Dir)
		}
		if t.Basis, err = tx.Rebase(ctx, changeOf(group)); err != nil {
			return err
		}
	}
	for _, member := range t.Parts {
		if err := tx.addFile(ctx, member); err != nil {
			return err
		}
	}
	tx.Staged.showEmptied(t)
	tx.addCondition(group)
	return nil
}

// addCondition adds the check of a commit's or a group's basis, without its files.
func (tx *TransactionBuilder) addCondition(table *item) {
	t := table.Table
	for _, other := range tx.tables {
		o := other.Table
		if other.isCondition() && o.Dir == t.Dir && o.IsGroup == t.IsGroup && bytes.Equal(o.Basis, t.Basis) {
			o.EmptiedDirs = mergeEmptiedDirs(o.EmptiedDirs, t.EmptiedDirs)
			return
		}
	}
	condition := &tableChange{Dir: t.Dir, IsGroup: t.IsGroup, Basis: t.Basis, CommitFile: t.CommitFile, EmptiedDirs: t.EmptiedDirs}
	tx.tables = append(tx.tables, &item{Step: table.Step, RequestedFrom: table.RequestedFrom, Table: condition, slot: table.slot})
}

func (tx *TransactionBuilder) addCommit(ctx context.Context, commit *item) error {
	commit.Step = tx.stepName(commit.ID)
	t := commit.Table
	// A commit that builds on files which plain steps have written or removed, as after a table is dropped,
	// does not follow the table on disk. It becomes plain steps too.
	followsDisk := !tx.files.dirs[path.Dir(string(commit.To))]
	for _, file := range append(t.allFiles(), commit) {
		name := file.userPath()
		reusesName := tx.tableOf[name] != nil && file.isPut() && file != t.Hint
		followsDisk = followsDisk && !reusesName && tx.files.byPath[name] == nil
	}
	tx.Staged.showCommit(commit)
	tx.replaceMetadata(commit)
	if !followsDisk {
		if err := tx.dissolveCommits(ctx, t.Dir); err != nil {
			return err
		}
		tx.addCondition(&item{Step: commit.Step, Table: &tableChange{Dir: t.Dir, IsGroup: true, EmptiedDirs: t.EmptiedDirs}, slot: commit.slot})
		return tx.addAsFiles(ctx, commit)
	}

	// Only a table's last commit cleans up, since the earlier ones would be writing a stale hint.
	for _, earlier := range tx.commitsTo(t.Dir) {
		e := earlier.Table
		if e.Hint != nil && t.Hint != nil {
			_ = tx.plan.journal.disk.Remove(e.Hint.slot) // If this fails, the file is removed with the plan.
			e.Hint = nil
		}
		commit.Purge = commit.Purge || earlier.Purge
		t.Retire, t.EmptiedDirs = slices.Concat(e.Retire, t.Retire), mergeEmptiedDirs(e.EmptiedDirs, t.EmptiedDirs)
		e.Retire, e.EmptiedDirs = nil, nil
	}
	for _, file := range append(t.allFiles(), commit) {
		tx.tableOf[file.userPath()] = commit
	}
	tx.tables = append(tx.tables, commit)
	return nil
}

func (tx *TransactionBuilder) commitsTo(dir storedPath) []*item {
	return filter(tx.tables, func(table *item) bool { return !table.isCondition() && table.Table.Dir == dir })
}

// dissolveCommitsAt dissolves the commits that a plain step on the file at name would disturb.
func (tx *TransactionBuilder) dissolveCommitsAt(ctx context.Context, name string) error {
	for _, table := range tx.tables {
		if !table.isCondition() && (tx.tableOf[name] == table || isBelow(name, path.Dir(string(table.To)))) {
			return tx.dissolveCommits(ctx, table.Table.Dir)
		}
	}
	return nil
}

// dissolveCommits turns the commits to a table into plain puts and removals, which later steps can
// replace or cancel, as when the table is dropped. The table must still be at the first commit's basis.
func (tx *TransactionBuilder) dissolveCommits(ctx context.Context, dir storedPath) error {
	commits := tx.commitsTo(dir)
	tx.tables = slices.DeleteFunc(tx.tables, func(table *item) bool { return slices.Contains(commits, table) })
	for _, commit := range commits {
		tx.addCondition(&item{
			Step: commits[0].Step, RequestedFrom: commit.RequestedFrom, slot: commit.slot,
			Table: &tableChange{Dir: dir, Basis: commits[0].Table.Basis, CommitFile: commits[0].To, EmptiedDirs: commit.Table.EmptiedDirs},
		})
		if err := tx.addAsFiles(ctx, commit); err != nil {
			return err
		}
	}
	return nil
}

// addAsFiles adds the files of a commit, which tx.Staged already shows, as plain puts and removals.
func (tx *TransactionBuilder) addAsFiles(ctx context.Context, commit *item) error {
	for _, file := range slices.Concat(commit.parts(), []*item{commit}, commit.Table.allFiles()[len(commit.parts()):]) {
		name := file.userPath()
		delete(tx.tableOf, name)
		// A commit does not hash the files that it retires, or the old hint.
		var onDisk *fileState
		if tx.files.byPath[name] == nil {
			before := *tx.plan
			before.journal = tx.plan.batched
			info, found, err := before.journal.disk.lookup(name)
			if found {
				onDisk, err = before.observe(ctx, name, info, hashXXH3, nil)
			}
			if err != nil {
				return err
			}
			if found && file.isPut() && file != commit.Table.Hint {
				return errCreated(file.To)
			}
		}
		step := &item{From: file.From, File: onDisk}
		if file.isPut() {
			step = &item{To: file.To, RequestedTo: file.RequestedTo, File: file.File, Replaces: onDisk, slot: file.slot}
		}
		if err := tx.files.add(step); err != nil {
			return err
		}
		tx.files.attach(name, file.Metadata)
	}
	return nil
}

// replaceMetadata shows the metadata of a step, and drops any that earlier steps publish under the same names.
func (tx *TransactionBuilder) replaceMetadata(step *item) {
	if len(step.Metadata) == 0 {
		return
	}
	isReplaced := func(old Metadata) bool { return hasMetadata(step.Metadata, old.Name) }
	for _, table := range tx.tables {
		table.Metadata = slices.DeleteFunc(slices.Clone(table.Metadata), isReplaced)
	}
	tx.files.detach(step.Metadata)
	tx.Staged.showMetadata(step)
}

// finish stores the net change in the transaction's item, and describes the steps in planItem.
func (tx *TransactionBuilder) finish(planItem *effects.Item) {
	t := tx.item.Table
	t.Parts, t.Tables = tx.files.members(tx.newSlot), tx.tables
	for _, it := range slices.Concat(t.Parts, t.Tables) {
		it.ID = it.slot[len(tx.item.slot)+len("."):] // The slot is not stored, and is derived from the ID.
	}
	planItem.Purge = tx.item.Purge
	planItem.Preview = cmp.Or(planItem.Preview, effects.Targeted)
	planItem.Items = slices.Grow(planItem.Items, len(tx.planItems))
	for _, step := range tx.planItems {
		planItem.Items = append(planItem.Items, *step)
	}
}

// mergeEmptiedDirs returns the directories of both lists, children before parents.
func mergeEmptiedDirs(a, b []storedPath) []storedPath {
	merged := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	slices.Reverse(merged)
	return merged
}
