package query_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func transaction(statements ...string) string {
	return "BEGIN;\n" + strings.Join(statements, ";\n") + ";\nCOMMIT;"
}

// outline returns the kind and the ID of each item of a plan.
func outline(items []effects.Item) string {
	var parts []string
	for _, item := range items {
		parts = append(parts, item.Kind+" "+item.ID)
		if item.Items != nil {
			parts[len(parts)-1] += " (" + outline(item.Items) + ")"
		}
	}
	return strings.Join(parts, ", ")
}

func inbox(t *testing.T) *fixture {
	return newFixture(t, map[string]local.Table{"sales": {Path: "sales.parquet"}, "archived": {Path: "archived.csv", Key: []string{"path"}}},
		localtest.Files{"inbound/a.csv": "n\n1\n", "inbound/b.csv": "n\n2\n", "archived.csv": "path,size\nold.csv,1\n"})
}

var inboxJob = transaction(
	"INSERT INTO sales FROM 'inbound/*.csv'",
	"INSERT OR REPLACE INTO archived SELECT 'archive/' || path, size FROM LIST_FILES(local, glob => 'inbound/*.csv')",
	"FROM LIST_FILES(local, glob => 'inbound/*.csv') |> EFFECT COMMAND local.move TARGET path ID path INPUT (destination = 'archive/' || path)",
)

func TestTheInboxJob(t *testing.T) {
	p := inbox(t)
	plan := p.preview(inboxJob)
	if got, want := outline(plan.Items), "transaction 1-3 (append_rows 1, upsert_rows 2, move inbound/a.csv, move inbound/b.csv)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	p.Write(localtest.Files{"inbound/b.csv": "n\n20\n"})
	_, err := p.Apply(t.Context(), plan)
	p.wantError(err, connector.ErrConflict, "a changed file", "")
	p.want("SELECT path FROM files", "path; archived.csv; inbound/a.csv; inbound/b.csv")

	p.apply(inboxJob)
	p.want("FROM sales", "n; 1; 20")
	p.want("SELECT path FROM archived JOIN files USING (path) ORDER BY path", "path; archive/inbound/a.csv; archive/inbound/b.csv")
}

