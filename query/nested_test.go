package query_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

const (
	nestedRows = `SELECT * FROM (VALUES
		(1, {n: 99, f: NULL::INT, l: [10, 20]}, MAP {'k': 99}, [{x: 99}]),
		(2, {n: 853, f: 1, l: [30, 40]}, MAP {'k': 853}, [{x: 853}, NULL]),
		(3, NULL, NULL, NULL)) t(id, s, m, items)`
	nestedLines = `{"id":1,"s":{"n":99,"f":null,"l":[10,20]},"m":{"k":99},"items":[{"x":99}]}
{"id":2,"s":{"n":853,"f":1,"l":[30,40]},"m":{"k":853},"items":[{"x":853},null]}
{"id":3}
`
	summary = "SELECT max(s.n) AS n, count(s.f) AS f, min(s.l[1]) AS l, max(m['k']) AS k, max(items[1].x) AS x FROM "
)

func TestNestedValuesHaveTheirOwnTypes(t *testing.T) {
	p := newFixture(t, map[string]local.Table{
		"file": {Path: "t.parquet"}, "lake": {Path: "lake", Format: "iceberg"}, "folder": {Path: "parts/*.parquet"},
	}, localtest.Files{"t.jsonl": nestedLines, "in/a.jsonl": `{"id":0,"s":{"f":null},"m":null,"items":null}`, "in/b.jsonl": nestedLines})
	db := p.withDuckDB(map[string]duckdb.Table{"stored": {}})
	p.apply(nestedRows + " |> EFFECT STORE local.file")
	p.apply("INSERT INTO local.lake FROM local.file WHERE id = 1")
	p.apply("INSERT INTO local.lake FROM local.file WHERE id > 1")
	p.apply("CREATE TABLE local.created AS FROM 't.jsonl'")
	p.apply("FROM local.file |> SERIALIZE parquet |> EFFECT STORE local.files SET (path = 'parts/a.parquet', content = content)")
	p.apply("FROM local.file |> SET s = {l: [50], more: 'x'} |> SERIALIZE parquet |> EFFECT STORE local.files SET (path = 'parts/b.parquet', content = content)")
	p.applyOn(db, "CREATE TABLE db.created AS FROM local.lake WHERE id = 1")
	p.applyOn(db, "INSERT INTO db.created FROM local.lake WHERE id > 1")
	p.applyOn(db, "FROM db.created |> EFFECT STORE db.stored")
	for _, table := range []string{"local.file", "local.lake", "local.created", "local.folder", "'t.jsonl'", "'in/*.jsonl'", "db.created", "db.stored"} {
		p.want(summary+table, "n,f,l,k,x; 853,1,10,853,853")
		p.want("SELECT s->>'n' AS n, s->'l'->>0 AS l, m->>'k' AS k, items[1]->>'x' AS x FROM "+table+" WHERE s.f = 1", "n,l,k,x; 853,30,853,853")
		p.want("SELECT s->>'$.l[1]' AS l FROM "+table+" WHERE (s->>'n') = '99'", "l; 20")
	}
	p.want("SELECT typeof(s) AS s, typeof(m) AS m FROM db.stored LIMIT 1", "s,m; STRUCT(n BIGINT, f BIGINT, l BIGINT[]),MAP(VARCHAR, BIGINT)")
}

