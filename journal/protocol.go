package journal

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berthdata/berth/internal/plans"
)

// protocol runs the steps of the commit protocol, and of recovery, in their order. It decides
// what must be durable before the next step starts. The package comment lists the steps.
type protocol struct {
	disk     disk
	store    planStore
	locks    locks
	metadata metadataStore
	allow    func(path string) error
	logger   plans.Logger

	checker   checker
	publisher publisher
	inspector inspector
	cleaner   cleaner
}

// withRecoveredPlan locks everything that a plan affects, recovers the plan if it was
// interrupted, and calls use with its record. Everyone who changes the record holds these
// locks, so they guard the record too.
func (p *protocol) withRecoveredPlan(ctx context.Context, id string, use func(*record) error) error {
	if err := p.store.checkVersion(); err != nil {
		return err
	}
	// The record is read once to learn what to lock, and again because it may have changed meanwhile.
	r, err := p.store.load(id, p.store.cache.take())
	if err != nil {
		return err
	}
	if err := p.store.createDirs(); err != nil {
		return err
	}
	lock, err := p.locks.lockItems(ctx, r.Items)
	if err != nil {
		return err
	}
	defer lock.Close()
	if r, err = p.store.load(id, r); err != nil {
		return err
	}
	if r.isOpen {
		if err := p.recoverPlan(ctx, r); err != nil {
			return err
		}
	}
	return use(r)
}

// withPlan is withRecoveredPlan for a plan that is not being discarded. It also logs what recovery has
// decided, and erases the values of finished items if the record stays open.
func (p *protocol) withPlan(ctx context.Context, id string, use func(*record) error) error {
	return p.withRecoveredPlan(ctx, id, func(r *record) error {
		p.logger.Outcomes(ctx, plans.Recovered, r.outcomes(r.interrupted)...)
		err := use(r)
		if r.isOpen {
			_ = p.store.eraseFinishedValues(r) // If this fails, the next recovery does it.
		}
		return err
	})
}

// applyItems runs the commit protocol for items of r. The items in blocked fail with the given errors.
//
// It returns no error. It leaves each item in a state that is safe to report: an item is
// applied only if that outcome has been fsynced. An item that may have been published, but is not
// known to be durable, stays intended.
func (p *protocol) applyItems(ctx context.Context, r *record, items []*item, blocked map[*item]error) {
	// An unknown item waits for a person. The exception is a half-done move, which can be finished.
	items = filter(items, func(it *item) bool { return it.State != unknown || it.halfMoved })
	if len(items) == 0 {
		return
	}
	for _, it := range items {
		it.setState(intended, nil)
	}
	err := p.checkItems(ctx, items, blocked)
	if err == nil {
		p.cleaner.markStaleItems(ctx, r) // Doing this now saves the cleanup a write of the record.
		err = p.writeIntent(r, inState(items, intended))
	}
	items = inState(items, intended)
	if err != nil {
		for _, it := range items {
			it.abort(err)
		}
		return
	}
	if len(items) == 0 { // All have failed, and writeIntent has recorded that.
		p.cleaner.cleanUp(ctx, r)
		return
	}

	err = p.publisher.publish(ctx, items)
	if err == nil {
		err = p.recordOutcomes(ctx, r, items)
	}
	if err != nil {
		for _, it := range inState(items, applied) {
			it.setState(intended, fmt.Errorf("it was published, but may not survive a power cut: %w", err))
		}
	}
}

// checkItems aborts each item that is blocked, or whose paths or files have changed since
// Preview. It returns an error only if a check panics.
func (p *protocol) checkItems(ctx context.Context, items []*item, blocked map[*item]error) error {
	paths := newPathResolver(p.disk, p.allow)
	for _, it := range items {
		if err := cmp.Or(blocked[it], paths.checkItem(it)); err != nil {
			it.abort(err)
		}
	}
	items = inState(items, intended)
	batch, done := p.disk.batch(len(items))
	defer done()
	check := p.checker
	check.disk = batch
	return inParallelChunks(items, func(_ int, chunk []*item) error {
		for _, it := range chunk {
			if err := check.checkItem(ctx, it); err != nil {
				it.abort(err)
			}
		}
		return nil
	})
}

// writeIntent fsyncs everything that must be durable before items are published: their
// directories, their pending metadata, and the record. If a directory cannot be made, only the
// item that needs it fails.
func (p *protocol) writeIntent(r *record, items []*item) error {
	dirs := map[string]bool{}
	for _, it := range items {
		// A group's own file is its manifest, whose directory always exists.
		files := append(supportingFiles(it.commits()), withGroupMembers([]*item{it})...)
		files = filter(files, func(f *item) bool { return !f.isGroup() })
		for _, f := range files {
			if err := p.disk.makeParents(string(f.To), dirs); err != nil {
				it.abort(err)
				break
			}
		}
	}
	if err := p.disk.syncParents(dirs); err != nil {
		return err
	}
	if err := p.metadata.writePending(withGroupMembers(inState(items, intended))); err != nil {
		return err
	}
	return p.store.saveOpenRecord(r)
}

// recordOutcomes makes the renames of items durable, then their metadata, and then their
// outcomes. Only after that does it remove the displaced files, which recovery would need.
func (p *protocol) recordOutcomes(ctx context.Context, r *record, items []*item) error {
	// A group's manifest was already fsynced, before its members were renamed.
	notFailed := withGroupMembers(notInState(items, failed))
	renamed := filter(notFailed, func(it *item) bool { return !it.isGroup() })
	if err := p.disk.syncRenames(renamed...); err != nil {
		return err
	}
	published := withGroupMembers(inState(items, applied))
	if err := p.metadata.acceptPending(published); err != nil {
		return err
	}
	if err := p.metadata.endObsolete(published); err != nil {
		return err
	}
	if err := p.store.saveOpenRecord(r); err != nil {
		return err
	}
	p.cleaner.cleanUp(ctx, r)
	return nil
}

// recoverPlan decides the undecided items of an open record from the files on disk, and makes
// the record durable. It changes the user's files only to finish a committed group, or to roll
// back a commit or a transaction that has failed.
func (p *protocol) recoverPlan(ctx context.Context, r *record) error {
	// An item with a kept file is not inspected again. It waits for a person.
	items := filter(r.Items, func(it *item) bool { return it.isUndecided() && it.Kept == "" })
	for _, it := range items {
		err := p.inspector.inspect(ctx, it)
		if err != nil {
			return err
		}
		switch {
		case it.isCommit() && it.State == failed:
			err = p.publisher.rollBackCommit(it)
		case it.isGroup():
			err = p.publisher.recoverGroup(ctx, it)
		}
		if err != nil {
			return err
		}
	}
	// Save the record even if nothing was undecided: its writer may have died before the fsync.
	return p.recordOutcomes(ctx, r, items)
}
