package database

import (
	"context"
	"fmt"
	"io"

	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

// prepareTransaction prepares each effect of a transaction as the earlier ones would leave the database.
func (t target) prepareTransaction(ctx context.Context, e effects.Transaction, stage io.Writer) (item effects.Item, c change, err error) {
	if err := effects.Validate(e); err != nil {
		return item, c, err
	}
	requests := make([]request, len(e.Items))
	for i, effect := range e.Items {
		if requests[i], err = requestOf(effect); err != nil {
			return item, c, inStep(i, len(requests), err)
		}
	}
	err = t.withSession(ctx, Previewing, func(s Session) error {
		rh, err := rehearseRequests(ctx, s, requests)
		if err != nil {
			return err
		}
		isRecorded := map[Name]bool{}
		for i, r := range requests {
			counted := &countingWriter{Writer: stage}
			shown, step, err := t.prepareStep(rh, i, r, counted)
			if err != nil {
				return inStep(i, len(requests), err)
			}
			if step.Bytes = counted.bytes; isRecorded[step.Name] {
				step.Number = 0
			} else {
				isRecorded[step.Name] = step.Number > 0
			}
			item.Items, c.Steps = append(item.Items, shown), append(c.Steps, step)
		}
		c.Name = c.Steps[0].Name
		return nil
	})
	item.ID = e.ID
	return item, c, err
}

// inStep adds to an error which of a transaction's effects it is about.
func inStep(i, steps int, err error) error {
	if steps == 1 || err == nil {
		return err
	}
	return fmt.Errorf("effect %d of the transaction: %w", i+1, err)
}

// A stagedStep is a step of an item, and its section of the staging file.
type stagedStep struct {
	change
	index  int
	staged *io.SectionReader
}

func stagedSteps(job outbox.Job[change]) []stagedStep {
	if len(job.State.Steps) == 0 {
		return []stagedStep{{change: job.State, staged: io.NewSectionReader(job.Staged, 0, job.Staged.Size())}}
	}
	var steps []stagedStep
	var offset int64
	for i, c := range job.State.Steps {
		steps = append(steps, stagedStep{change: c, index: i, staged: io.NewSectionReader(job.Staged, offset, c.Bytes)})
		offset += c.Bytes
	}
	return steps
}

// An itemCommitter runs all the steps of an item, in a transaction that holds the advisory locks of their tables.
type itemCommitter struct {
	*transaction
	job    outbox.Job[change]
	tables map[Name]*Table // the present definition of each table; nil if there is no such table
}

// checkVersions reads the definitions of the item's tables, and fails with a conflict if one has changed since
// Preview. It reports true instead if the item itself has changed them, as it may have if someone has wrongly resolved
// it as failed.
func (ic itemCommitter) checkVersions() (isApplied bool, _ error) {
	for _, step := range ic.job.State.steps() {
		if _, isChecked := ic.tables[step.Name]; isChecked {
			continue
		}
		st, err := readTableState(ic.ctx, ic.session, step.Name)
		if err != nil {
			return false, err
		}
		if ic.tables[step.Name] = st.table; step.isPlannedFor(ic.session, st) {
			continue
		}
		for _, recorded := range ic.job.State.recordedSteps() {
			if isApplied, err := IsRecorded(ic.ctx, ic.session, recorded.Name, ic.job.IdempotencyKey); isApplied || err != nil {
				return isApplied, err
			}
		}
		return false, changedSincePreview(ic.dialect, step.Name)
	}
	return false, nil
}

// lockTables takes the table locks that the steps of a transaction need, in the order of the advisory locks. A step
// that took its own lock later might have to upgrade one that an earlier step holds, which invites a deadlock.
func (ic itemCommitter) lockTables() error {
	if ic.dialect.LockTable == "" || len(ic.job.State.Steps) < 2 {
		return nil
	}
	needsLock := map[Name]bool{}
	for _, step := range ic.job.State.Steps {
		needsLock[step.Name] = needsLock[step.Name] || !step.onlyInserts()
	}
	for _, name := range ic.job.State.lockOrder() {
		if needsLock[name] && ic.tables[name] != nil {
			if err := ic.exec(ic.dialect.LockTable, ic.dialect.Table(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// runSteps runs steps in their order, and leaves the transaction open.
func (ic itemCommitter) runSteps(steps []stagedStep) error {
	all := len(ic.job.State.steps())
	for i, step := range steps {
		if step.doesNothing() {
			continue
		}
		e, err := ic.bind(step.change)
		if err != nil {
			return inStep(step.index, all, err)
		}
		// MySQL fills a new table under another name, and renames it after the commit. So the steps that follow
		// run while it is being filled.
		fillsNewTable := e.old == nil && ic.dialect.CommitsDDL
		err = committer{e}.run(ic.job.IdempotencyKey, step.staged, func() error {
			if !fillsNewTable {
				return nil
			}
			ic.tables[step.Name], ic.dialect.standIns[step.Name] = e.table, e.into
			return ic.runSteps(steps[i+1:])
		})
		if fillsNewTable {
			return err
		} else if err != nil {
			return inStep(step.index, all, err)
		}
		if i < len(steps)-1 && (e.table != e.old || step.Drops) {
			if ic.tables[step.Name], err = ic.session.Catalog().Describe(ic.ctx, step.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (ic itemCommitter) bind(c change) (_ *boundChange, err error) {
	mayCommit := ic.dialect.CommitsDDL && len(ic.job.State.Steps) > 1
	if !mayCommit {
		if ic.tables[c.Name], err = c.prepareTable(ic.ctx, ic.session, ic.tables[c.Name]); err != nil {
			return nil, err
		}
	}
	return bindChange(ic.transaction, c, ic.tables[c.Name])
}
