package query_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/query"
)

// changedRows are the first rows of the table that the statements change. Without their id, many are equal.
const changedRows = `SELECT (%s)::BIGINT AS id, nullif(r %% 4, 3) AS n, ['a', 'A', 'b', NULL, 'it''s, "x"'][r %% 5 + 1] AS s,
	['0', '-0.0', 'nan', '1.5', NULL, '-2'][r %% 6 + 1]::DOUBLE AS f, (nullif(r %% 3, 1) * 1.25)::DECIMAL(12, 2) AS d,
	DATE '2024-02-28' + nullif(r %% 4, 2)::INT AS day FROM range(36) x(r)`

// A statementMaker writes random statements that mean the same in DuckDB and in Berth: none of them rounds a
// value, gives a row two values, or repeats a key.
type statementMaker struct {
	*rand.Rand
	hasKey bool
	nextID int
}

func (m *statementMaker) oneOf(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *statementMaker) condition() string {
	term := func() string {
		return m.oneOf(
			fmt.Sprint("t.id = ", m.IntN(12)), fmt.Sprint("t.id % 5 = ", m.IntN(5)), "t.id BETWEEN 3 AND 9", "t.n IN (1, 2)", "t.n NOT IN (0, NULL)", "t.n IS NULL",
			"t.n IS DISTINCT FROM 1", "t.s = 'a'", "t.s COLLATE NOCASE = 'a'", "t.s LIKE 'a%'", "t.s NOT LIKE '_'", "t.s ILIKE 'A%'", "t.s > 'a'", "t.f = 0", "t.f > 1",
			"t.f::VARCHAR = '-0.0'", "isnan(t.f)", "t.d >= 2.5", "t.d > t.n", "t.day = '2024-02-29'", "day(t.day) = 28", "t.n > (SELECT avg(n) FROM t)",
			"t.id IN (SELECT max(id) FROM t GROUP BY n)", "EXISTS (FROM t u WHERE u.id = t.id + 1 AND u.s = 'b')",
		)
	}
	return m.oneOf(term(), term()+" AND "+term(), term()+" OR "+term(), "NOT ("+term()+") AND "+term())
}

func (m *statementMaker) assignments(extra ...string) string {
	items := []string{
		"n = " + m.oneOf(append(extra, "1", "NULL", "t.n + 1", "t.id % 3", "'2'", "(SELECT count(*) FROM t u WHERE u.n < t.n)")...),
		"s = " + m.oneOf("'a'", "NULL", "upper(t.s)", "t.s || t.n", "t.f::VARCHAR", "t.day", "(SELECT min(s) FROM t)"),
		// No zero replaces a zero, because DuckDB's own UPDATE would keep the sign of the old one.
		"f = " + m.oneOf("2", "'nan'::DOUBLE", "t.f + 1", "t.n / 2 + 1", "if(t.f <> 0, '-0.0'::DOUBLE, 3)", "if(t.f > 1, 0, NULL)"),
		"d = " + m.oneOf("2.5", "t.d + 0.25", "t.n", "coalesce(t.d, 0)"),
		"day = " + m.oneOf("'2024-02-29'", "NULL", "t.day + 1"),
	}
	m.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return strings.Join(items[:1+m.IntN(3)], ", ")
}

// newID returns an id that no row has had.
func (m *statementMaker) newID() int {
	m.nextID++
	return 100 + m.nextID
}

