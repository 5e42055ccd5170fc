package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// approvalFlags go with every command that previews an effect.
type approvalFlags struct {
	Yes    bool   `short:"y" xor:"approval" help:"Apply without asking."`
	Plan   string `placeholder:"FILE" xor:"approval" help:"Save the plan for \"berth apply\", and change nothing."`
	DryRun bool   `xor:"approval" help:"Show the plan, and change nothing."`
}

// carryOut previews items, shows the plan, and does with it what flags say. A
// plan that is neither saved nor in doubt leaves nothing staged behind. The notes,
// if any, of whatever Preview reads come before the question.
func (a *app) carryOut(conn connector.Connector, flags approvalFlags, notes func() []string, items ...effects.Effect) error {
	applier, ok := conn.(effects.Applier)
	if !ok {
		return errors.New("this connection can only be read")
	}
	plan, err := applier.Preview(a.ctx, items...)
	if notes != nil {
		a.notes(notes())
	}
	if err != nil {
		return err
	}
	a.endReads()
	discard := func() error { return applier.Discard(context.WithoutCancel(a.ctx), plan) }
	a.showPlan(plan)
	switch {
	case flags.DryRun:
		return discard()
	case flags.Plan != "":
		if err := savePlan(flags.Plan, plan); err != nil {
			return errors.Join(err, discard())
		}
		a.sayf("Saved the plan as %s. Nothing changes until \"berth apply\" is given that file.", flags.Plan)
		return nil
	}
	if err := a.approve(flags.Yes, "--yes, --plan FILE or --dry-run"); err != nil {
		return errors.Join(err, discard())
	}
	outcomes, err := applier.Apply(a.ctx, plan)
	if err != nil && !slices.ContainsFunc(outcomes, isUnknown) {
		err = errors.Join(err, discard())
	}
	return a.showOutcomes(outcomes, err)
}

// showPlan ignores a failure to print: a closed pipe must not decide an effect.
func (a *app) showPlan(plan *effects.Plan) { _ = a.show(plan.String()) }

// approve asks at a terminal, unless the answer was given beforehand.
func (a *app) approve(yes bool, flags string) error {
	switch {
	case yes:
		return nil
	case !a.interactive:
		return fmt.Errorf("nothing was changed: there is no terminal to ask at, so give %s", flags)
	case !a.confirm(a.ctx, "Apply this plan?"):
		return errors.New("nothing was changed")
	}
	return nil
}

// showOutcomes prints outcomes, and gives err the exit code that they call for.
func (a *app) showOutcomes(outcomes []effects.Outcome, err error) error {
	for _, outcome := range outcomes {
		_ = a.show(outcome.String() + "\n") // The exit code tells as much.
	}
	switch i := slices.IndexFunc(outcomes, isUnknown); {
	case i >= 0:
		return exitError{exitUnknown, errors.Join(err, fmt.Errorf(
			`an outcome of plan %s is unknown; "berth reconcile" looks again, and "berth resolve" takes your word`, outcomes[i].Plan))}
	case err == nil:
		return nil
	case errors.Is(err, connector.ErrConflict):
		return exitError{exitConflict, err}
	}
	return exitError{exitFailed, err}
}

func isUnknown(outcome effects.Outcome) bool { return outcome.Status == effects.Unknown }
