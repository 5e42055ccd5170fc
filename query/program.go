package query

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A Program is one or more statements that have been checked and have pinned their tables. It can
// be run once, by [Program.Rows] or [Program.Effects].
type Program struct {
	session    *session
	statements []*statement
	started    atomic.Bool
}

var errClosed = connector.Errorf(connector.ErrInvalid, "the program is closed")

// Prepare checks a program. It reports unknown tables, columns and tasks, and an effect
// that the target table does not support. It reads no rows, except for the sample from
// which the types of a text file are inferred. The caller closes the Program.
func Prepare(ctx context.Context, program string, opts Options) (_ *Program, err error) {
	p := &Program{session: newSession(opts)}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	defer fault.Recover(connector.ErrInvalid, &err)
	if opts.Run.Threads < 0 || opts.MemoryLimit < 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "limits and threads cannot be negative")
	}
	statements, err := syntax.Parse(program, opts.Params)
	if err != nil {
		return nil, err
	}
	if err := declarePathTargets(statements, opts.Declare); err != nil {
		return nil, err
	}
	p.session.expect(statements)
	for i, parsed := range statements {
		isLast := i == len(statements)-1
		prepared, err := prepareStatement(ctx, p.session, parsed, isLast)
		if err != nil {
			return nil, parsed.Wrap(err)
		}
		p.statements = append(p.statements, prepared)
	}
	if err := shareFileVersions(ctx, p.session, p.statements); err != nil {
		return nil, err
	}
	return p, nil
}

// Rows runs a program that has no effect, and streams its result in the types of
// package connector. Releasing the Reader, or canceling ctx, closes the program.
//
// The Reader carries the version of each table that the program reads. If the Reader is
// given to an effect on one of those tables, the effect conflicts if another writer has
// changed the table in the meantime.
func (p *Program) Rows(ctx context.Context) (*connector.Reader, error) {
	if p.Target() != "" {
		return nil, connector.Errorf(connector.ErrInvalid, "the program ends in an effect, so it has a plan and no rows; use Preview or Effects")
	}
	if err := p.markStarted(); err != nil {
		return nil, err
	}
	return p.statements[0].query.startAndThen(ctx, func() { p.Close() })
}

// Effects runs a program whose statements have effects, and returns the items for the
// connection that [Program.Target] names. The statements between a BEGIN and its COMMIT
// become one [effects.Transaction].
//
// Each item requires its table or file to still have the version that the program read.
// Keep the program open until Preview has read the items.
func (p *Program) Effects(ctx context.Context) (items []effects.Effect, err error) {
	if p.Target() == "" {
		return nil, connector.Errorf(connector.ErrInvalid, "the program does not end in an effect, so it has rows and no plan; use Read or Rows")
	}
	if err := p.markStarted(); err != nil {
		return nil, err
	}
	defer fault.Recover(connector.ErrInvalid, &err)
	ids := newItemIDs()
	var transaction []effects.Effect
	for i, s := range p.statements {
		later := p.statements[i+1:]
		own, err := s.effects(ctx, ids, later)
		if err != nil {
			return nil, err
		}
		if s.Transaction == 0 {
			items = append(items, own...)
			continue
		}
		transaction = append(transaction, own...)
		if isLast := len(later) == 0 || later[0].Transaction != s.Transaction; isLast && len(transaction) > 0 {
			items = append(items, effects.Transaction{ID: ids.forTransaction(), Items: transaction})
			transaction = nil
		}
	}
	return items, nil
}

func (p *Program) markStarted() error {
	if p.started.Swap(true) {
		return connector.Errorf(connector.ErrInvalid, "a program can be run only once")
	}
	return context.Cause(p.session.closed)
}

// Explain shows, for each statement, the SQL that DuckDB is given, the columns and filter that
// are pushed down to each scan, and the effect.
func (p *Program) Explain() string {
	parts := make([]string, len(p.statements))
	for i, s := range p.statements {
		parts[i] = s.explain()
	}
	return strings.Join(parts, "\n")
}

// Target returns the name of the connection that the program's effects change, or "" if
// the program has no effect.
func (p *Program) Target() string {
	if target := p.statements[0].target; target != nil {
		return target.Connection
	}
	return ""
}

// Notes returns the notes of all scans so far. A note reports something that a reader
// has detected or guessed, such as a separator or a date format.
func (p *Program) Notes() []string { return p.session.report.allNotes() }

// Stats returns the statistics of all scans so far, added up.
func (p *Program) Stats() connector.Stats { return p.session.report.totalStats() }

// Close stops the program and frees its resources. It may be called more than once, and
// from any goroutine.
func (p *Program) Close() error {
	p.session.close()
	return nil
}
