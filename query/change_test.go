package query_test

import (
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
	"github.com/berthdata/berth/query/internal/syntax"
)

// csvTable has one table, t, with the given key and content.
func csvTable(t *testing.T, content string, key ...string) *fixture {
	return newFixture(t, map[string]local.Table{"t": {Path: "t.csv", Key: key}}, localtest.Files{"t.csv": content})
}

func (p *fixture) effects(program string) []effects.Effect {
	p.t.Helper()
	items, err := p.prepare(program).Effects(p.t.Context())
	if err != nil {
		p.t.Fatalf("%s: %v", program, err)
	}
	return items
}

// cannotPreview checks that a program gives no plan.
func (p *fixture) cannotPreview(program string, kind error, message string) {
	p.t.Helper()
	_, err := query.Preview(p.t.Context(), program, p.opts)
	p.wantError(err, kind, program, message)
}

func (p *fixture) wantCSV(content string) {
	p.t.Helper()
	p.WantFiles("t.csv", localtest.Files{"t.csv": content})
}

func TestConstantsAndAFilterNeedNoRows(t *testing.T) {
	p := csvTable(t, "id,name,price,day,paid\n1,Ada,1.5,2024-03-01,true\n", "id")
	p.opts.Params = query.Params{"id": "7", "ids": []int{2, 1}}
	for program, want := range map[string]string{
		"UPDATE t SET name = 'x', PRICE = 1 + 2 WHERE id = @id":                "[name = 'x' price = 3] id = 7",
		"UPDATE local.t AS a SET (id, day) = (@id, '2024-05-06') WHERE a.paid": "[id = 7 day = DATE '2024-05-06'] paid = TRUE",
		"UPDATE t SET day = NULL, paid = FALSE":                                "[day = NULL paid = FALSE] all",
		"DELETE FROM t WHERE id IN @ids OR 3 < id":                             "id IN (1, 2) OR id > 3",
		"DELETE FROM t x WHERE name LIKE 'A_a' AND day IS NOT NULL":            "name LIKE 'A_a' AND day IS NOT NULL",
		"DELETE FROM t WHERE paid IS NOT TRUE":                                 "NOT (paid IS NOT NULL AND paid = TRUE)",
		"DELETE FROM t;":                                                       "all",
		"TRUNCATE TABLE t":                                                     "all",
	} {
		prepared := p.prepare(program)
		items, err := prepared.Effects(t.Context())
		if err != nil {
			t.Fatalf("%s: %v", program, err)
		}
		selection := func(where connector.Filter, all bool) string {
			if all {
				return "all"
			}
			return fmt.Sprint(where)
		}
		var got string
		switch e := items[0].(type) {
		case effects.UpdateRows:
			got = fmt.Sprint(e.Set, " ", selection(e.Where, e.All))
		case effects.DeleteRows:
			got = selection(e.Where, e.All)
		}
		if got != want || prepared.Stats() != (connector.Stats{}) {
			t.Errorf("%s\n got %s after %+v\nwant %s", program, got, prepared.Stats(), want)
		}
	}
}

func TestUpdateAndDeleteWithExpressions(t *testing.T) {
	p := shop(t)
	p.opts.Params = query.Params{"bonus": 2}
	p.apply("UPDATE orders SET amount = amount * @bonus, status = 'doubled' WHERE id < 12")
	p.apply("WITH c AS (FROM customers WHERE segment = 'retail') UPDATE orders o SET status = c.name || o.id FROM c WHERE c.id = o.customer_id AND amount < 10")
	p.want("FROM orders", "id,customer_id,status,amount; 10,1,doubled,11.00; 11,2,doubled,200.00; 12,3,Cy12,0.25; 13,1,Ada13,7.00")
	p.apply("UPDATE orders SET id = if(id = 11, id, 23 - id), customer_id = id WHERE amount > (SELECT min(amount) FROM orders)")
	p.apply("DELETE FROM orders USING customers c, range(3) WHERE c.id = customer_id")
	p.want("SELECT id, customer_id FROM orders", "id,customer_id; 13,10; 11,11; 10,13")
}

