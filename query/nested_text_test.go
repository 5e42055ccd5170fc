package query_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func TestAStringInAnInferredStructStaysAsWritten(t *testing.T) {
	for _, text := range []string{"2024-03-25 10:00:00", "25/03/2024", "2024-03-25T10:00:00+02:00", "10:00:00.50", "2024-03-25", "25 Mar 2024"} {
		line := `{"id":1,"o":{"v":"` + text + `","l":["` + text + `"],"n":1}}` + "\n"
		p := newFixture(t, map[string]local.Table{"lines": {Path: "t.jsonl"}}, localtest.Files{"t.jsonl": line})
		where := " FROM local.lines WHERE (o->>'v') = '" + text + "'"
		p.want("SELECT id, o.n, o.v, o.l[1] AS l"+where, "id,n,v,l; 1,1,"+text+","+text)
		p.apply("CREATE TABLE local.copy AS SELECT *" + where)
		p.want("SELECT o->>'v' AS v FROM local.copy", "v; "+text)
		p.apply("FROM local.lines |> WHERE o.n > 0 |> EFFECT STORE local.lines")
		p.want("SELECT id"+where, "id; 1")
	}
}

func TestALaterStringIsNeverReformatted(t *testing.T) {
	for _, late := range []string{`{"d":"25/03/2024"}`, `{"d":" 2024-03-25"}`, `{"l":["2024-03-25 "]}`, `{"n":"7"}`, `{"b":"TRUE"}`} {
		p := newFixture(t, nil, localtest.Files{"t.jsonl": `{"o":{"d":"2024-03-25","l":["2024-03-25"],"n":1,"b":true}}` + "\n" + `{"o":` + late + "}\n"})
		p.fails("SELECT o.d FROM read_json('t.jsonl', sample_size = 1)", connector.ErrParse, "declare")
	}
}

func TestADeleteByAStructFieldTakesTheKeyAsWritten(t *testing.T) {
	p := newFixture(t, map[string]local.Table{"t": {Path: "t.parquet", Key: []string{"code"}}}, localtest.Files{"k.jsonl": `{"o":{"code":"25/03/2024"}}`})
	p.apply("FROM (VALUES ('2024-03-25'), ('25/03/2024')) v(code) |> EFFECT STORE local.t")
	p.apply("FROM 'k.jsonl' |> EFFECT DELETE local.t ID o.code")
	p.want("FROM local.t", "code; 2024-03-25")
}

func TestArrowOperatorsDoNotDependOnTheRestOfTheQuery(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"t.jsonl": `{"o":{"n":1,"mixed":2,"even":1.5,"sub":{"a":1},"rare":1},"l":[{"x":2,"y":1.5},null]}
{"o":{"n":2,"mixed":2.5,"even":2.5,"sub":{"b":2}},"l":[{"x":2.5}]}
`})
	for _, expression := range []string{"o->>'mixed'", "o->>'$.mixed'", "o->>'sub'", "(o->'rare') IS NULL", "l->>'$[0].x'"} {
		p.refuses("SELECT o.n, "+expression+" FROM 't.jsonl'", connector.ErrInvalid, "dot syntax")
	}
	p.want("SELECT o.n, l->>'$[0].y' AS y FROM 't.jsonl'", "n,y; 1,1.5; 2,")
	p.want("SELECT o.n, (o->>'mixed')::DOUBLE AS m, o->>'even' AS e, o->'sub'->>'a' AS a, o->>'rare' AS r FROM 't.jsonl'", "n,m,e,a,r; 1,2.0,1.5,1,1; 2,2.5,2.5,,")
}

func TestTheNumbersOfAStructReachStringsAsWritten(t *testing.T) {
	p := newFixture(t, map[string]local.Table{"file": {Path: "t.parquet"}, "lake": {Path: "lake", Format: "iceberg"}, "flat": {Path: "flat.parquet"}}, localtest.Files{
		"k.jsonl":     `{"id":1,"o":{"v":1.10,"d":"25/03/2024","n":7}}`,
		"plain.jsonl": `{"id":2,"o":{"v":1.5,"d":"x","n":7}}`,
	})
	db := p.withDuckDB(map[string]duckdb.Table{"t": {}})
	for table, conn := range map[string]effects.Applier{"local.file": p.Conn, "local.lake": p.Conn, "db.t": db} {
		p.applyOn(conn, "SELECT 0 AS id, {v: 'a', d: 'b', n: 0} AS o |> EFFECT STORE "+table)
		p.applyOn(conn, "INSERT INTO "+table+" SELECT * FROM 'k.jsonl'")
		p.applyOn(conn, "INSERT INTO "+table+" SELECT * FROM 'plain.jsonl' WHERE o.n = 7")
		p.want("SELECT o.v, o.d FROM "+table+" ORDER BY id", "v,d; a,b; 1.10,25/03/2024; 1.5,x")
	}
	p.apply("SELECT 0 AS id, 'a' AS s |> EFFECT STORE local.flat")
	for _, rows := range []string{"o.d FROM 'k.jsonl'", "o.n FROM 'k.jsonl'", "o.v FROM 'plain.jsonl'"} {
		p.apply("INSERT INTO local.flat SELECT id, " + rows)
	}
	p.want("SELECT s FROM local.flat", "s; a; 25/03/2024; 7; 1.5")
	for _, program := range []string{"INSERT INTO local.flat SELECT id, o.v FROM 'k.jsonl'", "INSERT INTO local.file SELECT * FROM 'k.jsonl' WHERE o.n = 7"} {
		_, err := query.Preview(t.Context(), program, p.opts)
		p.wantError(err, connector.ErrInvalid, program, "1.10")
	}
}

