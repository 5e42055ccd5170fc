package query_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/query"
)

// sampleRows has NULLs in each column but id, and the values that filters get wrong.
const sampleRows = `SELECT n AS id, nullif(n % 7, 3) - 2 AS k,
	['a', 'A', 'ab', 'é', '', 'a\x41', 'it''s a string too long to inline', 'a%', NULL][n % 9 + 1] AS s,
	['nan', 'inf', '-inf', '-0.0', '0', '0.1', '9007199254740992', '1e300', NULL, '-2.5', '5e-324'][n % 11 + 1]::DOUBLE AS f,
	(nullif(n % 13, 5) * 0.25 - 1)::DECIMAL(9, 2) AS d, (nullif(n % 5, 1) * -1e20)::DECIMAL(30, 3) AS wide,
	DATE '2024-02-27' + nullif(n % 6, 4)::INT AS day, nullif(n % 3, 2) = 0 AS b,
	TIMESTAMPTZ '2024-03-01 00:00:00Z' + to_hours(nullif(n % 17, 9) * 3) AS instant,
	TIMESTAMP '2024-03-01' + to_microseconds(nullif(n % 4, 3)) AS clock,
	CASE WHEN n % 8 > 0 THEN range(n % 4) END AS list, CASE WHEN n % 10 > 0 THEN {x: n % 3, y: [s]} END AS nested
	FROM range(10000) t(n)`

// An oracle is DuckDB alone, on the same file as its fixture.
type oracle struct {
	*fixture
	db *sql.DB
}

func newOracle(t *testing.T) oracle {
	o := oracle{fixture: newFixture(t, map[string]local.Table{"t": {Path: "t.parquet"}}, nil)}
	var err error
	if o.db, err = sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { o.db.Close() })
	file := filepath.Join(o.Root(), "t.parquet")
	// Its own statistics leave NaN out, so the oracle reads a copy in memory.
	if _, err := o.db.Exec(fmt.Sprintf(`SET GLOBAL TimeZone = 'UTC'; COPY (%s) TO '%s' (ROW_GROUP_SIZE 2048);
		CREATE SCHEMA local; CREATE TABLE local.t AS FROM '%[2]s'`, sampleRows, file)); err != nil {
		t.Fatal(err)
	}
	return o
}

// agree compares the rows of a query, in any order.
func (o oracle) agree(sql string) {
	o.t.Helper()
	sql = "SELECT count(*) || ' ' || coalesce(sum(hash(q::VARCHAR)), 0) AS digest FROM (" + sql + ") q"
	var want string
	if err := o.db.QueryRow(sql).Scan(&want); err != nil {
		o.t.Fatalf("%s: %v", sql, err)
	}
	o.want(sql, "digest; "+want)
}