func TestRowsAreMatchedByTheKeyAndTheCondition(t *testing.T) {
	for program, want := range map[string]string{
		"UPDATE orders SET amount = amount + 1 WHERE id = 10":           "id",
		"UPDATE orders SET amount = amount + 1 WHERE status = 'open'":   "id status",
		"UPDATE log SET n = n + 1":                                      "n",
		"UPDATE log SET what = (SELECT max(name) FROM customers)":       "n",
		"UPDATE log SET n = 1 WHERE EXISTS (FROM orders WHERE id = +n)": "n",
		"UPDATE log SET what = uuid()":                                  "n what",
	} {
		update := shop(t).effects(program)[0].(effects.UpdateRows)
		update.Rows.Release()
		if got := strings.Join(update.Match, " "); got != want {
			t.Errorf("%s: matches %q, want %q", program, got, want)
		}
	}
}

func TestThePlanShowsExpressionsAndTheCondition(t *testing.T) {
	files, database := csvTable(t, "id,n\n1,1\n", "id"), newFixture(t, nil, nil)
	database.useDuckDB(map[string]duckdb.Table{"t": {Key: []string{"id"}}})
	database.applyToTarget("INSERT INTO t SELECT 1 AS id, 1 AS n")
	for _, p := range []*fixture{files, database} {
		p.opts.Params = query.Params{"step": 2, "names": []string{"it's"}}
		for program, want := range map[string]string{
			"UPDATE t SET n = n + @step -- more\nWHERE n > 0 OR n::TEXT IN @names":     `found by id, n sets n = n + 2 where n > 0 OR n::TEXT IN ['it''s']`,
			"WITH x AS (SELECT 1 i) DELETE FROM t USING x WHERE i = id":                "found by id where i = id, joined with x, given WITH x AS (SELECT 1 i)",
			"INSERT INTO t VALUES (1, 5) ON CONFLICT DO UPDATE SET n = n * excluded.n": "sets n = n * excluded.n where an inserted row has the same id rows",
		} {
			if got := strings.Join(strings.Fields(fmt.Sprint(p.preview(program))), " "); !strings.Contains(got, want) {
				t.Errorf("%s\n got %s\nwant %s", program, got, want)
			}
		}
	}
}

func TestRepeatedRowsAndKeys(t *testing.T) {
	const rows = "id,name,n\n1,a,1\n1,A,2\n,a,3\n,a,3\n"
	for _, key := range [][]string{nil, {"id"}} {
		p := csvTable(t, rows, key...)
		p.cannotPreview("UPDATE t SET name = uuid()", connector.ErrUnsupported, "random()")
		p.cannotPreview("DELETE FROM t WHERE random() < 2", connector.ErrUnsupported, "random()")
		p.cannotPreview("DELETE FROM t WHERE _line = 4", connector.ErrUnsupported, "the column _line")
		p.cannotPreview("UPDATE t SET n = r FROM range(2) x(r)", connector.ErrInvalid, "at most one match")
		p.apply("UPDATE t SET n = n * 10 FROM range(2) WHERE name COLLATE NOCASE = 'a'")
		p.wantCSV("id,name,n\n1,a,10\n1,A,20\n,a,30\n,a,30\n")
		p.apply("DELETE FROM t WHERE n + 1 = 21")
		p.wantCSV("id,name,n\n1,a,10\n,a,30\n,a,30\n")
		p.apply("DELETE FROM t WHERE _line >= 3")
		p.apply("DELETE FROM t WHERE random() > 2")
		p.apply("UPDATE t SET n = floor(random()) WHERE random() < 2")
		p.wantCSV("id,name,n\n1,a,0\n")
	}
}

