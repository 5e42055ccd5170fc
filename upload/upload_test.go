package upload_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/upload"
)

type fixture struct {
	*testing.T
	conn *local.Conn
}

// newFixture has the table "items" in a dialect of its own, and the table "new", which has no file yet.
func newFixture(t *testing.T) fixture {
	columns := connector.Columns{{Name: "code", Type: connector.String}, {Name: "price", Type: connector.Decimal(6, 2)}}
	key := []string{"code"}
	conn, err := local.Open(local.Config{Root: t.TempDir(), Tables: map[string]local.Table{
		"items":    {Path: "items.csv", Key: key, Options: formats.Options{Columns: columns, Separator: ";", DecimalMark: formats.ByColumn{"*": ","}}},
		"new":      {Path: "new.parquet", Key: key, Options: formats.Options{Columns: columns}},
		"versions": {Path: "versions.csv", Key: []string{"version"}},
	}})
	f := fixture{t, conn}
	f.must(err)
	t.Cleanup(func() { conn.Close() })
	f.must(os.WriteFile(filepath.Join(conn.Root(), "items.csv"), []byte("code;price;stock\n007;1,50;3\n"), 0o666))
	f.must(os.WriteFile(filepath.Join(conn.Root(), "versions.csv"), []byte("version,n\n1.1,1\n"), 0o666))
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) begin(limits connector.Limits) connector.Run {
	run, err := f.conn.Begin(f.Context(), connector.RunOptions{Limits: limits})
	f.must(err)
	f.Cleanup(func() { run.Close() })
	return run
}

func asJSON(rows *connector.Reader, err error) (string, error) {
	if err != nil {
		return "", err
	}
	var all []map[string]any
	for row, err := range connector.Rows[map[string]any](rows) {
		if err != nil {
			return "", err
		}
		all = append(all, row)
	}
	text, err := json.Marshal(all)
	return string(text), err
}

func (f fixture) read(table string, file upload.File) (string, error) {
	return asJSON(upload.Read(f.Context(), f.begin(connector.Limits{}), table, file))
}

// encode returns rows in the format of a file's name.
func (f fixture) encode(name string, rows *connector.Reader) io.Reader {
	_, err := effects.Do(f.Context(), f.conn, func(context.Context, connector.Run) (effects.Effect, error) {
		return effects.WriteFile{Path: name, Rows: rows}, nil
	})
	f.must(err)
	content, err := os.ReadFile(filepath.Join(f.conn.Root(), name))
	f.must(err)
	return bytes.NewBuffer(content)
}

func text(name, content string) upload.File {
	return upload.File{Name: name, Content: iotest.HalfReader(strings.NewReader(content))}
}

func TestAnUploadHasTheTablesTypesAndItsOwnDialect(t *testing.T) {
	f := newFixture(t)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := io.WriteString(w, "code\tprice\n010\t2.5\n")
	f.must(errors.Join(err, w.Close()))
	typed := func() *connector.Reader {
		return connector.FromSlice([]struct {
			Price float64
			Code  string
		}{{2.5, "010"}}).(*connector.Reader)
	}
	for _, table := range []string{"items", "new"} {
		for _, file := range []upload.File{
			text("reordered.csv", "price,code\n2.5,010\n"),
			text("similar names.CSV", "Code|PRICE\n010|2.5\n"),
			text("../a.jsonl", `{"price": 2.5, "code": "010"}`),
			text("a.tsv.gz", zipped.String()),
			{Content: strings.NewReader(`[{"code": "010", "price": 2.5}]`), Format: "json"},
			{Name: "a.csv", Content: strings.NewReader("010,2.5\n"), Options: formats.Options{HeaderRow: new(0)}},
			{Name: "a.parquet", Content: f.encode(table+"-upload.parquet", typed())},
			{Name: "a.xlsx", Content: f.encode(table+"-upload.xlsx", typed())},
		} {
			if got, err := f.read(table, file); got != `[{"code":"010","price":2.50}]` {
				t.Errorf("%q for %s: got %s, %v", file.Name, table, got, err)
			}
		}
	}
	if got, err := f.read("items", text("a.csv", "code,extra\n1.10,2\n")); got != `[{"code":"1.10","extra":2}]` {
		t.Errorf("with a column that the table lacks: got %s, %v", got, err)
	}
}

func TestAnUploadGoesStraightToAnEffect(t *testing.T) {
	f := newFixture(t)
	for _, test := range []struct{ table, content, want string }{
		{"items", "price,code\n2.5,007\n3,7\n", `[{"code":"007","price":2.50,"stock":3},{"code":"7","price":3.00,"stock":null}]`},
		{"new", "price,code\n2.5,007\n", `[{"code":"007","price":2.50}]`},
		{"versions", "version,n\n1.10,2\n", `[{"n":1,"version":"1.1"},{"n":2,"version":"1.10"}]`},
	} {
		_, err := effects.Do(t.Context(), f.conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
			rows, err := upload.Read(ctx, run, test.table, text("a.csv", test.content))
			return effects.UpsertRows{Table: test.table, Rows: rows}, err
		})
		f.must(err)
		if got, err := asJSON(f.begin(connector.Limits{}).Read(t.Context(), connector.Scan{Source: test.table})); got != test.want {
			t.Errorf("%s: got %s, %v", test.table, got, err)
		}
	}
}

