package journal

import (
	"slices"
	"time"
)

// purgeKeptFiles durably erases what is kept for an undo of any plan that changed the tables of
// purges, or a file that belonged to one of them under another path. Such a plan can no longer be undone.
// The undos of it that are waiting lose their staged files, which are links to the kept ones.
func (c cleaner) purgeKeptFiles(current *record, purges []*item, found undoablePlans) error {
	if len(found.plans) == 0 {
		return nil
	}
	if err := c.log.forEach(found.addMoves); err != nil { // Repeated moves do no harm.
		return err
	}
	lineage := newLineage(current, purges, found.moves)
	for _, plan := range found.plans {
		isAffected := func(it *item) bool {
			if it.State == applied {
				return lineage.includes(plan.record, it)
			}
			// Redaction does not reach a retained record, so one that needs it is removed.
			return plan.isRetained() && lineage.purges.overlaps(it) && slices.ContainsFunc(it.commits(), mayHoldValues)
		}
		if plan.Undo.Until.IsZero() || !slices.ContainsFunc(plan.Items, isAffected) {
			continue
		}
		if err := c.windows.markPurged(plan); err != nil {
			return err
		}
	}
	for _, plan := range found.plans {
		if err := c.freePurgedUndos(plan.record); err != nil {
			return err
		}
	}
	return nil
}

// freePurgedUndos removes the staged files of each waiting undo in r whose plan can no longer be undone.
func (c cleaner) freePurgedUndos(r *record) error {
	for _, it := range filter(r.Items, (*item).isUndo) {
		if it.State == applied || it.isUndecided() {
			continue
		}
		purged, err := c.windows.wasPurged(r.outcome(it).Undoes)
		if purged {
			err = c.disk.emptySlots(it)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// undoablePlans is what a purge needs to know about the other plans.
type undoablePlans struct {
	plans []keptPlan // those that have had an undo window, or that undo another plan
	moves []pastMove // of all plans
}

// A pastMove is a file's applied change of path.
type pastMove struct {
	from, to string
	time     time.Time
}

func (u *undoablePlans) addMoves(r *record) {
	for _, it := range inState(r.Items, applied) {
		for _, change := range withGroupMembers([]*item{it}) {
			if from := change.movedFrom(); from != "" {
				u.moves = append(u.moves, pastMove{from: from, to: string(change.To), time: it.Time})
			}
		}
	}
}

func (u *undoablePlans) add(plan keptPlan) {
	u.addMoves(plan.record)
	if !plan.Undo.Until.IsZero() || slices.ContainsFunc(plan.Items, (*item).isUndo) {
		u.plans = append(u.plans, plan)
	}
}

// A lineage tells which items have touched the files of purged tables, under any path.
type lineage struct {
	purges itemIndex
	tables map[string]bool // their names, since a table may have been dropped and created at another path

	// The keys are case-folded paths outside the tables.
	until map[string]time.Time // a file was at the path until this time, and then moved towards a table
	since map[string]time.Time // a file that came from a table has been at the path since this time
}

func newLineage(current *record, purges []*item, moves []pastMove) lineage {
	l := lineage{purges: newItemIndex(purges), tables: map[string]bool{}, until: map[string]time.Time{}, since: map[string]time.Time{}}
	for _, it := range purges {
		for _, table := range current.tablesOf(it) {
			l.tables[table] = true
		}
	}
	isInTable := func(name string) bool { return l.purges.overlaps(&item{To: storedPath(name)}) }
	slices.SortStableFunc(moves, func(a, b pastMove) int { return a.time.Compare(b.time) })
	// Each pass follows a file only in one direction of time. A path that many files have passed through,
	// such as an inbox, would otherwise join all of their tables.
	for _, m := range slices.Backward(moves) {
		_, reachesTable := l.until[foldCase(m.to)]
		if _, isKnown := l.until[foldCase(m.from)]; !isKnown && (reachesTable || isInTable(m.to)) {
			l.until[foldCase(m.from)] = m.time
		}
	}
	for _, m := range moves {
		_, leftTable := l.since[foldCase(m.from)]
		if _, isKnown := l.since[foldCase(m.to)]; !isKnown && (leftTable || isInTable(m.from)) {
			l.since[foldCase(m.to)] = m.time
		}
	}
	return l
}

// includes reports whether an applied item of r has changed a purged table, or one of its files elsewhere.
func (l lineage) includes(r *record, it *item) bool {
	isPurgedTable := func(name string) bool { return l.tables[name] }
	if l.purges.overlaps(it) || slices.ContainsFunc(r.tablesOf(it), isPurgedTable) {
		return true
	}
	for _, change := range withGroupMembers([]*item{it}) {
		for _, name := range change.filePaths() {
			until, wentIn := l.until[foldCase(name)]
			since, cameOut := l.since[foldCase(name)]
			if wentIn && !it.Time.After(until) || cameOut && !it.Time.Before(since) {
				return true
			}
		}
	}
	return false
}

// tablesOf returns the names of the tables that an item or its steps change.
func (r *record) tablesOf(it *item) (names []string) {
	for _, step := range r.stepsOf(it) {
		if step.Table != "" {
			names = append(names, step.Table)
		}
	}
	return names
}
