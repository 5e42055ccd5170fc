package query

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/query/internal/syntax"
)

// An engine runs the query of one statement, on a DuckDB that it borrows from a pool. It is not safe
// for concurrent use: its callers hold the session's lock.
type engine struct {
	parsed  *syntax.Statement
	sources []*source
	target  *target // nil if the statement has no effect

	tasks     map[string]Task
	databases *databasePool
	allocator memory.Allocator

	db      *duck.DB      // nil while stopped
	lineage queryLineage  // found by the latest call of compile
	checked *arrow.Schema // the result's columns as compile found them, with structs; nil for a PIVOT
	result  *duck.Result  // nil unless the query is running
}

// open borrows a DuckDB, and gives it all that the query refers to but the views of the sources.
// If it fails, the caller must still call stop.
func (e *engine) open(ctx context.Context) (_ planner, err error) {
	if e.db, err = e.databases.take(ctx); err != nil {
		return planner{}, err
	}
	return planner{db: e.db, parsed: e.parsed, sources: e.sources, storesStructs: e.storesStructs()}, e.register(ctx)
}

// compile makes a DuckDB ready to run the query over the sources. If it fails, the caller must
// still call stop.
func (e *engine) compile(ctx context.Context) error {
	planner, err := e.open(ctx)
	if err != nil {
		return err
	}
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
	return execAll(ctx, e.db, e.parsed.Macros...)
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
	for _, query := range e.parsed.Queries() { // The main query is the last one.
		if e.checked, err = e.db.Check(ctx, query.SQL); err != nil {
			return err
		}
	}
	if e.target == nil || e.checked == nil { // The columns of a PIVOT are known only once it runs.
		return nil
	}
	return e.target.checkResult(e.checked)
}

// storesStructs reports whether the result goes into a table that keeps structs and maps.
func (e *engine) storesStructs() bool { return e.target != nil && e.target.keepsStructs }

// start runs each SERIALIZE, starts the main query, and returns the schema of its result.
// It first compiles the query again if the engine has been stopped.
func (e *engine) start(ctx context.Context) (*arrow.Schema, error) {
	if e.db == nil {
		if err := e.compile(ctx); err != nil {
			return nil, err
		}
	}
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
	e.result.Schema, err = e.outputSchema(e.result.NestedSchema)
	return e.result.Schema, err
}

// outputSchema returns the schema in which the consumer gets a result that DuckDB has described.
func (e *engine) outputSchema(schema *arrow.Schema) (_ *arrow.Schema, err error) {
	if !e.storesStructs() {
		flat, err := connector.ColumnsOf(schema)
		if err != nil {
			return nil, err
		}
		schema = flat.Schema()
	}
	if e.target != nil {
		if schema, err = e.target.renameColumns(schema); err != nil {
			return nil, err
		}
	}
	return e.lineage.markInferred(schema), nil
}

// reparse passes requests for result columns on to the sources that feed those columns. It
// restarts the query if the type of a source column changes, and returns the result's schema.
func (e *engine) reparse(ctx context.Context, requests []connector.TypeRequest) (*arrow.Schema, error) {
	if err := e.lineage.checkTextAsNumbers(ctx, e.result.Schema, requests); err != nil {
		return nil, err
	}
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

// stop ends the query and gives DuckDB back. It may be called more than once.
func (e *engine) stop() {
	if e.result != nil {
		e.result.Close()
	}
	if e.db != nil {
		e.databases.giveBack(e.db)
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