func TestAnUploadForNestedColumns(t *testing.T) {
	f := newFixture(t)
	address, err := connector.ParseType("struct<zip: string, floor: int64>")
	f.must(err)
	columns := connector.Columns{
		{Name: "id", Type: connector.Int64}, {Name: "address", Type: address},
		{Name: "tags", Type: connector.Array(connector.String)}, {Name: "seen", Type: connector.Timestamp},
	}
	f.must(f.conn.Declare("people", local.Table{Path: "people", Format: "iceberg", Key: []string{"id"}, Options: formats.Options{Columns: columns}}))
	for _, file := range []upload.File{
		text("a.jsonl", `{"id": 1, "address": {"zip": "010", "floor": 2}, "tags": ["1.10"], "seen": "2024-03-01T10:00:00+01:00"}`),
		text("b.csv", "address,id,seen,tags\n"+`"{""zip"": ""020""}",2,,`+"\n"),
	} {
		_, err := effects.Do(t.Context(), f.conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
			rows, err := upload.Read(ctx, run, "people", file)
			return effects.UpsertRows{Table: "people", Rows: rows}, err
		})
		f.must(err)
	}
	const want = `[{"address":{"zip":"010","floor":2},"id":1,"seen":"2024-03-01T09:00:00Z","tags":["1.10"]},` +
		`{"address":{"zip":"020","floor":null},"id":2,"seen":null,"tags":null}]`
	if got, err := asJSON(f.begin(connector.Limits{}).Read(t.Context(), connector.Scan{Source: "people", Nested: true})); got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAKeyThatFirstAppearsLateIsNotDropped(t *testing.T) {
	content := strings.Repeat(`{"code": "a"}`+"\n", 100_000) + `{"code": "b", "price": 1}` + "\n"
	got, err := newFixture(t).read("items", text("a.jsonl", content))
	if !strings.HasSuffix(got, `{"code":"b","price":1.00}]`) {
		t.Errorf("got …%s, %v", got[max(len(got)-50, 0):], err)
	}
}

func TestBadUploads(t *testing.T) {
	f := newFixture(t)
	for content, wantLine := range map[string]int64{
		"code,price\na,1\nb,cheap\n": 3,
		"code,stock\na,1\nb,007\n":   3, // The type of stock is not declared, so it takes no code.
		"code,price\na,1.234\n":      2,
		"a,1.5\nb,2.5\n":             0,
		"1,1.5,1\n2,2.5,2\n":         0,
		"":                           0,
	} {
		got, err := f.read("items", text("march.csv", content))
		if parseErr, ok := errors.AsType[*connector.ParseError](err); !ok || parseErr.File != "march.csv" || parseErr.Line != wantLine {
			t.Errorf("%q: got %s, %v", content, got, err)
		}
	}
	for _, test := range []struct {
		table string
		file  upload.File
		want  error
	}{
		{"nothing", text("a.csv", "a\n1\n"), connector.ErrNotFound},
		{"items", text("a.pdf", "%PDF"), connector.ErrUnsupported},
		{"items", text("a.jsonl", ""), connector.ErrParse},
		{"items", text("a.parquet", "PAR1"), connector.ErrParse},
		{"items", upload.File{Name: "a.csv"}, connector.ErrInvalid},
		{"items", upload.File{Content: strings.NewReader("x"), Format: "iceberg"}, connector.ErrUnsupported},
		{"items", upload.File{Name: "a.csv", Content: io.MultiReader(strings.NewReader("code\na\n"), iotest.ErrReader(io.ErrUnexpectedEOF))}, io.ErrUnexpectedEOF},
	} {
		if got, err := f.read(test.table, test.file); !errors.Is(err, test.want) {
			t.Errorf("%q for %s: got %s, %v; want %v", test.file.Name, test.table, got, err, test.want)
		}
	}

	file, skipped := text("a.csv", "code,price\na,cheap\nb,1\n"), 0
	file.OnBadRow = func(connector.BadRow) error { skipped++; return nil }
	if got, err := f.read("items", file); got != `[{"code":"b","price":1.00}]` || skipped != 1 {
		t.Errorf("got %s, %v, and skipped %d", got, err, skipped)
	}
}

func TestALargeUploadObeysTheLimitsAndLeavesNoFile(t *testing.T) {
	f, temp := newFixture(t), t.TempDir()
	t.Setenv("TMPDIR", temp)
	const numRows = 300_000
	content := "code,price\n" + strings.Repeat("abc,1.5\n", numRows)
	for limits, wantErr := range map[connector.Limits]error{{}: nil, {Bytes: 2 << 20}: connector.ErrLimit, {Rows: 10}: connector.ErrLimit} {
		run := f.begin(limits)
		count, err := connector.CountByReading(connector.Scan{}, func(connector.Scan) (*connector.Reader, error) {
			defer run.Close()
			return upload.Read(t.Context(), run, "items", text("a.csv", content))
		})
		if !errors.Is(err, wantErr) || err == nil && count != numRows {
			t.Errorf("with %+v: got %d rows, %v", limits, count, err)
		}
		if left, _ := os.ReadDir(temp); len(left) > 0 {
			t.Errorf("with %+v: %v is left", limits, left)
		}
	}
}
