package cli

import (
	"errors"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

type resolveCommand struct {
	Plan   string         `arg:"" help:"The ID of the plan, as \"berth log\" shows it."`
	Item   string         `arg:"" help:"The ID of the item."`
	Status effects.Status `arg:"" help:"What you have found: applied or failed."`
	auditFlags
}

func (c *resolveCommand) Run(a *app) error {
	if c.Status != effects.Applied && c.Status != effects.Failed {
		return usagef("an item is resolved as applied or as failed")
	}
	conns, err := connectionsThatAre[effects.Resolver](a.workspace)
	if err != nil {
		return err
	}
	for _, conn := range conns {
		// The command is not told which connection has the plan, so it asks each in turn.
		if _, err := conn.Reconcile(a.ctx, c.Plan); errors.Is(err, connector.ErrNotFound) {
			continue
		}
		outcome, err := conn.Resolve(a.ctx, c.Plan, c.Item, c.Status)
		if err != nil {
			return err
		}
		return a.showOutcomes([]effects.Outcome{outcome}, nil)
	}
	return fmt.Errorf("there is no plan %q", c.Plan)
}