func TestZerosAndNaNsAreToldApart(t *testing.T) {
	type row struct {
		F    float64
		Note string
	}
	p := newFixture(t, map[string]local.Table{"t": {Path: "t.parquet"}}, nil)
	negativeNaN := math.Float64frombits(math.Float64bits(math.NaN()) | 1<<63)
	localtest.Store(p.Fixture, "t", []row{{F: 0}, {F: math.Copysign(0, -1)}, {F: math.NaN()}, {F: negativeNaN}})
	p.apply("UPDATE t SET note = f::VARCHAR WHERE NOT isnan(f)")
	p.apply("UPDATE t SET note = 'nan' WHERE isnan(f)")
	p.cannotPreview("DELETE FROM t WHERE signbit(f)", connector.ErrUnsupported, "the sign of")
	p.cannotPreview("UPDATE t SET note = f::VARCHAR", connector.ErrUnsupported, "the sign of")
	p.apply("DELETE FROM t WHERE signbit(f) AND f = 0")
	p.want("SELECT note FROM t", "note; 0.0; nan; nan")
}

func TestChangesByNestedValues(t *testing.T) {
	const rows = `{"day":1,"o":{"n":1}}` + "\n" + `{"day":1,"o":{"n":2}}` + "\n" + `{"day":2,"o":{"n":3}}` + "\n"
	p := newFixture(t, map[string]local.Table{"t": {Path: "t.jsonl"}, "p": {Path: "p.parquet"}}, localtest.Files{"t.jsonl": rows})
	p.apply("FROM t |> EFFECT STORE p")
	for _, table := range []string{"t", "p"} {
		p.cannotPreview("DELETE FROM "+table+" WHERE o.n = 1", connector.ErrUnsupported, "the column o")
		p.apply("UPDATE " + table + " SET o = {n: o.n + day} WHERE day = 2")
		p.apply("DELETE FROM " + table + " WHERE o->>'n' = '1'")
		p.want("SELECT day, o->>'n' AS n FROM "+table, "day,n; 1,2; 2,5")
	}
}

func TestNewValuesAreNotRounded(t *testing.T) {
	p := shop(t)
	p.refuses("UPDATE orders SET amount = 1.005", connector.ErrInvalid, "1.005")
	p.refuses("UPDATE orders SET customer_id = 'many'", connector.ErrInvalid, "customer_id")
	p.cannotPreview("UPDATE orders SET customer_id = id / 4", connector.ErrInvalid, "2.5")
	p.cannotPreview("UPDATE orders SET customer_id = '007'", connector.ErrInvalid, "code")
	p.opts.Params = query.Params{"id": "10.4"}
	p.refuses("DELETE FROM orders WHERE id = @id", connector.ErrInvalid, "rounded")
}

func TestChangesKeepTheTextOfCells(t *testing.T) {
	p := csvTable(t, "id,version,zip,price\n1,v0,007,1.50\n2,v0,008,2.50\n", "id")
	p.Write(localtest.Files{"new.csv": "id,version\n1,1.10\n3,3.30\n"})
	p.apply("UPDATE t SET version = n.version FROM 'new.csv' n WHERE n.id = t.id")
	p.wantCSV("id,version,zip,price\n1,1.10,007,1.50\n2,v0,008,2.50\n")
	p.apply("INSERT INTO t (id, version) FROM 'new.csv' ON CONFLICT DO NOTHING")
	p.want("SELECT version FROM t", "version; 1.10; v0; 3.30")
	p.cannotPreview("UPDATE t SET version = n.version FROM 'new.csv' n WHERE n.id = t.id AND n.version > 1", connector.ErrInvalid, `"1.10"`)
	p.cannotPreview("INSERT OR IGNORE INTO t (id) VALUES ('001')", connector.ErrInvalid, "code")

	fractions := csvTable(t, "id,n\n1.1,1\n", "id")
	fractions.refuses("INSERT OR IGNORE INTO t VALUES ('1.10', 2)", connector.ErrInvalid, "1.10 and 1.1")
}

