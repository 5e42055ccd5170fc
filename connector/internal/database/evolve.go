package database

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// evolution returns the columns of some rows that a table lacks, and those that
// it has with another type and no value, or with fewer fields in their structs.
func (t target) evolution(ctx context.Context, s Session, old *Table, rows *arrow.Schema, key []string) (columns connector.Columns, _ error) {
	given, err := t.columnsFor(rows)
	if err != nil {
		return nil, err
	}
	for i, c := range given {
		if had, err := old.pick([]string{c.Name}); err == nil {
			made, err := s.Column(c, nil)
			if err == nil && had[0].lacksOnlyFieldsOf(made) {
				columns = append(columns, c)
				continue
			}
			if err != nil || had[0].servesAs(made) || had[0].Wire == nil || rows.Field(i).Type.ID() == arrow.NULL ||
				slices.Contains(key, c.Name) || slices.Contains(old.Key, c.Name) {
				continue
			}
			if holds, err := holdsValue(ctx, s, old, made, ""); err != nil {
				return nil, err
			} else if holds {
				continue
			}
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func holdsValue(ctx context.Context, s Session, t *Table, c Column, locking string) (bool, error) {
	found, err := Text(ctx, s, fmt.Sprintf("SELECT 1 FROM %s t WHERE NOT %s LIMIT 1%s", s.Dialect().Table(t.Name), t.column(c.Name).isNull("t"), locking))
	return found != "", err
}

// evolved returns old with some columns, which are Blank or Widened, in place of its own or after them.
func evolved(s Session, old *Table, columns connector.Columns) (*Table, error) {
	made, err := define(s, old.Name, columns, nil)
	if err != nil {
		return nil, err
	}
	t := *old
	t.Columns = slices.Clone(old.Columns)
	for _, c := range made.Columns {
		c.Blank = true
		if i := slices.Index(namesOf(old.Columns), c.Name); i >= 0 {
			c.NotNull, c.Widened = old.Columns[i].NotNull, old.Columns[i].lacksOnlyFieldsOf(c)
			c.Blank = !c.Widened
			t.Columns[i] = c
		} else {
			t.Columns = append(t.Columns, c)
		}
	}
	return &t, checkDistinct(namesOf(t.Columns), len(old.Columns))
}

// checkBlank refuses to give another type to a column that has got a value since Preview.
func (e *edit) checkBlank() error {
	for _, c := range e.table.Columns[:len(e.old.Columns)] {
		if !c.Blank {
			continue
		}
		if holds, err := holdsValue(e.ctx, e.s, e.old, c, e.d.LockRows); err != nil {
			return err
		} else if holds {
			return connector.Errorf(connector.ErrConflict, "another writer has put values in the column %q, which the item would give another type", c.Name)
		}
	}
	return nil
}

// AlterInPlace is [Session.Evolve] where a transaction may alter a table.
func AlterInPlace(ctx context.Context, s Session, old, t *Table, fill func(into string) error) error {
	name := s.Dialect().Table(t.Name)
	var steps []string
	for i, c := range t.Columns {
		if alter := "ALTER COLUMN " + Quote(c.Name); i >= len(old.Columns) {
			steps = append(steps, "ADD COLUMN "+Declare(c))
		} else if c.Blank {
			steps = append(steps, alter+" DROP DEFAULT", alter+" TYPE "+c.Native+" USING NULL")
		} else if c.Widened { // The cast matches fields by name, and makes the new ones NULL.
			steps = append(steps, alter+" TYPE "+c.Native)
		}
	}
	if err := ExecAll(ctx, s, each(steps, func(step string) string { return "ALTER TABLE " + name + " " + step })...); err != nil {
		return err
	}
	return fill(name)
}
