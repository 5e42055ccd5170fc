package journal

import (
	"context"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// An undoLoader finds the plan that a Preview is asked to undo, and checks that it can be undone.
type undoLoader struct {
	store      planStore
	log        *logStore
	windows    *undoWindowStore
	reconciler *reconciler
	sweeper    *sweeper
}

// loadForUndo returns a plan whose applied items can be undone, or says why they cannot.
func (l *undoLoader) loadForUndo(ctx context.Context, id string) (keptPlan, error) {
	plan, err := l.findPlan(ctx, id)
	if err != nil {
		return plan, err
	}
	if i := slices.IndexFunc(plan.Items, (*item).isUndecided); i >= 0 {
		return plan, conflictf("its item %q has an unknown outcome; resolve that first", plan.Items[i].ID)
	}
	items := inState(plan.Items, applied)
	switch {
	case len(items) == 0:
		return plan, connector.Errorf(connector.ErrInvalid, "it was never applied, so there is nothing to undo")
	case len(plan.appliedPurges()) > 0:
		return plan, connector.Errorf(connector.ErrUnsupported, "it is a purge, which erases its rows for good")
	case !slices.ContainsFunc(items, (*item).changesFiles) && len(commitsOf(items)) == 0:
		return plan, connector.Errorf(connector.ErrInvalid, "it changed nothing, so there is nothing to undo")
	}
	switch purged, err := l.windows.wasPurged(id); {
	case err != nil:
		return plan, err
	case purged:
		return plan, connector.Errorf(connector.ErrNotFound, "a later purge of a table that it changed has erased what was kept of it")
	}
	return plan, l.checkFilesAreKept(ctx, plan, filter(items, (*item).changesFiles))
}

// findPlan returns a plan that is live, retained or logged. If the plan was interrupted, it is recovered first.
func (l *undoLoader) findPlan(ctx context.Context, id string) (keptPlan, error) {
	if err := l.store.checkVersion(); err != nil {
		return keptPlan{}, err
	}
	errUnknownPlan := connector.Errorf(connector.ErrNotFound,
		"there is no plan %q: it was discarded without being applied, has dropped out of the log, or belongs to another connection", id)
	if !plans.IsID(id) {
		return keptPlan{}, errUnknownPlan
	}
	plan, err := l.windows.loadKept(id)
	if err == nil && plan.record != nil && plan.isOpen {
		if _, err := l.reconciler.reconcilePlans(ctx, id); err != nil {
			return plan, err
		}
		plan, err = l.windows.loadKept(id)
	}
	if plan.record != nil || err != nil {
		return plan, err
	}
	logged, err := l.log.read(id)
	if logged == nil && err == nil {
		err = errUnknownPlan
	}
	return keptPlan{record: logged}, err
}

// checkFilesAreKept fails unless the undo window of a plan is open, if items need that.
func (l *undoLoader) checkFilesAreKept(ctx context.Context, plan keptPlan, items []*item) error {
	if len(items) == 0 {
		return nil
	}
	if plan.Undo.Until.IsZero() {
		return connector.Errorf(connector.ErrUnsupported,
			`the "undo" setting was off when it was applied, so its files were not kept; to undo later plans, set "undo" to a time such as "24h"`)
	}
	if !plan.keepsFiles(l.store.now()) {
		l.sweeper.sweepDeadlines(ctx) // This Preview fails, and so does not reach its own sweep.
		return connector.Errorf(connector.ErrNotFound,
			`the time is up: the "undo" setting kept its files only until %s`, plan.Undo.Until.Format(time.RFC3339))
	}
	if plan.dir == "" {
		return connector.Errorf(connector.ErrNotFound, "its files are no longer in %s", vfs.Private)
	}
	for _, it := range items {
		if it.Reason == plans.ReasonResolved {
			return connector.Errorf(connector.ErrUnsupported, "a person resolved its item %q, so the journal does not know what that item did to its files", it.ID)
		}
	}
	return nil
}

// changesFiles reports whether an item changes any file other than through a commit.
func (it *item) changesFiles() bool { return len(it.fileChanges()) > 0 }

// fileChanges returns the puts, removals and moves that an item is or has as members.
func (it *item) fileChanges() []*item {
	return filter(withGroupMembers([]*item{it}), func(change *item) bool {
		return change.Table == nil && (!change.CheckOnly || len(change.Metadata) > 0)
	})
}
