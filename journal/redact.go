package journal

import (
	"context"
	"slices"
	"strings"

	"github.com/berthdata/berth/internal/plans"
)

// redactRecords is the last step of a commit that purges, once its retired files are gone. A
// path such as email=ada/1.parquet contains a value from the table. So redactRecords durably removes such
// paths from the records of all finished commits to the purged tables, including the purges. It also
// removes what those commits have saved for an undo.
//
// The caller holds the locks of those tables and the redaction lock, which keep all other writers away from these records.
func (c cleaner) redactRecords(ctx context.Context, current *record, purges []*item) error {
	// A transaction may purge a table that was dropped, and then has no commit to it.
	purges = filter(purges, func(it *item) bool { return hasCommit(it) || it.isTransaction() })
	if len(purges) == 0 {
		return nil
	}
	livePlans, err := plans.List(c.disk, plansDir)
	if err != nil {
		return err
	}
	loggedPlans, err := plans.List(c.disk, logDir)
	if err != nil {
		return err
	}
	purgeIndex := newItemIndex(purges)
	for _, plan := range slices.Concat(livePlans, loggedPlans) {
		if err := c.redactPlan(ctx, plan.Name, purgeIndex); err != nil {
			return err
		}
	}
	// The record in memory may be saved again, and must not bring the paths back.
	for _, it := range purges {
		redact(it)
	}
	current.raw = nil
	return nil
}

// redactPlan rewrites each copy of a plan's record that has something to redact.
func (c cleaner) redactPlan(ctx context.Context, id string, purgeIndex itemIndex) error {
	// The first copy that exists is the current one, so it decides for all of them.
	var shouldRedact map[string]bool // by item ID
	for _, name := range []string{openRecordFile(id), recordFile(id), logRecordFile(id)} {
		r, err := c.store.readRecord(name, id, nil)
		switch {
		case isUnreadable(err):
			return nil
		case err != nil:
			return err
		case r == nil:
			continue
		}
		if shouldRedact == nil {
			shouldRedact = map[string]bool{}
			discarded := name == logRecordFile(id)
			for _, it := range r.Items {
				shouldRedact[it.ID] = hasCommit(it) && purgeIndex.overlaps(it) && (discarded || c.isFinished(ctx, it))
			}
		}
		items := filter(r.Items, func(it *item) bool { return shouldRedact[it.ID] && slices.ContainsFunc(it.commits(), mayHoldValues) })
		if len(items) == 0 {
			continue
		}
		for _, it := range items {
			redact(it)
		}
		if err := c.store.writeRecord(name, r); err != nil {
			return err
		}
	}
	return nil
}

func hasCommit(it *item) bool { return len(it.commits()) > 0 }

// mayHoldValues reports whether a commit has saved data for an undo, or removes a partition directory or a file in one.
func mayHoldValues(commit *item) bool {
	t := commit.Table
	isInPartition := func(retired *item) bool {
		return strings.Contains(strings.TrimPrefix(string(retired.From), string(t.Dir)), "=")
	}
	return t.Saved != nil || len(t.EmptiedDirs) > 0 || slices.ContainsFunc(t.Retire, isInPartition)
}

// redact makes the commits of an item forget the paths that they remove and the data that they have saved.
// The item must be applied and cleaned up, or else impossible to apply.
func redact(it *item) {
	for _, commit := range it.commits() {
		commit.Table.Retire, commit.Table.EmptiedDirs, commit.Table.Saved = nil, nil, nil
	}
	it.encoded = nil
	if it.State == failed { // Its reason may name one of those paths.
		it.Reason = "not applied; a purge has erased the reason"
	}
}