func TestNestedValuesInABucket(t *testing.T) {
	p := newFixture(t, nil, nil)
	p.apply("CREATE TABLE local.t AS " + nestedRows)
	content, err := os.ReadFile(filepath.Join(p.Root(), "t.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	p.addBucket("lake", "gs://b/", map[string]string{"t.jsonl": nestedLines, "in/a.parquet": string(content), "in/b.jsonl": `{"id":4,"s":{"n":7},"m":null,"items":null}`})
	for _, table := range []string{"'gs://b/t.jsonl'", "'gs://b/in/a.parquet'", "'gs://b/in/*'"} {
		p.want(summary+table, "n,f,l,k,x; 853,1,10,853,853")
	}
}

func TestAResultStillHasJSONForStructs(t *testing.T) {
	p := newFixture(t, nil, nil)
	p.apply("CREATE TABLE local.t AS " + nestedRows)
	rows, err := query.Read(t.Context(), "SELECT s, m, items, s.l FROM t", p.opts)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Release()
	want := connector.Columns{
		{Name: "s", Type: connector.JSON}, {Name: "m", Type: connector.JSON},
		{Name: "items", Type: connector.Array(connector.JSON)}, {Name: "l", Type: connector.Array(connector.Int64)},
	}
	if !rows.Schema().Equal(want.Schema()) {
		t.Errorf("got %v", rows.Schema())
	}
}

func TestArrowOperatorsSeeTheSameTextInAStruct(t *testing.T) {
	p := newFixture(t, nil, nil)
	p.apply("CREATE TABLE local.t AS SELECT {n: 1, ts: TIMESTAMPTZ '2024-03-25 10:00:00+02', b: 'ab'::BLOB, f: 'nan'::DOUBLE} AS s")
	const arrows, want = "SELECT s->>'ts' AS ts, s->>'b' AS b, s->>'f' AS f FROM t", "ts,b,f; 2024-03-25T08:00:00Z,YWI=,NaN"
	p.want(arrows, want)
	p.want(arrows+" WHERE s.n = 1", want)
}

func TestRowsWithStructsFitTablesThatHaveJSON(t *testing.T) {
	p := newFixture(t, map[string]local.Table{"lake": {Path: "lake", Format: "iceberg"}, "file": {Path: "t.parquet"}, "lines": {Path: "t.jsonl"}}, nil)
	db := p.withDuckDB(map[string]duckdb.Table{"t": {}})
	for table, conn := range map[string]effects.Applier{"local.lake": p.Conn, "local.file": p.Conn, "local.lines": p.Conn, "db.t": db} {
		p.applyOn(conn, `SELECT '[1]'::JSON AS j, {a: 1, b: 'x'} AS s |> EFFECT STORE `+table)
		p.applyOn(conn, "INSERT INTO "+table+" SELECT {n: 2}, {b: 'y'}")
		p.want("SELECT j, s->>'a' AS a, s->>'b' AS b FROM "+table+" ORDER BY b", `j,a,b; [1],1,x; {"n":2},,y`)
	}
}

func TestALaterJSONValueOfAnotherShapeIsAnError(t *testing.T) {
	for late, message := range map[string]string{
		`{"n":1,"extra":2}`:     `s has the new key "extra"`,
		`{"n":1,"n":2}`:         "s has a key twice",
		`{"n":2.5}`:             "s.n is 2.5, where int64 is expected",
		`{"n":{"x":1}}`:         `s.n is {"x":1}`,
		`{"f":7}`:               "s.f is 7, where string is expected",
		`{"l":[{"x":1,"y":2}]}`: `s.l[] has the new key "y"`,
		`[1]`:                   "s is [1]",
		`"text"`:                "declared as json",
	} {
		p := newFixture(t, nil, localtest.Files{"t.jsonl": `{"s":{"n":1,"f":null,"l":[{"x":1}]}}` + "\n" + `{"s":` + late + "}\n"})
		const table = " FROM read_json('t.jsonl', sample_size = 1)"
		p.fails("SELECT max(s.n)"+table, connector.ErrParse, message)
		p.fails("SELECT max(s.n)"+table, connector.ErrParse, "line 2")
		p.want("SELECT count(s->'n') > 0 AS some"+table+" WHERE s IS NOT NULL", "some; true") // That needs no shape.
		p.want("SELECT count(s) AS n FROM read_json('t.jsonl', columns = {s: 'JSON'})", "n; 2")
	}
}

func TestJSONThatIsOnlyPassedOnStaysAsWritten(t *testing.T) {
	const first, second = `{"b": 1.50, "at": "2024-03-25T10:00:00+02:00"}`, `{"b":2}`
	p := newFixture(t, map[string]local.Table{"copy": {Path: "copy.jsonl"}}, localtest.Files{"t.jsonl": `{"s":` + first + "}\n" + `{"s":` + second + "}\n"})
	p.want("FROM 't.jsonl'", "s; "+first+"; "+second)
	p.want("SELECT s->>'at' AS t FROM 't.jsonl' LIMIT 1", "t; 2024-03-25T10:00:00+02:00")
	p.want(`SELECT hour(s."at"::TIMESTAMPTZ) AS h, s.b FROM 't.jsonl'`, "h,b; 8,1.5; ,2.0")
	p.apply("FROM 't.jsonl' |> EFFECT STORE local.copy")
	p.want("FROM local.copy", "s; "+first+"; "+second)
}

func TestADeclaredStructIsReadFromText(t *testing.T) {
	s, err := connector.ParseType(`struct<n: decimal(5,2), "by day": map<string, int64>>`)
	if err != nil {
		t.Fatal(err)
	}
	options := formats.Options{Columns: connector.Columns{{Name: "s", Type: s}}}
	p := newFixture(t, map[string]local.Table{"lines": {Path: "t.jsonl", Options: options}, "cells": {Path: "t.csv", Options: options}}, localtest.Files{
		"t.jsonl": `{"id":1,"s":{"n":1.1,"by day":{"mon":2}}}` + "\n" + `{"id":2}` + "\n",
		"t.csv":   "id,s\n" + `1,"{""n"":1.1,""by day"":{""mon"":2}}"` + "\n2,\n",
	})
	for _, table := range []string{"lines", "cells"} {
		p.want(`SELECT s.n, s."by day"['mon'] AS mon FROM `+table, "n,mon; 1.10,2; ,")
		p.want("SELECT s FROM "+table, `s; {"n":1.10,"by day":{"mon":2}}; `)
	}
}

func TestDotAndIndexSyntaxOnJSONIsRefused(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"t.jsonl": `{"i":0,"j":{"n":99,"l":[1]},"mixed":{"v":1},"s":{"any":{"n":1}}}
{"i":1,"j":[2],"mixed":{"v":"a"},"s":{"any":3}}
`})
	p.opts.Params = query.Params{"path": `$."n"`}
	for expression, advice := range map[string]string{
		"'é', max(j.n)": "j->>'n'", "t.j.l[0]": "j->>'$.l[0]'", "j['n']": "j->>'n'", "j[1]": "j->>1", "j[i + 1]": "j->>", "j[1:2]": "j->>",
		`j."a b"`: `j->>'$."a b"'`, "mixed.v": "mixed->>'v'", "s.any.n": "->>'n'", "(j->'l')[1]": "->>1", "to_json(s).any": "->>'any'",
		"list_transform([j], lambda x: x.n)": "x->>'n'", "(SELECT 1 WHERE j.n = 1)": "j->>'n'",
	} {
		p.refuses("SELECT "+expression+" FROM 't.jsonl' t", connector.ErrInvalid, advice)
	}
	p.refuses("SELECT ('[1]'::JSON)[0]", connector.ErrInvalid, "->>0")
	p.refuses("FROM 't.jsonl' |> WHERE j.n > 1 |> SERIALIZE csv", connector.ErrInvalid, "j->>'n'")
	p.refuses("PIVOT 't.jsonl' ON i USING max(j['n'])", connector.ErrInvalid, "j->>'n'")
	p.refuses(`WITH c AS (FROM 't.jsonl') SELECT "0" FROM (PIVOT (SELECT i, j.n FROM c) ON i USING max(n))`, connector.ErrInvalid, "j->>'n'")

	for expression, want := range map[string]string{
		"j->'n'": "99", `j->'$."n"'`: "99", "j->@path": "99", "j->'l'->i": "1", "j->['n']": "[99]", "j->(['n'])[1]": "99", "[7]->0": "7",
		"json_extract(j, '$.l[0]')": "1", "json(j)->>'n'": "99", "(j::VARCHAR)[3:3]": "n", "s.any->>'n'": "1", "[j][1]->'n'": "99", "[j->'n'][1]": "99",
	} {
		p.want("SELECT "+expression+" AS v FROM 't.jsonl' WHERE i = 0", "v; "+want)
	}
	p.want("PIVOT (SELECT i, j->'n' AS n FROM 't.jsonl') ON i USING count(n)", "0,1; 1,0")
}
