package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

type resolveCommand struct {
	Plan   string         `arg:"" help:"The ID of the plan, as \"berth log\" shows it."`
	Item   string         `arg:"" help:"The ID of the item."`
	Status effects.Status `arg:"" help:"What you have found: applied or failed."`
}

func (c *resolveCommand) Run(a *app) error {
	if c.Status == effects.Unknown {
		return usagef("an item is resolved as applied or as failed")
	}
	conns, err := a.resolvers()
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

type logCommand struct{ formatFlag }

func (c *logCommand) Run(a *app) error {
	conns, err := a.resolvers()
	if err != nil {
		return err
	}
	var outcomes []effects.Outcome
	for _, conn := range conns {
		log, err := conn.Log(a.ctx)
		if err != nil {
			return err
		}
		outcomes = append(outcomes, log...)
	}
	slices.SortStableFunc(outcomes, func(x, y effects.Outcome) int { return x.Time.Compare(y.Time) })
	type row struct {
		Time        time.Time `berth:"time,timestamp(3)"`
		Plan        string    `berth:"plan"`
		Item        string    `berth:"item"`
		Status      string    `berth:"status"`
		Kind        string    `berth:"kind"`
		Path        string    `berth:"path"`
		Destination string    `berth:"destination"`
		Reason      string    `berth:"reason"`
		Kept        string    `berth:"kept"`
	}
	rows := make([]row, len(outcomes))
	for i, o := range outcomes {
		rows[i] = row{o.Time.Truncate(time.Second), o.Plan, o.Item, o.Status.String(), o.Kind, o.Path, o.Destination, o.Reason, o.Kept}
	}
	return a.printRows(connector.FromSlice(rows), c.formatFlag)
}

// resolvers returns the connections that keep the outcomes of their plans, in order of name.
func (a *app) resolvers() (conns []effects.Resolver, err error) {
	if err := a.connect(); err != nil {
		return nil, err
	}
	for _, name := range a.connectionNames() {
		if conn, ok := a.connections[name].(effects.Resolver); ok {
			conns = append(conns, conn)
		}
	}
	return conns, nil
}
