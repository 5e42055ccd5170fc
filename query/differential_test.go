package query_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/query"
)

// This file runs generated queries through package query, and through DuckDB reading the
// same files with its own readers, and requires the same rows from both.

// A leafType is a scalar type, and the values that the files have for it.
type leafType struct {
	name, sql string
	values    []string
	inText    bool // both readers infer it from CSV and JSON
	summable  bool // its sum does not depend on the order of the rows
}

var leafTypes = []leafType{
	{"int", "BIGINT", []string{"-9007199254740993", "-7", "0", "99", "853", "1000"}, true, true},
	{"small", "SMALLINT", []string{"-32768", "2", "10", "32767"}, false, true},
	{"unsigned", "UBIGINT", []string{"0", "9", "9223372036854775808", "18446744073709551615"}, false, true},
	{"ratio", "DOUBLE", []string{"-2.5", "0.25", "9.5", "10.25"}, true, true},
	{"odd", "DOUBLE", []string{"-inf", "0", "5e-324", "1e300", "inf", "nan"}, false, false},
	{"single", "FLOAT", []string{"-0.5", "2", "10.75"}, false, true},
	{"price", "DECIMAL(9, 2)", []string{"-0.75", "1.10", "9.99", "10.00"}, false, true},
	{"wide", "DECIMAL(30, 3)", []string{"-100000000000000000000.001", "0", "100000000000000000000.002"}, false, true},
	{"flag", "BOOLEAN", []string{"false", "true"}, true, false},
	{"word", "VARCHAR", []string{"", "A", "a", `a "b", \c`, "a string too long to be inlined", "null", "é"}, true, false},
	{"bytes", "BLOB", []string{"", `\x00`, `a\xFF`}, false, false},
	{"day", "DATE", []string{"1969-12-31", "2024-02-29", "9999-12-31"}, true, false},
	{"clock", "TIME", []string{"00:00:01", "09:45:00", "23:59:59"}, true, false},
	{"local", "TIMESTAMP", []string{"1969-12-31 23:59:59.5", "2024-03-01 00:00:00.000001", "2024-03-01 12:00:00.25"}, true, false},
	{"instant", "TIMESTAMPTZ", []string{"1900-01-01 00:00:00Z", "2024-03-01 12:00:00+05:30", "2024-03-01 12:00:00Z"}, false, false},
	{"nanos", "TIMESTAMP_NS", []string{"2024-03-01 00:00:00.000000001", "2024-03-01 00:00:00.000000002"}, false, false},
}