func TestReadJSONTakesDuckDBsNamesOfNestedTypes(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"t.jsonl": `{"o":{"V":1.10,"a, \"b\"":[{"d":"25/03/2024"}],"p":2},"m":{"k":[3]}}`})
	p.want(`SELECT o.V, o."a, ""b"""[1].d AS d, o.p, m['k'][1] AS k FROM read_json('t.jsonl', columns = {
		o: 'STRUCT(V VARCHAR, "a, ""b""" struct(d DATE)[], p NUMERIC(5, 2))', m: 'MAP(VARCHAR, BIGINT[])'})`, "V,d,p,k; 1.10,2024-03-25,2.00,3")
	p.want(`SELECT o.V FROM read_json('t.jsonl', columns = {o: 'struct<V: string, "a, \"b\"": json, p: int64>'})`, "V; 1.10")
	for _, name := range []string{"STRUCT()", "STRUCT(v)", "STRUCT(v INT, V INT)", "MAP(VARCHAR)", `STRUCT("v INT)`, "STRUCT(v NOPE)"} {
		p.refuses("FROM read_json('t.jsonl', columns = {o: '"+name+"'})", connector.ErrInvalid, "")
	}
}

func TestAPlanShowsTheFieldsOfAStructThatChange(t *testing.T) {
	p := newFixture(t, map[string]local.Table{"lake": {Path: "lake", Format: "iceberg"}, "parts": {Path: "parts/*.parquet"}}, nil)
	db := p.withDuckDB(nil)
	want := []effects.ColumnChange{
		{Name: "o.n", From: connector.Int64, To: connector.Float64},
		{Name: "o.l[].y", To: connector.Bool},
		{Name: "o.email", From: connector.String},
	}
	for statement, conn := range map[string]effects.Applier{
		"CREATE OR REPLACE TABLE local.t AS %s": p.Conn, "CREATE OR REPLACE TABLE local.lake AS %s": p.Conn,
		"%s |> EFFECT STORE local.parts": p.Conn, "CREATE OR REPLACE TABLE db.t AS %s": db,
	} {
		p.applyOn(conn, fmt.Sprintf(statement, "SELECT {n: 1, email: 'a', l: [{x: 1}]} AS o"))
		plan := p.preview(fmt.Sprintf(statement, "SELECT {n: 1.5::DOUBLE, l: [{x: 1, y: true}]} AS o"))
		if item := plan.Items[0]; !slices.Equal(item.ColumnChanges, want) || !item.Columns[0].Type.IsNested() || strings.Contains(strings.Join(item.Notes, ""), "json") {
			t.Errorf("%s: got\n%s", statement, plan)
		}
		if _, err := conn.Apply(t.Context(), plan); err != nil {
			t.Errorf("%s: %v", statement, err)
		}
	}
}

func TestTheTimezoneAppliesInsideStructsAndArrays(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"t.jsonl": `{"o":{"t":"2024-03-25 10:00:00"},"l":["2024-03-25 10:00:00"]}`})
	p.apply("CREATE TABLE local.z AS SELECT {t: now()} AS o, [now()] AS l LIMIT 0")
	const insert = "INSERT INTO local.z FROM read_json('t.jsonl', timezone = 'Europe/Oslo')"
	p.apply(insert)
	p.want("SELECT o.t, l[1] AS l FROM local.z", "t,l; 2024-03-25T09:00:00Z,2024-03-25T09:00:00Z")
	_, err := query.Preview(t.Context(), insert+" WHERE o.t > ''", p.opts)
	p.wantError(err, connector.ErrInvalid, insert, "timezone")

	p.apply("CREATE TABLE local.flat AS SELECT now() AS t LIMIT 0")
	const insertField = "INSERT INTO local.flat SELECT o.t FROM read_json('t.jsonl', timezone = 'Europe/Oslo'"
	_, err = query.Preview(t.Context(), insertField+")", p.opts)
	p.wantError(err, connector.ErrInvalid, insertField, "timezone")
	p.apply(insertField + ", types = {'o': 'STRUCT(t TIMESTAMPTZ)'})")
	p.want("FROM local.flat", "t; 2024-03-25T09:00:00Z")
}

func TestAStructBuiltOfInferredColumnsKeepsTheirText(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"t.csv": "v,d\n1.10,25/03/2024\n"})
	p.apply("CREATE TABLE local.typed AS SELECT {v: 1.25, d: DATE '2024-01-01'} AS o LIMIT 0")
	p.apply("INSERT INTO local.typed SELECT {v: v, d: d} FROM 't.csv'")
	p.want("SELECT o.v, o.d FROM local.typed", "v,d; 1.10,2024-03-25")
	p.apply("CREATE TABLE local.texts AS SELECT {d: 'a'} AS o LIMIT 0")
	const insert = "INSERT INTO local.texts SELECT {d: d} FROM 't.csv'"
	_, err := query.Preview(t.Context(), insert, p.opts)
	p.wantError(err, connector.ErrInvalid, insert, "25/03/2024")
}
