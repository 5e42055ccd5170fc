package query_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func TestTableEffects(t *testing.T) {
	p := shop(t)
	p.apply("FROM local.orders |> WHERE status = 'paid' |> SELECT id |> CREATE TABLE local.paid")
	p.want("FROM local.paid", "id; 13")
	p.apply("FROM local.paid |> SET id = id + 1 |> CREATE OR REPLACE TABLE local.paid")
	p.apply("INSERT INTO local.paid VALUES (1), (2)")
	p.want("FROM local.paid", "id; 14; 1; 2")

	p.apply("FROM local.orders o |> WHERE o.amount > 6 |> EFFECT DELETE local.orders ID o.id")
	p.want("SELECT id FROM orders", "id; 10; 12")
	p.apply("SELECT 10 AS k |> EFFECT DELETE local.orders ID k + 2")
	p.want("SELECT id FROM orders", "id; 10")

	p.apply("INSERT INTO local.log (WHAT, n) SELECT 'listed', 2")
	p.apply("INSERT INTO local.log BY NAME SELECT 'named' AS what, 3 AS n")
	p.apply("WITH t AS (SELECT 4 AS what, 'placed' AS n) INSERT INTO local.log FROM t")
	p.WantFiles("log.csv", localtest.Files{"log.csv": "n,what\n1,start\n2,listed\n3,named\n4,placed\n"})
}

func TestDeleteByCompoundKey(t *testing.T) {
	p := newFixture(t, map[string]local.Table{"t": {Path: "t.csv", Key: []string{"a", "b"}}}, localtest.Files{"t.csv": "a,b\n1,2\n2,1\n3,4\n"})
	p.apply("SELECT 1 a, 2 b |> EFFECT DELETE local.t ID (b, a)")
	p.apply("SELECT 3 x, 4 y |> EFFECT DELETE local.t ID (x, y)")
	p.want("FROM t", "a,b; 2,1")
	p.refuses("SELECT 1 a |> EFFECT DELETE local.t ID a", connector.ErrInvalid, "needs 2 columns")
	p.refuses("SELECT 1 b, 2 x |> EFFECT DELETE local.t ID (b, x)", connector.ErrNotFound, `"x"`)
}

func TestFileEffects(t *testing.T) {
	p, other := shop(t), localtest.New(t, local.Config{Name: "other"}, localtest.Files{"far.txt": "far"})
	p.opts.Connections["other"] = other.Conn
	p.apply("FROM log |> SERIALIZE tsv |> EFFECT STORE local.files SET (path = 'out/log.tsv', content = content)")
	p.apply("FROM local.contents |> WHERE path = 'log.csv' |> EFFECT STORE local.files SET (path = 'out/' || path, content = content)")
	p.apply("FROM other.contents |> EFFECT STORE local.files SET (path = 'out/' || path, content = content)")
	p.apply("FROM customers |> EFFECT STORE local.files SET (path = 'out/' || id, content = name)")
	p.apply("SELECT '' AS s |> EFFECT STORE local.files SET (path = 'out/1', content = s, overwrite = TRUE)")
	p.apply("SELECT 1 AS id |> EFFECT COMMAND local.move TARGET 'out/2' ID id INPUT (destination = 'out/3', overwrite = TRUE)")
	p.apply("FROM LIST_FILES(local, glob => 'out/*') |> WHERE size = 0 |> EFFECT DELETE local.files ID path")
	p.WantFiles("out/*", localtest.Files{"out/log.tsv": "n\twhat\n1\tstart\n", "out/log.csv": "n,what\n1,start\n", "out/far.txt": "far", "out/3": "Bo"})
}