func (m *statementMaker) statement() string {
	proposed := fmt.Sprintf("(id, n, s) VALUES (%d, 7, 'a'), (%d, NULL, 'b'), (%d, 1, NULL)", m.IntN(18), 18+m.IntN(18), m.newID())
	// One row of NULLs gives batches whose columns are all NULL.
	proposed = m.oneOf(proposed, fmt.Sprintf("(id, n, s, f, d, day) VALUES (%d, NULL, NULL, NULL, NULL, NULL)", []int{m.IntN(36), m.newID()}[m.IntN(2)]))
	switch kind := m.IntN(12); {
	case kind < 4:
		return "UPDATE t SET " + m.assignments() + m.oneOf(" WHERE "+m.condition(), " WHERE "+m.condition(), "")
	case kind == 4:
		return "WITH o AS (SELECT n, count(*) AS c FROM t GROUP BY n) UPDATE t SET " + m.assignments("o.c") + " FROM o WHERE o.n = t.n AND (" + m.condition() + ")"
	case kind == 5:
		return fmt.Sprintf("DELETE FROM t WHERE (%s) AND %s", m.condition(), m.oneOf("t.id < 5", "t.id % 4 = 1", "t.n = 2"))
	case kind == 6:
		return "DELETE FROM t USING range(3) x(r) WHERE r <= t.n AND t.id % 6 = 2 AND (" + m.condition() + ")"
	case kind == 7 && m.IntN(2) == 0:
		return fmt.Sprintf("INSERT INTO t VALUES (%d, NULL, NULL, NULL, NULL, NULL)", m.newID())
	case kind == 7 || !m.hasKey:
		return fmt.Sprintf("INSERT INTO t SELECT %d, max(n), min(s), 1.5, max(d), max(day) FROM t WHERE %s", m.newID(), m.condition())
	case kind == 8:
		return m.oneOf("INSERT OR IGNORE INTO t "+proposed, "INSERT OR REPLACE INTO t "+proposed, "INSERT INTO t "+proposed+" ON CONFLICT (id) DO NOTHING")
	}
	set := m.oneOf("n = n + excluded.n", "s = excluded.s, n = excluded.n", "d = excluded.d, s = s || excluded.s", "day = '2024-03-01'")
	return "INSERT INTO t " + proposed + " ON CONFLICT DO UPDATE SET " + set + m.oneOf("", " WHERE t.n < excluded.n", " WHERE f > 0")
}

// program returns one statement, or a transaction of several.
func (m *statementMaker) program() string {
	statements := make([]string, 1+m.IntN(4))
	for i := range statements {
		statements[i] = m.statement()
	}
	if len(statements) == 1 {
		return statements[0]
	}
	return transaction(statements...)
}

func TestStatementsChangeTheSameRowsAsDuckDB(t *testing.T) {
	programs := 8
	if testing.Short() {
		programs = 3
	}
	seed := uint64(0)
	for _, storage := range []string{"t.csv", "t.parquet", "folder/", "iceberg", "duckdb"} {
		for _, key := range [][]string{nil, {"id"}} {
			seed++
			maker := &statementMaker{Rand: rand.New(rand.NewPCG(seed, 1)), hasKey: key != nil}
			t.Run(fmt.Sprint(strings.TrimSuffix(storage, "/"), key), func(t *testing.T) {
				t.Parallel()
				compareWithDuckDB(t, storage, key, maker, programs)
			})
		}
	}
}

func compareWithDuckDB(t *testing.T, storage string, key []string, maker *statementMaker, programs int) {
	table := local.Table{Path: storage, Key: key}
	if storage == "iceberg" {
		table.Format = storage
	}
	p := newFixture(t, map[string]local.Table{"t": table}, nil)
	p.opts.Run.Allocator = dirtyAllocator{p.opts.Run.Allocator}
	if storage == "duckdb" {
		p.useDuckDB(map[string]duckdb.Table{"t": {Key: key}})
	}
	reference, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false&threads=1")
	if err != nil {
		t.Fatal(err)
	}
	defer reference.Close()
	rows, constraint := fmt.Sprintf(changedRows, "r % 12"), ""
	if key != nil {
		rows, constraint = fmt.Sprintf(changedRows, "r"), "PRIMARY KEY"
	}
	if _, err := reference.Exec("CREATE TABLE t (id BIGINT " + constraint + ", n BIGINT, s VARCHAR, f DOUBLE, d DECIMAL(12, 2), day DATE)"); err != nil {
		t.Fatal(err)
	}
	// Two inserts give a folder or an Iceberg table two files.
	all := []string{"INSERT INTO t FROM (" + rows + ") WHERE id % 2 = 0", "INSERT INTO t FROM (" + rows + ") WHERE id % 2 = 1"}
	for range programs {
		all = append(all, maker.program())
	}
	const content = "SELECT string_agg(t::VARCHAR, chr(10) ORDER BY t::VARCHAR) AS content FROM t"
	for _, program := range all {
		var want string
		if _, err := reference.Exec(program); err != nil {
			t.Fatalf("DuckDB: %s: %v", program, err)
		}
		if err := reference.QueryRow(content).Scan(&want); err != nil {
			t.Fatal(err)
		}
		p.applyToTarget(program)
		got, err := p.try(content)
		if diff := cmp.Diff(strings.Split("content; "+want, "\n"), strings.Split(got, "\n")); diff != "" || err != nil {
			t.Fatalf("after %s: %v\n%s", program, err, diff)
		}
	}
}