func (l leafType) constant(r *rand.Rand) string {
	return fmt.Sprintf("'%s'::%s", pick(r, l.values), l.sql)
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// A rowMaker writes the SQL for the columns of a table, as functions of the row's number n.
type rowMaker struct {
	types []leafType // of the fields of a struct
	salt  int        // makes each choice independent of the others
}

func (m *rowMaker) choice(among int) string {
	m.salt++
	return fmt.Sprintf("(hash(n, %d) %% %d)::INT", m.salt, among)
}

func (m *rowMaker) orNull(value string) string {
	return fmt.Sprintf("CASE WHEN %s > 0 THEN %s END", m.choice(6), value)
}

// leaf gives the second row group only the first value, so that statistics can rule it out.
func (m *rowMaker) leaf(l leafType) string {
	return m.orNull(fmt.Sprintf("['%s'][CASE WHEN n // 2048 = 1 THEN 0 ELSE %s END + 1]::%s", strings.Join(l.values, "', '"), m.choice(len(l.values)), l.sql))
}

// record returns a struct with a field of each type, and some more.
func (m *rowMaker) record(more ...string) string {
	for _, l := range m.types {
		more = append(more, fmt.Sprintf("%q: %s", l.name, m.leaf(l)))
	}
	return m.orNull("{" + strings.Join(more, ", ") + "}")
}

// list returns one with none to two elements.
func (m *rowMaker) list(element func() string) string {
	return m.orNull(fmt.Sprintf("[%s, %s][:%s]", element(), element(), m.choice(3)))
}

// A layout is a kind of table for both engines to read.
type layout struct {
	name, table, reader string // as Berth and as DuckDB name it; %s is the root
	text, nested, maps  bool
	write               []string // statements that write the table rows
}

var layouts = []layout{
	{name: "parquet", table: "'t.parquet'", reader: "read_parquet('%s/t.parquet')", nested: true, maps: true,
		write: []string{"COPY rows TO '%s/t.parquet' (ROW_GROUP_SIZE 2048)"}},
	{name: "folder", table: "'parts/*.parquet'", reader: "read_parquet('%s/parts/*.parquet', union_by_name = true)", nested: true, maps: true,
		write: []string{
			"COPY (FROM rows WHERE id < 3000) TO '%s/parts/a.parquet' (ROW_GROUP_SIZE 2048)",
			"COPY (SELECT * REPLACE (CASE WHEN s IS NOT NULL THEN {word: s.word, int: s.int} END AS s) FROM rows WHERE id >= 3000) TO '%s/parts/b.parquet'",
		}},
	{name: "jsonl", table: "'t.jsonl'", reader: "read_json('%s/t.jsonl')", text: true, nested: true,
		write: []string{"COPY rows TO '%s/t.jsonl'"}},
	{name: "csv", table: "'t.csv'", reader: "read_csv('%s/t.csv', allow_quoted_nulls = false)", text: true,
		write: []string{"COPY rows TO '%s/t.csv'"}},
}

// hasField reports whether its structs have a field of a type. In a JSON object, DuckDB
// parses times and timestamps, and Berth keeps them as strings.
func (l layout) hasField(leaf leafType) bool {
	return !l.text || leaf.inText && leaf.sql != "TIME" && leaf.sql != "TIMESTAMP"
}

// A comparison is one table, as both engines see it, and a source of random queries over it.
type comparison struct {
	*fixture
	layout
	db         *sql.DB
	r          *rand.Rand
	types      []leafType
	leafPaths  []string // format strings that turn the name of a leaf into an expression
	containers []string // the structs, lists and maps
}

func newComparison(t *testing.T, l layout, seed uint64) *comparison {
	c := &comparison{layout: l, r: rand.New(rand.NewPCG(seed, 1)), leafPaths: []string{"%q"}}
	c.fixture = newFixture(t, map[string]local.Table{"out": {Path: "out.parquet"}}, nil)
	c.types = slices.DeleteFunc(slices.Clone(leafTypes), func(leaf leafType) bool { return l.text && !leaf.inText })
	fields := slices.DeleteFunc(slices.Clone(c.types), func(leaf leafType) bool { return !l.hasField(leaf) })
	m, columns := &rowMaker{types: fields}, []string{"n AS id"}
	for _, leaf := range c.types {
		columns = append(columns, fmt.Sprintf("%s AS %q", m.leaf(leaf), leaf.name))
	}
	if l.nested {
		numbers := func() string { return m.list(func() string { return m.leaf(c.types[0]) }) }
		columns = append(columns, m.record("deep: "+m.record(), "grid: "+m.list(numbers))+" AS s", m.list(func() string { return m.record() })+" AS items")
		c.leafPaths = append(c.leafPaths, "s.%q", "s.deep.%q", "items[1].%q", "items[-1].%q")
		c.containers = []string{"s", "s.deep", "s.grid", "s.grid[1]", "items", "items[2]"}
	}
	if l.maps {
		columns = append(columns, m.orNull(fmt.Sprintf("map(['a', 'b'][:n %% 3], [%s, %s][:n %% 3])", m.record(), m.record()))+" AS m")
		c.leafPaths, c.containers = append(c.leafPaths, "m['b'].%q"), append(c.containers, "m", "m['a']", "map_keys(m)")
	}
	var err error
	if c.db, err = sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.db.Close() })
	if err := os.Mkdir(filepath.Join(c.Root(), "parts"), 0o777); err != nil {
		t.Fatal(err)
	}
	c.exec("SET GLOBAL TimeZone = 'UTC'; CREATE TABLE rows AS SELECT " + strings.Join(columns, ", ") + " FROM range(4500) t(n)")
	for _, statement := range l.write {
		c.exec(fmt.Sprintf(statement, c.Root()))
	}
	// DuckDB reads all of the file first, because its own pruning loses NaN.
	c.exec("CREATE TABLE reference AS FROM " + fmt.Sprintf(l.reader, c.Root()))
	return c
}

func (c *comparison) exec(statement string) {
	c.t.Helper()
	if _, err := c.db.Exec(statement); err != nil {
		c.t.Fatalf("%.300s: %v", statement, err)
	}
}

// leaf returns an expression of some type, at a random depth under a table's alias.
func (c *comparison) leaf(alias string, l leafType) string {
	path := c.leafPaths[0]
	if c.r.IntN(3) > 0 && c.hasField(l) {
		path = pick(c.r, c.leafPaths)
	}
	return alias + "." + fmt.Sprintf(path, l.name)
}

func (c *comparison) value(alias string) string {
	if len(c.containers) > 0 && c.r.IntN(4) == 0 {
		whole := pick(c.r, c.containers)
		if function, argument, isCall := strings.Cut(whole, "("); isCall {
			return function + "(" + alias + "." + argument
		}
		return alias + "." + whole
	}
	return c.leaf(alias, pick(c.r, c.types))
}

