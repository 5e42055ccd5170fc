package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

type plansCommand struct{ formatFlag }

func (c *plansCommand) Run(a *app) error {
	stores, err := connectionsThatAre[effects.PlanStore](a.workspace)
	if err != nil {
		return err
	}
	type row struct {
		Plan       string    `berth:"plan"`
		Connection string    `berth:"connection"`
		Expires    time.Time `berth:"expires,timestamp(3)"`
		Items      int       `berth:"items"`
		Summary    string    `berth:"summary"`
		Actor      string    `berth:"actor"`
		Reason     string    `berth:"reason"`
	}
	var rows []row
	for _, store := range stores {
		waiting, err := store.Plans(a.ctx)
		if err != nil {
			return err
		}
		for _, p := range waiting {
			rows = append(rows, row{p.ID, p.Connection, p.Expires.Truncate(time.Second), len(p.Items), summarizePlan(p), p.Request.Actor, p.Request.Reason})
		}
	}
	slices.SortFunc(rows, func(x, y row) int { return cmp.Compare(x.Plan, y.Plan) }) // An ID starts with the time of its preview.
	return a.printRows(connector.FromSlice(rows), c.formatFlag)
}

// summarizePlan names the first changes of a plan, as in "upsert_rows people, move in/a.csv, and 3 more".
func summarizePlan(plan *effects.Plan) string {
	const maxShown = 2
	var changes []string
	for _, item := range plan.Items {
		steps := item.Items
		if len(steps) == 0 || item.Undoes != "" {
			steps = []effects.Item{item}
		}
		for _, step := range steps {
			changes = append(changes, step.Kind+" "+strings.ToValidUTF8(cmp.Or(step.Undoes, step.Table, step.Path), "\uFFFD"))
		}
	}
	if more := len(changes) - maxShown; more > 0 {
		changes = append(changes[:maxShown], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(changes, ", ")
}

// planArgument goes with a command that acts on a plan which was previewed earlier.
type planArgument struct {
	Plan string `arg:"" help:"The ID of a plan, as \"berth plans\" shows it, or the file that --plan wrote."`
}

// find returns the plan, and the connection that has staged it.
func (p planArgument) find(a *app) (*effects.Plan, effects.Applier, error) {
	if _, statErr := os.Stat(p.Plan); statErr != nil && plans.IsID(p.Plan) {
		return findPlanByID(a, p.Plan)
	}
	plan, err := loadPlan(p.Plan)
	if err != nil {
		return nil, nil, err
	}
	if err := a.connect(); err != nil {
		return nil, nil, err
	}
	applier, ok := a.connections[plan.Connection].(effects.Applier)
	if !ok {
		return nil, nil, fmt.Errorf("the plan is for the connection %q, which is not configured or cannot be written; use the configuration that the plan was made with", plan.Connection)
	}
	return plan, applier, nil
}

func findPlanByID(a *app, id string) (*effects.Plan, effects.Applier, error) {
	if err := a.connect(); err != nil {
		return nil, nil, err
	}
	var found *effects.Plan
	var owner effects.PlanStore
	for _, name := range a.connectionNames() {
		store, ok := a.connections[name].(effects.PlanStore)
		if !ok {
			continue
		}
		plan, err := store.Plan(a.ctx, id)
		if errors.Is(err, connector.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		// Two connections to one folder both have the plan. The one that previewed it has its tables and settings.
		if found == nil || plan.Connection == name {
			found, owner = plan, store
		}
	}
	if found == nil {
		return nil, nil, plans.NotFound(id)
	}
	return found, owner, nil
}

type discardCommand struct {
	planArgument
	auditFlags
}

func (c *discardCommand) Run(a *app) error {
	plan, applier, err := c.find(a)
	if err != nil {
		return err
	}
	if err := applier.Discard(a.ctx, plan); err != nil {
		return err
	}
	a.messagef("Discarded the plan %s. It can no longer be applied.", plan.ID)
	return nil
}

type undoCommand struct {
	Applied string `arg:"" name:"plan" help:"The ID of an applied plan, as \"berth log\" shows it."`
	approvalFlags
}

func (c *undoCommand) Run(a *app) error {
	if err := a.connect(); err != nil {
		return err
	}
	// The command is not told which connection has applied the plan, so it looks in their logs.
	for _, name := range a.connectionNames() {
		resolver, ok := a.connections[name].(effects.Resolver)
		if !ok {
			continue
		}
		log, err := resolver.Log(a.ctx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(log, func(o effects.Outcome) bool { return o.Plan == c.Applied }) {
			return a.previewAndApply(a.connections[name], c.approvalFlags, nil, effects.Undo{Plan: c.Applied})
		}
	}
	// A folder's undo setting may outlast its log, so the default folder is tried too. If it cannot
	// undo the plan, its Preview gives the reason.
	folder, err := a.defaultFolder()
	if err != nil {
		return plans.NotFound(c.Applied)
	}
	return a.previewAndApply(folder, c.approvalFlags, nil, effects.Undo{Plan: c.Applied})
}
