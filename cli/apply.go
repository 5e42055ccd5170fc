package cli

import (
	"errors"
	"fmt"

	"github.com/berthdata/berth/effects"
)

type applyCommand struct {
	File   string `arg:"" help:"A plan that --plan saved."`
	Yes    bool   `short:"y" xor:"approval" help:"Apply without asking."`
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
		return fmt.Errorf("the plan is for the connection %q: give the configuration that it was made with", plan.Connection)
	}
	if a.showPlan(plan); c.DryRun {
		return nil
	}
	if err := a.approve(c.Yes, "--yes"); err != nil {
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
			all, failures = append(all, outcomes...), errors.Join(failures, err)
		}
	}
	if len(all) == 0 && failures == nil {
		a.sayf("Nothing is unsettled.")
	}
	return a.showOutcomes(all, failures)
}
