package local

import (
	"cmp"
	"context"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

var (
	_ effects.Applier   = (*Conn)(nil)
	_ effects.Resolver  = (*Conn)(nil)
	_ effects.PlanStore = (*Conn)(nil)
)

// Apply carries out a plan, as [effects.Applier] describes. If other writers are changing the
// same files, it waits until they finish or ctx is done.
func (c *Conn) Apply(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
	return inRun(ctx, c.runner, func(ctx context.Context, _ *run) ([]effects.Outcome, error) {
		checkCreation := c.catalog.creationCheck(ctx, plan)
		allow := func(path string) error { return cmp.Or(c.policy.check(path), checkCreation(path)) }
		outcomes, err := c.journal.WithAllow(allow).Apply(ctx, plan)
		crcFiles{fs: c.root.fs, policy: c.policy}.removePlanned(plan, outcomes)
		return outcomes, err
	})
}

// Discard frees what Preview staged, as [effects.Applier] describes.
func (c *Conn) Discard(ctx context.Context, plan *effects.Plan) error {
	return c.runner.do(ctx, func(ctx context.Context, _ *run) error { return c.journal.Discard(ctx, plan) })
}

// Reconcile recovers the plans that a crash interrupted, as [effects.Applier] describes.
func (c *Conn) Reconcile(ctx context.Context, planIDs ...string) ([]effects.Outcome, error) {
	return inRun(ctx, c.runner, func(ctx context.Context, _ *run) ([]effects.Outcome, error) {
		return c.journal.Reconcile(ctx, planIDs...)
	})
}

// Resolve records a person's decision that an [effects.Unknown] item was applied, or that it
// failed. Until then no other plan may change the item's files. See [journal.Journal.Resolve].
func (c *Conn) Resolve(ctx context.Context, planID, itemID string, status effects.Status) (effects.Outcome, error) {
	return inRun(ctx, c.runner, func(ctx context.Context, _ *run) (effects.Outcome, error) {
		return c.journal.Resolve(ctx, planID, itemID, status)
	})
}

// Log returns the outcomes of recent plans, oldest first.
func (c *Conn) Log(ctx context.Context) ([]effects.Outcome, error) {
	return inRun(ctx, c.runner, func(context.Context, *run) ([]effects.Outcome, error) { return c.journal.Log() })
}

// Plans returns the plans that have an item left to apply, oldest first, as [effects.PlanStore] describes.
func (c *Conn) Plans(ctx context.Context) ([]*effects.Plan, error) {
	return inRun(ctx, c.runner, func(ctx context.Context, _ *run) ([]*effects.Plan, error) { return c.journal.Plans(ctx) })
}

// Plan returns a plan by its ID, in a form that [Conn.Apply] accepts, as [effects.PlanStore] describes.
func (c *Conn) Plan(ctx context.Context, id string) (*effects.Plan, error) {
	return inRun(ctx, c.runner, func(ctx context.Context, _ *run) (*effects.Plan, error) { return c.journal.Plan(ctx, id) })
}

// newJournal returns the journal of root, with the callbacks through which it learns about tables.
func newJournal(root *rootDir, policy writePolicy, config Config) *journal.Journal {
	checker := basisChecker{root}
	logger := config.Logger
	if logger != nil {
		logger = logger.With("connection", config.Name)
	}
	return journal.New(root.fs, journal.Options{
		Allow:           policy.check,
		MetadataNameFor: optionsName,
		CheckGroup:      checker.checkFolder,
		CheckCommit:     checker.checkCommit,
		FindCommit:      checker.findCommit,
		Undo:            time.Duration(config.Undo),
		Log:             config.Log,
		Logger:          logger,
	})
}
