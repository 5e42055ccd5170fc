package local_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

// keyedFixture has the table t, with the key id, at path.
func keyedFixture(t *testing.T, path, content string, options formats.Options) fixture {
	t.Helper()
	tables := map[string]local.Table{"t": {Path: path, Key: []string{"id"}, Options: options}}
	return newFixture(t, local.Config{Tables: tables}, map[string]string{path: content})
}

var keyedParquet = local.Config{Tables: map[string]local.Table{"t": {Path: "t.parquet", Key: []string{"id"}}}}

func idRows[T any](values ...T) array.RecordReader {
	type row struct{ ID T }
	var rows []row
	for _, v := range values {
		rows = append(rows, row{v})
	}
	return connector.FromSlice(rows)
}

func TestARewriteKeepsDialectTypesAndSpellings(t *testing.T) {
	const head, foot = "Report\r\n\r\nid;code;day;price\r\n", "Total;;;3\r\n"
	f := keyedFixture(t, "t.csv", head+"1;x;25/01/2024;1,25\r\n2;12;02/03/2024;1,500\r\n"+foot, formats.Options{SkipFooter: 1})
	before := f.readSource(connector.Scan{Source: "t", Where: connector.Eq("id", 2)})
	f.carryOut(effects.DeleteRows{Table: "t", Keys: idRows(1)})
	other := f.reopen(local.Config{}) // It has neither the options nor the row that showed the types.
	arrowtest.Equal(t, before, other.readSource(connector.Scan{Path: "t.csv"}))
	type dated struct {
		ID  int
		Day time.Time `berth:"day,date"`
	}
	day := time.Date(2025, 4, 5, 0, 0, 0, 0, time.UTC)
	f.carryOut(effects.UpsertRows{Table: "t", Rows: connector.FromSlice([]dated{{3, day}, {2, day}})})
	f.wantFile("t.csv", head+"2;12;05/04/2025;1,500\r\n3;;05/04/2025;\r\n"+foot)
}

func TestAnEmptiedJSONFileKeepsItsColumns(t *testing.T) {
	f := keyedFixture(t, "t.jsonl", `{"id":1,"name":"a"}`+"\n", formats.Options{})
	f.carryOut(effects.DeleteRows{Table: "t", Keys: idRows(1)})
	arrowtest.Equal(t, numberedRows(0), f.reopen(local.Config{}).readSource(connector.Scan{Path: "t.jsonl"}))
}

func TestAJSONKeyOutlivesTheRowsThatHadIt(t *testing.T) {
	declared := formats.Options{Columns: connector.Columns{{Name: "rare", Type: connector.Int64}}}
	f := keyedFixture(t, "t.jsonl", `{"id":1,"rare":5,"odd":true}`+"\n"+`{"id":2}`+"\n", declared)
	before := f.readSource(connector.Scan{Source: "t", Where: connector.Eq("id", 2)})
	f.carryOut(effects.DeleteRows{Table: "t", Keys: idRows(1)})
	arrowtest.Equal(t, before, f.readSource(connector.Scan{Source: "t"}))
}

func TestEditsKeepTheFilesOwnTypes(t *testing.T) {
	r := arrowtest.New(t, 1)
	for _, dt := range arrowtest.ArrowTypes() {
		schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int32}, {Name: "v", Type: dt, Nullable: true}}, nil)
		batch := array.NewRecordBatch(schema, []arrow.Array{arrowtest.FromJSON(t, arrow.PrimitiveTypes.Int32, "[1,2,3,4]"), r.Array(dt, 4)}, 4)
		f := inMemory(t, keyedParquet)
		f.carryOut(effects.StoreRows{Table: "t", Rows: arrowtest.Reader(t, schema, batch)}, effects.WriteFile{Path: "all.parquet", Rows: arrowtest.Reader(t, schema, batch)})
		batch.Release()
		some := func(where connector.Filter) array.RecordReader {
			return f.readSource(connector.Scan{Path: "all.parquet", Where: where, Native: true})
		}
		f.carryOut(effects.DeleteRows{Table: "t", Keys: idRows(4, 3, 1<<40)})
		f.carryOut(effects.UpsertRows{Table: "t", Rows: some(connector.In("id", 2, 3))})
		f.carryOut(effects.AppendRows{Table: "t", Rows: some(connector.Eq("id", 4))})
		arrowtest.Equal(t, some(nil), f.readSource(connector.Scan{Source: "t", Native: true}))
		f.wantRefusal(effects.AppendRows{Table: "t", Rows: idRows(1 << 40)}, connector.ErrInvalid, "does not fit")
	}
}

