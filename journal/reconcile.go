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

// Reconcile settles plans, as [effects.Applier] describes. With IDs it reports
// every item of those plans. With none it reports the attempted items of the
// plans that were unsettled. Trouble with one plan does not stop the others.
// It renames what a committed group has left, and takes the supporting files of
// a failed commit out of its table; readers see no change from either.
func (j *Journal) Reconcile(ctx context.Context, planIDs ...string) (outcomes []effects.Outcome, err error) {
	if len(planIDs) == 0 {
		return j.reconcileAll(ctx)
	}
	for _, id := range planIDs {
		failure := j.withSettled(ctx, id, func(r *record) error {
			outcomes = append(outcomes, r.outcomes(r.Items)...)
			return r.unfinishedPurge()
		})
		if errors.Is(failure, connector.ErrNotFound) && plans.IsID(id) {
			if r, err := j.readRecord(logFile(id), id, nil); r != nil {
				outcomes, failure = append(outcomes, r.outcomes(r.Items)...), nil
			} else if err != nil {
				failure = err
			}
		}
		err = cmp.Or(err, failure)
	}
	return outcomes, err
}

func (j *Journal) reconcileAll(ctx context.Context) (outcomes []effects.Outcome, err error) {
	if err := j.checkFormat(); err != nil {
		return nil, err
	}
	entries, err := plans.List(j.fs, openDir)
	for _, e := range entries {
		failure := j.withSettled(ctx, e.Name, func(r *record) error {
			outcomes = append(outcomes, r.outcomes(r.attempted())...)
			return r.unfinishedPurge()
		})
		err = cmp.Or(err, ignore(failure, connector.ErrNotFound))
	}
	j.sweepFully(ctx)
	return outcomes, err
}

// Resolve records a person's word that an unknown item is applied or failed,
// which frees its files for other plans. It changes no file of the user's. A
// file that the item displaced is moved to where the outcome's Kept says, and
// stays there until a person removes it.
func (j *Journal) Resolve(ctx context.Context, planID, itemID string, status effects.Status) (outcome effects.Outcome, err error) {
	verdict, ok := map[effects.Status]state{effects.Applied: applied, effects.Failed: failed}[status]
	if !ok {
		return outcome, connector.Errorf(connector.ErrInvalid, "an item is resolved as applied or as failed")
	}
	err = j.withSettled(ctx, planID, func(r *record) error {
		i := slices.IndexFunc(r.Items, func(it *item) bool { return it.ID == itemID })
		if i < 0 {
			return connector.Errorf(connector.ErrNotFound, "plan %s has no item %q", r.ID, itemID)
		}
		it := r.Items[i]
		if it.State != unknown {
			return connector.Errorf(connector.ErrInvalid, "item %q is %s, and only an unknown one can be resolved", itemID, it.outcome(r.ID).Status)
		}
		kept, err := j.keep(ctx, r, it)
		if err != nil {
			return err
		}
		it.set(verdict, errors.New("resolved by a person"))
		if it.Kept = name(kept); it.isCommit() { // A person may be wrong, so the table loses no file.
			it.Table.Hint, it.Table.Retire, it.Table.Emptied, it.encoded = nil, nil, nil, nil
		}
		if err := j.commit(ctx, r, []*item{it}); err != nil {
			return err
		}
		outcome = it.outcome(r.ID)
		return nil
	})
	return outcome, err
}

// keep moves what is in the slots of an item out of the reach of any clean-up,
// and returns its new name, or that of the folder if there are several files.
func (j *Journal) keep(ctx context.Context, r *record, it *item) (string, error) {
	var kept string
	slots := []string{it.slot, it.sourceSlot()}
	if it.isGroup() { // A member that was not published may hold rows that another has lost.
		slots = nil
		for _, m := range it.parts() {
			slots = append(slots, m.slot)
		}
	}
	for _, slot := range slots {
		to := keptDir + "/" + r.ID + "." + path.Base(slot)
		_, found, err := j.look(slot)
		staged := false
		if found && it.isPut() && !it.isGroup() {
			staged, err = j.isAt(ctx, slot, it.File)
		}
		if found && !staged && err == nil {
			err = j.fs.Rename(slot, to, vfs.NoReplace)
		}
		if errors.Is(err, fs.ErrExist) {
			return "", connector.Errorf(connector.ErrExists, "%q was kept earlier; move it away first", to)
		}
		if err == nil {
			_, found, err = j.look(to) // An earlier call may have moved it.
		}
		if err != nil {
			return "", err
		}
		if found && kept != "" {
			kept = keptDir
		} else if found {
			kept = to
		}
	}
	return kept, j.syncDirs(keptDir, planDir(r.ID))
}
