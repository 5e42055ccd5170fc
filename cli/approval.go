package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// approvalFlags go with every command that changes data.
type approvalFlags struct {
	Yes    bool   `short:"y" xor:"approval" help:"Apply the plan without asking."`
	Later  bool   `xor:"approval" help:"Keep the plan for \"berth apply ID\", and change nothing."`
	Plan   string `placeholder:"FILE" xor:"approval" help:"Save the plan to this file for \"berth apply\", and change nothing."`
	DryRun bool   `xor:"approval" help:"Show the plan, and change nothing."`
	auditFlags
}

// keepsPlan reports whether the plan is left for a later command to apply.
func (f approvalFlags) keepsPlan() bool { return f.Later || f.Plan != "" }

// previewAndApply previews some effects and shows their plan. It then applies, saves or discards
// the plan, as the flags or the user say. Staged files remain only if the plan is kept, or if the
// outcome of an item is unknown.
//
// If notes is not nil, it returns the notes of the reads that Preview has made. They are shown
// before the user is asked.
func (a *app) previewAndApply(conn connector.Connector, flags approvalFlags, notes func() []string, items ...effects.Effect) error {
	applier, ok := conn.(effects.Applier)
	if !ok {
		return errors.New("this connection can only be read")
	}
	previewCtx := a.ctx
	if !flags.keepsPlan() {
		var end func()
		previewCtx, end = effects.WithTransient(a.ctx)
		defer end()
	}
	plan, err := applier.Preview(previewCtx, items...)
	if notes != nil {
		a.showNotes(notes())
	}
	if err != nil {
		return err
	}
	a.runs.endAll()
	discard := func() error {
		// The audit is left out, because it would record this cleanup as a rejection of the plan.
		return applier.Discard(effects.WithAudit(context.WithoutCancel(a.ctx), effects.Audit{}), plan)
	}
	a.showPlan(plan)
	switch {
	case flags.DryRun:
		return discard()
	case flags.Later:
		if _, keepsPlans := conn.(effects.PlanStore); !keepsPlans {
			return errors.Join(usagef("this connection does not keep plans by their IDs; use --plan FILE"), discard())
		}
		a.messagef("Kept the plan. Nothing has changed yet. To apply it, run: berth apply %s", plan.ID)
		return nil
	case flags.Plan != "":
		if err := savePlan(flags.Plan, plan); err != nil {
			return errors.Join(err, discard())
		}
		a.messagef("Saved the plan as %[1]s. Nothing has changed yet. To apply it, run: berth apply %[1]s", flags.Plan)
		return nil
	}
	if err := a.approve(a.ctx, flags.Yes, "--yes, --later, --plan FILE or --dry-run"); err != nil {
		return errors.Join(err, discard())
	}
	outcomes, err := applier.Apply(a.ctx, plan)
	if err != nil && !slices.ContainsFunc(outcomes, isUnknown) {
		err = errors.Join(err, discard())
	}
	return a.showOutcomes(outcomes, err)
}

// showPlan prints a plan. It ignores a failure to print, because a closed pipe must not decide
// whether a change is applied.
func (c *console) showPlan(plan *effects.Plan) { _ = c.print(plan.String()) }

// approve returns nil if yes is set, or if the user agrees at the terminal. If there is no
// terminal, the error suggests the given flags.
func (c *console) approve(ctx context.Context, yes bool, flags string) error {
	switch {
	case yes:
		return nil
	case !c.interactive:
		return fmt.Errorf("nothing was changed: there is no terminal to ask at, so run the command again with %s", flags)
	case !c.confirm(ctx, "Apply this plan?"):
		return errors.New("nothing was changed")
	}
	return nil
}

// showOutcomes prints the outcomes of a plan, and returns err with the exit code that they imply.
func (c *console) showOutcomes(outcomes []effects.Outcome, err error) error {
	for _, outcome := range outcomes {
		_ = c.print(outcome.String() + "\n") // If this fails, the exit code still reports the result.
	}
	firstUnknown := slices.IndexFunc(outcomes, isUnknown)
	switch {
	case firstUnknown >= 0:
		advice := fmt.Errorf(`an outcome of plan %s is unknown; run "berth reconcile" to check again, `+
			`or check it yourself and record what you find with "berth resolve"`, outcomes[firstUnknown].Plan)
		return exitError{exitUnknown, errors.Join(err, advice)}
	case err == nil:
		return nil
	case errors.Is(err, connector.ErrConflict):
		return exitError{exitConflict, err}
	}
	return exitError{exitFailed, err}
}

func isUnknown(outcome effects.Outcome) bool { return outcome.Status == effects.Unknown }
