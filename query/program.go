package query

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/query/internal/lineage"
	"github.com/berthdata/berth/query/internal/pushdown"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A Program has been checked, and has pinned its tables. It can be run once, by
// [Program.Rows] or [Program.Effects].
type Program struct {
	opts    Options
	parsed  *syntax.Program
	runs    map[string]connector.Run // by connection
	sources []*source
	target  *target // nil if there is no effect
	seen    seen
	lineage *lineage.Lineage // nil if no column needs it, or the plan was not understood

	castToText []lineage.Column // what a set operation may turn into strings, also if there is no lineage

	closing context.Context // done once Close is called
	close   context.CancelCauseFunc

	mu      sync.Mutex // held while DuckDB works
	db      *duck.DB   // nil once closed
	result  *duck.Result
	started bool
}

var errClosed = connector.Errorf(connector.ErrInvalid, "the program is closed")

// Prepare checks a program and reads none of its rows, but for the sample from which
// the types of a text file are inferred. It reports unknown tables, columns and
// tasks, and an effect that its table does not take. The caller closes the Program.
func Prepare(ctx context.Context, program string, opts Options) (_ *Program, err error) {
	p := &Program{opts: opts, runs: map[string]connector.Run{}}
	p.closing, p.close = context.WithCancelCause(context.Background())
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
	if err := p.describe(ctx); err != nil {
		return nil, err
	}
	if err := p.compile(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// compile opens a DuckDB that is ready to run the query over the sources.
func (p *Program) compile(ctx context.Context) (err error) {
	if p.db, err = duck.Open(cmp.Or(p.opts.Run.Threads, runtime.GOMAXPROCS(0)), p.opts.MemoryLimit); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{p.define, p.plan, p.check} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// describe pins and describes all that the program reads or writes.
func (p *Program) describe(ctx context.Context) (err error) {
	if p.parsed.Effect != nil {
		if p.target, err = p.findTarget(ctx); err != nil {
			return err
		}
	}
	for _, mention := range p.parsed.Sources {
		s, err := p.findSource(ctx, mention)
		if err != nil {
			return err
		}
		p.sources = append(p.sources, s)
	}
	return nil
}

// define gives DuckDB the tables, functions and values that the query names.
func (p *Program) define(ctx context.Context) error {
	for i, s := range p.sources {
		if err := p.db.AddTable(scanName(i), s.table()); err != nil {
			return err
		}
	}
	for i, name := range p.parsed.Tasks {
		if err := p.addTask(syntax.TaskName(i), name); err != nil {
			return err
		}
	}
	for _, v := range p.parsed.Variables {
		if err := p.db.Exec(ctx, v.SQL, v.Args...); err != nil {
			return err
		}
	}
	if p.parsed.Guarded {
		var names []string
		for _, s := range p.sources {
			names = append(names, s.columns.Names()...)
		}
		if err := p.db.Exec(ctx, "SET VARIABLE "+syntax.Name(syntax.ColumnsVariable)+" = string_split(lower($1), chr(31))", strings.Join(names, "\x1f")); err != nil {
			return err
		}
	}
	// One transaction makes now() the same in the plan that gives the filters as in the query.
	return p.exec(ctx, append(p.parsed.Macros, "BEGIN")...)
}

func scanName(i int) string { return fmt.Sprintf("berth_scan_%d", i) }

// queries returns those of each SERIALIZE, and then the program's own.
func (p *Program) queries() (all []string) {
	for _, s := range p.parsed.Sources {
		if s.Serialize != "" {
			all = append(all, s.Serialize)
		}
	}
	return append(all, p.parsed.SQL)
}

// plan finds what is needed of each source, while empty tables stand in for them.
// It then puts the real ones in their place, and locks the configuration.
func (p *Program) plan(ctx context.Context) error {
	for i := range p.sources {
		if err := p.exec(ctx, "CREATE TABLE "+syntax.SourceName(i)+" AS FROM "+scanName(i)+"() LIMIT 0"); err != nil {
			return err
		}
	}
	if err := p.checkRounding(ctx); err != nil {
		return err
	}
	if err := p.trace(ctx); err != nil {
		return err
	}
	usesStructs, err := p.checkNested(ctx)
	if err != nil {
		return err
	}
	if err := p.keepPushdownOnly(ctx); err != nil {
		return err
	}
	var plans []string
	for _, sql := range p.queries() {
		plan, err := p.db.Text(ctx, "SELECT json_serialize_plan($1::VARCHAR, optimize := true, skip_null := true)::VARCHAR", sql)
		if err != nil {
			return err
		}
		plans = append(plans, plan)
	}
	needs := pushdown.Needs(plans...)
	for i, s := range p.sources {
		if need, ok := needs[syntax.SourceName(i)]; ok {
			if err := s.narrow(need); err != nil {
				return err
			}
		}
		if err := p.replaceStandIn(ctx, i, usesStructs); err != nil {
			return err
		}
	}
	return p.exec(ctx, "RESET disabled_optimizers", "SET lock_configuration = true")
}

// replaceStandIn puts the scan of a source in the place of its empty table. Unless the
// program uses structs, the scan has JSON in their place.
func (p *Program) replaceStandIn(ctx context.Context, i int, usesStructs bool) error {
	s, name, scan := p.sources[i], syntax.SourceName(i), scanName(i)
	if !usesStructs && s.readsNested() {
		scan += "_json"
		if err := s.flatten(ctx); err != nil {
			return err
		}
		if err := p.db.AddTable(scan, s.table()); err != nil {
			return err
		}
	}
	return p.exec(ctx, "DROP TABLE "+name, "CREATE VIEW "+name+" AS FROM "+scan+"()")
}

// otherOptimizers is the same for every DuckDB of a process, and slow to ask for.
var otherOptimizers atomic.Pointer[string]

func (p *Program) keepPushdownOnly(ctx context.Context) error {
	if otherOptimizers.Load() == nil {
		names, err := p.db.Text(ctx, "SELECT string_agg(name, ',') FROM duckdb_optimizers() WHERE name NOT IN string_split($1, ',')", strings.Join(pushdown.Optimizers, ","))
		if err != nil {
			return err
		}
		otherOptimizers.Store(&names)
	}
	return p.exec(ctx, "SET disabled_optimizers = '"+*otherOptimizers.Load()+"'")
}

func (p *Program) check(ctx context.Context) error {
	queries := p.queries()
	for i, sql := range queries {
		schema, err := p.db.Check(ctx, sql)
		if err != nil {
			return err
		}
		if i == len(queries)-1 && p.target != nil && schema != nil {
			return p.target.check(schema)
		}
	}
	return nil
}

func (p *Program) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if err := p.db.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// Explain shows the SQL that DuckDB is given, and the columns and filter that reach each scan.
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

// Target returns the name of the connection that the program's effect is on, or "" if it has none.
func (p *Program) Target() string {
	if p.target == nil {
		return ""
	}
	return p.target.Connection
}

// Notes reports what the reads have decided for themselves so far.
func (p *Program) Notes() []string { return p.seen.notes() }

// Stats adds up the work of the reads so far.
func (p *Program) Stats() connector.Stats { return p.seen.stats() }

// Close stops the program, and frees all that it holds. It may be called more than
// once, and from any goroutine.
func (p *Program) Close() error {
	p.close(errClosed)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stop()
	for name, run := range p.runs {
		run.Close()
		delete(p.runs, name)
	}
	return nil
}

// stop frees DuckDB, and leaves the Runs open for the content that effects refer to.
func (p *Program) stop() {
	if p.result != nil {
		p.result.Close()
	}
	if p.db != nil {
		p.db.Close()
	}
	p.result, p.db = nil, nil
}
