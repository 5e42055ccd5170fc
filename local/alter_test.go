package local_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// typed returns columns from pairs of a name and a type.
func typed(pairs ...string) (columns connector.Columns) {
	for i := 0; i < len(pairs); i += 2 {
		columns = append(columns, connector.Column{Name: pairs[i], Type: must(connector.ParseType(pairs[i+1]))})
	}
	return columns
}

func renames(pairs ...string) map[string]string {
	names := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		names[pairs[i]] = pairs[i+1]
	}
	return names
}

func (f fixture) wantTable(name, want string) {
	f.t.Helper()
	if got := describeTable(f.t.Context(), f.Conn, name); got != want {
		f.t.Errorf("table %s:\n got %s\nwant %s", name, got, want)
	}
}

func withTableT(table local.Table) local.Config {
	return local.Config{Tables: map[string]local.Table{"t": table}}
}

func TestAlterKeepsTheTextThatItDoesNotTouch(t *testing.T) {
	for name, c := range map[string]struct {
		path          string
		options       formats.Options
		alter         effects.AlterTable
		before, after string
		table         string
	}{
		"all at once": {
			path:   "t.csv",
			alter:  effects.AlterTable{Add: typed("b", "decimal(5,2)"), Drop: []string{"b"}, Rename: renames("a", "c", "c", "a")},
			before: "\uFEFFa;b;\"c\"\r\n1,50;x;\"q\"\"\n;\"  \r\n\r\n2,25;y;007",
			after:  "\uFEFFc;a;b\r\n1,50;\"q\"\"\n;\"  ;\r\n\r\n2,25;007;",
			table:  `[{c float64} {a string} {b decimal(5,2)}] [1.5 | "q\"\n;" | NULL 2.25 | "007" | NULL]`,
		},
		"preamble and footer": {
			path: "t.csv", options: formats.Options{SkipFooter: 1},
			alter:  effects.AlterTable{Drop: []string{"id"}, Add: typed("new, one", "date")},
			before: "Sales report\n\nid,name,n\n1,a,5\n2,,\nTotal,,5\n",
			after:  "Sales report\n\nname,n,\"new, one\"\na,5,\n,,\nTotal,,5\n",
			table:  `[{name string} {n int64} {new, one date}] ["a" | 5 | NULL NULL | NULL | NULL]`,
		},
		"one column is left": {
			path:   "t.csv",
			alter:  effects.AlterTable{Drop: []string{"id"}},
			before: "id,v\n1,\n\n,\n2,a;b\n3,",
			after:  "v\n\na;b\n\n",
			table:  `[{v string}] [NULL "a;b" NULL]`,
		},
		"one column is left above a footer": {
			path: "t.csv", options: formats.Options{SkipFooter: 1},
			alter:  effects.AlterTable{Drop: []string{"id"}},
			before: "id,v\n1,x\n2,\n\nend\n",
			after:  "v\nx\n\nend\n",
			table:  `[{v string}] ["x" NULL]`,
		},
		"one column gains another": {
			path:   "t.csv",
			alter:  effects.AlterTable{Add: typed("w", "bool")},
			before: "v\n1\n\n2\n",
			after:  "v,w\n1,\n,\n2,\n",
			table:  `[{v int64} {w bool}] [1 | NULL NULL | NULL 2 | NULL]`,
		},
		"quotes everywhere": {
			path:   "t.csv",
			alter:  effects.AlterTable{Add: typed("c", "string"), Rename: renames("a", "z")},
			before: "\"a\",\"b\"\n\"1\",\"\"\n",
			after:  "\"z\",\"b\",\"c\"\n\"1\",\"\",\"\"\n",
			table:  `[{z int64} {b string} {c string}] [1 | NULL | NULL]`,
		},
		"only quoted fields are left": {
			path:   "t.csv",
			alter:  effects.AlterTable{Drop: []string{"id"}},
			before: "id,\"a\",\"b\"\n1,\"x\",\"\"\n",
			after:  "\"a\",\"b\"\n\"x\",\"\"\n",
			table:  `[{a string} {b string}] ["x" | ""]`,
		},
		"spaces after separators": {
			path:   "t.csv",
			alter:  effects.AlterTable{Drop: []string{"id"}, Add: typed("c", "int64")},
			before: "id, a, b\n1, x, y\n2, z, w\n",
			after:  "a, b, c\nx, y, \nz, w, \n",
			table:  `[{a string} {b string} {c int64}] ["x" | "y" | NULL "z" | "w" | NULL]`,
		},
		"trailing separators": {
			path:   "t.csv",
			alter:  effects.AlterTable{Add: typed("c", "int64")},
			before: "a,b\n1,x,\n2,y,\n",
			after:  "a,b,c\n1,x,,\n2,y,,\n",
			table:  `[{a int64} {b string} {c int64}] [1 | "x" | NULL 2 | "y" | NULL]`,
		},
		"generated names": {
			path:   "t.csv",
			alter:  effects.AlterTable{Drop: []string{"a"}},
			before: ",a,a,b\n0,1,2,x\n1,3,4,y\n",
			after:  ",a_2,b\n0,2,x\n1,4,y\n",
			table:  `[{column1 int64} {a_2 int64} {b string}] [0 | 2 | "x" 1 | 4 | "y"]`,
		},
		"no header": {
			path: "t.csv", options: formats.Options{HeaderRow: new(0)},
			alter:  effects.AlterTable{Drop: []string{"column1"}, Rename: renames("column2", "name"), Add: typed("n", "int64")},
			before: "1,,\n2,b,1.10\n",
			after:  ",,\nb,1.10,\n",
			table:  `[{name string} {column3 float64} {n int64}] [NULL | NULL | NULL "b" | 1.1 | NULL]`,
		},
		"a dump with escapes": {
			path: "t.tsv", options: formats.Options{Quote: "none", Escape: `\`},
			alter:  effects.AlterTable{Drop: []string{"b"}, Add: typed("d", "string")},
			before: "a\tb\tc\n\\N\t\\N\tx\\ty\n1\tq\t\n\\.\n",
			after:  "a\tc\td\n\\N\tx\\ty\t\\N\n1\t\t\\N\n\\.\n",
			table:  `[{a int64} {c string} {d string}] [NULL | "x\ty" | NULL 1 | "" | NULL]`,
		},
		"another encoding": {
			path: "t.csv", options: formats.Options{Encoding: "windows-1252"},
			alter:  effects.AlterTable{Rename: renames("a", "ä")},
			before: "a,b\n\xe9,1\n",
			after:  "\xe4,b\n\xe9,1\n",
			table:  `[{ä string} {b int64}] ["é" | 1]`,
		},
		"no rows": {
			path:   "t.csv",
			alter:  effects.AlterTable{Add: typed("c", "timestamp")},
			before: "a,b",
			after:  "a,b,c",
			table:  `[{a string} {b string} {c timestamp(6)}] []`,
		},
		"widened to string": {
			path: "t.csv", options: formats.Options{NullValues: []string{"NA"}},
			alter:  effects.AlterTable{Widen: typed("v", "string")},
			before: "id,v\n1,1.10\n2,\"NA\"\n3, \n4,NA\n5,2e3\n",
			after:  "id,v\n1,1.10\n2,\n3,\n4,NA\n5,2e3\n",
			table:  `[{id int64} {v string}] [1 | "1.10" 2 | NULL 3 | NULL 4 | NULL 5 | "2e3"]`,
		},
		"widened numbers and dates": {
			path:   "t.csv",
			alter:  effects.AlterTable{Widen: typed("a", "decimal(4,2)", "b", "float64", "d", "datetime", "e", "timestamp"), Rename: renames("d", "day")},
			before: "a,b,d,e\n1,2,25/03/2024,2024-01-02\n99,3,01/02/2024,\n",
			after:  "a,b,day,e\n1,2,25/03/2024,2024-01-02\n99,3,01/02/2024,\n",
			table: `[{a decimal(4,2)} {b float64} {day datetime(6)} {e timestamp(6)}] ` +
				`[1.00 | 2 | 2024-03-25T00:00:00 | 2024-01-02T00:00:00 99.00 | 3 | 2024-02-01T00:00:00 | NULL]`,
		},
		"a date is midnight in UTC": {
			path: "t.csv", options: formats.Options{Timezone: "Europe/Berlin"},
			alter:  effects.AlterTable{Widen: typed("d", "timestamp")},
			before: "id,d\n1,2024-01-02\n",
			after:  "id,d\n1,2024-01-02T00:00:00Z\n",
			table:  `[{id int64} {d timestamp(6)}] [1 | 2024-01-02T00:00:00]`,
		},
		"a configured date format follows": {
			path: "t.csv", options: formats.Options{DateFormat: formats.ByColumn{"d": "%d/%m/%Y"}},
			alter:  effects.AlterTable{Rename: renames("d", "e")},
			before: "id,d\n1,01/02/2024\n",
			after:  "id,e\n1,01/02/2024\n",
			table:  `[{id int64} {e date}] [1 | 2024-02-01]`,
		},
		"JSON lines": {
			path:   "t.jsonl",
			alter:  effects.AlterTable{Drop: []string{"a"}, Rename: renames("b", "é\""), Widen: typed("v", "string"), Add: typed("n", "int64")},
			before: "{\"a\": 1, \"\\u0062\": {\"a\": 1.0}, \"v\": 1.10}\r\n\r\n{ \"a\":2 }\r\n{\"v\":null,\"late\":true,\"a\":3}",
			after:  "{\"é\\\"\": {\"a\": 1.0}, \"v\": \"1.10\", \"n\": null}\r\n\r\n{ \"n\":null }\r\n{\"v\":null,\"late\":true,\"n\":null}",
			table:  `[{é" json} {v string} {late bool} {n int64}] ["{\"a\": 1.0}" | "1.10" | NULL | NULL NULL | NULL | NULL | NULL NULL | NULL | true | NULL]`,
		},
		"a JSON array": {
			path:   "t.json",
			alter:  effects.AlterTable{Drop: []string{"b"}, Add: typed("c", "array<int64>")},
			before: "[\n  {\n    \"a\": 1,\n    \"b\": 2\n  },\n  {\"a\":3}\n]\n",
			after:  "[\n  {\n    \"a\": 1,\n    \"c\": null\n  },\n  {\"a\":3,\"c\":null}\n]\n",
			table:  `[{a int64} {c array<int64>}] [1 | NULL 3 | NULL]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := withTableT(local.Table{Path: c.path, Options: c.options})
			f := newFixture(t, config, map[string]string{c.path: c.before})
			c.alter.Table = "t"
			plan := f.carryOut(c.alter)
			f.wantFile(c.path, c.after)
			f.wantTable("t", c.table)
			f.reopen(config).wantTable("t", c.table)
			if columns := fmt.Sprint(plan.Items[0].Columns); !strings.HasPrefix(c.table, columns) {
				t.Errorf("the plan shows the columns %s", columns)
			}
		})
	}
}

func TestAlterKeepsCompressionAcrossBlocks(t *testing.T) {
	for _, c := range []struct{ path, header, before, newHeader, after string }{
		{"t.csv.gz", "id,secret,v\n", "%d,s,1.10\n", "id,v,n\n", "%d,1.10,\n"},
		{"t.jsonl.gz", "", `{"id":%d,"secret":"s","v":1.10}` + "\n", "", `{"id":%d,"v":1.10,"n":null}` + "\n"},
	} {
		var file bytes.Buffer
		zipper, want := gzip.NewWriter(&file), bytes.NewBufferString(c.newHeader)
		fmt.Fprint(zipper, c.header)
		for id := range 150_000 {
			fmt.Fprintf(zipper, c.before, id)
			fmt.Fprintf(want, c.after, id)
		}
		zipper.Close()
		f := newFixture(t, withTableT(local.Table{Path: c.path}), map[string]string{c.path: file.String()})
		f.carryOut(effects.AlterTable{Table: "t", Drop: []string{"secret"}, Add: typed("n", "int64"), Widen: typed("id", "float64")})
		got := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(f.path(c.path))))))))
		if !bytes.Equal(got, want.Bytes()) {
			t.Errorf("%s has %d bytes of text, want %d", c.path, len(got), want.Len())
		}
	}
}