func TestEffectsAreChecked(t *testing.T) {
	p := shop(t)
	p.refuses("FROM log |> EFFECT DELETE local.log ID n", connector.ErrInvalid, "needs a key")
	p.refuses("FROM log |> EFFECT STORE local.orders", connector.ErrInvalid, `column "id" of its key`)
	p.refuses("FROM log |> EFFECT STORE local.lgo", connector.ErrNotFound, "lgo")
	p.refuses("FROM log |> EFFECT STORE local.contents", connector.ErrUnsupported, "store_rows")
	p.refuses("FROM log |> EFFECT DELETE local.files ID nope", connector.ErrInvalid, "nope")
	p.refuses("FROM log |> EFFECT STORE local.files SET (path = what, content = n)", connector.ErrInvalid, "content of a file")
	p.refuses("INSERT INTO local.log SELECT 1", connector.ErrInvalid, "needs 2 columns")
	p.refuses("CREATE TABLE kept AS FROM log", connector.ErrInvalid, "needs a connection")
	_, err := query.Preview(t.Context(), "FROM log |> EFFECT DELETE local.files ID NULL", p.opts)
	p.wantError(err, connector.ErrInvalid, "a NULL path", "row 1 gives the effect a NULL")
	p.fails("FROM log |> EFFECT STORE local.log", connector.ErrInvalid, "ends in an effect")
}

// A table or file that changes between the read and Preview is a conflict.
func TestEffectsAreConditionedOnTheRead(t *testing.T) {
	for _, program := range []string{
		"FROM customers |> WHERE id > 1 |> EFFECT STORE local.customers",
		"FROM customers |> EFFECT DELETE local.customers ID id",
		"FROM customers |> CREATE OR REPLACE TABLE local.customers",
		"INSERT INTO local.customers SELECT * REPLACE (id + 10 AS id) FROM customers",
		"FROM glob('cust*') |> EFFECT DELETE local.files ID file",
		"FROM 'customers.csv' |> LIMIT 1 |> EFFECT DELETE local.files ID './customers.csv'",
		"FROM LIST_FILES(local) |> WHERE size BETWEEN 20 AND 100 |> EFFECT COMMAND local.move TARGET 'customers.csv' INPUT (destination = 'x')",
	} {
		p := shop(t)
		items, err := p.prepare(program).Effects(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		p.Write(localtest.Files{"new": "id,name,segment,notes\n9,Di,trade,new\n"})
		if err := os.Rename(filepath.Join(p.Root(), "new"), filepath.Join(p.Root(), "customers.csv")); err != nil {
			t.Fatal(err)
		}
		_, err = p.Preview(t.Context(), items...)
		p.wantError(err, connector.ErrConflict, program, "")
	}
}

func TestEachFileOfATableIsConditionedOnTheRead(t *testing.T) {
	for _, table := range []string{"'in/*.csv'", "'in'", "'.'", "local.t"} {
		p := newFixture(t, map[string]local.Table{"t": {Path: "in/*.csv"}}, localtest.Files{"in/a.csv": "n\n1\n", "in/b.csv": "n\n2\n"})
		items, err := p.prepare("FROM " + table + " |> WHERE n = 2 |> EFFECT DELETE local.files ID _file").Effects(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		p.Write(localtest.Files{"in/b.csv": "n\n2\n3\n"})
		_, err = p.Preview(t.Context(), items...)
		p.wantError(err, connector.ErrConflict, table, "in/b.csv")
	}
}

func TestAFileElsewhereIsNotTakenForOneHere(t *testing.T) {
	p, far := shop(t), localtest.New(t, local.Config{Name: "far"}, localtest.Files{"log.csv": "n\n1\n"})
	p.opts.Locate = func(path string) (connector.Connector, string, error) { return far.Conn, filepath.Base(path), nil }
	p.refuses("FROM '../far/log.csv' |> EFFECT DELETE local.files ID _file", connector.ErrOutsideRoot, "../far/log.csv")
	p.refuses("FROM read_csv('../far/log.csv', filename = true) |> EFFECT DELETE local.files ID filename", connector.ErrOutsideRoot, "../far/log.csv")
}
