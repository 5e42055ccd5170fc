package cli

import (
	"errors"
	"fmt"

	"github.com/berthdata/berth/effects"
)

type applyCommand struct {
	File   string `arg:"" help:"The file that --plan wrote."`
	Yes    bool   `short:"y" xor:"approval" help:"Apply the plan without asking."`
	DryRun bool   `xor:"approval" help:"Show the plan, and change nothing."`
}

func (c *applyCommand) Run(a *app) error {
	plan, err := loadPlan(c.File)
	if err != nil {
		return err
	}
	if err := a.connect(); err != nil {
		return err
	}
	applier, ok := a.connections[plan.Connection].(effects.Applier)
	if !ok {
		return fmt.Errorf("the plan is for the connection %q, which is not configured or cannot be written; use the configuration that the plan was made with", plan.Connection)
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
	if err := a.connect(); err != nil {
		return err
	}
	var all []effects.Outcome
	var failures error
	for _, name := range a.connectionNames() {
		if applier, ok := a.connections[name].(effects.Applier); ok {
			outcomes, err := applier.Reconcile(a.ctx)
			all = append(all, outcomes...)
			failures = errors.Join(failures, err)
		}
	}
	if len(all) == 0 && failures == nil {
		a.messagef("No interrupted changes were found.")
	}
	return a.showOutcomes(all, failures)
}