func TestAnInferredFractionIsNotTakenForText(t *testing.T) {
	const rows = "id,ver,name\n1,1.10,a\n2,1.1,b\n3,2.5,1.10\n"
	p := csvTable(t, rows, "id")
	p.opts.Params = query.Params{"v": "1.10"}
	for _, condition := range []string{
		"ver = '1.10'", "'1.1' <> t.VER", "ver IN ('1.10', '3')", "ver > '1.10'", "ver = @v", "CASE WHEN ver = '1.10' THEN TRUE END",
		"ver = name", "EXISTS (FROM t u WHERE u.name = t.ver)", "id IN (SELECT a.id FROM t a JOIN t b ON a.ver = b.name)",
	} {
		p.refuses("DELETE FROM t WHERE "+condition, connector.ErrInvalid, `column "ver" is inferred as float64`)
	}
	p.cannotPreview("UPDATE t SET name = 'v' || ver", connector.ErrInvalid, `the cell "1.10"`)
	for _, program := range []string{"UPDATE t SET ver = '1.30'", "INSERT INTO t (id, ver) VALUES (4, '1.30')"} {
		if notes := strings.Join(p.prepare(program).Notes(), "; "); !strings.Contains(notes, `column "ver" of local.t is inferred to hold numbers`) {
			t.Errorf("%s: got the notes %q", program, notes)
		}
	}
	p.apply(transaction(
		"UPDATE t SET name = 'v' || ver::TEXT WHERE ver = 1.10 AND ver = @v::DOUBLE AND ver <= CAST('2' AS DOUBLE) AND ver >= @v",
		"DELETE FROM t WHERE id = '3'",
	))
	p.want("SELECT name FROM t", "name; v1.1; v1.1")
}

func TestACodeIsNotTakenForANumber(t *testing.T) {
	p := csvTable(t, "id,code\n1,10\n2,007\n")
	p.Write(localtest.Files{"x.csv": "code\n7\n10\n"})
	for _, rest := range []string{"USING 'x.csv' x WHERE x.code = t.code", "WHERE code = 7", "WHERE trim(code) IN (7, 8)", "WHERE EXISTS (FROM 'x.csv' x WHERE x.code = t.code)"} {
		p.refuses("DELETE FROM t "+rest, connector.ErrInvalid, "007 and 7")
	}
	p.apply("DELETE FROM t USING 'x.csv' x WHERE x.code::VARCHAR = t.code")
	p.apply("UPDATE t SET id = 3 WHERE code::BIGINT = 7 AND id = '2'")
	p.wantCSV("id,code\n3,007\n")
}

func TestErrorsNameTheFix(t *testing.T) {
	p := csvTable(t, "id,day,seen\n1,2024-03-01,2024-03-01 10:00:00\n")
	p.refuses("UPDATE t.csv SET id = 1", connector.ErrNotFound, "as in 't.csv'")
	p.refuses("UPDATE t SET id = 1.5", connector.ErrInvalid, "use round")
	p.refuses("INSERT INTO t SELECT 2, 3, NULL", connector.ErrInvalid, "use BY NAME")
	p.apply("INSERT INTO t SELECT 2, NULL, NULL")
	p.apply("INSERT INTO t SELECT 3, NULL, NULL UNION ALL SELECT 4, NULL, NULL")
	p.apply("INSERT INTO t VALUES (5, NULL, NULL), (6, NULL, NULL)")
	p.want("SELECT count(*) n, count(day) dated FROM t", "n,dated; 6,1")
}

func TestAPathCanBeChanged(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"in/s.csv": "id,n\n1,1\n2,2\n"})
	p.opts.Params = query.Params{"file": "in/s.csv"}
	p.opts.Declare = func(path string) (string, string, error) {
		return "local", path, p.Declare(path, local.Table{Path: path})
	}
	p.apply(transaction(
		"UPDATE 'in/s.csv' SET n = s.n + 1", `ALTER TABLE "in/s.csv" ADD note TEXT`, "DELETE FROM @file WHERE n = 2",
		"INSERT INTO './in/s.csv' SELECT id + 1, n, 'copy' FROM 'in/s.csv'", "INSERT INTO 'new.csv' SELECT count(*) AS n FROM 'in/s.csv'",
	))
	p.WantFiles("**/*.csv", localtest.Files{"in/s.csv": "id,n,note\n2,3,\n3,3,copy\n", "new.csv": "n\n2\n"})
}