// Statistics must never hide a key, whatever its type.
func TestKeysOfEveryTypeAreFound(t *testing.T) {
	r := arrowtest.New(t, 2)
	for _, dt := range arrowtest.ArrowTypes() {
		if ct, _ := connector.TypeOf(dt); dt.ID() == arrow.NULL || ct.Kind() >= connector.KindJSON {
			continue
		}
		schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: dt, Nullable: true}}, nil)
		f, batch := inMemory(t, keyedParquet), r.Batch(schema, 12)
		for row := range batch.NumRows() {
			if batch.Column(0).IsValid(int(row)) {
				one := batch.NewSlice(row, row+1)
				f.storeRows("t", arrowtest.Reader(t, schema, one))
				plan, err := f.Preview(t.Context(), effects.DeleteRows{Table: "t", Keys: arrowtest.Reader(t, schema, one)})
				if err != nil || plan.Items[0].Changes[0].Deleted != 1 {
					t.Errorf("%v, %v: got %v, %v", dt, one.Column(0), plan, err)
				}
				one.Release()
			}
		}
	}
}

func TestKeysThatTheColumnCannotHoldMatchNothing(t *testing.T) {
	f := keyedFixture(t, "t.csv", "id\n1\n2\n3\n4\n", formats.Options{})
	f.carryOut(effects.DeleteRows{Table: "t", Keys: idRows(1.5, 2, 1e300)})
	f.carryOut(effects.DeleteRows{Table: "t", Keys: idRows("x", "", "4", "3y")})
	f.wantFile("t.csv", "id\n1\n3\n")
}

func TestAFractionIsNoKeyForText(t *testing.T) {
	f := keyedFixture(t, "t.csv", "id\n1.1\n1.10\nx\n7\n", formats.Options{})
	keys := func() array.RecordReader { return idRows(1.1) }
	for _, e := range []effects.Effect{
		effects.DeleteRows{Table: "t", Keys: keys()}, effects.UpsertRows{Table: "t", Rows: keys()}, effects.AppendRows{Table: "t", Rows: keys()},
	} {
		f.wantRefusal(e, connector.ErrInvalid, "give it as a string")
	}
	f.carryOut(effects.DeleteRows{Table: "t", Keys: idRows(7)})
	f.wantFile("t.csv", "id\n1.1\n1.10\nx\n")
}

func TestAnEditOfNoRowLeavesTheFileAlone(t *testing.T) {
	for path, content := range map[string]string{
		"t.csv": "\"id\"\r\n1\r\n\r\n2", "t.jsonl": "[ {\"id\": 1} ,\n {\"id\": 2} ]", "t.parquet": encoded(t, "t.parquet", numberedRows(3)),
		"bom.csv": "\uFEFFTitle\n\nid;a\r1;\"x\r\n\"\n;\n\n2; y \r\n\n\n", "utf16.csv": "\xff\xfei\x00d\x00\n\x001\x00", "sep.csv": "sep=;\nid;a\n1;2\n",
		"large.csv": "id\n" + strings.Repeat("1\n", 200<<10), "large.jsonl": strings.Repeat("{\"id\":1}\n", 40<<10),
	} {
		f := keyedFixture(t, path, content, formats.Options{})
		before, err := os.Stat(f.path(path))
		f.must(err)
		for _, e := range []effects.DeleteRows{{Table: "t", Keys: idRows(9)}, {Table: "t", Keys: idRows[int]()}, {Table: "t", Where: connector.Gt("id", 8)}} {
			if text := f.carryOut(e).String(); !strings.Contains(text, "no row matches") || strings.Contains(text, "REPLACES") {
				t.Errorf("the plan is\n%s", text)
			}
			f.wantFile(path, content)
		}
		f.carryOut(effects.AppendRows{Table: "t", Rows: idRows[int]()})
		f.carryOut(effects.UpsertRows{Table: "t", Rows: idRows[int]()})
		if after, err := os.Stat(f.path(path)); err != nil || !os.SameFile(before, after) || !after.ModTime().Equal(before.ModTime()) {
			t.Errorf("%s was replaced: %v", path, err)
		}
		plan, err := f.Preview(t.Context(), effects.DeleteRows{Table: "t", Keys: idRows(9)})
		f.must(err)
		f.write(path, "id\n9\n")
		_, err = f.Apply(t.Context(), plan)
		f.wantKind(err, connector.ErrConflict, "another writer")
	}
}

