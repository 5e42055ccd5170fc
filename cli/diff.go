package cli

import (
	"errors"
	"fmt"

	"github.com/berthdata/berth/effects"
)

type diffCommand struct {
	planArgument
	Table string `placeholder:"NAME" help:"Show only the changes to this table."`
	formatFlag
}

func (c *diffCommand) Run(a *app) error {
	plan, applier, err := c.find(a)
	if err != nil {
		return err
	}
	differ, ok := applier.(effects.Differ)
	if !ok {
		return errors.New("this connection cannot show the rows that a plan changes")
	}
	hasShown := false
	for diff, err := range differ.Diff(a.ctx, plan) {
		if err != nil {
			return err
		}
		if c.Table != "" && diff.Table != c.Table {
			continue
		}
		// A CSV, JSON or Arrow stream has one set of columns, and so cannot hold a second table.
		if hasShown && c.Format != "table" {
			return usagef("the plan changes %s too, and --format %s can hold only one table; choose one with --table", diff.Table, c.Format)
		}
		if c.Format == "table" {
			if err := a.printDiffHeading(diff, !hasShown); err != nil {
				return err
			}
		}
		if err := a.printRows(diff.Rows, c.formatFlag); err != nil {
			return err
		}
		a.showNotes(diff.Rows.Notes())
		hasShown = true
	}
	switch {
	case !hasShown && c.Table != "":
		return fmt.Errorf("the plan has no waiting change to a table named %q", c.Table)
	case !hasShown:
		a.messagef(`The plan has no waiting change to the rows of a table, or only a purge, whose rows are never shown. To see its items, run: berth apply %s --dry-run`, c.Plan)
	}
	return nil
}

func (c *console) printDiffHeading(diff effects.TableDiff, isFirst bool) error {
	heading := fmt.Sprintf("Table %q, item %q:\n", diff.Table, diff.Item)
	if !isFirst {
		heading = "\n" + heading
	}
	return c.print(heading)
}