func TestAlterRefusesAWideningThatChangesAValue(t *testing.T) {
	for _, path := range []string{"t.csv", "t.jsonl", "t.parquet"} {
		rows := connector.FromSlice([]struct{ ID, N int64 }{{1, 1000}, {2, 1<<53 + 1}})
		f := newFixture(t, withTableT(local.Table{Path: path}), map[string]string{path: encoded(t, path, rows)})
		f.wantRefusal(effects.AlterTable{Table: "t", Widen: typed("n", "float64")}, connector.ErrInvalid, "9007199254740993")
		f.wantRefusal(effects.AlterTable{Table: "t", Widen: typed("n", "decimal(5,2)")}, connector.ErrInvalid, "1000")
		f.carryOut(effects.AlterTable{Table: "t", Widen: typed("n", "decimal(18,2)")})
		f.wantTable("t", "[{id int64} {n decimal(18,2)}] [1 | 1000.00 2 | 9007199254740993.00]")
	}
}

func TestAlterRefusesWhatTheConfigurationDeclares(t *testing.T) {
	declared := formats.Options{Columns: typed("n", "int64"), DateFormat: formats.ByColumn{"d": "%d/%m/%Y", "e": "%m/%d/%Y"}}
	f := newFixture(t, local.Config{Tables: map[string]local.Table{
		"t":       {Path: "t.csv", Key: []string{"id"}, Options: declared},
		"alias":   {Path: "./t.csv", Options: formats.Options{Columns: typed("x", "string")}},
		"ignores": {Path: "u.csv", IgnoreStoredTypes: true},
		"ice":     {Path: "ice", Format: "iceberg", Partition: []string{"bucket(2, id)"}},
		"missing": {Path: "missing.csv"},
	}}, map[string]string{"t.csv": "id,n,d,e,x\n1,2,01/02/2024,01/02/2024,a\n", "u.csv": "a\n1\n"})
	f.storeRows("ice", numberedRows(1))
	for text, alter := range map[string]effects.AlterTable{
		`names it in "key"`:           {Table: "t", Rename: renames("id", "k")},
		"part of the table's key":     {Table: "t", Drop: []string{"id"}},
		`names it in "columns"`:       {Table: "t", Drop: []string{"n"}},
		"declare it as float64 there": {Table: "t", Widen: typed("n", "float64")},
		"another date_format":         {Table: "t", Rename: renames("d", "e", "e", "d")},
		`of the table "alias"`:        {Table: "t", Rename: renames("x", "y")},
		"ignore_stored_types":         {Table: "ignores", Add: typed("b", "int64")},
		`names it in "partition"`:     {Table: "ice", Rename: renames("id", "k")},
	} {
		f.wantRefusal(alter, connector.ErrInvalid, text)
	}
	f.wantRefusal(effects.AlterTable{Table: "missing", Drop: []string{"a"}}, connector.ErrNotFound, "does not exist")
	for _, table := range []string{"t", "ice", "missing"} {
		f.wantRefusal(effects.AlterTable{Table: table, Add: typed("z", "bool"), IfVersion: "sha256:00"}, connector.ErrConflict, "")
	}
}