func (c *comparison) condition(alias string, depth int) string {
	if depth > 0 {
		return fmt.Sprintf("%s(%s %s %s)", pick(c.r, []string{"", "", "NOT "}),
			c.condition(alias, c.r.IntN(depth)), pick(c.r, []string{"AND", "OR"}), c.condition(alias, depth-1))
	}
	l := pick(c.r, c.types)
	switch c.r.IntN(7) {
	case 0:
		return c.value(alias) + pick(c.r, []string{" IS NULL", " IS NOT NULL"})
	case 1:
		return fmt.Sprintf("%s IN (%s, %s)", c.leaf(alias, l), l.constant(c.r), l.constant(c.r))
	case 2:
		return fmt.Sprintf("%s.id %s %d", alias, pick(c.r, []string{"<", ">="}), c.r.IntN(4500))
	case 3:
		return c.leaf(alias, l) + " <= " + c.leaf(alias, l)
	}
	return c.leaf(alias, l) + pick(c.r, []string{" = ", " <> ", " < ", " >= ", " IS DISTINCT FROM "}) + l.constant(c.r)
}

// query returns a random one over the table TABLE, whose columns are c1, c2 and c3.
func (c *comparison) query() string {
	l, where := pick(c.r, c.types), c.condition("a", c.r.IntN(3))
	switch c.r.IntN(6) {
	case 0:
		aggregate := pick(c.r, []string{"min(%s)", "max(%s)", "count(%s)", "count(DISTINCT %s)", "arg_max(%s, a.id)"})
		if l.summable && c.r.IntN(2) == 0 {
			aggregate = "sum(%s)"
		}
		return fmt.Sprintf("SELECT %s AS c1, %s AS c2, count(*) AS c3 FROM TABLE a WHERE %s GROUP BY 1", c.value("a"), fmt.Sprintf(aggregate, c.leaf("a", l)), where)
	case 1:
		return fmt.Sprintf("SELECT a.id AS c1, b.id AS c2, %s AS c3 FROM TABLE a %s JOIN (FROM TABLE WHERE id %% 400 = 1) b ON %s = %s AND %s WHERE %s",
			c.leaf("b", pick(c.r, c.types)), pick(c.r, []string{"INNER", "LEFT", "FULL"}), c.leaf("a", l), c.leaf("b", l), c.condition("b", 0), where)
	case 2:
		order := c.value("a") + pick(c.r, []string{"", " DESC", " NULLS FIRST"}) + ", a.id"
		return fmt.Sprintf("SELECT a.id AS c1, %s AS c2, row_number() OVER (ORDER BY %s) AS c3 FROM TABLE a WHERE %s ORDER BY %[2]s LIMIT 40", c.value("a"), order, where)
	case 3:
		if c.nested && c.hasField(l) {
			return fmt.Sprintf("SELECT a.id AS c1, item.%q AS c2, a.s->>'word' AS c3 FROM TABLE a, unnest(a.items) u(item) WHERE %s", l.name, where)
		}
	}
	return fmt.Sprintf("SELECT a.id AS c1, %s AS c2, %s AS c3 FROM TABLE a WHERE %s", c.value("a"), c.value("a"), where)
}

// digest returns a query whose one value stands for all the rows of another.
func digest(rows string) string {
	return "SELECT count(*) || ' rows, ' || coalesce(sum(hash(q::VARCHAR)), 0) FROM (" + rows + ") q"
}

func (c *comparison) ask(statement string) (answer string) {
	c.t.Helper()
	if err := c.db.QueryRow(statement).Scan(&answer); err != nil {
		c.t.Fatalf("%s: %v", statement, err)
	}
	return answer
}

// agree compares the rows of a query. If stored, Berth's go by way of a Parquet file.
func (c *comparison) agree(template string, stored bool) {
	c.t.Helper()
	want, program := c.ask(digest(strings.ReplaceAll(template, "TABLE", "reference"))), strings.ReplaceAll(template, "TABLE", c.table)
	var got string
	if stored {
		c.apply("FROM (" + program + ") |> EFFECT STORE local.out")
		got = c.ask(digest(fmt.Sprintf("FROM read_parquet('%s/out.parquet')", c.Root())))
	} else {
		rows, err := query.Read(c.t.Context(), digest(program), c.opts)
		if err != nil {
			c.t.Fatalf("%s: %v", program, err)
		}
		for got, err = range connector.Rows[string](rows) {
			if err != nil {
				c.t.Fatalf("%s: %v", program, err)
			}
		}
	}
	if got != want {
		c.t.Errorf("%s\n got %s\nwant %s", program, got, want)
	}
}

func TestGeneratedQueriesAgreeWithDuckDB(t *testing.T) {
	const queries = 30
	for seed, l := range layouts {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			c := newComparison(t, l, uint64(seed))
			c.agree("FROM TABLE", false)
			for i := range queries {
				c.agree(c.query(), i%5 == 0)
			}
		})
	}
}
