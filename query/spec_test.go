package query_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func TestAProgramReplacesNothingUnlessItSaysSo(t *testing.T) {
	p := shop(t)
	p.apply("SELECT 1 AS n |> CREATE TABLE local.made")
	before := p.Files("")
	for _, program := range []string{
		"SELECT 2 AS n |> CREATE TABLE local.made",
		"SELECT 2 AS n |> CREATE TABLE local.log",
		"CREATE TABLE local.made AS SELECT 2 AS n",
		"SELECT 'x' AS s |> EFFECT STORE local.files SET (path = 'log.csv', content = s)",
		"SELECT 'x' AS s |> EFFECT STORE local.files SET (path = 'log.csv', content = s, overwrite = FALSE)",
		"SELECT 'customers.csv' AS path |> EFFECT COMMAND local.move TARGET path ID path INPUT (destination = 'log.csv')",
		"SELECT 'customers.csv' AS path |> EFFECT COMMAND local.move TARGET path ID path INPUT (destination = 'log.csv', overwrite = FALSE)",
	} {
		_, err := query.Preview(t.Context(), program, p.opts)
		p.wantError(err, connector.ErrExists, program, "")
	}
	p.WantFiles("", before)
}

func TestAProgramStaysUnderTheRoot(t *testing.T) {
	p := shop(t)
	p.fails("FROM LIST_FILES(local, glob => r'../*')", connector.ErrOutsideRoot, "..")
	for _, program := range []string{
		"SELECT '../x' AS path |> EFFECT STORE local.files SET (path = path, content = path)",
		"SELECT '../x' AS path |> EFFECT DELETE local.files ID path",
		"SELECT '../x' AS path |> EFFECT COMMAND local.move TARGET path INPUT (destination = 'x')",
		"SELECT '../x' AS path |> EFFECT COMMAND local.move TARGET 'log.csv' INPUT (destination = path)",
	} {
		_, err := query.Preview(t.Context(), program, p.opts)
		p.wantError(err, connector.ErrOutsideRoot, program, "../x")
	}
}

func TestAProgramStoresAndDeletesInEachFormat(t *testing.T) {
	const replaced, appended = "id; 3", "id; 1; 3"
	for path, c := range map[string]struct{ format, want string }{
		"a.data": {"csv", replaced}, "b.data": {"jsonl", replaced}, "c.data": {"parquet", replaced}, "lake": {"iceberg", appended},
	} {
		p := newFixture(t, map[string]local.Table{"t": {Path: path, Format: c.format, Key: []string{"id"}}}, nil)
		p.apply("SELECT 1 AS id |> EFFECT STORE local.t")
		p.apply("FROM range(2, 4) r(id) |> EFFECT STORE local.t")
		p.apply("SELECT 2 AS id |> EFFECT DELETE local.t ID id")
		p.want("FROM local.t |> ORDER BY id", c.want)
		if c.format == "csv" {
			p.WantFiles("", localtest.Files{path: "id\n3\n"})
		}
	}
}

func TestAProgramNeedsNothingOutsideTheRoot(t *testing.T) {
	p, absent := shop(t), filepath.Join(t.TempDir(), "absent")
	for _, variable := range []string{"HOME", "TMPDIR", "PATH"} {
		t.Setenv(variable, absent)
	}
	p.apply("FROM local.orders |> AGGREGATE SUM(amount) AS total GROUP BY status |> CREATE TABLE local.totals")
	p.want("FROM local.totals |> ORDER BY total", "status,total; paid,7.00; open,105.75")
	p.opts.MemoryLimit = 32 << 20
	p.fails("SELECT count(*) FROM (SELECT DISTINCT md5(n::TEXT) FROM range(1500000) t(n))", connector.ErrLimit, "temporary directory")
	if _, err := os.Stat(absent); err == nil {
		t.Errorf("%s was made", absent)
	}
}

func TestTheLimitOfAProgramStopsTheParse(t *testing.T) {
	const row = "1234567,abcdefg\n"
	content := append([]byte("n,s\n"), bytes.Repeat([]byte(row), 3<<20)...)
	p := newFixture(t, nil, localtest.Files{"t.csv": string(content) + "not a row\n"})
	p.opts.Run.Threads = 2
	for _, text := range []string{"FROM 't.csv' |> LIMIT 2", "SELECT n FROM 't.csv' WHERE s LIKE '%c%' LIMIT 2"} {
		program := p.prepare(text)
		rows, err := program.Rows(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got, err := arrowtest.Rows(rows)
		if read := program.Stats().BytesRead; len(got) != 2 || err != nil || read > int64(len(content)/2) {
			t.Errorf("%s: got %q, %v, from %d of %d bytes", text, got, err, read, len(content))
		}
	}
}
