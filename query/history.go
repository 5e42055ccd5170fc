package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A history records the tables that the statements so far change. A Run shows everything as it was before the
// program, so a later statement must not simply read what they have changed. If it names such a table, in the same
// transaction, it reads a [tableState]. If it reaches the changed rows in any other way, it is refused.
type history struct{ tables []*changedTable }

// A changedTable is a table that at least one statement changes.
type changedTable struct {
	last      *target // of the latest such statement
	state     *tableState
	footprint footprint
	cascades  bool // one of the statements may update or delete rows
}

// staleReadError refuses a statement that needs what an earlier statement changes in an unpredictable way.
// change completes the phrase "which statement 1 …".
func staleReadError(what string, by syntax.Position, change string) error {
	return connector.Errorf(connector.ErrUnsupported, "it uses %s, which %s %s, and it cannot see that change; "+
		"put this statement first, or run the two as separate programs", what, by, change)
}

// find returns the changed table that has some traits, or nil.
func (h *history) find(traits effects.TableTraits) *changedTable {
	if i := slices.IndexFunc(h.tables, func(c *changedTable) bool { return c.last.traits.Name == traits.Name }); i >= 0 {
		return h.tables[i]
	}
	return nil
}

// currentState returns the state in which a statement finds its table.
func (h *history) currentState(ctx context.Context, s *session, t *target) (*tableState, error) {
	if changed := h.find(t.traits); changed != nil {
		return changed.state, nil
	}
	return storedState(ctx, s, t)
}

// record notes the change that a statement makes to its table.
func (h *history) record(ctx context.Context, s *session, t *target, action tableAction) error {
	before, err := h.currentState(ctx, s, t)
	if err != nil {
		return err
	}
	changed := h.find(t.traits)
	if changed == nil {
		changed = &changedTable{footprint: footprintOfTable(t, before.stored)}
		h.tables = append(h.tables, changed)
	}
	changed.last, changed.state = t, before.clone()
	_, isAppend := t.Kind.(effects.AppendRows)
	changed.cascades = changed.cascades || !isAppend && t.Alteration == nil || t.OnConflict != nil
	if err := action.leave(changed.state); err != nil {
		return err
	}
	if _, isKnown := t.conn.(effects.TableInspector); !isKnown {
		changed.state.unknownRows = staleReadError(t.String(), t.position, "changes")
	}
	return nil
}

// stateAt returns the table's state for a later statement. Only a transaction guarantees that the
// statement's effect is never applied without the change that it has seen.
func (c *changedTable) stateAt(position syntax.Position) (*tableState, error) {
	if by := c.last.position; by.Transaction == 0 || by.Transaction != position.Transaction {
		return nil, connector.Errorf(connector.ErrInvalid, "it uses %s, which %s changes in a separate item of the plan; "+
			"put both statements between one BEGIN and COMMIT", c.last, by)
	}
	return c.state, nil
}

// stateForWrite returns the state of a target's table, or nil if no earlier statement changes it.
func (h *history) stateForWrite(t *target) (*tableState, error) {
	own := h.find(t.traits)
	for _, changed := range h.tables {
		if changed != own && changed.footprint.overlaps(footprintOfTable(t, nil)) {
			return nil, changed.otherNameError(t.String())
		}
	}
	if own == nil {
		return nil, nil
	}
	return own.stateAt(t.position)
}

// stateForRead returns the state of a source's table, or nil if no earlier statement changes it under that name.
func (h *history) stateForRead(ctx context.Context, s *session, source *source) (*tableState, error) {
	if len(h.tables) == 0 || source.Name == "" || source.isListing() || source.Connection != s.firstTarget.Connection {
		return nil, nil
	}
	traits, err := s.traitsOf(ctx, source.Connection, source.conn, source.Name)
	own := h.find(traits)
	if err != nil || own == nil {
		return nil, err
	}
	state, err := own.stateAt(source.position)
	if err == nil && !state.exists() {
		err = cmp.Or(state.unknownColumns, connector.Errorf(connector.ErrNotFound, "there is no table %s", source))
	}
	return state, err
}

// markRead is called for each source whose rows are read. It refuses one whose rows an earlier
// statement may change in a way that the source does not show.
func (h *history) markRead(ctx context.Context, s *session, source *source) error {
	if len(h.tables) == 0 {
		return nil
	}
	if source.pending != nil {
		if err := source.pending.markRead(); err != nil {
			return err
		}
	}
	if h.tables[0].last.traits.Database != "" {
		return h.checkDatabaseRead(ctx, s, source)
	}
	if source.pending != nil { // No other changed table overlaps it, or stateForWrite would have failed.
		return nil
	}
	read, err := footprintOfSource(ctx, s.firstTarget, source)
	if err != nil {
		return err
	}
	for _, changed := range h.tables {
		stored := changed.state.stored
		hasSameOrigin := stored != nil && stored.origin == source.origin
		if hasSameOrigin || changed.footprint.overlaps(read) {
			return changed.otherNameError(source.String())
		}
	}
	return nil
}

func (c *changedTable) otherNameError(name string) error {
	return connector.Errorf(connector.ErrUnsupported, "it uses %s, which has files of the table %s that %s changes, and it cannot see that change; "+
		"use the table by that name, narrow the path or the glob, or put this statement first", name, c.last, c.last.position)
}

// checkDatabaseRead is the check of [history.markRead] for a program that changes a database.
func (h *history) checkDatabaseRead(ctx context.Context, s *session, source *source) error {
	if source.Name == "" || source.isListing() {
		return nil
	}
	read, err := s.traitsOf(ctx, source.Connection, source.conn, source.Name)
	if err != nil || read.Database != h.tables[0].last.traits.Database {
		return err
	}
	for _, changed := range h.tables {
		if how := changed.reaches(read, source.pending != nil); how != "" {
			return staleReadError(source.String(), changed.last.position, how)
		}
	}
	return nil
}

// checkSideEffects fails if earlier statements may change a target's table in a way that its state does not show.
func (h *history) checkSideEffects(t *target) error {
	for _, changed := range h.tables {
		if how := changed.reaches(t.traits, true); how != "" {
			return staleReadError(t.String(), changed.last.position, how)
		}
	}
	return nil
}

// reaches says how the change to a table in a database may reach another table in it, or returns "".
// hasState says that the other table is read through a [tableState].
func (c *changedTable) reaches(read effects.TableTraits, hasState bool) string {
	written, name := c.last.traits, c.last.String()
	readTables := append([]string{read.Name}, read.Includes...)
	sharesRows := func(tables []string) bool {
		return slices.ContainsFunc(tables, func(table string) bool { return slices.Contains(readTables, table) })
	}
	switch {
	case written.HasTriggers:
		return "may change through a trigger on " + name
	case read.IsView:
		return "may change, since it is a view"
	case c.cascades && sharesRows(written.Cascades):
		return "may change through a foreign key to " + name
	case read.Name == written.Name && hasState:
		return ""
	case sharesRows(append([]string{written.Name}, written.Includes...)):
		return "changes under the name " + name
	}
	return ""
}
