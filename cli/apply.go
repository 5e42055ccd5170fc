package cli

import (
	"errors"

	"github.com/berthdata/berth/effects"
)

type applyCommand struct {
	planArgument
	Yes    bool `short:"y" xor:"approval" help:"Apply the plan without asking."`
	DryRun bool `xor:"approval" help:"Show the plan, and change nothing."`
	auditFlags
}

func (c *applyCommand) Run(a *app) error {
	plan, applier, err := c.find(a)
	if err != nil {
		return err
	}
	a.showPlan(plan)
	if c.DryRun {
		return nil
	}
	if err := a.approve(a.ctx, c.Yes, "--yes"); err != nil {
		return err
	}
	return a.showOutcomes(applier.Apply(a.ctx, plan))
}

type reconcileCommand struct{}

func (*reconcileCommand) Run(a *app) error {
	appliers, err := connectionsThatAre[effects.Applier](a.workspace)
	if err != nil {
		return err
	}
	var all []effects.Outcome
	var failures error
	for _, applier := range appliers {
		outcomes, err := applier.Reconcile(a.ctx)
		all = append(all, outcomes...)
		failures = errors.Join(failures, err)
	}
	if len(all) == 0 && failures == nil {
		a.messagef("No interrupted changes were found.")
	}
	return a.showOutcomes(all, failures)
}
