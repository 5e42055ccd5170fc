package local_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

func (f fixture) wantNames(want ...string) {
	f.t.Helper()
	var got []string
	f.must(fs.WalkDir(os.DirFS(f.path("d")), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			got = append(got, name)
		}
		return err
	}))
	if !slices.Equal(got, want) {
		f.t.Errorf("got the files %q; want %q", got, want)
	}
}

func TestFolderConformance(t *testing.T) {
	for _, suffix := range testenv.Effort([]string{"/"}, []string{"/", "/*.csv", "/x-*.jsonl.gz"}) {
		t.Run(suffix, func(t *testing.T) {
			t.Parallel()
			fileTableClaims.Run(t, func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
				config := local.Config{Root: localtest.New(t, local.Config{}, setup.Files).Root(), Tables: map[string]local.Table{}}
				for _, table := range setup.Tables {
					config.Tables[table.Name] = local.Table{Path: table.Name + suffix, Key: table.Key, Options: formats.Options{Columns: table.Columns}}
				}
				return func() (connector.Connector, error) { return local.Open(config) }
			})
		})
	}
}

func TestDeleteFromMixedMembers(t *testing.T) {
	f := folderFixture(t, local.Table{Path: "d/*"}, tree{
		"d/a.csv": "name;id\r\nn2;7\r\n\"x\";8\r\n", "d/b.parquet": encoded(t, "b.parquet", numberedRows(3)), "d/c.json": `[{"id":9,"name":"y"},{"id":10,"name":"n2"}]`,
		"d/d.csv.gz": encoded(t, "d.csv.gz", numberedRows(2)), "d/e.xlsx": encoded(t, "e.xlsx", numberedRows(1)), "d/notes.txt": "n2",
	})
	before, err := os.Stat(f.path("d/e.xlsx"))
	f.must(err)
	item := f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("name", "n2")}).Items[0]
	want := []effects.RowChanges{{Path: "d/a.csv", Deleted: 1}, {Path: "d/b.parquet", Deleted: 1}, {Path: "d/c.json", Deleted: 1}, {Path: "d/d.csv.gz", Deleted: 1}}
	same := func(a, b effects.RowChanges) bool { a.Current = effects.File{}; return a == b }
	if !slices.EqualFunc(item.Changes, want, same) || len(item.Samples) != 4 || !strings.Contains(item.Notes[0], "d/notes.txt") {
		t.Errorf("got %+v", item)
	}
	f.wantFile("d/a.csv", "name;id\r\n\"x\";8\r\n")
	f.wantShown("name:string id:int64 = x | 8; n1 | 1; n3 | 3; y | 9; n1 | 1; n1 | 1")
	if after, err := os.Stat(f.path("d/e.xlsx")); err != nil || !os.SameFile(before, after) {
		t.Errorf("a member without the row was replaced, or %v", err)
	}
	f.wantRefusal(effects.DeleteRows{Table: "t", Where: connector.Eq("name", "n1")}, connector.ErrUnsupported, "d/e.xlsx")
	if item := f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 8), Purge: true}).Items[0]; item.Samples != nil {
		t.Errorf("a purge shows %+v", item.Samples)
	}
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 99)})
	f.wantNames("a.csv", "b.parquet", "c.json", "d.csv.gz", "e.xlsx", "notes.txt")
}

