package query

import (
	"context"
	"fmt"
	"strings"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A statement is one statement of a program, after it has been checked.
type statement struct {
	syntax.Position
	session *session

	query *compiledQuery // nil if the statement has an effect

	target *target // nil if it has none
	action action
}

// An action is a statement that changes something.
type action interface {
	// effects runs the statement's queries, or arranges for Preview to run them, and returns its effects.
	effects(ctx context.Context, ids *itemIDs) ([]effects.Effect, error)

	// explain returns the statement's lines of [Program.Explain].
	explain() string
}

// A tableAction is an action on a table.
type tableAction interface {
	action

	// leave turns the state in which the statement finds the table into the one in which it leaves it.
	leave(state *tableState) error
}

// prepareStatement pins the tables of a statement and checks it. The target comes first, so that its
// version is never newer than that of the rows that are read.
func prepareStatement(ctx context.Context, s *session, parsed *syntax.Statement, isLast bool) (_ *statement, err error) {
	prepared := &statement{Position: parsed.Position, session: s}
	if parsed.Effect == nil {
		prepared.query, err = prepareQuery(ctx, s, parsed, nil)
		return prepared, err
	}
	if prepared.target, err = pinTarget(ctx, s, parsed); err != nil {
		return nil, err
	}
	if prepared.target.actsOnFiles() {
		query, err := prepareQuery(ctx, s, parsed, prepared.target)
		prepared.action = fileWrite{target: prepared.target, query: query}
		return prepared, err
	}
	action, err := prepareTableAction(ctx, s, parsed, prepared.target)
	if prepared.action = action; err != nil || isLast {
		return prepared, err
	}
	return prepared, s.history.record(ctx, s, prepared.target, action)
}

func prepareQuery(ctx context.Context, s *session, parsed *syntax.Statement, t *target) (*compiledQuery, error) {
	q, err := pinQuery(ctx, s, parsed, t, nil)
	if err != nil {
		return nil, err
	}
	if err := q.compile(ctx); err != nil || t == nil {
		return q, err
	}
	schema, err := q.schema()
	t.noteInsertedText(&s.report, schema)
	return q, err
}

func prepareTableAction(ctx context.Context, s *session, parsed *syntax.Statement, t *target) (tableAction, error) {
	if _, isDrop := t.Kind.(effects.DropTable); isDrop {
		return tableDrop{t}, nil
	}
	switch {
	case t.Alteration != nil:
		return prepareAlteration(ctx, s, t)
	case t.Change != nil:
		return prepareRowChange(ctx, s, parsed, t, nil)
	case t.OnConflict != nil:
		return prepareConflictInsert(ctx, s, parsed, t)
	}
	query, err := prepareQuery(ctx, s, parsed, t)
	return &rowWrite{target: t, query: query, rows: s.newSpool()}, err
}

// effects runs the statement. It fails if one of the later statements reads a file that this one changes.
func (s *statement) effects(ctx context.Context, ids *itemIDs, later []*statement) ([]effects.Effect, error) {
	ids.startStatement(s.Position)
	items, err := s.action.effects(ctx, ids)
	if err != nil {
		return nil, s.Wrap(err)
	}
	if s.target.actsOnFiles() {
		noteUnreadFiles(s, items)
	}
	if s.target.actsOnFiles() && len(later) > 0 {
		return items, checkLaterUses(ctx, s, items, later)
	}
	return items, nil
}

func (s *statement) explain() string {
	if s.action == nil {
		return s.query.explain()
	}
	text := strings.TrimLeft(s.action.explain(), "\n")
	switch {
	case s.IsAlone:
		return text
	case s.Transaction != 0:
		return fmt.Sprintf("-- %s, in the transaction that starts with statement %d\n%s", s.Position, s.Transaction, text)
	}
	return fmt.Sprintf("-- %s\n%s", s.Position, text)
}