func TestSameAsDuckDB(t *testing.T) {
	o := newOracle(t)
	for _, sql := range []string{
		"FROM local.t",
		"SELECT a.id, b.id FROM local.t a JOIN local.t b ON a.id = b.id + 1 WHERE a.k = 1 AND b.s = 'ab'",
		"SELECT a.id, b.k FROM local.t a LEFT JOIN local.t b ON a.id = b.id AND b.k > 1 AND a.b WHERE b.id IS NULL",
		"SELECT a.id, b.id FROM local.t a FULL JOIN (FROM local.t WHERE id < 50) b ON a.id = b.id AND a.k = 0 WHERE a.id < 9 OR a.id IS NULL",
		"SELECT a.id FROM (local.t a ANTI JOIN local.t b ON a.id = b.id + 5 AND b.k < 0), range(2)",
		"SELECT id FROM local.t WHERE k NOT IN (SELECT k FROM local.t WHERE id < 3)",
		"SELECT id FROM local.t WHERE k NOT IN (SELECT k FROM local.t WHERE id < 4)",
		"SELECT id, k IN (SELECT k FROM local.t WHERE id BETWEEN 2 AND 3) AS c FROM local.t WHERE k = 0",
		"SELECT id, (SELECT count(*) FROM local.t i WHERE i.k = o.k AND i.id < 20) AS c FROM local.t o WHERE id > 9990",
		"SELECT id FROM local.t o WHERE NOT EXISTS (FROM local.t i WHERE i.id = o.id * 2 AND i.b)",
		"WITH c AS (FROM local.t) SELECT id FROM c WHERE id < 5 UNION ALL SELECT id FROM c WHERE k = 2",
		"WITH c AS NOT MATERIALIZED (FROM local.t) SELECT id FROM c WHERE id < 5 UNION ALL SELECT id FROM c",
		"WITH c AS NOT MATERIALIZED (FROM local.t) SELECT id FROM c WHERE k = 0 EXCEPT SELECT id FROM c WHERE id > 70",
		"WITH RECURSIVE r(n) AS (SELECT 1::BIGINT UNION ALL SELECT id * 2 FROM r JOIN local.t ON id = n WHERE id < 900) FROM r",
		"FROM (SELECT id, k, row_number() OVER (ORDER BY id) n FROM local.t) WHERE k = 1 AND n < 99",
		"SELECT sum(k) OVER a, sum(k) OVER c FROM local.t WINDOW a AS (PARTITION BY s), c AS (ORDER BY id)",
		"FROM (FROM local.t ORDER BY id LIMIT 20) WHERE k = 1",
		"SELECT id FROM local.t WHERE id IN (1, 5000, 9) AND b ORDER BY d LIMIT 3",
		"SELECT k, s, sum(d), max(instant), count(f) FROM local.t GROUP BY ROLLUP (k, s) HAVING k IS NULL OR k > 2",
		"SELECT id FROM local.t WHERE s COLLATE NOCASE = 'a' OR s = 'e' COLLATE NOACCENT",
		"SELECT id FROM local.t WHERE s COLLATE de < 'B'",
		"SELECT id, unnest(list), nested->>'x' FROM local.t WHERE len(list) > 1 AND nested.y[1] = 'a'",
		"SELECT id FROM local.t WHERE list = [0, 1] OR nested IS NULL",
		"SELECT extract(year FROM day), trim(BOTH 'a' FROM s), k IS DISTINCT FROM d, E'a\\'b', $$'$$ FROM local.t",
		"SELECT a.id, b.id FROM local.t a ASOF JOIN (FROM local.t WHERE k = 2) b ON a.id >= b.id WHERE b.id > 9000",
	} {
		o.agree(sql)
	}
}

var conditions = strings.Split(`id = 4097; id BETWEEN 2000 AND 2100; id > 9998.5; id < 1e1; id::VARCHAR = '7'; 5 > id; k IN (-1, 2, 4); k IN (1, NULL)
	k IS NULL; k IS DISTINCT FROM 1; k = d; s = 'é'; s > 'a'; s = ''; s = 'a\x41'; s LIKE 'a%'; s ILIKE 'A_'; s IN ('A', 'it''s', 'a%'); s LIKE 'é%'
	f = 0; f > 1e299; f = 'nan'; f < 'inf'; f <> 0.1; f = 9007199254740993; f < -0.0; f IN (0, -2.5); f >= 5e-324; f = 0.1::FLOAT
	d = -0.75; d > 0.251; d <= 1; d = 0.5e0; wide < -2e20::DECIMAL(30, 3); wide = 0; b; b IS NOT TRUE; b < TRUE
	day = '2024-02-29'; day < 'infinity'; day >= TIMESTAMP '2024-02-28 00:00:01'; year(day) = 2024; instant > '2024-03-01 12:00:00+05:30'
	instant::DATE = '2024-03-02'; instant <= DATE '2024-03-02'; clock = '2024-03-01 00:00:00.000001'; clock > TIMESTAMPTZ '2024-03-01 01:00:00+01'`, ";")