func TestInsertOnConflict(t *testing.T) {
	const rows = "id,name,n\n1,a,1\n2,b,2\n"
	for program, want := range map[string]struct{ kind, rows string }{
		"INSERT INTO t VALUES (2, 'x', 9), (3, 'c', NULL), (3, 'd', 4) ON CONFLICT DO NOTHING":                                            {"append_rows", "1,a,1; 2,b,2; 3,c,"},
		"INSERT OR IGNORE INTO t (ID) VALUES ('1'), ('4')":                                                                                {"append_rows", "1,a,1; 2,b,2; 4,,"},
		"INSERT OR REPLACE INTO t (id, n) VALUES (2, 9), (3, 3)":                                                                          {"upsert_rows", "1,a,1; 2,b,9; 3,,3"},
		"INSERT INTO t (id, n) VALUES (2, 9) ON CONFLICT (id) DO UPDATE SET n = EXCLUDED.n":                                               {"upsert_rows", "1,a,1; 2,b,9"},
		"INSERT INTO t VALUES (2, 'x', '9') ON CONFLICT DO UPDATE SET n = n + excluded.n":                                                 {"update_rows", "1,a,1; 2,b,11"},
		"INSERT INTO t (id) VALUES (2) ON CONFLICT DO UPDATE SET name = excluded.name, id = 5":                                            {"update_rows", "1,a,1; 5,,2"},
		"INSERT INTO t VALUES (3, 'x', 1) ON CONFLICT DO UPDATE SET n = 0 WHERE excluded.name::INT > 0":                                   {"append_rows", "1,a,1; 2,b,2; 3,x,1"},
		"INSERT INTO t AS o SELECT r, 'x', 2 FROM range(1, 4) x(r) ON CONFLICT DO UPDATE SET name = excluded.name WHERE o.n < excluded.n": {"transaction", "1,x,1; 2,b,2; 3,x,2"},
	} {
		p := csvTable(t, rows, "id")
		plan := p.preview(program)
		if _, err := p.Apply(t.Context(), plan); err != nil || plan.Items[0].Kind != want.kind {
			t.Errorf("%s: got %s, %v", program, plan.Items[0].Kind, err)
		}
		p.want("FROM t", "id,name,n; "+want.rows)
	}

	p := csvTable(t, rows, "id")
	p.cannotPreview("INSERT INTO t (id) VALUES (1), (1) ON CONFLICT DO UPDATE SET n = n + 1", connector.ErrInvalid, "key")
	p.cannotPreview("INSERT OR IGNORE INTO t (n) VALUES (1)", connector.ErrInvalid, `"id" of its key`)
	p.cannotPreview("INSERT OR IGNORE INTO t (id) VALUES (NULL)", connector.ErrInvalid, "NULL")
	p.cannotPreview("INSERT OR IGNORE INTO t (id) VALUES (1.4)", connector.ErrInvalid, "1.4")
	p.refuses("INSERT INTO t (id) VALUES (1) ON CONFLICT (name) DO NOTHING", connector.ErrInvalid, "the key of local.t is (id)")
	p.refuses("INSERT INTO t (id) VALUES (1) ON CONFLICT DO UPDATE SET n = excluded.m", connector.ErrNotFound, "excluded.m")
	csvTable(t, rows).refuses("INSERT OR REPLACE INTO t (id) VALUES (1)", connector.ErrInvalid, "need a key")
}

