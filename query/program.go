package query

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A Program is a query that has been checked and has pinned its tables. It can be run
// once, by [Program.Rows] or [Program.Effects].
type Program struct {
	parsed  *syntax.Program
	sources []*source
	target  *target // nil if the program has no effect
	report  scanReport

	// Close cancels this context before it waits for mu. That interrupts a running query, which holds mu.
	closed     context.Context
	markClosed context.CancelCauseFunc

	mu      sync.Mutex // guards the fields below, and is held while DuckDB works
	runs    *runSet
	engine  *engine // nil until the sources have been described
	started bool
}

var errClosed = connector.Errorf(connector.ErrInvalid, "the program is closed")

// Prepare checks a program. It reports unknown tables, columns and tasks, and an effect
// that the target table does not support. It reads no rows, except for the sample from
// which the types of a text file are inferred. The caller closes the Program.
func Prepare(ctx context.Context, program string, opts Options) (_ *Program, err error) {
	p := &Program{runs: newRunSet(opts)}
	p.closed, p.markClosed = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	defer fault.Recover(connector.ErrInvalid, &err)
	if opts.Run.Threads < 0 || opts.MemoryLimit < 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "limits and threads cannot be negative")
	}
	if p.parsed, err = syntax.Parse(program, opts.Params); err != nil {
		return nil, err
	}
	if err := p.pinTables(ctx); err != nil {
		return nil, err
	}
	p.engine = newEngine(p.parsed, p.sources, p.target, opts)
	if err := p.engine.compile(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// pinTables pins and describes every table that the program reads or writes. The target
// comes first, so that its version is never newer than that of the rows that are read.
func (p *Program) pinTables(ctx context.Context) (err error) {
	if p.parsed.Effect != nil {
		if p.target, err = pinTarget(ctx, p.runs, *p.parsed.Effect); err != nil {
			return err
		}
	}
	for _, reference := range p.parsed.Sources {
		s := newSource(reference, &p.report)
		if err := s.pin(ctx, p.runs, p.parsed.VirtualColumns, p.target); err != nil {
			return err
		}
		p.sources = append(p.sources, s)
	}
	return nil
}

// Rows runs a program that has no effect, and streams its result in the types of
// package connector. Releasing the Reader, or canceling ctx, closes the program.
//
// The Reader carries the version of each table that the program reads. If the Reader is
// given to an effect on one of those tables, the effect conflicts if another writer has
// changed the table in the meantime.
func (p *Program) Rows(ctx context.Context) (*connector.Reader, error) {
	if p.target != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the program ends in an effect, so it has a plan and no rows; use Preview or Effects")
	}
	return p.start(ctx, func() { p.Close() })
}

// Effects runs a program that ends in an effect, and returns the items for the
// connection that [Program.Target] names. Each item requires its table or file to still
// have the version that the program read. Keep the program open until Preview has read
// the items.
func (p *Program) Effects(ctx context.Context) ([]effects.Effect, error) {
	if p.target == nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the program does not end in an effect, so it has rows and no plan; use Read or Rows")
	}
	rows, err := p.start(ctx, p.stopEngine)
	if err != nil {
		return nil, err
	}
	if !p.target.actsOnFiles() {
		return []effects.Effect{p.target.tableEffect(rows)}, nil
	}
	return fileEffects(ctx, p.target, rows, p.runOf)
}

// start runs the query. It calls finish once, when the rows end, when the Reader is
// released or when ctx is done.
func (p *Program) start(ctx context.Context, finish func()) (_ *connector.Reader, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(p.closed, func() { cancel(errClosed) })
	defer fault.Recover(connector.ErrInvalid, &err)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.started:
		return nil, connector.Errorf(connector.ErrInvalid, "a program can be run only once")
	case p.engine.isStopped():
		return nil, errClosed
	}
	p.started = true
	schema, err := p.engine.start(ctx)
	if err != nil {
		return nil, err
	}
	result := &stream{
		mu: &p.mu, engine: p.engine, sources: p.sources, report: &p.report,
		ctx: ctx, cancel: cancel, finish: sync.OnceFunc(finish),
	}
	context.AfterFunc(ctx, result.finish)
	var origin connector.Origin
	if origins := tableOrigins(p.sources); len(origins) == 1 {
		origin = origins[0]
	}
	return connector.NewReader(schema, origin, result), nil
}

// runOf returns the program's Run on the named connection, or nil if it has none.
func (p *Program) runOf(connection string) connector.Run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.runs.open[connection]
}

// Explain shows the SQL that DuckDB is given, and the columns and filter that are pushed
// down to each scan.
func (p *Program) Explain() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n", strings.TrimSpace(p.parsed.SQL))
	for i, s := range p.sources {
		fmt.Fprintf(&b, "\n%s: %s", syntax.SourceName(i), s.explain())
	}
	if p.target != nil {
		fmt.Fprintf(&b, "\neffect: %s on %s.%s\n", p.target.Kind.Kind(), p.target.Connection, p.target.Table)
	}
	return b.String()
}

// Target returns the name of the connection that the program's effect changes, or "" if
// the program has no effect.
func (p *Program) Target() string {
	if p.target == nil {
		return ""
	}
	return p.target.Connection
}

// Notes returns the notes of all scans so far. A note reports something that a reader
// has detected or guessed, such as a separator or a date format.
func (p *Program) Notes() []string { return p.report.allNotes() }

// Stats returns the statistics of all scans so far, added up.
func (p *Program) Stats() connector.Stats { return p.report.totalStats() }

// Close stops the program and frees its resources. It may be called more than once, and
// from any goroutine.
func (p *Program) Close() error {
	p.markClosed(errClosed)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine != nil {
		p.engine.stop()
	}
	p.runs.close()
	return nil
}

// stopEngine frees DuckDB but leaves the Runs open, because an effect may still have to
// copy the content of a file through them.
func (p *Program) stopEngine() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.engine.stop()
}