func TestEditsThatAreRefused(t *testing.T) {
	declared := formats.Options{Columns: connector.Columns{{Name: "name", Type: connector.String}}}
	f := keyedFixture(t, "t.csv", "id,name\n1,a\n2,b\n2,c\n", declared)
	f.must(f.Declare("keyless", local.Table{Path: "t.csv"}))
	f.must(f.Declare("absent", local.Table{Path: "absent.csv"}))
	type extra struct{ ID, Name, More int }
	invalid := map[string][]effects.Effect{
		"exactly one of Keys": {effects.DeleteRows{Table: "t"}, effects.DeleteRows{Table: "t", Keys: idRows(1), Where: connector.Eq("id", 1)}},
		"empty or has a nil": {
			effects.DeleteRows{Table: "t", Where: connector.And()}, effects.DeleteRows{Table: "t", Where: connector.Or(nil, connector.Eq("id", 1))},
		},
		`no "key"`:        {effects.DeleteRows{Table: "keyless", Keys: idRows(1)}, effects.UpsertRows{Table: "keyless", Rows: idRows(1)}},
		"several rows":    {effects.DeleteRows{Table: "t", Keys: idRows(2)}, effects.UpsertRows{Table: "t", Rows: idRows(2)}},
		"the same key":    {effects.DeleteRows{Table: "t", Keys: idRows(7, 7)}, effects.UpsertRows{Table: "t", Rows: idRows(7, 7)}},
		"is NULL":         {effects.DeleteRows{Table: "t", Keys: idRows[*int](nil)}, effects.UpsertRows{Table: "t", Rows: idRows[*int](nil)}},
		"part of the key": {effects.DeleteRows{Table: "t", Keys: connector.FromSlice([]struct{ Name int }{{1}})}, effects.AppendRows{Table: "t", Rows: connector.FromSlice([]int{1})}},
		`lack the column`: {effects.AppendRows{Table: "t", Rows: idRows(7)}, effects.UpsertRows{Table: "t", Rows: idRows(7)}},
		"the table lacks": {effects.AppendRows{Table: "t", Rows: connector.FromSlice([]extra{{ID: 7}})}},
		"does not fit":    {effects.UpsertRows{Table: "t", Rows: idRows(1.5)}},
		"no rows are":     {effects.AppendRows{Table: "t"}, effects.UpsertRows{Table: "t"}},
	}
	for text, items := range invalid {
		for _, item := range items {
			f.wantRefusal(item, connector.ErrInvalid, text)
		}
	}
	f.wantRefusal(effects.DeleteRows{Table: "absent", Where: connector.Eq("id", 1)}, connector.ErrNotFound, "absent.csv")
	rows := f.readSource(connector.Scan{Source: "t", Limit: 1})
	f.write("t.csv", "id,name\n1,z\n")
	f.wantRefusal(effects.UpsertRows{Table: "t", Rows: rows}, connector.ErrConflict, "has changed")
}

func TestAWorkbookOffersNoEdit(t *testing.T) {
	f := keyedFixture(t, "t.xlsx", encoded(t, "t.xlsx", numberedRows(1)), formats.Options{})
	sources, err := f.Sources(t.Context())
	if got := fmt.Sprint(sources[len(sources)-1].Effects); err != nil || got != "[store_rows create_table alter_table drop_table]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAppendsAndUpsertsStartATable(t *testing.T) {
	f := keyedFixture(t, "t.csv", "", formats.Options{})
	f.must(f.Declare("absent", local.Table{Path: "new/t.csv"}))
	f.carryOut(effects.UpsertRows{Table: "t", Rows: numberedRows(1)}, effects.AppendRows{Table: "absent", Rows: numberedRows(1)})
	f.wantFile("t.csv", "id,name\n1,n1\n")
	f.wantFile("new/t.csv", "id,name\n1,n1\n")
}

func TestOnlyThePlanHasSamples(t *testing.T) {
	const content = "id,name\n1,Shown\n2,Purged\n3,Kept\n"
	f := keyedFixture(t, "t.csv", content, formats.Options{})
	shown := f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("name", "Shown")})
	item := shown.Items[0]
	if item.Preview != effects.FullDiff || item.Replaces.Checksum != fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) ||
		!strings.Contains(shown.String(), `deleted  {"id":1,"name":"Shown"}`) {
		t.Errorf("the plan is\n%s", shown)
	}
	purged, err := json.Marshal(f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("name", "Purged"), Purge: true}))
	if err != nil || strings.Contains(string(purged), "Purged") {
		t.Errorf("got %s, %v", purged, err)
	}
	f.must(filepath.WalkDir(f.Root(), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "Shown") || strings.Contains(string(data), "Purged") {
			t.Errorf("%s has a deleted value", path)
		}
		return err
	}))
}

func TestALargeTableShowsItsChecksum(t *testing.T) {
	content := "id,text\n1,a\n" + strings.Repeat("2,"+strings.Repeat("x", 1<<10)+"\n", 17<<10)
	f := keyedFixture(t, "t.csv", content, formats.Options{})
	got := f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)}).Items[0]
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))); got.Replaces.Checksum != want || len(got.Samples) != formats.MaxSampleRows {
		t.Errorf("got %+v and %d samples, want %s", got.Replaces, len(got.Samples), want)
	}
	f.wantFile("t.csv", "id,text\n1,a\n")
}