func TestOnConflictStartsATableThatHasNoColumns(t *testing.T) {
	missing := newFixture(t, map[string]local.Table{"t": {Path: "t.parquet", Key: []string{"id"}}}, nil)
	for _, p := range []*fixture{missing, csvTable(t, "", "id")} {
		const count = "INSERT INTO t (id, n) VALUES (1, 1) ON CONFLICT DO UPDATE SET n = n + 1"
		p.apply(transaction(count, count))
		p.apply(count)
		p.want("FROM t", "id,n; 1,3")
	}
}

func TestAnInstantIsNotTakenForALocalTime(t *testing.T) {
	table := local.Table{Path: "t.csv", Options: formats.Options{Timezone: "Europe/Oslo"}}
	p := newFixture(t, map[string]local.Table{"t": table}, localtest.Files{"t.csv": "n,seen\n1,2024-03-01 10:00:00\n"})
	p.cannotPreview("UPDATE t SET seen = now()", connector.ErrInvalid, "seen")
	p.apply("UPDATE t SET seen = TIMESTAMP '2024-05-06 07:00:00'")
	p.want("SELECT hour(seen) h FROM t", "h; 7")
}

func TestValuesAreConvertedOneByOne(t *testing.T) {
	p := csvTable(t, "id,code\n1,a\n")
	p.opts.Params = query.Params{"text": "009", "number": 9}
	p.apply("INSERT INTO t VALUES (2, -1), ('3', '007'), (4, 1.50), (@number, @text), (5, @number), (6, NULL)")
	p.want("FROM t", "id,code; 1,a; 2,-1; 3,007; 4,1.50; 9,009; 5,9; 6,")
	p.cannotPreview("INSERT INTO t (id) VALUES (1), ('1.6')", connector.ErrInvalid, "1.6")
}

func TestAColumnOfNullsStaysNullInRecycledMemory(t *testing.T) {
	p := csvTable(t, "id,n,s\n1,1,a\n5,2,\n", "id")
	p.opts.Run.Allocator = dirtyAllocator{p.opts.Run.Allocator}
	p.apply("INSERT INTO t VALUES (9, NULL, NULL) ON CONFLICT DO NOTHING")
	p.apply("UPDATE t SET n = nullif(n, 1) WHERE id = 1")
	p.apply(transaction("INSERT OR REPLACE INTO t (id, n) VALUES (8, 8)", "DELETE FROM t WHERE s IS NULL AND n < (SELECT max(n) FROM t WHERE s IS NULL)"))
	p.wantCSV("id,n,s\n1,,a\n9,,\n8,8,\n")
}

func TestNullFitsEveryColumn(t *testing.T) {
	p := csvTable(t, "id,day,paid\n1,2024-03-01,true\n", "id")
	p.apply("INSERT INTO t VALUES (2, NULL, NULL)")
	p.apply("INSERT OR IGNORE INTO t VALUES (3, NULL, NULL)")
	p.apply("UPDATE t SET day = NULL, paid = NULL, id = id + 10 WHERE id IN (SELECT 1)")
	p.wantCSV("id,day,paid\n11,,\n2,,\n3,,\n")
}

func TestAlterAndDropTable(t *testing.T) {
	p := shop(t)
	p.apply("ALTER TABLE orders ADD COLUMN note VARCHAR(20)")
	p.apply("ALTER TABLE local.orders RENAME STATUS TO state")
	p.apply("ALTER TABLE orders DROP COLUMN customer_id")
	p.apply("ALTER TABLE orders ALTER amount SET DATA TYPE DECIMAL(12, 3)")
	p.want("FROM orders LIMIT 1", "id,state,amount,note; 10,open,5.500,")
	for _, program := range []string{"ALTER TABLE orders ADD IF NOT EXISTS note INT", "ALTER TABLE orders DROP IF EXISTS x", "ALTER TABLE IF EXISTS x DROP y"} {
		if items := p.effects(program); len(items) > 0 {
			t.Errorf("%s: got %v", program, items)
		}
	}
	p.refuses("ALTER TABLE orders DROP nite", connector.ErrNotFound, `"note"`)
	p.refuses("ALTER TABLE orders DROP id", connector.ErrInvalid, "key")
	p.refuses("ALTER TABLE orders ADD Note INT", connector.ErrInvalid, "another name")
	p.refuses("ALTER TABLE orders ALTER amount TYPE DATE", connector.ErrInvalid, "amount")
	p.refuses("DROP TABLE nothing", connector.ErrNotFound, "nothing")
	p.apply("DROP TABLE IF EXISTS nothing")
	p.apply("DROP TABLE orders")
	p.WantFiles("orders*", localtest.Files{})
}

