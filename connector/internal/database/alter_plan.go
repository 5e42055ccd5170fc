package database

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A columnStep is what an alteration does to one column, in the form that a plan stores.
type columnStep struct {
	Name   string         `json:"name"`
	Action Action         `json:"action"`
	Type   connector.Type `json:"type,omitzero"` // the new type, unless the column is dropped
	Was    string         `json:"was,omitempty"` // the native type at Preview, unless the column is added
}

// planAlter turns the Alter and Evolve fields of a request into steps. It leaves out changes that the table
// already has, and refuses a new type if a stored value would change under it.
func (t target) planAlter(ctx context.Context, s Session, r request, c change, old *Table) ([]columnStep, error) {
	wanted, err := t.wantedColumns(r.alter)
	if err != nil {
		return nil, err
	}
	if r.evolves {
		evolution, err := t.evolution(ctx, s, old, r.rows.Schema(), c.Key)
		if err != nil {
			return nil, err
		}
		for _, column := range evolution {
			if !slices.Contains(wanted.Names(), column.Name) {
				wanted = append(wanted, column)
			}
		}
	}
	var steps []columnStep
	for _, column := range wanted {
		// A row that is updated in place keeps the columns that the new rows lack.
		isReplaced := c.Clear && (!r.pairsRows || slices.Contains(c.Given, column.Name))
		action, err := actionFor(ctx, s, old, column, c.Key, isReplaced)
		if err != nil {
			return nil, err
		}
		if action != Keep {
			existing, _ := old.Column(column.Name)
			steps = append(steps, columnStep{Name: column.Name, Action: action, Type: column.Type, Was: existing.Native})
		}
	}
	return steps, nil
}

// wantedColumns returns the column that each change asks for, in a type that the
// database can hold. A column that is to be dropped has the zero type.
func (t target) wantedColumns(changes []effects.ColumnChange) (wanted connector.Columns, _ error) {
	for _, change := range changes {
		if slices.Contains(wanted.Names(), change.Name) {
			return nil, connector.Errorf(connector.ErrInvalid, "Alter names the column %q more than once", change.Name)
		}
		column := connector.Columns{{Name: change.Name, Type: change.To}}
		if change.To.Kind() != 0 {
			err := change.To.Validate()
			if err == nil {
				column, err = t.columnsFor(column.Schema())
			}
			if err != nil {
				return nil, connector.Errorf(connector.ErrInvalid, "column %q: %w", change.Name, err)
			}
		}
		wanted = append(wanted, column...)
	}
	return wanted, nil
}

// actionFor returns the action that gives a table the wanted column. isReplaced says that the effect replaces
// every value of the column, so that the old values need not convert.
func actionFor(ctx context.Context, s Session, old *Table, wanted connector.Column, key []string, isReplaced bool) (Action, error) {
	table := s.Dialect().sourceName(old.Name)
	existing, exists := old.Column(wanted.Name)
	switch drops := wanted.Type.Kind() == 0; {
	case !exists && isFieldPath(old, wanted.Name):
		return Keep, connector.Errorf(connector.ErrInvalid, "%q is a field of a struct in %q; alter the whole column instead", wanted.Name, table)
	case drops && !exists:
		return Keep, nil
	case drops && (slices.Contains(key, wanted.Name) || slices.Contains(old.Key, wanted.Name)):
		return Keep, connector.Errorf(connector.ErrInvalid, "the column %q cannot be dropped from %q, because it is part of the key", wanted.Name, table)
	case drops:
		return Drop, nil
	case !exists:
		return Add, nil
	}
	made, err := s.Dialect().Column(wanted, old.Key)
	if err != nil || existing.servesAs(made) {
		return Keep, err
	}
	if existing.Wire == nil {
		return Keep, unwritableColumnError(s.Dialect(), old, wanted)
	}
	if holds, err := holdsValue(ctx, s, old.Name, existing); err != nil || !holds {
		return RetypeEmpty, err
	}
	err = checkConversion(ctx, s, old.Name, existing, made)
	if isReplaced && isLossy(err) {
		return Discard, nil
	}
	return Convert, err
}

func unwritableColumnError(d Dialect, t *Table, wanted connector.Column) error {
	return connector.Errorf(connector.ErrUnsupported, "the column %q of %q cannot be written, so it cannot become %s; change it with ALTER TABLE",
		wanted.Name, d.sourceName(t.Name), wanted.Type)
}

// isFieldPath reports whether name, such as customer.email, starts with the name of a struct column.
func isFieldPath(t *Table, name string) bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool {
		return c.Nested.IsNested() && (strings.HasPrefix(name, c.Name+".") || strings.HasPrefix(name, c.Name+"[]."))
	})
}

// evolution returns the columns that schema evolution adds or retypes so that rows with the given schema fit a
// table. Those are the columns that the table lacks, the columns that have another type but hold only NULL, and
// the struct columns that gain fields.
func (t target) evolution(ctx context.Context, s Session, old *Table, rows *arrow.Schema, key []string) (columns connector.Columns, _ error) {
	given, err := t.columnsFor(rows)
	if err != nil {
		return nil, err
	}
	for i, c := range given {
		existing, exists := old.Column(c.Name)
		made, err := s.Dialect().Column(c, nil)
		switch {
		case !exists, err == nil && existing.lacksOnlyFieldsOf(made):
			columns = append(columns, c)
		case err != nil, existing.servesAs(made), existing.Wire == nil, rows.Field(i).Type.ID() == arrow.NULL:
		case slices.Contains(key, c.Name), slices.Contains(old.Key, c.Name):
		default:
			if holds, err := holdsValue(ctx, s, old.Name, existing); err != nil {
				return nil, err
			} else if !holds {
				columns = append(columns, c)
			}
		}
	}
	return columns, nil
}

// newTableColumns returns the columns of the table that a request creates: the columns of its rows, with its
// Alter applied.
func (t target) newTableColumns(r request) (connector.Columns, error) {
	columns, err := t.columnsFor(r.rows.Schema())
	if err != nil || !r.keeps {
		return columns, err
	}
	wanted, err := t.wantedColumns(r.alter)
	for _, column := range wanted {
		if i := slices.Index(columns.Names(), column.Name); i >= 0 {
			columns[i] = column
		} else {
			columns = append(columns, column)
		}
	}
	return slices.DeleteFunc(columns, func(c connector.Column) bool { return c.Type.Kind() == 0 }), err
}

// stepsForEvolve converts the column list that plans of format 1 store into steps.
func stepsForEvolve(s Session, old *Table, columns connector.Columns) (steps []columnStep, _ error) {
	for _, c := range columns {
		made, err := s.Dialect().Column(c, nil)
		if err != nil {
			return nil, err
		}
		existing, exists := old.Column(c.Name)
		step := columnStep{Name: c.Name, Action: RetypeEmpty, Type: c.Type, Was: existing.Native}
		if !exists {
			step.Action = Add
		} else if existing.lacksOnlyFieldsOf(made) {
			step.Action = Convert
		}
		steps = append(steps, step)
	}
	return steps, nil
}