func TestFilesThatAreArchivedAndNotRead(t *testing.T) {
	p := inbox(t)
	p.Write(localtest.Files{"inbound/.upload.csv": "n\n3\n"})
	prepared := p.prepare(inboxJob)
	if _, err := prepared.Effects(t.Context()); err != nil {
		t.Fatal(err)
	}
	if notes := strings.Join(prepared.Notes(), "; "); !strings.Contains(notes, `statement 1 (line 2) does not read, such as "inbound/.upload.csv"`) {
		t.Errorf("got the notes %q", notes)
	}

	exact := transaction(
		"INSERT INTO sales FROM 'inbound/*.csv'",
		"SELECT DISTINCT _file FROM 'inbound/*.csv' |> EFFECT COMMAND local.move TARGET _file INPUT (destination = 'archive/' || _file)",
	)
	p.apply(exact)
	p.want("FROM glob('inbound/*')", "file; inbound/.upload.csv")
	_, err := query.Prepare(t.Context(), exact, p.opts)
	if noFiles, ok := errors.AsType[*query.NoFilesError](err); !ok || noFiles.Path != "inbound/*.csv" || !errors.Is(err, connector.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

// changesBeforeListing is a connection that calls change once, just before a Run first lists files.
type changesBeforeListing struct {
	*local.Conn
	change func()
}

func (c *changesBeforeListing) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	run, err := c.Conn.Begin(ctx, opts)
	return listingRun{run, c}, err
}

type listingRun struct {
	connector.Run
	conn *changesBeforeListing
}

func (r listingRun) Read(ctx context.Context, scan connector.Scan) (*connector.Reader, error) {
	if change := r.conn.change; scan.Source == connector.Files && change != nil {
		r.conn.change = nil
		change()
	}
	return r.Run.Read(ctx, scan)
}

func TestAFileIsNotArchivedWithoutBeingLoaded(t *testing.T) {
	p := inbox(t)
	p.opts.Connections["local"] = &changesBeforeListing{p.Conn, func() { p.Write(localtest.Files{"inbound/c.csv": "n\n3\n"}) }}
	p.refuses(inboxJob, connector.ErrChanged, "inbound/c.csv arrived")

	prepared := p.prepare(inboxJob)
	p.Write(localtest.Files{"inbound/d.csv": "n\n4\n"})
	items, err := prepared.Effects(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	plan, err := p.Preview(t.Context(), items...)
	if err == nil {
		_, err = p.Apply(t.Context(), plan)
	}
	if err != nil {
		t.Fatal(err)
	}
	p.want("FROM sales", "n; 1; 2; 3")
	p.want("FROM glob('inbound/*')", "file; inbound/d.csv")
}

func TestItemsOfSeveralStatements(t *testing.T) {
	p := shop(t)
	p.Write(localtest.Files{"a": "", "b": ""})
	program := `UPDATE orders SET status = 'x';;
		SELECT '1' AS s |> EFFECT STORE files ID s SET (path = 'one', content = s);
		BEGIN TRANSACTION; COMMIT;
		START TRANSACTION;
			DELETE FROM log WHERE n = 1;
			INSERT INTO log VALUES (1, 'again');
			FROM (VALUES ('a'), ('b')) v(p) |> EFFECT DELETE files ID p;
		END;
		BEGIN; FROM range(0) |> EFFECT DELETE files ID 'none'; COMMIT`
	want := "update_rows 1, write_file 2:1, transaction 3-5 (delete_rows 3, append_rows 4, delete_file 5.1, delete_file 5.2)"
	if got := outline(p.preview(program).Items); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	explanation := p.prepare(program).Explain()
	for _, want := range []string{
		"-- statement 1 (line 1)\neffect: update_rows on local.orders\n  set      status = 'x'\n  rows     all\n",
		"-- statement 4 (line 6), in the transaction that starts with statement 3\nVALUES",
	} {
		if !strings.Contains(explanation, want) {
			t.Errorf("got:\n%s\nwant:\n%s", explanation, want)
		}
	}
}

func TestErrorsNameTheStatement(t *testing.T) {
	p := shop(t)
	p.opts.Connections["other"] = localtest.New(t, local.Config{Name: "other"}, nil).Conn
	const first = "DELETE FROM log;\n"
	p.refuses(first+"UPDATE orders SET status = nope", connector.ErrInvalid, "statement 2 (line 2): ")
	p.refuses(first+"\nFROM orders", connector.ErrInvalid, "statement 2 (line 3): a query that returns rows")
	p.refuses(first+"CREATE TABLE other.t AS FROM orders", connector.ErrUnsupported, "one plan for one connection")
	p.refuses(first+"INSERT INTO log VALUES (1, 'a')", connector.ErrInvalid, "between one BEGIN and COMMIT")
	p.refuses(transaction("DELETE FROM log")+transaction("CREATE TABLE local.t AS FROM log"), connector.ErrInvalid, "between one BEGIN and COMMIT")
	p.refuses("BEGIN;\n"+first, connector.ErrInvalid, "line 1: BEGIN has no COMMIT")
	p.refuses("BEGIN;\nBEGIN;", connector.ErrInvalid, "line 2: BEGIN cannot be nested")
	p.refuses(first+"COMMIT", connector.ErrInvalid, "line 2: COMMIT has no BEGIN")
	p.refuses("BEGIN DELETE FROM log; COMMIT", connector.ErrInvalid, "needs a semicolon")
	p.cannotPreview(first+"UPDATE orders SET id = status::INT", connector.ErrInvalid, "statement 2 (line 2): ")
	p.cannotPreview(first+"CREATE TABLE local.t AS SELECT status::INT FROM orders", connector.ErrInvalid, "statement 2 (line 2): ")
}

func TestStatementsSeeEarlierOnes(t *testing.T) {
	for _, c := range []struct {
		statements  []string
		query, want string
	}{
		{
			[]string{"UPDATE orders SET amount = amount - 5 WHERE id = 10", "UPDATE orders SET amount = amount + 5 WHERE id = 11", "UPDATE orders SET amount = amount * 2"},
			"SELECT amount FROM orders", "amount; 1.00; 210.00; 0.50; 14.00",
		},
		{
			[]string{"CREATE TABLE local.t AS SELECT 1 AS n, 'a' AS s", "INSERT INTO t SELECT n + 1, s FROM t", "UPDATE t SET s = s || n", "INSERT INTO log FROM t"},
			"FROM log", "n,what; 1,start; 1,a1; 2,a2",
		},
		{
			[]string{
				"ALTER TABLE orders ADD COLUMN tax DECIMAL(10, 2)", "UPDATE orders SET tax = amount * 2 WHERE status = 'open'", "ALTER TABLE orders RENAME customer_id TO number",
				"ALTER TABLE orders DROP status", "ALTER TABLE orders ALTER tax TYPE DECIMAL(12, 3)", "INSERT INTO orders VALUES (1, 2, 3, 4.001)",
				"DELETE FROM orders WHERE tax + number IS NULL OR tax > 100",
			},
			"FROM orders", "id,number,amount,tax; 10,1,5.50,11.000; 12,3,0.25,0.500; 1,2,3.00,4.001",
		},
		{
			[]string{"FROM orders |> WHERE id > 10 |> EFFECT DELETE orders ID id", "FROM orders |> SELECT id AS n, status |> EFFECT STORE log", "UPDATE log SET status = status || n"},
			"FROM log", "n,status; 10,open10",
		},
		{
			[]string{"UPDATE orders SET status = uuid()", "INSERT INTO log SELECT id, status FROM orders"},
			"SELECT count(*) n FROM orders JOIN log ON status = what", "n; 4",
		},
		{
			[]string{"INSERT INTO log SELECT 2, now()::TEXT || current_date", "UPDATE orders SET status = current_timestamp::TEXT || today() WHERE id = 10"},
			"SELECT count(*) n FROM orders JOIN log ON status = what", "n; 1",
		},
		{
			[]string{"INSERT INTO log SELECT r, repeat('x', 100) FROM range(2, 30000) x(r)", "CREATE TABLE local.t AS SELECT count(*) n, (FROM log SELECT n LIMIT 1) one FROM log"},
			"FROM t", "n,one; 29999,1",
		},
		{
			[]string{"INSERT INTO customer_segments SELECT 1 id, {a: 1} s", "UPDATE customer_segments SET s = {a: s.a + 1}", "INSERT INTO log SELECT s.a, s FROM customer_segments"},
			"FROM log WHERE n = 2", `n,what; 2,{"a":2}`,
		},
	} {
		p := shop(t)
		p.apply(transaction(c.statements...))
		p.want(c.query, c.want)
	}
}

func TestATableCanBeDroppedAndCreatedAgain(t *testing.T) {
	p := shop(t)
	p.apply("CREATE TABLE local.t AS SELECT 1 AS n")
	p.refuses(transaction("DROP TABLE t", "INSERT INTO log SELECT n, 'a' FROM t"), connector.ErrNotFound, "statement 1 (line 2) has dropped it")
	p.apply(transaction("DROP TABLE IF EXISTS t", "CREATE TABLE local.t AS SELECT 'a' AS s", "INSERT INTO t SELECT s || 'b' FROM t"))
	p.want("FROM t", "s; a; ab")
}

func TestJSONThatAnEarlierStatementWrites(t *testing.T) {
	p := newFixture(t, map[string]local.Table{"t": {Path: "t.jsonl"}}, localtest.Files{"t.jsonl": `{"id":1,"o":{"n": 1}}` + "\n" + `{"id":2,"o":{"n": 2}}` + "\n"})
	p.apply(transaction(
		"DELETE FROM t WHERE o->>'n' = '1'", `INSERT INTO t VALUES (3, '{ "n" : 3 }'::JSON), (4, '{ "n" : 4 }'::JSON)`,
		"DELETE FROM t WHERE o->>'n' = '3'", "UPDATE t SET id = id * 10",
	))
	p.want("SELECT id, o->>'n' AS n FROM t", "id,n; 20,2; 40,4")
}

func TestTransactionsKeepTheTextOfCells(t *testing.T) {
	p := shop(t)
	p.Write(localtest.Files{"new.csv": "n,v\n2,1.10\n", "t.csv": "n,v\n3,3.30\n"})
	if err := p.Declare("t", local.Table{Path: "t.csv"}); err != nil {
		t.Fatal(err)
	}
	p.cannotPreview(transaction("UPDATE t SET n = 4", "INSERT INTO log FROM t"), connector.ErrInvalid, `the cell "3.30"`)
	p.apply(transaction("DELETE FROM log", "INSERT INTO log FROM 'new.csv'", "INSERT INTO log SELECT n + 1, what || '!' FROM log", "INSERT INTO log FROM t"))
	p.want("FROM log", "n,what; 2,1.10; 3,1.10!; 3,3.30")
}

func TestStaleReadsAreRefused(t *testing.T) {
	p := newFixture(t, map[string]local.Table{
		"t": {Path: "data/t.csv"}, "alias": {Path: "./data/t.csv"}, "parts": {Path: "parts"}, "part": {Path: "parts/a.csv"}, "out": {Path: "out.csv"},
	}, localtest.Files{"data/t.csv": "n\n1\n", "parts/a.csv": "n\n1\n", "links/own.csv": "n\n1\n", "in/a.csv": "n\n1\n", "old.parquet.txt": ""})
	for link, target := range map[string]string{"links/t.csv": "../data/t.csv", "folder": "data"} {
		if err := os.Symlink(target, filepath.Join(p.Root(), link)); err != nil {
			t.Fatal(err)
		}
	}
	inner, err := local.Open(local.Config{Name: "inner", Root: filepath.Join(p.Root(), "folder")})
	if err != nil {
		t.Fatal(err)
	}
	defer inner.Close()
	p.opts.Connections["inner"] = inner
	const move = "SELECT 1 |> EFFECT COMMAND local.move TARGET '%s' INPUT (destination = '%s')"
	tableT := []string{"alias", "'data/t.csv'", "'data'", "'*/t.csv'", "'folder/t.csv'", "'links/*.csv'", "files", "glob('links/*')", "inner.contents"}
	for change, reads := range map[string][]string{
		"DELETE FROM t": tableT,
		fmt.Sprintf(move, "data/t.csv", "moved.txt"): append(tableT, "t", "glob('*.txt')"),
		"INSERT INTO parts VALUES (2)":               {"part", "'parts/*.csv'", "glob('**/*.csv')", "glob('{parts/a,x}*')"},
		"DELETE FROM part":                           {"parts"},
		"CREATE TABLE local.new AS SELECT 1":         {"'new.parquet'", "glob('*.parquet')"},
		fmt.Sprintf(move, "in/a.csv", "parts/b.csv"): {"parts", "glob('in/*')"},
	} {
		for _, read := range reads {
			p.cannotPreview(transaction(change, "INSERT INTO out SELECT count(*) n FROM "+read), connector.ErrUnsupported, "statement 2 (line 3): it uses")
		}
	}
	p.refuses(transaction("DELETE FROM t", "DELETE FROM alias"), connector.ErrUnsupported, "use the table by that name")
	p.cannotPreview(transaction(fmt.Sprintf(move, "in/a.csv", "out.csv"), "INSERT INTO out VALUES (1)"), connector.ErrUnsupported, "moving")
	p.apply(transaction("DELETE FROM t", fmt.Sprintf(move, "in/a.csv", "moved.txt"), "INSERT INTO out SELECT count(*) n FROM parts, glob('**/*.parquet.txt'), 'links/own.csv'"))
	p.want("FROM out", "n; 1")
}

// plainConnection hides all that a connection can do besides reading and writing.
type plainConnection struct {
	connector.Connector
	effects.Applier
}

func TestAConnectorThatCannotInspectTables(t *testing.T) {
	p := shop(t)
	p.opts.Connections["local"] = plainConnection{p.Conn, p.Conn}
	p.refuses(transaction("DELETE FROM log", "UPDATE log SET n = n + 1"), connector.ErrUnsupported, "cannot see that change")
	p.refuses(transaction("DELETE FROM log", "CREATE TABLE local.t AS FROM 'log.csv'"), connector.ErrUnsupported, "cannot see that change")
	p.apply(transaction("UPDATE orders SET amount = amount + 1", "DELETE FROM log", "INSERT INTO log VALUES (2, 'new')"))
	p.want("FROM log", "n,what; 2,new")
}

// The checked allocator and goleak show that all is freed.
func TestEffectsThatAreNeverPreviewed(t *testing.T) {
	p := shop(t)
	prepared, err := query.Prepare(t.Context(), transaction("UPDATE log SET n = n + 1", "INSERT INTO log FROM log"), p.opts)
	if err != nil {
		t.Fatal(err)
	}
	items, err := prepared.Effects(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	prepared.Close()
	_, err = p.Preview(t.Context(), items...)
	p.wantError(err, connector.ErrInvalid, "a closed program", "closed")
}