func TestFiltersMeanTheSame(t *testing.T) {
	o, r := newOracle(t), rand.New(rand.NewPCG(1, 2))
	var all, parts []string
	for _, line := range conditions {
		all = append(all, strings.Split(line, "\n")...)
	}
	var random func(depth int) string
	random = func(depth int) string {
		if depth == 0 {
			return "(" + all[r.IntN(len(all))] + ")"
		}
		return []string{"", "NOT "}[r.IntN(2)] + "(" + random(depth-1) + []string{" AND ", " OR "}[r.IntN(2)] + random(r.IntN(depth)) + ")"
	}
	for _, condition := range all {
		parts = append(parts, condition, "NOT ("+condition+")", random(1), random(2))
	}
	for chunk := range slices.Chunk(parts, 12) { // Each mention of the table has its own filter.
		for i, condition := range chunk {
			chunk[i] = fmt.Sprintf("SELECT %d, id FROM local.t WHERE %s", i, condition)
		}
		sql := strings.Join(chunk, "\nUNION ALL ")
		if o.agree(sql); !strings.Contains(o.prepare(sql).Explain(), "  where ") {
			t.Errorf("nothing is pushed in %.80s", sql)
		}
	}
}

func TestWhatReachesTheScan(t *testing.T) {
	o := newOracle(t)
	o.opts.Params = query.Params{"id": "4097"}
	for program, want := range map[string]string{
		"FROM local.t a JOIN local.t b USING (day) WHERE a.k = 1 AND b.s > 'a' |> SELECT 1": "columns  k, day\n  where    k = 1\n\nberth_source_1: local.t\n  columns  s, day\n  where    s > 'a'\n",
		"SELECT k FROM t WHERE k = 1 OR NOT b":                                              "where    k = 1 OR NOT b = TRUE\n",
		"SELECT k FROM t WHERE id IN (1, 5000, 9) ORDER BY d LIMIT 3":                       "where    id IN (1, 5000, 9)\n",
		"FROM t AS x |> EXTEND 1 AS one |> WHERE d < 0.5 |> SELECT x.id, one":               "columns  id, d\n  where    d < 0.50\n",
		"SELECT k FROM t WHERE s COLLATE NOCASE = 'a'":                                      "columns  k, s\n",
	} {
		if got := o.prepare(program).Explain(); !strings.Contains(got, want) || strings.Contains(got, "  where") != strings.Contains(want, "where") {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}

	program := o.prepare("SELECT s FROM t WHERE id = @id")
	rows, err := program.Rows(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for s, err := range connector.Rows[string](rows) {
		if s != "ab" || err != nil {
			t.Errorf("got %q, %v", s, err)
		}
	}
	if stats := rows.Stats(); stats.Rows != 1 || stats.RowGroupsRead != 1 || stats.RowGroupsSkipped != 4 {
		t.Errorf("got %+v", stats)
	}
}

func TestNowIsTheSameInTheFilter(t *testing.T) {
	program := newOracle(t).prepare("SELECT now() FROM t WHERE instant < now() LIMIT 1")
	pushed := regexp.MustCompile(`where +instant < TIMESTAMP '(.*)'`).FindStringSubmatch(program.Explain())
	rows, err := program.Rows(t.Context())
	if err != nil || pushed == nil {
		t.Fatal(err, program.Explain())
	}
	for now, err := range connector.Rows[time.Time](rows) {
		if err != nil || now.UTC().Format(time.RFC3339Nano) != pushed[1] {
			t.Errorf("got %v, %v; the filter has %s", now, err, pushed[1])
		}
	}
}

func TestAFilterOnAFieldStaysWithDuckDB(t *testing.T) {
	p := shop(t)
	p.want("SELECT path FROM local.contents WHERE content.resource = 'log.csv'", "path; log.csv")
	p.want("SELECT path FROM local.contents WHERE content.resource = 'log.csv' OR path = 'x'", "path; log.csv")
}
