package journal

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// Resolve records that a person has found an unknown item to be applied or failed, as
// [effects.Resolver] describes. It first recovers the plan, as [Journal.Reconcile] does, and apart
// from that changes none of the user's files. A file that the item displaced is moved to the path in the
// outcome's Kept, and stays until a person removes it.
func (j *Journal) Resolve(ctx context.Context, planID, itemID string, status effects.Status) (outcome effects.Outcome, err error) {
	resolution, err := plans.AuditFrom(ctx)
	if err := cmp.Or(plans.CheckResolution(status), err); err != nil {
		return outcome, err
	}
	resolved := failed
	if status == effects.Applied {
		resolved = applied
	}
	err = j.protocol.withPlan(ctx, planID, func(r *record) error {
		it, err := plans.FindItem(planID, itemID, r.Items, func(it *item) string { return it.ID })
		if err != nil {
			return err
		}
		if it.State != unknown {
			return plans.CannotResolve(r.outcome(it))
		}
		kept, err := keepSlots(ctx, j.disk, planID, it)
		if err != nil {
			return err
		}
		it.setState(resolved, errors.New(plans.ReasonResolved))
		it.Kept, it.Resolution = storedPath(kept), r.addAudit(resolution)
		for _, commit := range it.commits() {
			// The person may be wrong, so the table must not lose any file. Cancel the commit's cleanup.
			commit.Table.Hint, commit.Table.Retire, commit.Table.EmptiedDirs, it.encoded = nil, nil, nil, nil
		}
		if err := j.protocol.recordOutcomes(ctx, r, []*item{it}); err != nil {
			return err
		}
		outcome = r.outcome(it)
		j.logger.Outcomes(ctx, plans.Resolved, outcome)
		return nil
	})
	return outcome, err
}

// keepSlots durably moves an item's files from the plan's directory (see [item.slot]) to keptDir,
// where no cleanup touches them.
// It returns the new path of the file, or keptDir if there are several, or "" if there is none.
func keepSlots(ctx context.Context, d disk, planID string, it *item) (kept string, _ error) {
	slots := []string{it.slot, it.sourceSlot()}
	if it.isGroup() {
		slots = nil
		for _, member := range slices.Concat(it.parts(), it.commits()) {
			slots = append(slots, member.slot)
		}
	}
	for _, slot := range slots {
		to := keptDir + "/" + planID + "." + path.Base(slot)
		if err := keepSlot(ctx, d, it, slot, to); err != nil {
			return "", err
		}
		_, found, err := d.lookup(to) // An earlier call may have moved it there.
		if err != nil {
			return "", err
		}
		if found && kept == "" {
			kept = to
		} else if found {
			kept = keptDir
		}
	}
	return kept, d.syncDirs(keptDir, planDir(planID))
}

// keepSlot renames the file in a slot, unless it is only the staged file of a put. A group's
// staged members are kept too, because an unpublished member may hold rows that were removed from a published one.
func keepSlot(ctx context.Context, d disk, it *item, slot, to string) error {
	if _, found, err := d.lookup(slot); !found {
		return err
	}
	if it.isPut() && !it.isGroup() {
		if isStagedFile, err := d.isAt(ctx, slot, it.File); isStagedFile || err != nil {
			return err
		}
	}
	err := d.Rename(slot, to, vfs.NoReplace)
	if errors.Is(err, fs.ErrExist) {
		return connector.Errorf(connector.ErrExists, "%q was kept earlier; move it away first", to)
	}
	return err
}
