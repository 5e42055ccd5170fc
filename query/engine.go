package query

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/query/internal/syntax"
)

// An engine owns the DuckDB instance that runs one program. It is not safe for concurrent
// use: its callers hold the program's lock.
type engine struct {
	parsed  *syntax.Program
	sources []*source
	target  *target // nil if the program has no effect

	tasks       map[string]Task
	threads     int // 0 means one for each core
	memoryLimit int64
	allocator   memory.Allocator

	db      *duck.DB     // nil once stopped
	lineage queryLineage // found by the latest call of compile
	result  *duck.Result // nil unless the query is running
}

func newEngine(parsed *syntax.Program, sources []*source, target *target, opts Options) *engine {
	return &engine{
		parsed: parsed, sources: sources, target: target,
		tasks: opts.Tasks, threads: opts.Run.Threads, memoryLimit: opts.MemoryLimit,
		allocator: cmp.Or(opts.Run.Allocator, pool.Allocator),
	}
}

// compile opens a DuckDB and makes it ready to run the query over the sources. If it
// fails, the caller must still call stop.
func (e *engine) compile(ctx context.Context) (err error) {
	if e.db, err = duck.Open(cmp.Or(e.threads, runtime.GOMAXPROCS(0)), e.memoryLimit); err != nil {
		return err
	}
	if err := e.register(ctx); err != nil {
		return err
	}
	planner := planner{db: e.db, parsed: e.parsed, sources: e.sources, storesStructs: e.storesStructs()}
	if e.lineage, err = planner.plan(ctx); err != nil {
		return err
	}
	return e.checkQueries(ctx)
}

// scanFunction returns the name of the table function that scans the i-th source.
func scanFunction(i int) string { return fmt.Sprintf("berth_scan_%d", i) }

// register gives DuckDB the table functions, tasks, parameters and macros that the query uses.
func (e *engine) register(ctx context.Context) error {
	for i, s := range e.sources {
		if err := e.db.AddTable(scanFunction(i), s.table()); err != nil {
			return err
		}
	}
	for i, name := range e.parsed.Tasks {
		if err := registerTask(e.db, syntax.TaskName(i), name, e.tasks); err != nil {
			return err
		}
	}
	for _, variable := range e.parsed.Variables {
		if err := e.db.Exec(ctx, variable.SQL, variable.Args...); err != nil {
			return err
		}
	}
	if e.parsed.NeedsColumnsVariable {
		if err := e.setColumnsVariable(ctx); err != nil {
			return err
		}
	}
	if err := execAll(ctx, e.db, e.parsed.Macros...); err != nil {
		return err
	}
	// Within one transaction, now() has one value. The filters that are pushed down
	// therefore agree with those that the query evaluates later.
	return e.db.Exec(ctx, "BEGIN")
}

// setColumnsVariable sets [syntax.ColumnsVariable] to the column names of all sources.
func (e *engine) setColumnsVariable(ctx context.Context) error {
	var names []string
	for _, s := range e.sources {
		names = append(names, s.columns.Names()...)
	}
	// Only strings can be bound, so the list is joined with the ASCII unit separator.
	statement := "SET VARIABLE " + syntax.QuoteName(syntax.ColumnsVariable) + " = string_split(lower($1), chr(31))"
	return e.db.Exec(ctx, statement, strings.Join(names, "\x1f"))
}

// checkQueries has DuckDB bind each query without running it, and checks that the target
// can take the result.
func (e *engine) checkQueries(ctx context.Context) (err error) {
	var result *arrow.Schema // of the main query, which is the last one
	for _, query := range e.parsed.Queries() {
		if result, err = e.db.Check(ctx, query.SQL); err != nil {
			return err
		}
	}
	if e.target == nil || result == nil { // The columns of a PIVOT are known only once it runs.
		return nil
	}
	return e.target.checkResult(result)
}

// storesStructs reports whether the result goes into a table that keeps structs and maps.
func (e *engine) storesStructs() bool { return e.target != nil && e.target.keepsStructs }

// start runs each SERIALIZE, starts the main query, and returns the schema of its result.
func (e *engine) start(ctx context.Context) (*arrow.Schema, error) {
	for _, s := range e.sources {
		if s.isSerialized() {
			if err := e.serialize(ctx, s); err != nil {
				return nil, err
			}
		}
	}
	if _, err := e.changeSourceTypes(ctx, e.lineage.requestsFromSetOperations()); err != nil {
		return nil, err
	}
	return e.startQuery(ctx)
}

// startQuery starts the main query, and returns the schema of its result.
func (e *engine) startQuery(ctx context.Context) (_ *arrow.Schema, err error) {
	if e.result, err = e.db.Query(ctx, e.parsed.SQL, e.allocator); err != nil {
		return nil, err
	}
	schema := e.result.Schema
	if e.storesStructs() {
		schema = e.result.NestedSchema
	}
	if e.target != nil {
		if schema, err = e.target.renameColumns(schema); err != nil {
			return nil, err
		}
	}
	e.result.Schema = e.lineage.markInferred(schema)
	return e.result.Schema, nil
}

// reparse passes requests for result columns on to the sources that feed those columns. It
// restarts the query if the type of a source column changes, and returns the result's schema.
func (e *engine) reparse(ctx context.Context, requests []connector.TypeRequest) (*arrow.Schema, error) {
	wanted, err := e.lineage.requestsFromResult(e.result.Schema, requests)
	if err != nil {
		return nil, err
	}
	if len(e.parsed.Tasks) > 0 {
		// Restarting the query would call its tasks twice for some rows.
		for id := range wanted.types {
			wanted.keepType[id] = true
		}
	}
	changed, err := e.changeSourceTypes(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if changed {
		return e.startQuery(ctx)
	}
	return e.result.Schema, nil
}

// changeSourceTypes makes the sources return the wanted types where that is safe, and reports
// whether any type changed. If so, it has closed the running query and compiled it again.
func (e *engine) changeSourceTypes(ctx context.Context, wanted sourceRequests) (changed bool, err error) {
	if changed, err = e.lineage.applyRequests(ctx, wanted, e.stop); err != nil || !changed {
		return false, err
	}
	return true, e.compile(ctx)
}

func (e *engine) isStopped() bool { return e.db == nil }

// stop ends the query and closes DuckDB. It may be called more than once.
func (e *engine) stop() {
	if e.result != nil {
		e.result.Close()
	}
	if e.db != nil {
		e.db.Close()
	}
	e.result, e.db = nil, nil
}

// execAll runs statements in order, and stops at the first error.
func execAll(ctx context.Context, db *duck.DB, statements ...string) error {
	for _, statement := range statements {
		if err := db.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
