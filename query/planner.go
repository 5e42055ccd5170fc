package query

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/query/internal/pushdown"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A planner learns from DuckDB's plans what a query needs of each source.
//
// DuckDB cannot serialize a plan that calls one of our table functions. The planner
// therefore creates an empty placeholder table for each source, inspects the plans over
// those, and then replaces each placeholder with a view of the real scan.
type planner struct {
	db            *duck.DB
	parsed        *syntax.Statement
	sources       []*source
	storesStructs bool // the result goes into a table that keeps structs and maps
}

// plan runs the checks that need a plan, pushes columns and filters down to the sources, and
// returns the lineage of the result. If it succeeds, the views are in place.
func (p planner) plan(ctx context.Context) (queryLineage, error) {
	if err := p.createPlaceholders(ctx); err != nil {
		return queryLineage{}, err
	}
	if err := checkParameterRounding(ctx, p.db, p.parsed); err != nil {
		return queryLineage{}, err
	}
	lineage, err := traceLineage(ctx, p.db, p.parsed.SQL, p.sources)
	if err != nil {
		return queryLineage{}, err
	}
	usesStructs, err := p.checkNestedValues(ctx)
	if err != nil {
		return queryLineage{}, err
	}
	needs, err := p.findNeeds(ctx)
	if err != nil {
		return queryLineage{}, err
	}
	for i, s := range p.sources {
		if need, ok := needs[syntax.SourceName(i)]; ok {
			if err := s.pushDown(need); err != nil {
				return queryLineage{}, err
			}
		}
		if err := p.replacePlaceholder(ctx, i, usesStructs); err != nil {
			return queryLineage{}, err
		}
	}
	return lineage, nil
}

func (p planner) createPlaceholders(ctx context.Context) error {
	for i := range p.sources {
		if err := p.db.Exec(ctx, "CREATE TABLE "+syntax.SourceName(i)+" AS FROM "+scanFunction(i)+"() LIMIT 0"); err != nil {
			return err
		}
	}
	return nil
}

// replacePlaceholder replaces the empty table of the i-th source with a view of its scan.
// Unless the program uses structs, the scan returns nested values as JSON.
func (p planner) replacePlaceholder(ctx context.Context, i int, usesStructs bool) error {
	s, name, scan := p.sources[i], syntax.SourceName(i), scanFunction(i)
	if !usesStructs && s.readsNestedColumn() {
		scan += "_json"
		if err := s.readNestedAsJSON(ctx); err != nil {
			return err
		}
		if err := p.db.AddTable(scan, s.table()); err != nil {
			return err
		}
	}
	return execAll(ctx, p.db, "DROP TABLE "+name, "CREATE VIEW "+name+" AS FROM "+scan+"()")
}

// findNeeds returns the columns and the filter that can be pushed down to each placeholder.
func (p planner) findNeeds(ctx context.Context) (map[string]pushdown.Need, error) {
	var queries []string
	for _, query := range p.parsed.Queries() {
		queries = append(queries, query.SQL)
	}
	plans, err := optimizedPlans(ctx, p.db, pushdown.Optimizers, queries...)
	return pushdown.Needs(plans...), err
}

// allOptimizers caches the names of DuckDB's optimizers. They are the same for every DuckDB of a
// process, and slow to query.
var allOptimizers atomic.Pointer[[]string]

// enableOnly turns off all optimizers but the given ones.
func enableOnly(ctx context.Context, db *duck.DB, optimizers []string) error {
	if allOptimizers.Load() == nil {
		names, err := db.Text(ctx, "SELECT string_agg(name, ',') FROM duckdb_optimizers()")
		if err != nil {
			return err
		}
		allOptimizers.Store(new(strings.Split(names, ",")))
	}
	others := slices.DeleteFunc(slices.Clone(*allOptimizers.Load()), func(name string) bool { return slices.Contains(optimizers, name) })
	return db.Exec(ctx, "SET disabled_optimizers = '"+strings.Join(others, ",")+"'")
}

// boundPlan returns the plan of a query before optimization, as JSON. If DuckDB cannot plan
// the query, the JSON describes the error, and the returned error is nil.
func boundPlan(ctx context.Context, db *duck.DB, sql string) (string, error) {
	return db.Text(ctx, "SELECT json_serialize_plan($1::VARCHAR, skip_null := true)::VARCHAR", sql)
}

// optimizedPlans is like [boundPlan] for each of some queries, but runs the given optimizers.
func optimizedPlans(ctx context.Context, db *duck.DB, optimizers []string, queries ...string) (plans []string, _ error) {
	if err := enableOnly(ctx, db, optimizers); err != nil {
		return nil, err
	}
	for _, sql := range queries {
		plan, err := db.Text(ctx, "SELECT json_serialize_plan($1::VARCHAR, optimize := true, skip_null := true)::VARCHAR", sql)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, db.Exec(ctx, "RESET disabled_optimizers")
}
