package local

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/journal"
)

// Preview checks items, and stages their new files under .berth/ in the root. It changes no
// table and no file. The plan can be applied until [journal.Lifetime] has passed.
func (c *Conn) Preview(ctx context.Context, items ...effects.Effect) (plan *effects.Plan, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	items, release, err := plans.Take(items)
	defer release()
	if err != nil {
		return nil, err
	}
	return inRun(ctx, c.runner, func(ctx context.Context, r *run) (*effects.Plan, error) {
		builder := c.journal.NewPlan()
		defer builder.Close()
		if err := builder.RecoverTransactions(ctx); err != nil {
			return nil, err
		}
		p := c.newPlanner(r, builder)
		for _, item := range items {
			if err := p.add(ctx, item); err != nil {
				return nil, err
			}
		}
		return builder.Finish(ctx, c.config.Name)
	})
}

// A planner turns the effects of one Preview into the items of a plan. It knows what each kind
// of effect means, and leaves it to its stagers to write the files. After an error, the builder
// must be closed.
type planner struct {
	conn          *Conn
	run           *run
	builder       *journal.PlanBuilder
	connection    string
	defaultFormat string
	root          *rootDir
	catalog       *catalog
	inspector     inspector
	files         *fileStager
	tables        *tableStager
}

// newPlanner returns a planner that adds to builder. r must stay open for as long as it is used.
func (c *Conn) newPlanner(r *run, builder *journal.PlanBuilder) *planner {
	runner := r.runner // Within a transaction, it shows the earlier steps.
	inspector := inspector{runner: runner}
	files := &fileStager{
		builder:        builder,
		run:            r,
		inspector:      inspector,
		crcFiles:       crcFiles{fs: runner.root.fs, policy: c.policy},
		mayHaveOptions: r.options.index(),
	}
	tables := &tableStager{
		builder:       builder,
		root:          runner.root,
		runner:        runner,
		inspector:     inspector,
		files:         files,
		defaultFormat: c.config.DefaultFormat,
	}
	return &planner{
		conn:          c,
		run:           r,
		builder:       builder,
		connection:    c.config.Name,
		defaultFormat: c.config.DefaultFormat,
		root:          runner.root,
		catalog:       runner.catalog,
		inspector:     inspector,
		files:         files,
		tables:        tables,
	}
}

// add adds the item for one effect to the builder.
func (p *planner) add(ctx context.Context, effect effects.Effect) error {
	switch e := effect.(type) {
	case effects.StoreRows:
		return wrapError("storing table", e.Table, validateAndPlan(ctx, e, p.storeRows))
	case effects.CreateTable:
		return wrapError("creating table", e.Table, validateAndPlan(ctx, e, p.createTable))
	case effects.AppendRows:
		return wrapError("appending to table", e.Table, validateAndPlan(ctx, e, p.appendRows))
	case effects.UpsertRows:
		return wrapError("upserting into table", e.Table, validateAndPlan(ctx, e, p.upsertRows))
	case effects.DeleteRows:
		return wrapError("deleting from table", e.Table, validateAndPlan(ctx, e, p.deleteRows))
	case effects.UpdateRows:
		return wrapError("updating table", e.Table, validateAndPlan(ctx, e, p.updateRows))
	case effects.AlterTable:
		return wrapError("altering table", e.Table, validateAndPlan(ctx, e, p.alterTable))
	case effects.DropTable:
		return wrapError("dropping table", e.Table, validateAndPlan(ctx, e, p.dropTable))
	case effects.ReplaceRows:
		return wrapError("replacing rows of table", e.Table, validateAndPlan(ctx, e, p.replaceRows))
	case effects.CompactTable:
		return wrapError("compacting table", e.Table, validateAndPlan(ctx, e, p.compactTable))
	case effects.MaintainTable:
		return wrapError("maintaining table", e.Table, validateAndPlan(ctx, e, p.maintainTable))
	case effects.ExpireSnapshots:
		return wrapError("expiring snapshots of table", e.Table, validateAndPlan(ctx, e, p.expireSnapshots))
	case effects.WriteFile:
		return wrapError("writing", e.Path, validateAndPlan(ctx, e, p.writeFile))
	case effects.DeleteFile:
		return wrapError("deleting", e.Path, validateAndPlan(ctx, e, p.deleteFile))
	case effects.Move:
		return wrapError("moving", e.Path, validateAndPlan(ctx, e, p.moveFile))
	case effects.Transaction:
		return validateAndPlan(ctx, e, p.transaction)
	case effects.Undo:
		return wrapError("undoing plan", e.Plan, validateAndPlan(ctx, e, p.undo))
	}
	return unsupportedEffect(effect)
}

func unsupportedEffect(effect effects.Effect) error {
	return connector.Errorf(connector.ErrUnsupported, "the local connector has no effect %q", effect.Kind())
}

// validateAndPlan calls plan only for an effect that passes [effects.Validate]. Nothing after
// it checks those rules again.
func validateAndPlan[E effects.Effect](ctx context.Context, effect E, plan func(context.Context, E) error) error {
	if err := effects.Validate(effect); err != nil {
		return err
	}
	return plan(ctx, effect)
}
