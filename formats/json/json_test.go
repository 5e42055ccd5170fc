package json

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/texttest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, cases []texttest.Case) {
	texttest.Check(t, cases, Format{}, Format{blockSize: 7})
}

func TestFilesAsPeopleSaveThemReadAsTheCleanOne(t *testing.T) {
	const first, second = `{"id":1,"name":"Zoë"}`, `{"id":2,"name":null}`
	var cases []texttest.Case
	for name, text := range map[string]string{
		"clean":           first + "\n" + second + "\n",
		"CRLF and blanks": "\uFEFF\r\n" + first + " \r\n\r\n" + second,
		"CR":              first + "\r" + second + "\r",
		"run together":    first + second,
		"keys in order":   first + "\n" + `{"name":null,"id":2}`,
		"absent key":      first + "\n" + `{"id":2}`,
		"escapes":         `{"\u0069d":1,"name":"Zo\u00eb"}` + "\n" + second,
		"indented":        "{\n  \"id\" : 1,\n  \"name\" : \"Zoë\"\n}\n{\n  \"id\" :  2\n}\n",
		"array":           "[" + first + "," + second + "]",
		"indented array":  "\n[\n  " + first + " ,\n  " + second + "\n]\n",
	} {
		c := texttest.Case{Name: name, Text: text, Columns: "id int64, name string", Rows: `1,"Zoë" / 2,null`, Note: "-"}
		cases = append(cases, c)
		c.Name, c.Options = name+" declared", `"columns": {"id": "int64", "name": "string"}`
		cases = append(cases, c)
	}
	check(t, cases)
}

func TestTypes(t *testing.T) {
	column := func(values ...string) string { return `{"v":` + strings.Join(values, "}\n"+`{"v":`) + "}\n" }
	as := func(typ string) string { return `"columns": {"v": "` + typ + `"}` }
	check(t, []texttest.Case{
		{Name: "exact", Text: column("9007199254740993", "0.5"), Columns: "v decimal(38,1)", Rows: "9007199254740993.0 / 0.5"},
		{Name: "as Python writes them", Text: column("1.5", "NaN", "-Infinity"), Columns: "v float64", Rows: `1.5 / "NaN" / "-Infinity"`},
		{Name: "the same in an array", Text: `[{"v": NaN, "w": 1}, {"v": -Infinity, "w": 2.5}, {"v": 1}]`, Rows: `"NaN",1.0 / "-Infinity",2.5 / 1.0,null`},
		{Name: "strings stay", Text: column(`"12"`, `"true"`, `""`), Columns: "v string", Rows: `"12" / "true" / ""`},
		{Name: "dates", Text: column(`"2024-03-25"`, "null"), Columns: "v date", Rows: `"2024-03-25" / null`},
		{Name: "mixed", Text: column("1", `"n/a"`), Columns: "v string", Rows: `"1" / "n/a"`, Note: "null_values"},
		{Name: "null_values", Text: column("1", `"n/a"`), Options: `"null_values": ["n/a"]`, Rows: "1 / null"},
		{Name: "lists", Text: column(`["a"]`, "[]", `[null,"b"]`), Columns: "v array<string>", Rows: `["a"] / [] / [null,"b"]`},
		{Name: "a list that means NULL", Text: `{"a":[1]} {"a":[9]} {"a":[2,3]} {}`, Options: `"null_values": ["[9]"]`, Rows: "[1] / null / [2,3] / null"},
		{Name: "lists of lists", Text: column(`[[1],[]]`, "[[2.5]]"), Columns: "v array<array<float64>>", Rows: "[[1.0],[]] / [[2.5]]"},
		{Name: "mixed lists", Text: column(`[1,"a"]`), Columns: "v json", Rows: `[1,"a"]`},
		{Name: "objects", Text: column(`{"a": [1.50]}`, `"x\n"`, "7"), Columns: "v json", Rows: `{"a": [1.50]} / "x\n" / 7`},
		{Name: "number in quotes", Text: column(`"12"`, "1.2e3"), Options: as("int64"), Rows: "12 / 1200"},
		{Name: "empty string is no NULL", Text: column(`""`), Options: as("int64"), Err: "null_values"},
		{Name: "lost digits", Text: column("1", "1.5"), Options: as("int64"), Err: `line 2 … column "v" … 1.5`},
		{Name: "nested as a string", Text: column("[1]"), Options: as("string"), Err: "json"},
		{Name: "scalar as a list", Text: column(`"[1]"`), Options: as("array<int64>"), Err: "line 1"},
		{Name: "half a pair", Text: column(`"\ud800"`), Err: "surrogate"},
	})
}