func TestUnsupportedClausesAreNamed(t *testing.T) {
	p := shop(t)
	for program, clause := range map[string]string{
		"UPDATE log SET n = 1 RETURNING n":                             "RETURNING",
		"INSERT INTO log VALUES (1, 'a') RETURNING *":                  "RETURNING",
		"UPDATE log SET n = DEFAULT":                                   "DEFAULT",
		"INSERT INTO log VALUES (1, DEFAULT)":                          "DEFAULT",
		"INSERT INTO log DEFAULT VALUES":                               "DEFAULT",
		"INSERT INTO orders FROM orders ON CONFLICT ON CONSTRAINT k":   "ON CONFLICT ON CONSTRAINT",
		"DELETE FROM log WHERE n > 0 LIMIT 1":                          "LIMIT",
		"DELETE FROM log ORDER BY n":                                   "ORDER",
		"MERGE INTO log USING orders ON TRUE WHEN MATCHED THEN DELETE": "MERGE",
		"ALTER TABLE log ADD x INT DEFAULT 1":                          "DEFAULT",
		"ALTER TABLE log ADD x INT NOT NULL":                           "NOT NULL",
		"ALTER TABLE log ADD PRIMARY KEY (n)":                          "ADD PRIMARY",
		"ALTER TABLE log ALTER n SET DEFAULT 1":                        "DEFAULT",
		"ALTER TABLE log ALTER n TYPE TEXT USING n + 1":                "USING",
		"ALTER TABLE log RENAME TO old":                                "RENAME TO",
		"ALTER TABLE log DROP n CASCADE":                               "CASCADE",
		"DROP TABLE log CASCADE":                                       "CASCADE",
		"DROP VIEW log":                                                "DROP VIEW",
		"BEGIN; DELETE FROM log; ROLLBACK":                             "line 1: ROLLBACK",
	} {
		p.refuses(program, connector.ErrUnsupported, clause+" ")
	}
	p.refuses("UPDATE log SET m = 1", connector.ErrNotFound, `no column "m"`)
	p.refuses("UPDATE log SET n = 1, N = 2", connector.ErrInvalid, "Multiple assignments")
	p.refuses("UPDATE log SET n = max(n)", connector.ErrInvalid, "aggregate")
	p.refuses("UPDATE log SET n = 1 WHERE", connector.ErrInvalid, "nothing follows WHERE")
	p.refuses("DELETE FROM log WHERE m = 1", connector.ErrInvalid, `"m"`)
	p.refuses("DELETE FROM log n = 1", connector.ErrInvalid, "should have ended")
	p.refuses("DELETE FROM 'log.csv'", connector.ErrInvalid, `declare one for it, in "tables"`)
	p.refuses("DELETE FROM files", connector.ErrUnsupported, "delete_rows")
}

// A new version of DuckDB may bring a function whose result differs between equal rows.
func TestAllVolatileFunctionsAreKnown(t *testing.T) {
	sameForEqualRows := strings.Fields("error setseed sleep_ms stats vector_type write_log current_query current_query_id current_connection_id current_transaction_id")
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var names string
	if err := db.QueryRow("SELECT string_agg(DISTINCT function_name, ' ') FROM duckdb_functions() WHERE stability = 'VOLATILE'").Scan(&names); err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(names) {
		if !slices.Contains(syntax.VolatileFunctions, name) && !slices.Contains(sameForEqualRows, name) {
			t.Errorf("the function %s is volatile", name)
		}
	}
}