func TestAlterMovesTheDeclarationOfACreatedTable(t *testing.T) {
	for _, format := range []string{"csv", "parquet", "iceberg"} {
		f := newFixture(t, local.Config{}, nil)
		create := effects.CreateTable{Table: "t", Format: format, Key: []string{"id"}, Rows: numberedRows(2)}
		wantPartition := "[]"
		if format == "iceberg" {
			create.Partition, wantPartition = []string{"bucket(2, id)", "name"}, "[bucket(2, k) label]"
		}
		f.carryOut(create)
		f.carryOut(effects.AlterTable{Table: "t", Rename: renames("id", "k", "name", "label")})
		other := f.reopen(local.Config{})
		if table, _ := other.Table("t"); fmt.Sprint(table.Key, table.Partition) != "[k] "+wantPartition {
			t.Errorf("%s: the declaration is %+v", format, table)
		}
		other.carryOut(effects.UpsertRows{Table: "t", Rows: connector.FromSlice([]struct {
			K     int64
			Label string
		}{{2, "two"}})})
		other.wantRows(other.begin(connector.RunOptions{}), connector.Scan{Source: "t", Where: connector.Eq("k", 2)}, "2 | two")
	}
}

func TestAlterChangesEveryMemberOfAFolder(t *testing.T) {
	config := withTableT(local.Table{Path: "d"})
	f := newFixture(t, config, map[string]string{
		"d/p=1/a.csv":     "id,name\n1,a\n",
		"d/p=2/b.jsonl":   `{"id":2,"name":"b"}`,
		"d/p=2/c.parquet": encoded(t, "c.parquet", numberedRows(1)),
		"d/_SUCCESS":      "",
	})
	f.wantTable("t", `[{id int64} {name string} {p int64}] [1 | "a" | 1 2 | "b" | 2 1 | "n1" | 2]`) // The connection remembers these types.
	for _, alter := range []effects.AlterTable{{Drop: []string{"p"}}, {Rename: renames("p", "q")}, {Widen: typed("p", "string")}} {
		alter.Table = "t"
		f.wantRefusal(alter, connector.ErrUnsupported, "p=… folders")
	}
	f.wantRefusal(effects.AlterTable{Table: "t", Rename: renames("id", "p")}, connector.ErrInvalid, "two columns")

	plan := f.carryOut(effects.AlterTable{Table: "t", Rename: renames("id", "name", "name", "id"), Add: typed("on", "date")})
	const columns = "[{name int64} {id string} {on date} {p int64}]"
	f.wantTable("t", columns+` [1 | "a" | NULL | 1 2 | "b" | NULL | 2 1 | "n1" | NULL | 2]`)
	if got := fmt.Sprint(plan.Items[0].Columns); got != columns {
		t.Errorf("the plan shows %s", got)
	}

	stale := must(f.Preview(t.Context(), effects.AlterTable{Table: "t", Drop: []string{"on"}}))
	f.write("d/p=3/new.csv", "name,id,on\n4,d,\n")
	_, err := f.Apply(t.Context(), stale)
	f.wantKind(err, connector.ErrConflict, "since the preview")
}

