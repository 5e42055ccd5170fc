package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/text/suggest"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A tableAlteration is an ALTER TABLE.
type tableAlteration struct {
	target *target
	effect effects.AlterTable
	result *plans.Alteration // nil if IF EXISTS or IF NOT EXISTS leaves nothing to do
}

func prepareAlteration(ctx context.Context, s *session, t *target) (*tableAlteration, error) {
	a := &tableAlteration{target: t, effect: effects.AlterTable{Table: t.Table, IfVersion: t.version}}
	state, err := s.history.currentState(ctx, s, t)
	switch {
	case err != nil:
		return nil, err
	case t.mayBeMissing() && !state.exists() && (state.isDropped || state.unknownColumns == nil):
		return a, nil
	case state.unknownColumns != nil:
		return nil, state.unknownColumns
	case !state.exists():
		return nil, connector.Errorf(connector.ErrNotFound, "%s has no columns to alter, since nothing has been written to it", t)
	}
	change, names := t.Alteration, state.columns.Names()
	name, i := change.Column, indexFold(names, change.Column)
	switch exists, isAdded := i >= 0, change.Action == syntax.AddColumn; {
	case exists == isAdded && change.IsOptional:
		return a, nil
	case !exists && !isAdded:
		return nil, connector.Errorf(connector.ErrNotFound, "%s has no column %q%s", t, name, suggest.Hint(name, names))
	case !isAdded:
		name = names[i]
	}
	switch change.Action {
	case syntax.AddColumn:
		a.effect.Add = connector.Columns{{Name: name, Type: change.Type}}
	case syntax.RenameColumn:
		a.effect.Rename = map[string]string{name: change.NewName}
	case syntax.DropColumn:
		a.effect.Drop = []string{name}
	case syntax.RetypeColumn:
		a.effect.Widen = connector.Columns{{Name: name, Type: change.Type}}
	}
	if err = effects.Validate(a.effect); err == nil {
		a.result, err = plans.AlterColumns(state.columns, state.key, a.effect)
	}
	if err != nil {
		return nil, fmt.Errorf("altering %s: %w", t, err)
	}
	return a, nil
}

func (a *tableAlteration) effects(_ context.Context, ids *itemIDs) ([]effects.Effect, error) {
	if a.result == nil {
		return nil, nil
	}
	a.effect.ID = ids.forStatement()
	return []effects.Effect{a.effect}, nil
}

func (a *tableAlteration) leave(state *tableState) error {
	if a.result == nil {
		return nil
	}
	old := state.clone()
	state.rows, state.columns, state.key = alteredRows{before: old.rows, alteration: a.result}, a.result.After(), a.result.Key
	state.inferred, state.unknownValues = map[string]inferred.Column{}, map[string]error{}
	state.isFloat32 = map[string]bool{}
	for _, c := range a.result.Columns {
		if c.IsAdded() {
			continue
		}
		state.isFloat32[c.Name] = old.isFloat32[c.Was.Name] && !c.Widened
		inference, isInferred := old.inferred[c.Was.Name]
		switch {
		case old.unknownValues[c.Was.Name] != nil:
			state.unknownValues[c.Name] = old.unknownValues[c.Was.Name]
		case c.IsRenamed() && slices.Contains(a.target.traits.SetOnInsert, c.Was.Name): // The traits have only its old name.
			state.markUnknown(a.target, c.Name, "renames, although the database may fill it in")
		case isInferred && c.Type == c.Was.Type:
			state.inferred[c.Name] = inference
		case inference.Lossy && mayHoldText(c.Type), inference.Zoned:
			state.markUnknown(a.target, c.Name, "gives a type in which its cells are parsed again")
		}
	}
	return nil
}

func (a *tableAlteration) explain() string {
	if a.result == nil {
		return "effect: none, since " + a.target.String() + " needs no change\n"
	}
	var b strings.Builder
	b.WriteString(a.target.explain(a.effect))
	switch change := a.target.Alteration; change.Action {
	case syntax.AddColumn:
		fmt.Fprintf(&b, "  add      %s %s\n", change.Column, change.Type)
	case syntax.RenameColumn:
		fmt.Fprintf(&b, "  rename   %s to %s\n", change.Column, change.NewName)
	case syntax.DropColumn:
		fmt.Fprintf(&b, "  drop     %s\n", change.Column)
	case syntax.RetypeColumn:
		fmt.Fprintf(&b, "  widen    %s to %s\n", change.Column, change.Type)
	}
	return b.String()
}

// A tableDrop is a DROP TABLE.
type tableDrop struct{ target *target }

func (d tableDrop) effects(_ context.Context, ids *itemIDs) ([]effects.Effect, error) {
	t := d.target
	return []effects.Effect{effects.DropTable{ID: ids.forStatement(), Table: t.Table, IfExists: t.mayBeMissing(), IfVersion: t.version}}, nil
}

func (d tableDrop) leave(state *tableState) error {
	state.reset(nil)
	state.isDropped = true
	state.unknownColumns = connector.Errorf(connector.ErrNotFound, "there is no table %s once %s has dropped it", d.target, d.target.position)
	return nil
}

func (d tableDrop) explain() string { return d.target.explain(d.target.Kind) }