func TestEffectsOnPartitions(t *testing.T) {
	type row struct {
		ID   int64   `berth:"id"`
		V    string  `berth:"v"`
		Area *string `berth:"area"`
	}
	rows := func(all ...row) array.RecordReader { return connector.FromSlice(all) }
	f := folderFixture(t, local.Table{Key: []string{"id"}}, tree{"d/area=n/a.csv": "id;v\n1;a\n", "d/area=s/a.csv": "id;v\n2;b\n3;c\n", "d/_SUCCESS": ""})
	f.carryOut(effects.AppendRows{Table: "t", Rows: rows(row{4, "d", new("n")}, row{5, "e", new("a/b")}, row{6, "f", nil})})
	f.wantFile("d/area=a%2Fb/part-00001.csv", "id;v\n5;e\n")
	f.carryOut(effects.UpsertRows{Table: "t", Rows: rows(row{2, "B", new("s")}, row{7, "g", new("s")})})
	f.wantShown("id:int64 v:string area:string = 6 | f | NULL; 5 | e | a/b; 1 | a | n; 4 | d | n; 2 | B | s; 3 | c | s; 7 | g | s")
	f.wantRefusal(effects.AppendRows{Table: "t", Rows: rows(row{1, "z", new("s")})}, connector.ErrInvalid, "already has the key")
	f.wantRefusal(effects.UpsertRows{Table: "t", Rows: rows(row{1, "z", new("s")})}, connector.ErrInvalid, "another folder")
	f.wantRefusal(effects.StoreRows{Table: "t", Rows: numberedRows(1)}, connector.ErrInvalid, "area=")
	f.wantRefusal(effects.StoreRows{Table: "t", Rows: rows(row{1, "z", new("12")})}, connector.ErrInvalid, "read back as int64")
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Conjunction{connector.Gt("id", 2), connector.Eq("area", "s")}})
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("area", "n")})
	f.wantNames("_SUCCESS", "area=__HIVE_DEFAULT_PARTITION__/part-00001.csv", "area=a%2Fb/part-00001.csv", "area=s/a.csv")
	f.storeRows("t", rows(row{8, "007", new("a/b")}, row{9, "8", new("__HIVE_DEFAULT_PARTITION__")}, row{10, "9", new("")}))
	f.wantShown("id:int64 v:string area:string = 9 | 8 | __HIVE_DEFAULT_PARTITION__; 10 | 9 | ; 8 | 007 | a/b")
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Gt("id", 0)})
	f.wantShown("id:int64 v:string area:string = ")
	f.storeRows("t", rows())
	f.wantNames("_SUCCESS", "area=__HIVE_DEFAULT_PARTITION__/part-00001.csv")
}

func TestKeysAndChangesAcrossMembers(t *testing.T) {
	f := folderFixture(t, local.Table{Path: "*.csv", Key: []string{"id"}}, tree{"a.csv": "id,name\n1,a\n", "b.csv": "id,name\n1,b\n2,c\n"})
	f.wantRefusal(effects.UpsertRows{Table: "t", Rows: numberedRows(1)}, connector.ErrInvalid, "several rows")
	plan, err := f.Preview(t.Context(), effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)})
	f.must(err)
	stale := f.readSource(connector.Scan{Source: "t"})
	f.write("c.csv", "id,name\n2,d\n")
	_, err = f.Apply(t.Context(), plan)
	f.wantKind(err, connector.ErrConflict, "added, removed or changed")
	f.wantRefusal(effects.StoreRows{Table: "t", Rows: stale}, connector.ErrConflict, "changed since")
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)})
	f.wantShown("id:int64 name:string = 1 | a; 1 | b")
}

// Each store gives all its partitions one number, so a mixture would show two.
func TestReadersSeeOneStateOfAFolder(t *testing.T) {
	type row struct{ P, N int64 }
	writer := folderFixture(t, local.Table{}, tree{"d/p=0/a.csv": "n\n0\n"})
	reader := writer.reopen(local.Config{})
	store := func(n int64) {
		var rows []row
		for p := range int64(6) {
			rows = append(rows, row{p + n%3, n})
		}
		writer.storeRows("t", connector.FromSlice(rows))
	}
	store(0)
	var done atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer done.Store(true)
	for range 2 {
		readers.Go(func() {
			for !done.Load() {
				run, err := reader.Begin(t.Context(), connector.RunOptions{})
				if err != nil {
					t.Error(err)
					return
				}
				got, err := reader.rows(run, connector.Scan{Path: "d", Columns: []string{"n"}})
				first, _, _ := strings.Cut(got, "\n")
				if run.Close(); err != nil || got+"\n" != strings.Repeat(fmt.Sprintln(first), 6) {
					t.Errorf("got %q, %v", got, err)
					return
				}
			}
		})
	}
	for n := range int64(8) {
		store(n + 1)
	}
}