func TestKeys(t *testing.T) {
	const late = `{"a":1}` + "\n" + `{"a":2,"b":3}` + "\n"
	check(t, []texttest.Case{
		{Name: "in the sample", Text: late, Rows: "1,null / 2,3"},
		{Name: "far into the sample, beside declared ones", Text: `{"a":"x"}` + strings.Repeat(" \n", 40_000) + `{"a":"y","b":3}`,
			Options: `"columns": {"a": "string"}`, Columns: "a string, b int64", Rows: `"x",null / "y",3`},
		{Name: "after it", Text: late, Options: `"sample": 1`, Err: `line 2 … "b" … sample`},
		{Name: "after it, beside declared ones", Text: late, Options: `"sample": 1, "columns": {"a": "int64"}`, Rows: "1 / 2", Note: `"b"`},
		{Name: "after it, and declared", Text: late, Options: `"sample": 1, "columns": {"b": "int64"}`, Rows: "1,null / 2,3"},
		{Name: "missing", Text: late, Options: `"columns": {"c": "int64"}`, Err: `["a" "b"]`},
		{Name: "missing, and allowed to", Text: late, Options: `"sparse_keys": true, "columns": {"c": "int64"}`, Rows: "1,null,null / 2,3,null"},
		{Name: "loosely", Text: `{"signedUp":1}`, Options: `"columns": {"signed_up": "int64"}`, Columns: "signed_up int64", Rows: "1"},
		{Name: "twice", Text: `{"a":1}` + "\n" + `{"a":null,"a":2}`, Err: "line 2 … twice"},
		{Name: "no rows", Text: "[]", Options: `"columns": {"a": "int64"}`, Columns: "a int64"},
	})
}

func TestRefusals(t *testing.T) {
	const row = `{"a":1}`
	check(t, []texttest.Case{
		{Name: "empty", Text: "", Options: `"columns": {"a": "int64"}`, Err: "empty"},
		{Name: "blank", Text: "\n", Err: "empty"},
		{Name: "cut off", Text: row + "\n" + `{"a":`, Err: "line 2 … cut off"},
		{Name: "array cut off", Text: "[" + row + ",\n", Err: "cut off"},
		{Name: "array cut off after a row", Text: "[" + row, Err: "cut off"},
		{Name: "two arrays", Text: "[" + row + "]\n[" + row + "]", Err: "follows the array"},
		{Name: "not an object", Text: row + "\n7\n", Err: "line 2 … object"},
		{Name: "malformed", Text: row + "\n" + `{"a":007}` + "\n" + row, Err: "line 2 … not JSON"},
		{Name: "comma after a line", Text: row + ",\n" + row, Err: "line 1 … follows"},
		{Name: "not UTF-8", Text: row + "\n" + "{\"a\":\"caf\xe9\"}", Err: "line 2 … encoding"},
	})
}

func TestLimitsRefuse(t *testing.T) {
	for text, limits := range map[string]connector.Limits{
		`{"a":` + strings.Repeat("[", 1<<20):           {},
		`{"a":[[1]]}`:                                  {Depth: 1},
		`{"a":1,"b":2,"c":3}`:                          {Columns: 2},
		`{"a":"` + strings.Repeat("x", 100_000) + `"}`: {RecordBytes: 1000},
	} {
		got := texttest.File{Format: Format{}, Text: text, Run: connector.RunOptions{Limits: limits}}.Read(t)
		if !errors.Is(got.Err, connector.ErrLimit) {
			t.Errorf("%.20s: %v", text, got.Err)
		}
	}
}

func TestEveryValidDocumentIsACell(t *testing.T) {
	names, _ := filepath.Glob(testenv.Corpus(t, "JSONTestSuite/y_*.json"))
	if len(names) == 0 {
		t.Fatal("no files")
	}
	for _, name := range names {
		document, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		file := texttest.File{Format: Format{}, Text: `{"v": ` + string(document) + "}"}
		if got := file.Read(t); got.Err != nil || len(got.Rows) != 1 {
			t.Errorf("%s, inferred: %v", name, got.Err)
		}
		file.Options = texttest.Options(t, `"columns": {"v": "json"}`)
		want := strings.ReplaceAll(strings.TrimSpace(string(document)), "\n", " ")
		if got := file.Read(t); got.Err != nil || got.Rows[0] != want {
			t.Errorf("%s: got %q, %v", name, got.Rows, got.Err)
		}
	}
}

func TestAHostCanTakeTheBadRows(t *testing.T) {
	for text, want := range map[string]string{
		"{\"a\":1}\n{\"a\":\n{\"a\":2}\nnonsense\n{\"a\":\"x\"}\n{\"a\":3}": "[1,1 3,2 6,3] [2 4 5] <nil>",
		"[\n{\"a\":1},\n{\"a\":1,\"a\":2},\n{\"a\":\"x\"},\n{\"a\":3}\n]":   "[2,1 5,3] [3 4] <nil>",
	} {
		for blockSize := range 40 {
			var bad []int64
			file := texttest.File{Format: Format{blockSize: blockSize}, Text: text, Options: texttest.Options(t, `"columns": {"a": "int64"}`)}
			file.Scan = connector.Scan{Columns: []string{connector.LineColumn, "a"}, OnBadRow: func(row connector.BadRow) error {
				bad = append(bad, row.Line)
				return nil
			}}
			if got := file.Read(t); fmt.Sprint(got.Rows, bad, got.Err) != want {
				t.Fatalf("%q in blocks of %d: %v %v %v", text, blockSize, got.Rows, bad, got.Err)
			}
		}
	}
}
