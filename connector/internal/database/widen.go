package database

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
)

// Berth reads several of a database's types as one of its own: varchar(20), text and an enum are all strings. So
// widening a column to the type that it is already read as can still change it.

// planWidening adds the step that gives a column a wider type, unless the column has that type already.
func (c *change) planWidening(ctx context.Context, s Session, old *Table, wanted connector.Column) error {
	existing := old.column(wanted.Name)
	if existing.Wire == nil {
		return unwritableColumnError(s.Dialect(), old, wanted)
	}
	action, err := actionFor(ctx, s, old, wanted, nil, false)
	if err != nil {
		return err
	}
	if action == Keep {
		if wider, err := widerNativeType(ctx, s, old, existing); err != nil || wider == existing.Native {
			return err
		}
	}
	// Even an empty column is converted, because other programs may write values in the meantime.
	c.Alter = append(c.Alter, columnStep{Name: wanted.Name, Action: Convert, Type: wanted.Type, Was: existing.Native})
	return nil
}

// widerNativeType returns the native type that a column gets if it is widened to the type that Berth reads it as.
// That is the column's present type if it cannot get wider.
func widerNativeType(ctx context.Context, s Session, t *Table, c Column) (string, error) {
	d := s.Dialect()
	usual, err := d.Column(connector.Column{Name: c.Name, Type: c.fullType()}, t.Key)
	switch {
	case err != nil || !c.isNarrowerThan(usual):
		return c.Native, err
	case d.WiderType != nil:
		return d.WiderType(ctx, t, c)
	}
	return usual.Native, nil
}

// isNarrowerThan reports whether c lacks some values of the column usual, which Berth would create for the same type.
func (c Column) isNarrowerThan(usual Column) bool {
	if elem, _ := Innermost(c.fullType()); elem == connector.JSON || elem == connector.Content {
		return false
	}
	isShorter := func(limit, usualLimit int) bool { return limit > 0 && (usualLimit == 0 || limit < usualLimit) }
	return !arrow.TypeEqual(c.Wire, usual.Wire) || c.MayAlterValues && !usual.MayAlterValues ||
		isShorter(c.Chars, usual.Chars) || isShorter(c.Bytes, usual.Bytes) || c.Tick > max(usual.Tick, 1)
}

// KeepsBerthType reports whether a column gets another native type that Berth reads as the same type.
func (a *Alteration) KeepsBerthType(name string) bool {
	from, _ := a.Old.Column(name)
	to, _ := a.New.Column(name)
	return to.Action == Convert && from.fullType() == to.fullType()
}

// wideningNotes returns the notes about what the ColumnChanges of an AlterTable cannot show, since those have Berth's
// types. widened names the columns that the effect asks to widen.
func (p previewer) wideningNotes(widened []string) (notes []string, _ error) {
	for _, name := range widened {
		existing := p.old.column(name)
		switch {
		case !slices.ContainsFunc(p.Alter, func(step columnStep) bool { return step.Name == name }):
			notes = append(notes, fmt.Sprintf("the column %q stays %s", name, existing.Native))
		case p.alteration.KeepsBerthType(name):
			wider, err := widerNativeType(p.ctx, p.session, p.old, existing)
			if err != nil {
				return nil, err
			}
			notes = append(notes, plans.WidenedNote(name, existing.Native, wider))
		}
	}
	if p.alteration == nil {
		notes = append(notes, plans.NothingAlteredNote)
	}
	return notes, nil
}
