package syntax

import (
	"regexp"
	"strings"

	"github.com/berthdata/berth/connector"
)

// macros define the functions that a program may call and that DuckDB lacks.
var macros = map[string]string{
	"timestamp_add": "CREATE MACRO timestamp_add(t, i) AS t + i",
	"timestamp_sub": "CREATE MACRO timestamp_sub(t, i) AS t - i",
}

// typeInspectors matches the statements and functions whose result depends on the type of a column.
var typeInspectors = regexp.MustCompile(`^(describe|summarize|(pg_)?typeof|get_type|vector_type|can_cast_implicitly|cast_to_type|struct_.*)$`)

// A rewriter builds the query of a Statement, and records what that query reads. Each of its rules takes
// tokens and returns DuckDB's SQL for them.
type rewriter struct {
	Statement
	*firstError
	params *parameters

	ctes  map[string]bool // the names of common table expressions, in lower case
	names map[string]bool // every name and keyword in the statement, in lower case
}

// newRewriter returns a rewriter for one statement, which is made of ts.
func newRewriter(ts tokens, params map[string]any, failure *firstError) *rewriter {
	r := &rewriter{
		firstError: failure, params: &parameters{firstError: failure, values: params},
		ctes: map[string]bool{}, names: map[string]bool{},
	}
	r.collectNames(ts)
	ts.walk(r.collectCTE)
	return r
}

// finish returns the statement whose query is sql. effect is nil if the statement changes nothing.
func (r *rewriter) finish(sql string, effect *Effect) *Statement {
	r.SQL, r.Effect, r.Variables = sql, effect, r.params.variables
	return &r.Statement
}

// collectNames records every name in the statement, and what the use of certain names implies.
func (r *rewriter) collectNames(ts tokens) {
	ts.walk(func(ts tokens, i int) {
		if ts[i].isName() {
			r.names[strings.ToLower(ts[i].text)] = true
		}
	})
	for _, column := range []string{connector.FileColumn, connector.LineColumn} {
		if r.names[column] {
			r.VirtualColumns = append(r.VirtualColumns, column)
		}
	}
	for name := range r.names {
		r.InspectsTypes = r.InspectsTypes || typeInspectors.MatchString(name)
	}
	for function, definition := range macros {
		if r.names[function] {
			r.Macros = append(r.Macros, definition)
		}
	}
}

// collectCTE records ts[i] if it is the name of a common table expression, which is defined as
//
//	name [(columns)] [USING KEY (columns)] AS [[NOT] MATERIALIZED] (query)
func (r *rewriter) collectCTE(ts tokens, i int) {
	if !ts[i].isName() || !ts.at(i-1).is("WITH", "RECURSIVE", ",") {
		return
	}
	if ts[i-1].is(",") && ts.at(i+1).is("AS") && ts[:i].index("WINDOW") >= 0 { // WINDOW a AS (…), b AS (…) looks like a list of CTEs.
		return
	}
	rest := ts[i+1:]
	if rest.at(0).isParens() {
		rest = rest[1:]
	}
	if rest.consume("USING", "KEY") && len(rest) > 0 {
		rest = rest[1:]
	}
	if rest.consume("AS") && (rest.consume("MATERIALIZED") || rest.consume("NOT", "MATERIALIZED") || rest.at(0).isParens()) {
		r.ctes[strings.ToLower(ts[i].text)] = true
		if body := rest.at(0).inner; body != nil {
			r.requireQuery(body)
		}
	}
}

// queryKeywords are the keywords that can start a query.
var queryKeywords = []string{"SELECT", "FROM", "WITH", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "DESCRIBE", "SUMMARIZE"}

// requireQuery fails unless ts is a query, with or without a WITH clause.
func (r *rewriter) requireQuery(ts tokens) {
	_, ts = ts.cutWith()
	switch first := ts.at(0); {
	case first.isParens():
		r.requireQuery(first.inner)
	case len(ts) == 0:
		r.fail("a query is missing")
	case !first.is(queryKeywords...):
		r.fail("%s cannot start a query; a statement is a query, CREATE TABLE … AS, INSERT, UPDATE, DELETE, ALTER TABLE or DROP TABLE", strings.ToUpper(first.text))
	}
}

// cutWith splits a leading WITH clause, if there is one, from what follows it.
func (ts tokens) cutWith() (with, rest tokens) {
	if ts.at(0).is("WITH") {
		for i := range ts {
			if ts[i].isParens() && ts.at(i-1).is("AS", "MATERIALIZED") && !ts.at(i+1).is(",") {
				return ts[:i+1], ts[i+1:]
			}
		}
	}
	return nil, ts
}

func invalid(format string, args ...any) error {
	return connector.Errorf(connector.ErrInvalid, format, args...)
}

// A firstError keeps the first error that is reported to it. Parsing continues after an
// error and its output is discarded, so the rules need not return errors.
type firstError struct{ err error }

// fail records an error that matches [connector.ErrInvalid].
func (f *firstError) fail(format string, args ...any) { f.record(invalid(format, args...)) }

// refuse records that a clause of DuckDB's SQL is not supported, and what to do without it.
func (f *firstError) refuse(clause, advice string) {
	f.record(connector.Errorf(connector.ErrUnsupported, "%s is not supported; %s", clause, advice))
}

// record keeps err, which may be nil, unless there is an earlier error.
func (f *firstError) record(err error) {
	if f.err == nil {
		f.err = err
	}
}
