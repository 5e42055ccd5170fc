// Package syntax rewrites a program into one DuckDB query, and says what that
// reads and what is to become of its rows. It evaluates nothing, and leaves to
// DuckDB all the SQL that it need not change.
package syntax

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A Program is a query, and all that must be in place before DuckDB can run it.
type Program struct {
	SQL       string
	Sources   []Source   // one for each mention; SQL calls them by [SourceName]
	Variables []Variable // the parameters
	Tasks     []string   // what INFER calls; SQL calls them by [TaskName]
	Macros    []string   // statements that define the functions which DuckDB lacks
	Effect    *Effect    // nil if the rows are the result

	// Virtual are those of the columns _file and _line that the program names.
	Virtual []string

	Guarded bool // SQL reads [ColumnsVariable]

	// InspectsTypes says that SQL may depend on the type of a column in a way that
	// its plan does not show, because DuckDB works out typeof(x) while it binds.
	InspectsTypes bool
}

// SourceName returns the name of the view through which SQL reads a source.
func SourceName(i int) string { return fmt.Sprintf("berth_source_%d", i) }

// TaskName returns the name of the function through which SQL calls a task.
func TaskName(i int) string { return fmt.Sprintf("berth_task_%d", i) }

// macros define the functions that programs have beyond DuckDB's.
var macros = map[string]string{
	"timestamp_add": "CREATE MACRO timestamp_add(t, i) AS t + i",
	"timestamp_sub": "CREATE MACRO timestamp_sub(t, i) AS t - i",
}

// typeInspectors match the statements and functions whose result is made from the type of a column.
var typeInspectors = regexp.MustCompile(`^(describe|summarize|(pg_)?typeof|get_type|vector_type|can_cast_implicitly|cast_to_type|struct_.*)$`)

// A parser keeps its first error and goes on, so that its methods can return SQL.
type parser struct {
	Program
	params map[string]any
	ctes   map[string]bool // in lower case
	names  map[string]bool // all in the program, likewise
	err    error
}

// Parse rewrites a program, given the values of its parameters.
func Parse(program string, params map[string]any) (*Program, error) {
	ts, err := lex(program)
	if err != nil {
		return nil, err
	}
	p := &parser{params: params, ctes: map[string]bool{}, names: map[string]bool{}}
	ts.walk(func(ts tokens, i int) {
		if ts[i].isName() {
			p.names[strings.ToLower(ts[i].text)] = true
		}
	})
	ts.walk(p.noteCTE)
	for _, column := range []string{connector.FileColumn, connector.LineColumn} {
		if p.names[column] {
			p.Virtual = append(p.Virtual, column)
		}
	}
	for name := range p.names {
		p.InspectsTypes = p.InspectsTypes || typeInspectors.MatchString(name)
	}
	for function, definition := range macros {
		if p.names[function] {
			p.Macros = append(p.Macros, definition)
		}
	}
	p.SQL = p.statement(ts)
	return &p.Program, p.err
}

// noteCTE notes a name that is defined as in "name (columns) AS MATERIALIZED (…)".
func (p *parser) noteCTE(ts tokens, i int) {
	if !ts[i].isName() || !ts.at(i-1).is("WITH", "RECURSIVE", ",") {
		return
	}
	if ts[i-1].is(",") && ts.at(i+1).is("AS") && ts[:i].index("WINDOW") >= 0 { // They are defined in the same words.
		return
	}
	rest := ts[i+1:]
	if rest.at(0).isParens() {
		rest = rest[1:]
	}
	if rest.take("USING", "KEY") && len(rest) > 0 {
		rest = rest[1:]
	}
	if rest.take("AS") && (rest.take("MATERIALIZED") || rest.take("NOT", "MATERIALIZED") || rest.at(0).isParens()) {
		p.ctes[strings.ToLower(ts[i].text)] = true
		if body := rest.at(0).inner; body != nil {
			p.requireQuery(body)
		}
	}
}

var queryStarts = []string{"SELECT", "FROM", "WITH", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "DESCRIBE", "SUMMARIZE"}

// requireQuery refuses any other statement, also after a WITH clause.
func (p *parser) requireQuery(ts tokens) {
	_, ts = ts.cutWith()
	switch first := ts.at(0); {
	case first.isParens():
		p.requireQuery(first.inner)
	case len(ts) == 0:
		p.fail("a query is missing")
	case !first.is(queryStarts...):
		p.fail("%s cannot start a query: a program is a query, CREATE TABLE … AS or INSERT INTO", strings.ToUpper(first.text))
	}
}

// cutWith parts a WITH clause, if there is one, from what follows it.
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

func (p *parser) fail(format string, args ...any) { p.check(invalid(format, args...)) }

func (p *parser) check(err error) {
	if p.err == nil {
		p.err = err
	}
}