func TestAlterOfAFolderWhoseMembersHaveDifferentColumns(t *testing.T) {
	f := newFixture(t, withTableT(local.Table{Path: "d", Options: formats.Options{UnionByName: true}}),
		map[string]string{"d/a.csv": "id,x\n1,1.50\n", "d/b.csv": "id,y\n2,b\n", "d/c.csv": "z\n3\n"})
	f.wantRefusal(effects.AlterTable{Table: "t", Drop: []string{"z"}}, connector.ErrInvalid, "d/c.csv has no other column")
	plan := f.carryOut(effects.AlterTable{Table: "t", Rename: renames("x", "v"), Widen: typed("x", "string")})
	f.wantTable("t", `[{id int64} {v string} {y string} {z int64}] [1 | "1.50" | NULL | NULL 2 | NULL | "b" | NULL NULL | NULL | NULL | 3]`)
	if notes := fmt.Sprint(plan.Items[0].Notes); notes != "[rewrites d/a.csv]" {
		t.Errorf("the notes are %s", notes)
	}
}

func TestAlterDoesNotHideAJSONKeyBeyondTheSample(t *testing.T) {
	const content = `{"id":1}` + "\n" + `{"id":2,"late":1}` + "\n"
	f := newFixture(t, local.Config{Tables: map[string]local.Table{
		"t":        {Path: "t.jsonl", Options: formats.Options{Sample: 1}},
		"declared": {Path: "u.jsonl", Options: formats.Options{Sample: 1, Columns: typed("id", "int64")}},
	}}, map[string]string{"t.jsonl": content, "u.jsonl": content})
	f.wantRefusal(effects.AlterTable{Table: "t", Add: typed("n", "int64")}, connector.ErrParse, "set sample to -1")
	f.wantRefusal(effects.AlterTable{Table: "declared", Add: typed("late", "int64")}, connector.ErrInvalid, `line 2 already has the key "late"`)
}

