package syntax

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
)

func TestTablesAreFound(t *testing.T) {
	for program, want := range map[string]string{
		"SELECT a.b FROM c.t, c.s.u x JOIN (d.v CROSS JOIN 'p.csv') ON t.order = 1, w ORDER BY a.b, c.d": "c|t| c|s.u| d|v| ||p.csv |w|",
		`FROM "my conn"."a ""b""", x: "dir/f.parquet"`:                                                   `my conn|a "b"| ||dir/f.parquet`,
		"WITH a AS (FROM c.t), b(n) AS MATERIALIZED (TABLE c.u) FROM a, b":                               "c|t| c|u|",
		"SELECT extract(year FROM t.d), a IS NOT DISTINCT FROM t.b, 'FROM c.x' /* FROM /* */ c.y */":     "",
		"SELECT DISTINCT 1. FROM c.t WHERE x IN (SELECT [(FROM c.u)])":                                   "c|t| c|u|",
		"WITH x AS (SELECT 1) UNPIVOT c.t ON a, t.b":                                                     "c|t|",
		"FROM LIST_FILES(c, glob => 'a/{{ p }}/*') JOIN glob(@p) ON TRUE, LATERAL unnest(t.l)":           `c|files|a/\[x\]\*/* |files|[x]*`,
	} {
		parsed, err := Parse(program, map[string]any{"p": "[x]*"})
		if err != nil {
			t.Fatalf("%s: %v", program, err)
		}
		var got []string
		for _, s := range parsed[0].Sources {
			got = append(got, fmt.Sprintf("%s|%s|%s", s.Connection, s.Name, s.Path))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", program, got, want)
		}
	}
}

func TestRewrittenSQL(t *testing.T) {
	for program, want := range map[string]string{
		"\ufeffSELECT r\"it's\", `a\"b`, $t$'$t$, x'ff', 1e'\\' -- ;\n;": `SELECT 'it''s', "a""b", '''', x'ff', 1e '\'`,
		"SELECT a::INT->>'k', CURRENT_DATE(), -/**/-1":                   "SELECT a::INT->> 'k', CURRENT_DATE, - -1",
		"SELECT @v":                           "SELECT (getvariable('v 1'))",
		"FROM c.t |> WHERE a OR b |> WHERE c": `SELECT * FROM berth_source_0 AS "t" WHERE ( a OR b) AND ( c)`,
	} {
		parsed, err := Parse(program, map[string]any{"v": "'; --"})
		if err != nil || strings.Join(strings.Fields(parsed[0].SQL), " ") != want {
			t.Errorf("%s: got %+v, %v; want %s", program, parsed, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for program, want := range map[string]string{
		"":                                     "query is missing",
		"SELECT 1;\nSELECT 2":                  "statement 1 (line 1): a query that returns rows must be the whole program",
		"SELECT\n'a":                           "line 2: a quote is never closed",
		"SELECT (1]":                           "] closes nothing",
		"SELECT 1 /*":                          "comment is never closed",
		"SELECT '\x00'":                        "UTF-8",
		strings.Repeat("(", 1000):              "too deeply",
		"INSTALL x":                            "INSTALL cannot start",
		"WITH a AS (DELETE FROM c.t) SELECT 1": "DELETE cannot start",
		"WITH a AS (INSERT INTO t VALUES (1)) SELECT 1":    "INSERT cannot start",
		"CREATE TEMP TABLE c.t AS SELECT 1":                "CREATE takes",
		"CREATE TABLE c.t (a INT)":                         "from a query",
		"FROM c.t |> CREATE TABLE u":                       "needs a connection",
		"FROM c.t |> EFFECT STORE c.u WHERE a":             "should have ended",
		"FROM c.t |> EFFECT STORE c.u |> LIMIT 1":          "can only end",
		"CREATE TABLE c.u AS FROM c.t |> EFFECT STORE c.v": "can only end",
		"FROM c.t |> EFFECT DELETE c.t":                    "needs ID",
		"FROM c.t |> EFFECT COMMAND c.copy":                "only move",
		"FROM c.t |> EFFECT COMMAND c.move TARGET a ID b":  "needs INPUT (destination",
		"FROM c.t |> EFFECT STORE c.files SET (path = a)":  "content = …",
		"FROM c.t |> WHER a":                               `did you mean "WHERE"`,
		"FROM c.t |>":                                      "does not make an operator",
		"FROM read_blob('a')":                              "not a table function",
		"FROM read_csv(['a', 'b'])":                        "one path",
		"FROM read_csv(lower('a'))":                        "constants and parameters",
		"FROM read_csv('a', header = 7)":                   "true or false",
		"FROM read_csv('a', header_row = 0, skip = 1)":     "header_row together",
		"FROM read_parquet('a', delim = ',')":              "does not take the option delim",
		"FROM LIST_FILES(c, glob => '')":                   "is empty",
		"FROM glob('')":                                    "is empty",
	} {
		if _, err := Parse(program, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", program, err, want)
		}
	}
}

// Any sequence of tokens gives SQL or one of our errors, and never a panic.
func TestRandomTokens(t *testing.T) {
	pieces := strings.Split("FROM c.t|FROM|JOIN|x|x.y|x.*|*|,|.|:|=|AS|()|(x)|(a = 1)|[]|{}|{a: 'INT'}|''|'{{p}}'|@p|WITH|EXCLUDE|GROUP|BY|ID|INPUT|TARGET|"+
		"SET|read_csv|read_csv('a', columns = {a})|LIST_FILES|DATE|INSERT INTO|CREATE TABLE|TABLE|DESC|USING KEY|EFFECT DELETE c.t|EFFECT STORE c.files|"+
		"UPDATE t|UPDATE t SET|x = 1|DELETE FROM t|USING|WHERE|;|BEGIN;|COMMIT|ON CONFLICT|DO UPDATE SET|DO NOTHING|ALTER TABLE t|ADD|RENAME|ALTER|TO|TYPE|DROP TABLE|TRUNCATE", "|")
	for _, operator := range operatorNames {
		pieces = append(pieces, "|> "+operator, "|> "+operator)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		program := []string{"FROM c.t x", "", "UPDATE t SET", "INSERT INTO t VALUES (1) ON CONFLICT", "ALTER TABLE t"}[r.IntN(5)]
		for range r.IntN(9) {
			program += " " + pieces[r.IntN(len(pieces))]
		}
		_, err := Parse(program, map[string]any{"p": 1})
		if err != nil && !errors.Is(err, connector.ErrInvalid) && !errors.Is(err, connector.ErrUnsupported) {
			t.Fatalf("%s: %v", program, err)
		}
	}
}