func TestEmptiedPartitionsLeaveNoFolder(t *testing.T) {
	type row struct {
		ID, Y int64
		Who   string
	}
	f := folderFixture(t, local.Table{}, tree{
		"d/y=1/who=ann/a.csv": "id\n1\n", "d/y=2/who=bo/a.csv": "id\n2\n", "d/y=2/who=cy/a.csv": "id\n3\n", "d/y=2/who=cy/.keep": "", "d/y=3/who=di/a.csv": "id\n4\n",
	})
	wantFolders := func(want ...string) {
		t.Helper()
		outer, _ := fs.Glob(os.DirFS(f.path("d")), "*")
		inner, _ := fs.Glob(os.DirFS(f.path("d")), "*/*")
		if got := append(outer, inner...); !slices.Equal(got, want) {
			t.Errorf("got the folders %q; want %q", got, want)
		}
	}
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Lt("id", 4)})
	wantFolders("y=2", "y=3", "y=2/who=cy", "y=3/who=di")
	f.must(os.RemoveAll(f.path("d/y=2")))
	f.storeRows("t", connector.FromSlice([]row{{5, 4, "ed"}}))
	wantFolders("y=4", "y=4/who=ed")
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("who", "ed"), Purge: true})
	wantFolders("y=__HIVE_DEFAULT_PARTITION__", "y=__HIVE_DEFAULT_PARTITION__/who=__HIVE_DEFAULT_PARTITION__")
	f.Conn = f.reopen(local.Config{Tables: map[string]local.Table{"t": {Path: "d"}}}).Conn
	f.carryOut(effects.AppendRows{Table: "t", Rows: connector.FromSlice([]row{{6, 5, "flo"}})})
	f.wantShown("id:int64 y:int64 who:string = 6 | 5 | flo")
}

func TestRowsPastTheMemoryForPartitionsMakeMoreMembers(t *testing.T) {
	type row struct {
		ID, P int64
		Text  string
	}
	rows, text := make([]row, 20_000), strings.Repeat("x", 4000)
	for i := range rows {
		rows[i] = row{int64(i), int64(i % 2), text}
	}
	f := folderFixture(t, local.Table{}, tree{"d/p=0/a.csv": "id,text\n1,a\n"})
	f.write("rows.csv", encoded(t, "rows.csv", connector.FromSlice(rows)))
	f.storeRows("t", f.readSource(connector.Scan{Path: "rows.csv"}))
	f.wantNames("p=0/part-00001.csv", "p=0/part-00002.csv", "p=1/part-00001.csv")
	var want []string
	for p := range 2 {
		for id := p; id < len(rows); id += 2 {
			want = append(want, fmt.Sprint(id, " | ", p))
		}
	}
	if got, err := f.rows(f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Columns: []string{"id", "p"}}); err != nil || got != strings.Join(want, "\n") {
		t.Errorf("got %.100q, %v", got, err)
	}
}

func TestARemovedPartitionDoesNotChangeTheOthers(t *testing.T) {
	f := folderFixture(t, local.Table{}, tree{
		"d/k=1/a.csv": "id;sum;day;code\n1;1,5;25/03/2024;007\n", "d/k=2/a.csv": "id;sum;day;code\n2;1.250;03/04/2024;12\n", "d/k=3/a.csv": "id;sum;day;code\n3;1;;\n",
	})
	for _, id := range []int{1, 3} {
		f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", id)})
	}
	f.wantNames("k=2/a.csv", "k=__HIVE_DEFAULT_PARTITION__/part-00001.csv")
	fresh := f.reopen(local.Config{Tables: map[string]local.Table{"t": {Path: "d"}}})
	fresh.wantShown("id:int64 sum:float64 day:date code:string k:int64 = 2 | 1250 | 2024-04-03 | 12 | 2")
}