func TestAlterOfAFileThatWasEditedAfterItWasStored(t *testing.T) {
	f := newFixture(t, withTableT(local.Table{Path: "t.csv"}), nil)
	f.storeRows("t", firstPrices())
	f.write("t.csv", "id,price\n1,1.5\n007,3\n")
	f.carryOut(effects.AlterTable{Table: "t", Widen: typed("price", "decimal(8,3)"), Rename: renames("id", "code")})
	f.wantFile("t.csv", "code,price\n1,1.5\n007,3\n")
	f.wantTable("t", `[{code string} {price decimal(8,3)}] ["1" | 1.500 "007" | 3.000]`)
}

func TestAlterRewritesAWorkbookOnlyIfNothingIsLost(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{
		"t":      {Path: "t.xlsx"},
		"sheets": {Path: "two.xlsx", Options: formats.Options{Sheet: "People"}},
	}}, map[string]string{"two.xlsx": string(must(os.ReadFile("testdata/two_sheets.xlsx")))})
	f.storeRows("t", numberedRows(2))
	f.carryOut(effects.AlterTable{Table: "t", Rename: renames("name", "label"), Widen: typed("id", "decimal(6,1)"), Add: typed("on", "date")})
	f.wantTable("t", `[{id decimal(6,1)} {label string} {on date}] [1.0 | "n1" | NULL 2.0 | "n2" | NULL]`)
	f.wantRefusal(effects.AlterTable{Table: "sheets", Add: typed("on", "date")}, connector.ErrUnsupported, "would lose")
}