// useDuckDB makes a new database the only connection, and returns the path of its file.
func (p *fixture) useDuckDB(tables map[string]duckdb.Table) string {
	path := filepath.Join(p.t.TempDir(), "test.duckdb")
	conn, err := duckdb.Open(duckdb.Config{Name: "db", Path: path, Tables: tables})
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { conn.Close() })
	p.opts.Connections = connector.Connections{"db": conn}
	return path
}

// applyToTarget is like apply, for a fixture with one connection of any kind.
func (p *fixture) applyToTarget(program string) {
	p.t.Helper()
	plan, err := query.Preview(p.t.Context(), program, p.opts)
	for _, conn := range p.opts.Connections {
		if err == nil {
			_, err = conn.(effects.Applier).Apply(p.t.Context(), plan)
		}
	}
	if err != nil {
		p.t.Fatalf("%s: %v", program, err)
	}
}

func TestWhatADatabaseChangesByItselfIsNotRead(t *testing.T) {
	p := newFixture(t, nil, nil)
	db, err := sql.Open("duckdb", p.useDuckDB(nil)+"?autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.Exec(`CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT DEFAULT 5, twice BIGINT AS (n * 2)); INSERT INTO t VALUES (1, 1);
		CREATE VIEW v AS FROM t; CREATE TABLE copy (n BIGINT)`)
	if db.Close(); err != nil {
		t.Fatal(err)
	}
	p.refuses(transaction("DELETE FROM t", "INSERT INTO copy SELECT n FROM v"), connector.ErrUnsupported, "it is a view")
	p.refuses(transaction("INSERT INTO t (id) VALUES (2)", "INSERT INTO copy SELECT n FROM t"), connector.ErrUnsupported, `the column "n"`)
	p.refuses(transaction("INSERT INTO t (id) VALUES (2)", "DELETE FROM t WHERE n = 5", "INSERT INTO copy SELECT id FROM t"), connector.ErrUnsupported, `the column "n"`)
	p.refuses(transaction("UPDATE t SET n = 2", "INSERT INTO copy SELECT twice FROM t"), connector.ErrUnsupported, `the column "twice"`)
	p.refuses("INSERT INTO t (id) VALUES (1) ON CONFLICT DO UPDATE SET n = excluded.n", connector.ErrUnsupported, "excluded.n")
	p.applyToTarget(transaction("UPDATE db.main.t SET n = n + 1", "UPDATE t SET n = n * 10", "INSERT INTO copy SELECT n FROM db.main.t"))
	p.want("FROM t, copy", "id,n,twice,n_1; 1,20,40,20")
}

func TestASerialKeyAndAUniqueColumn(t *testing.T) {
	p := newFixture(t, nil, nil)
	db, err := sql.Open("duckdb", p.useDuckDB(nil)+"?autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.Exec("CREATE SEQUENCE ids; CREATE TABLE users (id BIGINT PRIMARY KEY DEFAULT nextval('ids'), email TEXT UNIQUE, n BIGINT)")
	if db.Close(); err != nil {
		t.Fatal(err)
	}
	p.applyToTarget("INSERT INTO users (email, n) VALUES ('a', 1)")
	p.applyToTarget("INSERT INTO users BY NAME SELECT 'b' AS email, 1 AS n")
	p.applyToTarget("INSERT INTO users (email, n) VALUES ('a', 9), ('c', 3) ON CONFLICT (email) DO NOTHING")
	p.applyToTarget("INSERT INTO users (email, n) VALUES ('b', 2), ('d', 4) ON CONFLICT (email) DO UPDATE SET n = excluded.n")
	p.want("SELECT email, n FROM users ORDER BY id", "email,n; a,1; b,2; c,3; d,4")
	p.refuses("INSERT OR IGNORE INTO users (email) VALUES ('a')", connector.ErrInvalid, `"id" of its key`)
	if notes := p.prepare("INSERT OR IGNORE INTO users VALUES (9, 'a', 1)").Notes(); len(notes) != 1 || !strings.Contains(notes[0], "ON CONFLICT (email)") {
		t.Errorf("got the notes %q", notes)
	}
}
