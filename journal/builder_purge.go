package journal

import (
	"context"
	"slices"

	"github.com/berthdata/berth/effects"
)

// PurgeKept adds a purge of the table planItem.Table, which no longer exists. The item changes none of the
// user's files. It erases all that the journal holds of the table, as any purge does.
//
// It adds nothing and returns false unless a plan that changed a table of that name still keeps files for an undo.
func (b *PlanBuilder) PurgeKept(ctx context.Context, planItem *effects.Item) (added bool, _ error) {
	paths, err := b.root.pathsOfKeptTable(planItem.Table)
	if len(paths) == 0 || err != nil {
		return false, err
	}
	planItem.Purge, planItem.Path = true, string(paths[0])
	addConditions := func(tx *TransactionBuilder) error {
		for _, path := range paths { // Each stands for the file at the path, and for all that is below it.
			tx.addCondition(&item{Table: &tableChange{Dir: path, IsGroup: true}, slot: tx.newSlot()})
		}
		return nil
	}
	if b.transaction == nil {
		return true, b.Transaction(ctx, planItem, addConditions)
	}
	if err := b.Nothing(ctx, planItem); err != nil {
		return true, err
	}
	return true, addConditions(b.transaction)
}

// pathsOfKeptTable returns the paths that a table has in the plans that keep files of it. It fails if items may
// not change one of those files.
func (j *Journal) pathsOfKeptTable(name string) (paths []storedPath, _ error) {
	err := j.store.forEachKept(func(plan keptPlan) error {
		if purged, err := j.store.wasPurged(plan.ID); purged || err != nil || !plan.keepsFiles(j.store.now()) {
			return err
		}
		for _, it := range inState(plan.Items, applied) {
			for _, step := range plan.stepsOf(it) {
				if step.Table != name || slices.Contains(paths, step.Path) {
					continue
				}
				for _, change := range it.fileChanges() {
					if file := change.userPath(); change.displacedFile() == nil || file != string(step.Path) && !isBelow(file, string(step.Path)) {
						continue
					}
					if err := j.opts.Allow(change.userPath()); err != nil {
						return err
					}
					paths = append(paths, step.Path)
				}
			}
		}
		return nil
	})
	slices.Sort(paths)
	return slices.Compact(paths), err
}
