package local

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

// Apply carries out a plan, as [effects.Applier] describes. It waits for other
// writers to the same files, or until ctx is done.
func (c *Conn) Apply(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
	return inRun(ctx, c, func(ctx context.Context, _ *run) ([]effects.Outcome, error) {
		checkUnclaimed := c.guardCreations(ctx, plan)
		allow := func(path string) error { return cmp.Or(c.checkWritable(path), checkUnclaimed(path)) }
		outcomes, err := c.journalAllowing(allow).Apply(ctx, plan)
		c.removeSidecars(plan, outcomes)
		return outcomes, err
	})
}

// Discard frees what Preview staged, as [effects.Applier] describes.
func (c *Conn) Discard(ctx context.Context, plan *effects.Plan) error {
	return c.do(ctx, func(ctx context.Context, _ *run) error { return c.journal().Discard(ctx, plan) })
}

// Reconcile settles what a crash cut short, as [effects.Applier] describes.
func (c *Conn) Reconcile(ctx context.Context, planIDs ...string) ([]effects.Outcome, error) {
	return inRun(ctx, c, func(ctx context.Context, _ *run) ([]effects.Outcome, error) {
		return c.journal().Reconcile(ctx, planIDs...)
	})
}

// Resolve records a person's word that an [effects.Unknown] item is applied or
// failed. Until then no other plan may change its files. See [journal.Journal.Resolve].
func (c *Conn) Resolve(ctx context.Context, planID, itemID string, status effects.Status) (effects.Outcome, error) {
	return inRun(ctx, c, func(ctx context.Context, _ *run) (effects.Outcome, error) {
		return c.journal().Resolve(ctx, planID, itemID, status)
	})
}

// Log returns the outcomes of recent plans, oldest first.
func (c *Conn) Log(ctx context.Context) ([]effects.Outcome, error) {
	return inRun(ctx, c, func(context.Context, *run) ([]effects.Outcome, error) { return c.journal().Log() })
}

func (c *Conn) journal() *journal.Journal { return c.journalAllowing(c.checkWritable) }

func (c *Conn) journalAllowing(allow func(path string) error) *journal.Journal {
	return journal.New(c.fs, journal.Options{
		Allow: allow, AttachmentOf: optionsName,
		CheckGroup: c.checkGroup, CheckCommit: c.checkCommit, FindCommit: c.findCommit,
	})
}