func TestAlterOfIcebergChangesOnlyMetadata(t *testing.T) {
	f := newFixture(t, local.Config{}, nil)
	f.carryOut(effects.ReplaceRows{Table: "t", Rows: firstPrices(), Checkpoint: "kept"})
	dataFiles := len(must(os.ReadDir(f.path("t/data"))))
	f.wantRefusal(effects.AlterTable{Table: "t", Widen: typed("price", "decimal(8,3)")}, connector.ErrUnsupported, "replace the table from a query")
	f.wantRefusal(effects.AlterTable{Table: "t", Add: typed("at", "timestamp(9)")}, connector.ErrUnsupported, "microseconds")

	plan := f.carryOut(effects.AlterTable{Table: "t", Widen: typed("price", "decimal(20,2)"), Drop: []string{"id"}, Add: typed("id", "string", "j", "json")})
	f.wantTable("t", `[{price decimal(20,2)} {id string} {j string}] [1.50 | NULL | NULL 2.00 | NULL | NULL]`)
	for _, want := range []string{"DROPS", "a load writes to this table", "has no type json", "stay in the data files"} {
		if !strings.Contains(plan.String(), want) {
			t.Errorf("the plan lacks %q:\n%s", want, plan)
		}
	}
	snapshots := must(f.Snapshots(t.Context(), "t"))
	if len(snapshots) != 1 || len(must(os.ReadDir(f.path("t/data")))) != dataFiles || must(f.Checkpoint(t.Context(), "t")).Text != "kept" {
		t.Errorf("the snapshots, the data files or the checkpoint have changed: %v", snapshots)
	}
	f.must(f.Declare("past", local.Table{Path: "t", Snapshot: snapshots[0].ID}))
	f.wantTable("past", firstTable)
	f.wantRefusal(effects.AlterTable{Table: "past", Drop: []string{"id"}}, connector.ErrInvalid, "reads its past")
}

func TestAlterKeepsAJSONKeyThatLongerRecordsPushOutOfTheSample(t *testing.T) {
	content := strings.Repeat(`{"id":1}`+"\n", 50_000) + `{"id":2,"rare":true}` + "\n"
	f := newFixture(t, withTableT(local.Table{Path: "t.jsonl"}), map[string]string{"t.jsonl": content})
	f.carryOut(effects.AlterTable{Table: "t", Add: typed("a name that doubles the size of a record", "int64")})
	f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Where: connector.Eq("id", 2)}, "2 | true | NULL")
}
