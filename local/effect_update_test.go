package local_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

func updateAll(set ...effects.Assignment) effects.UpdateRows {
	return effects.UpdateRows{Table: "t", All: true, Set: set}
}

func updateID(id int, set ...effects.Assignment) effects.UpdateRows {
	return effects.UpdateRows{Table: "t", Where: connector.Eq("id", id), Set: set}
}

// updateFrom sets a column from the column "new" of rows.
func updateFrom(column string, rows array.RecordReader, match ...string) effects.UpdateRows {
	return effects.UpdateRows{Table: "t", Rows: rows, Match: match, Set: []effects.Assignment{effects.AssignFrom(column, "new")}}
}

type idAndNew[ID, New any] struct {
	ID  ID  `berth:"id"`
	New New `berth:"new"`
}

// newForID returns one row with the columns id and new.
func newForID[ID, New any](id ID, value New) array.RecordReader {
	return connector.FromSlice([]idAndNew[ID, New]{{id, value}})
}

func (f fixture) content(name string) string {
	f.t.Helper()
	content, err := os.ReadFile(f.path(name))
	f.must(err)
	return string(content)
}

func TestAnUpdateChangesOnlyItsCells(t *testing.T) {
	assign, null := effects.Assign[string], effects.AssignNull
	for _, c := range []struct {
		path, before string
		options      formats.Options
		effect       effects.Effect
		after        string
	}{
		{
			path: "t.csv", before: "Report\r\n\r\nid;code;day;price\r\n1;\"007\";25/01/2024;1,250\r\n2;x;02/03/2024;1,50\r\n",
			effect: updateID(1, assign("day", "2025-04-05")),
			after:  "Report\r\n\r\nid;code;day;price\r\n1;\"007\";05/04/2025;1,250\r\n2;x;02/03/2024;1,50\r\n",
		},
		{
			path: "t.csv", before: "id;code;price\n1;007;1,25\n2;010;1,50\n",
			effect: updateID(2, assign("code", "0;1"), effects.Assign("price", 2.5)),
			after:  "id;code;price\n1;007;1,25\n2;\"0;1\";2,5\n",
		},
		{
			path: "t.csv", before: "id,v\n1,a\n2,NA\n", options: formats.Options{NullValues: []string{"NA"}},
			effect: updateID(1, assign("v", "NA")), after: "id,v\n1,\"NA\"\n2,NA\n",
		},
		{
			path: "t.jsonl", before: "{ \"v\" : 1.10, \"id\":1 }\n{\"id\": 2}\n{\"id\":3,\"v\":2.50}\n",
			effect: effects.UpdateRows{Table: "t", Where: connector.Lt("id", 3), Set: []effects.Assignment{effects.Assign("v", 0.5)}},
			after:  "{ \"v\" : 0.5, \"id\":1 }\n{\"id\": 2,\"v\":0.5}\n{\"id\":3,\"v\":2.50}\n",
		},
		{
			path: "t.json", before: `[ {"id":1,"tags":[1], "o":{"a": 1}} , {"id":2,"tags":[ 2 ],"o":{"a": 2}} ]`,
			effect: updateID(1, assign("tags", "[7, 8]"), null("o")),
			after:  `[ {"id":1,"tags":[7,8], "o":null} , {"id":2,"tags":[ 2 ],"o":{"a": 2}} ]`,
		},
		{
			path: "t.csv", before: "id,v\n1,a\n2,b\n3,c",
			effect: updateFrom("id", connector.FromSlice([]idAndNew[int, int]{{1, 2}, {2, 3}, {3, 1}, {9, 1}})), after: "id,v\n2,a\n3,b\n1,c",
		},
	} {
		f := keyedFixture(t, c.path, c.before, c.options)
		f.carryOut(c.effect)
		f.wantFile(c.path, c.after)
	}
}

// A row must not become a blank line, a comment or a header.
func TestAnUpdatedRowIsStillARow(t *testing.T) {
	for _, c := range []struct {
		content string
		options formats.Options
		set     effects.Assignment
		want    string
	}{
		{content: "v\na\nb\n", set: effects.AssignNull("v"), want: "NULL\nNULL"},
		{content: "v\n1\n2", set: effects.AssignNull("v"), want: "NULL\nNULL"},
		{content: "v\na\n\nb\n", set: effects.Assign("v", "x"), want: "x\nx\nx"},
		{content: "v\na\nb\n", set: effects.Assign("v", ""), want: "\n"},
		{content: "v\na\nb\n", set: effects.Assign("v", " "), want: " \n "},
		{content: "v\na\nb\n", set: effects.Assign("v", "x;y"), want: "x;y\nx;y"},
		{content: "v,w\na,\nb,\n", options: formats.Options{KeepEmptyRows: true}, set: effects.AssignNull("v"), want: "NULL | NULL\nNULL | NULL"},
		{content: "v,w\na,NA\n", options: formats.Options{NullValues: []string{"NA"}}, set: effects.AssignNull("v"), want: "NULL | NULL"},
		{content: "v\n1\n2\nTotal\n", options: formats.Options{SkipFooter: 1}, set: effects.AssignNull("v"), want: "NULL\nNULL"},
		{content: "1\n2\n", options: formats.Options{HeaderRow: new(0)}, set: effects.AssignNull("column1"), want: "NULL\nNULL"},
		{content: "a,1\nb,2\n", options: formats.Options{HeaderRow: new(0)}, set: effects.Assign("column1", "\ufeff#"), want: "\\ufeff# | 1\n\\ufeff# | 2"},
		{content: "v,w\na,1\nb,2\n", set: effects.Assign("v", "#"), want: "# | 1\n# | 2"},
	} {
		f := folderFixture(t, local.Table{Path: "t.csv", Options: c.options}, tree{"t.csv": c.content})
		f.carryOut(updateAll(c.set))
		other := f.reopen(local.Config{})
		other.wantRows(other.begin(connector.RunOptions{}), connector.Scan{Path: "t.csv"}, c.want)
	}
	for _, content := range []string{"v,w\na,1\nb, \n", "\"v\";\"w\"\r\n\"a\";\"\""} {
		f := folderFixture(t, local.Table{Path: "t.csv"}, tree{"t.csv": content})
		f.wantRefusal(updateAll(effects.AssignNull("v")), connector.ErrInvalid, "keep_empty_rows")
	}
}

func TestUpdatesThatAreRefused(t *testing.T) {
	const content = "id,code,price,day,version,cost\n1,007,1.25,2024-01-25,1.10,$5\n2,x,2.50,2024-03-02,1.1,$6\n"
	f := keyedFixture(t, "t.csv", content, formats.Options{Columns: connector.Columns{{Name: "price", Type: connector.Decimal(4, 2)}, {Name: "cost", Type: connector.Int64}}})
	f.write("euros.csv", "id,new\n1,€5\n")
	f.must(f.Declare("euros", local.Table{Path: "euros.csv", Options: formats.Options{Columns: connector.Columns{{Name: "new", Type: connector.Int64}}}}))
	f.write("codes.csv", "id,new\n1,012\n")
	type version struct{ Version, New string }
	for text, effect := range map[string]effects.Effect{
		`no column is named "nope"`:    updateAll(effects.Assign("nope", 1)),
		"1.5: it does not fit int64":   updateID(1, effects.Assign("id", 1.5)),
		"0.125: it does not fit":       updateAll(effects.Assign("price", 0.125)),
		"100: it does not fit":         updateAll(effects.Assign("price", 100)),
		"it does not fit date":         updateAll(effects.Assign("day", time.Date(2024, 1, 1, 9, 0, 0, 0, time.UTC))),
		"cannot be compared with 7":    updateAll(effects.Assign("code", 7)),
		"cannot be compared with '07'": updateAll(effects.Assign("cost", "07")),
		"it does not fit float64":      updateAll(effects.Assign("version", 1<<53+1)),
		`key column "id" is NULL`:      updateID(2, effects.AssignNull("id")),
		"have the same key":            updateAll(effects.Assign("id", 5)),
		`the same key as {"id":2}`:     updateID(1, effects.Assign("id", 2)),
		`rows 1 and 2 both match`:      updateFrom("code", connector.FromSlice([]idAndNew[int, string]{{1, "a"}, {1, "a"}})),
		"may be a code":                updateFrom("id", newForID(1, "007")),
		"012":                          updateFrom("id", f.readSource(connector.Scan{Path: "codes.csv"})),
		`column "price": "0.125"`:      updateFrom("price", newForID(1, 0.125)),
		"€":                            updateFrom("cost", f.readSource(connector.Scan{Source: "euros"})),
		"cannot be compared with the":  updateFrom("code", newForID("one", "a")),
		`matched by the column "id"`:   updateFrom("code", connector.FromSlice([]version{})),
		`matched by the column "new"`:  updateFrom("code", newForID(1, "a"), "new"),
		"different texts can be":       updateFrom("code", connector.FromSlice([]version{{"1.10", "a"}}), "version"),
	} {
		f.wantRefusal(effect, connector.ErrInvalid, text)
	}
	keyless := folderFixture(t, local.Table{}, tree{"d/a.csv": content})
	keyless.wantRefusal(updateFrom("code", newForID(1, "a")), connector.ErrInvalid, `has no "key"`)
	keyless.wantRefusal(updateID(1, effects.Assign("_file", "b.csv")), connector.ErrInvalid, "path of a row's file")
}

func TestAnUpdateKeepsTheTextOfItsRows(t *testing.T) {
	f := keyedFixture(t, "t.csv", "id,code\n1,x\n2,y\n", formats.Options{})
	f.write("new.csv", "id,new\n2,1.10\n")
	f.carryOut(updateFrom("code", f.readSource(connector.Scan{Path: "new.csv"})))
	f.wantFile("t.csv", "id,code\n1,x\n2,1.10\n")

	// On its own, b.csv would have a column of integers.
	f = folderFixture(t, local.Table{}, tree{"d/a.csv": "id,code\n1,x\n", "d/b.csv": "id,code\n2,5\n"})
	f.carryOut(updateID(2, effects.Assign("code", "007")))
	f.wantFile("d/b.csv", "id,code\n2,007\n")
}

func TestAnUpdateShowsWhatItDoes(t *testing.T) {
	f := keyedFixture(t, "t.csv", "id,v,w\n1,a,x\n2,b,y\n3,c,z\n", formats.Options{})
	item := f.carryOut(effects.UpdateRows{Table: "t", Where: connector.Gt("id", 2), Set: []effects.Assignment{effects.AssignNull("w"), effects.Assign("v", "it's")}}).Items[0]
	got := fmt.Sprint(item.Where, item.Set, item.Changes[0].Updated, item.Samples)
	if want := `id > 2[w = NULL v = 'it''s'] 1 [{updated {"id":3,"v":"c","w":"z"}} {set {"v":"it's","w":null}}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	item = f.carryOut(updateFrom("w", newForID(2, "new"))).Items[0]
	if got, want := fmt.Sprint(item.Key, item.Samples), `[id] [{updated {"id":2,"v":"b","w":"y"}} {set {"w":"new"}}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

var tableLayouts = []local.Table{{Path: "t.csv"}, {Path: "t.jsonl.gz"}, {Path: "t.parquet"}, {Path: "t/*.parquet"}, {Path: "t", Format: "iceberg"}}

// forEachLayout runs test with the table t in each way of storing it. The table does not exist yet.
func forEachLayout(t *testing.T, test func(f fixture, table local.Table)) {
	for _, table := range tableLayouts {
		t.Run(table.Path, func(t *testing.T) {
			test(newFixture(t, local.Config{Tables: map[string]local.Table{"t": table}}, nil), table)
		})
	}
}

func TestAnUpdateOfNoRowWritesNoRow(t *testing.T) {
	forEachLayout(t, func(f fixture, table local.Table) {
		f.storeRows("t", numberedRows(3))
		before := f.readSource(connector.Scan{Source: "t"})
		for _, effect := range []effects.Effect{updateID(4, effects.Assign("name", "x")), updateFrom("name", newForID(1.5, "x"), "id")} {
			item := f.carryOut(effect).Items[0]
			writesFile := item.Writes != nil && table.Format != "iceberg" // There, every effect is a commit.
			rewritesMember := slices.ContainsFunc(item.Changes, func(c effects.RowChanges) bool { return c != effects.RowChanges{Path: item.Path} })
			if !slices.Contains(item.Notes, "no row matches") || writesFile || rewritesMember {
				f.t.Errorf("got the item %+v", item)
			}
		}
		arrowtest.Equal(f.t, before, f.readSource(connector.Scan{Source: "t"}))
	})
}

func TestRowsThatAnUpdateReadFromItsTableImplyTheVersion(t *testing.T) {
	forEachLayout(t, func(f fixture, _ local.Table) {
		f.storeRows("t", numberedRows(3))
		rows, keys := f.readSource(connector.Scan{Source: "t"}), f.readSource(connector.Scan{Source: "t"})
		f.carryOut(updateID(1, effects.Assign("name", "changed")))
		set := []effects.Assignment{effects.AssignFrom("name", "name")}
		f.wantRefusal(effects.UpdateRows{Table: "t", Rows: rows, Match: []string{"id"}, Set: set}, connector.ErrConflict, "")
		f.wantRefusal(effects.DeleteRows{Table: "t", Keys: keys, Match: []string{"name"}}, connector.ErrConflict, "")
	})
}

func TestAStoreShowsItsFirstRows(t *testing.T) {
	wantSamples := func(f fixture, effect effects.Effect, role effects.Role) {
		f.t.Helper()
		samples := f.carryOut(effect).Items[0].Samples
		if len(samples) != formats.MaxSampleRows || samples[4] != (effects.Sample{Role: role, Row: `{"id":5,"name":"n5"}`}) {
			f.t.Errorf("%s: got the samples %v", effect.Kind(), samples)
		}
	}
	forEachLayout(t, func(f fixture, table local.Table) {
		wantSamples(f, effects.AppendRows{Table: "t", Rows: numberedRows(9)}, effects.Appended)
		wantSamples(f, effects.CreateTable{Table: "t", Rows: numberedRows(9), Replace: true}, effects.Stored)
		wantSamples(f, effects.WriteFile{Path: "out.xlsx", Rows: numberedRows(9)}, effects.Stored)
		if table.Format != "iceberg" {
			wantSamples(f, effects.StoreRows{Table: "t", Rows: numberedRows(9)}, effects.Stored)
		}
	})
}

// Each row is matched by its own value, as a read returns it. That must delete the rows with the
// same value and no others, whatever the statistics say.
func TestMatchIsExactForEveryType(t *testing.T) {
	r := arrowtest.New(t, 3)
	for _, dt := range arrowtest.ArrowTypes() {
		schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: dt, Nullable: true}}, nil)
		f := inMemory(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.parquet"}}})
		f.storeRows("t", arrowtest.Reader(t, schema, r.Batch(schema, 10)))
		for _, nested := range []bool{false, true} {
			rows := f.readSource(connector.Scan{Source: "t", Nested: nested})
			rows.Next()
			batch := rows.RecordBatch()
			cells := arrowtest.Cells(batch.Column(0))
			for row, cell := range cells {
				one := batch.NewSlice(int64(row), int64(row)+1)
				plan, err := f.Preview(t.Context(), effects.DeleteRows{Table: "t", Keys: arrowtest.Reader(t, batch.Schema(), one, one), Match: []string{"v"}})
				one.Release()
				want := len(slices.DeleteFunc(slices.Clone(cells), func(other string) bool { return other != cell }))
				if err != nil || plan.Items[0].Changes[0].Deleted != int64(want) {
					t.Errorf("%v, %.80s: got %v, %v; want %d rows", dt, cell, plan, err, want)
				}
			}
			rows.Release()
		}
	}
}

func TestMatchTellsFloatsApart(t *testing.T) {
	type row = idAndNew[*float64, string]
	negativeZero, otherNaN := math.Copysign(0, -1), math.Float64frombits(math.Float64bits(math.NaN())^1<<63)
	for _, table := range []local.Table{{Path: "t.csv"}, {Path: "t.parquet"}, {Path: "t", Format: "iceberg"}} {
		f := inMemory(t, local.Config{Tables: map[string]local.Table{"t": table}})
		f.storeRows("t", connector.FromSlice([]row{{new(0.0), "-"}, {&negativeZero, "-"}, {new(math.NaN()), "-"}, {nil, "-"}, {nil, "-"}, {new(0.1), "-"}}))
		given := []row{{&negativeZero, "minus"}, {&otherNaN, "nan"}, {nil, "null"}, {new(math.Nextafter(0.1, 1)), "near"}}
		f.carryOut(updateFrom("new", connector.FromSlice(given), "id"))
		f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Columns: []string{"new"}}, "-\nminus\nnan\nnull\nnull\n-")
	}
}

func TestAnUpdateSetsColumnsOfEveryType(t *testing.T) {
	r := arrowtest.New(t, 4)
	for _, dt := range arrowtest.ArrowTypes() {
		schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int32}, {Name: "v", Type: dt, Nullable: true}}, nil)
		rows := func() array.RecordReader {
			batch := array.NewRecordBatch(schema, []arrow.Array{arrowtest.FromJSON(t, arrow.PrimitiveTypes.Int32, "[1,2,3,4]"), r.Array(dt, 4)}, 4)
			defer batch.Release()
			return arrowtest.Reader(t, schema, batch)
		}
		f := inMemory(t, keyedParquet)
		f.carryOut(effects.StoreRows{Table: "t", Rows: rows()}, effects.WriteFile{Path: "new.parquet", Rows: rows()})
		f.carryOut(updateID(1, effects.AssignNull("v")))
		given := f.readSource(connector.Scan{Path: "new.parquet", Native: true})
		f.carryOut(effects.UpdateRows{Table: "t", Rows: given, Set: []effects.Assignment{effects.AssignFrom("v", "v")}})
		arrowtest.Equal(t, f.readSource(connector.Scan{Path: "new.parquet", Native: true}), f.readSource(connector.Scan{Source: "t", Native: true}))
	}
}

func TestConstantsOfEveryKindAreSet(t *testing.T) {
	type row struct {
		Flag  bool
		Blob  []byte
		Clock time.Duration    `berth:"clock,time(6)"`
		At    time.Time        `berth:"at,timestamp(6)"`
		Wall  time.Time        `berth:"wall,datetime(6)"`
		Price connector.Number `berth:"price,decimal(12,2)"`
		Ratio float64
		Limit float64
	}
	at := time.Date(2024, 3, 1, 9, 30, 0, 1000, time.FixedZone("", 3600))
	want := row{true, []byte{0, 0xff}, 90 * time.Minute, at, time.Date(2024, 3, 1, 9, 30, 0, 1000, time.UTC), "19.99", 0.1, math.Inf(-1)}
	forEachLayout(t, func(f fixture, _ local.Table) {
		f.storeRows("t", connector.FromSlice([]row{{Blob: []byte{1}, At: time.Unix(0, 0), Wall: time.Unix(0, 0).UTC(), Price: "0"}}))
		f.carryOut(updateAll(
			effects.Assign("flag", true), effects.Assign("blob", want.Blob), effects.Assign("clock", want.Clock), effects.Assign("at", at),
			effects.Assign("wall", at), effects.Assign("price", 19.99), effects.Assign("ratio", 0.1), effects.Assign("limit", want.Limit),
		))
		wantRows, err := arrowtest.Rows(connector.FromSlice([]row{want}))
		f.must(err)
		gotRows, err := arrowtest.Rows(f.readSource(connector.Scan{Source: "t"}))
		f.must(err)
		arrowtest.EqualRows(f.t, wantRows, gotRows)
	})
}

func TestAnUpdateCopiesOtherRowGroups(t *testing.T) {
	before := encoded(t, "t.parquet", numberedRows(300_000))
	f := keyedFixture(t, "t.parquet", before, formats.Options{})
	f.carryOut(updateFrom("name", newForID(299_999, "changed")))
	if !strings.HasPrefix(f.content("t.parquet"), before[:len(before)*3/4]) {
		t.Error("the row groups before the updated one have changed")
	}
	f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Where: connector.Gt("id", 299_997)}, "299998 | n299998\n299999 | changed\n300000 | n300000")
}

func TestAnUpdateOpensOnlyTheFilesThatMayMatch(t *testing.T) {
	l := newLake(t, t.TempDir(), "truncate(2, id)")
	l.do(storeEvents(0, 1, 2, 3, 4, 5))
	for _, name := range l.files() { // With the others gone, opening one would fail.
		if strings.HasSuffix(name, ".parquet") && !strings.HasSuffix(name, "-2.parquet") {
			l.must(os.Remove(l.Root() + "/" + name))
		}
	}
	update := updateFrom("kind", newForID(2, "updated"))
	update.Table = "events"
	l.preview(update)
	l.preview(effects.UpdateRows{Table: "events", Where: connector.Eq("id", 3), Set: []effects.Assignment{effects.AssignNull("kind")}})
	l.preview(effects.DeleteRows{Table: "events", Keys: idRows(3), Match: []string{"id"}})

	type row struct{ Area, New string }
	damaged := "id,v\n" + strings.Repeat("2,b\n", 100_000) + "\"unclosed"
	f := folderFixture(t, local.Table{}, tree{"d/area=n/a.csv": "id,v\n1,a\n", "d/area=s/a.csv": damaged})
	f.carryOut(updateFrom("v", connector.FromSlice([]row{{"n", "new"}}), "area"))
	f.wantFile("d/area=n/a.csv", "id,v\n1,new\n")
}

func TestAnUpdateMovesRowsToTheirFolders(t *testing.T) {
	f := folderFixture(t, local.Table{Key: []string{"id"}}, tree{
		"d/area=e/a.csv": "id;day\n5;03/04/2024\n", "d/area=n/a.csv": "id;day\n1;25/01/2024\n", "d/area=s/a.csv": "id;day\n2;\"02/03/2024\"\n3;04/05/2024\n",
	})
	untouched, err := os.Stat(f.path("d/area=e/a.csv"))
	f.must(err)
	item := f.carryOut(updateFrom("area", connector.FromSlice([]idAndNew[int, *string]{{1, new("a/b")}, {3, nil}}))).Items[0]
	if got := fmt.Sprint(item.Changes[0].Updated, item.Changes[1].Updated, len(item.Changes), len(item.Samples)); got != "1 1 2 4" {
		t.Errorf("got %v, with the samples %v", item.Changes, item.Samples)
	}
	f.wantNames("area=__HIVE_DEFAULT_PARTITION__/part-00001.csv", "area=a%2Fb/part-00001.csv", "area=e/a.csv", "area=s/a.csv")
	f.wantFile("d/area=s/a.csv", "id;day\n2;\"02/03/2024\"\n")
	f.wantFile("d/area=a%2Fb/part-00001.csv", "id;day\n1;25/01/2024\n")
	if now, err := os.Stat(f.path("d/area=e/a.csv")); err != nil || !os.SameFile(untouched, now) {
		t.Errorf("a member with no updated row was rewritten: %v", err)
	}

	// A row that keeps its partition is updated in place.
	f.carryOut(updateID(2, effects.Assign("area", "s"), effects.Assign("id", 4)))
	f.wantFile("d/area=s/a.csv", "id;day\n4;\"02/03/2024\"\n")
	f.wantRefusal(updateID(4, effects.Assign("area", "w"), effects.Assign("id", 5)), connector.ErrInvalid, "same key")
	f.wantRefusal(updateAll(effects.Assign("area", "12")), connector.ErrInvalid, "read back as int64")
	f.carryOut(updateAll(effects.Assign("area", "007")))
	f.wantNames("area=007/part-00002.csv")
	f.wantFile("d/area=007/part-00002.csv", "id;day\n3;04/05/2024\n1;25/01/2024\n5;03/04/2024\n4;\"02/03/2024\"\n")
}

func TestAMovedRowKeepsItsNestedColumns(t *testing.T) {
	point := arrow.StructOf(arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int32, Nullable: true})
	f := folderFixture(t, local.Table{}, tree{"d/n=1/a.parquet": parquetOf(t, point, `[{"x":7}]`), "d/n=2/a.parquet": parquetOf(t, point, `[{"x":8}]`)})
	f.carryOut(effects.UpdateRows{Table: "t", Where: connector.Eq("n", 2), Set: []effects.Assignment{effects.Assign("n", 3)}})
	nested := func(path string) []string {
		rows := f.readSource(connector.Scan{Path: path, Nested: true})
		defer rows.Release()
		return []string{rows.Schema().Field(0).Type.String()}
	}
	arrowtest.EqualRows(t, nested("d/n=1/a.parquet"), nested("d/n=3/part-00001.parquet"))
	f.wantShown("v:json n:int64 = {\\x\\:7} | 1; {\\x\\:8} | 3")
}

func TestAMoveNeverDropsAColumnThatWasNotSampled(t *testing.T) {
	content := strings.Repeat(`{"id":1}`+"\n", 50) + `{"id":2,"late":true}` + "\n"
	f := folderFixture(t, local.Table{Options: formats.Options{Sample: 10}}, tree{"d/n=1/a.jsonl": content})
	_, err := f.Preview(t.Context(), updateID(2, effects.Assign("n", 2)))
	if err == nil || !strings.Contains(err.Error(), "late") {
		t.Errorf("got %v; want an error about the column late", err)
	}
}

func TestAnUpdateTakesMoreValuesThanFitInMemory(t *testing.T) {
	const count = 6000
	valueOf := func(id int64) []byte { return bytes.Repeat(fmt.Append(nil, id, ","), 800) }
	for _, table := range tableLayouts[2:] {
		f := inMemory(t, local.Config{Tables: map[string]local.Table{"t": table}})
		f.storeRows("t", numberedRows(count))
		rows := make([]idAndNew[int64, string], count)
		for i := range rows {
			rows[i].ID = int64(i*7%count + 1)
			rows[i].New = string(valueOf(rows[i].ID))
		}
		f.carryOut(updateFrom("name", connector.FromSlice(rows), "id"))
		next := int64(1)
		for row, err := range connector.Rows[numbered](f.readSource(connector.Scan{Source: "t"})) {
			if f.must(err); row.ID != next || row.Name != string(valueOf(next)) {
				t.Fatalf("%s: row %d is %d, %.20s", table.Path, next, row.ID, row.Name)
			}
			next++
		}
		if next != count+1 {
			t.Errorf("%s has %d rows", table.Path, next-1)
		}
	}
}

func TestTypesOutliveTheValuesThatAnUpdateReplaces(t *testing.T) {
	const evidence, ambiguous = "id;code;day;price\n1;x;25/01/2024;1,25\n", "id;code;day;price\n2;5;03/04/2024;1,500\n"
	set := []effects.Assignment{effects.Assign("code", "7"), effects.Assign("day", "2024-02-01"), effects.Assign("price", 2)}
	for _, c := range []struct {
		path  string
		files tree
		set   []effects.Assignment
	}{
		{"t.csv", tree{"t.csv": evidence + "2;5;03/04/2024;1,500\n"}, set},
		{"d", tree{"d/a.csv": evidence, "d/b.csv": ambiguous}, set},
		{"d", tree{"d/n=1/a.csv": evidence, "d/n=2/b.csv": ambiguous}, append(slices.Clone(set), effects.Assign("n", 3))},
	} {
		f := folderFixture(t, local.Table{Path: c.path}, c.files)
		scan := connector.Scan{Path: c.path, Where: connector.Eq("id", 2)}
		before := f.readSource(scan)
		f.carryOut(updateID(1, c.set...))
		arrowtest.Equal(t, before, f.reopen(local.Config{}).readSource(scan))
	}
}

func TestMatchFindsTheNullPartition(t *testing.T) {
	type area struct{ Area *string }
	f := folderFixture(t, local.Table{}, tree{"d/area=n/a.csv": "id\n1\n", "d/area=__HIVE_DEFAULT_PARTITION__/a.csv": "id\n2\n", "d/area=s/a.csv": "id\n3\n"})
	f.carryOut(effects.DeleteRows{Table: "t", Keys: connector.FromSlice([]area{{nil}, {new("s")}}), Match: []string{"area"}})
	f.wantShown("id:int64 area:string = 1 | n")
}

func TestIcebergUpdatesNestedColumns(t *testing.T) {
	f := folderFixture(t, local.Table{Path: "t", Format: "iceberg"}, nil)
	l := lake{f.Conn, t}
	f.storeRows("t", l.jsonRows("id int64; at struct<x: int64, tags: array<string>>", `{"id":1,"at":{"x":1,"tags":["a"]}}, {"id":2,"at":{"x":1}}, {"id":3}`))
	f.carryOut(updateID(3, effects.Assign("at", `{"x": 3}`)))
	f.carryOut(updateFrom("id", l.jsonRows("at json; new int64", `{"at":"{\"tags\":null, \"x\":1}","new":20}`), "at"))
	f.carryOut(effects.DeleteRows{Table: "t", Keys: f.readSource(connector.Scan{Source: "t", Where: connector.Eq("id", 1), Nested: true}), Match: []string{"at"}})
	f.wantShown(`id:int64 at:json = 20 | {\x\:1,\tags\:null}; 3 | {\x\:3,\tags\:null}`)
	f.wantRefusal(updateAll(effects.Assign("at", `{"y": 3}`)), connector.ErrInvalid, "does not fit")
}

func TestTablesThatTakeNoUpdate(t *testing.T) {
	config := local.Config{Writable: []string{"open/**"}, Tables: map[string]local.Table{
		"closed": {Path: "t.csv"}, "folder": {Path: "d"}, "workbook": {Path: "open/t.xlsx"}, "absent": {Path: "open/t.csv"},
	}}
	f := newFixture(t, config, tree{"t.csv": "id\n1\n", "d/a.csv": "id\n1\n", "open/t.xlsx": encoded(t, "t.xlsx", numberedRows(1))})
	for table, kind := range map[string]error{
		"closed": connector.ErrOutsideRoot, "folder": connector.ErrOutsideRoot, "workbook": connector.ErrUnsupported, "absent": connector.ErrNotFound,
	} {
		f.wantRefusal(effects.UpdateRows{Table: table, All: true, Set: []effects.Assignment{effects.Assign("id", 2)}}, kind, table)
		f.wantRefusal(effects.DeleteRows{Table: table, All: true}, kind, table)
	}
}

func TestAnAddedColumnCanBeFilled(t *testing.T) {
	forEachLayout(t, func(f fixture, _ local.Table) {
		f.storeRows("t", numberedRows(1))
		f.carryOut(effects.AppendRows{Table: "t", Rows: connector.FromSlice([]numbered{{2, "n2"}})})
		f.carryOut(effects.AlterTable{Table: "t", Add: connector.Columns{{Name: "rank", Type: connector.Int64}}})
		f.carryOut(effects.UpdateRows{Table: "t", Where: connector.IsNull("rank"), Set: []effects.Assignment{effects.Assign("rank", 7)}})
		f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Columns: []string{"rank"}}, "7\n7")
	})
}

func TestAMovedRowKeepsTheTextOfItsCells(t *testing.T) {
	for _, c := range []struct {
		name, before, moved, left string
		options                   formats.Options
	}{
		{
			name: "a.csv", before: "id,v,price\r\n2,b,9.50\r\n1,\"a\",1.10",
			moved: "id,v,price\r\n1,x,1.10\r\n", left: "id,v,price\r\n2,b,9.50\r\n",
		},
		{
			name: "a.csv", before: "\ufeffReport\n\nid;v;price;on\n1;a;1,10;TRUE\n2;b;9,50;false\nEnd\n", options: formats.Options{SkipFooter: 1},
			moved: "\ufeffReport\n\nid;v;price;on\n1;x;1,10;TRUE\nEnd\n", left: "\ufeffReport\n\nid;v;price;on\n2;b;9,50;false\nEnd\n",
		},
		{
			name: "a.csv", before: "id,n,v,price\n1,1,a,1e3\n2,1,b,9.50\n",
			moved: "id,n,v,price\n1,2,x,1e3\n", left: "id,n,v,price\n2,1,b,9.50\n",
		},
		{
			name: "a.jsonl", before: `{"price": 1.10, "id": 1} {"id":2,"v":"b","price":9.50,"only":true}`,
			moved: `{"price": 1.10, "id": 1,"v":"x"} ` + "\n", left: `{"id":2,"v":"b","price":9.50,"only":true}`,
		},
		{
			name: "a.json", before: `[ {"id":1,"v":"a","price":1.10} , {"id":2,"v":"b","price":9.50} ]`,
			moved: `[ {"id":1,"v":"x","price":1.10} ` + "\n]\n", left: `[ {"id":2,"v":"b","price":9.50} ]`,
		},
	} {
		f := folderFixture(t, local.Table{Options: c.options}, tree{"d/n=1/" + c.name: c.before})
		scan := connector.Scan{Source: "t", Where: connector.Eq("id", 2)}
		before := f.readSource(scan)
		f.carryOut(updateID(1, effects.Assign("n", 2), effects.Assign("v", "x")))
		f.wantFile("d/n=2/part-00001"+path.Ext(c.name), c.moved)
		f.wantFile("d/n=1/"+c.name, c.left)
		arrowtest.Equal(t, before, f.readSource(scan))
		f.carryOut(updateAll(effects.Assign("n", 3)))
		if count, err := connector.Count(t.Context(), f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Where: connector.Eq("n", 3)}); count != 2 {
			t.Errorf("%q: the new partition has %d rows, %v", c.before, count, err)
		}
	}
}

func TestMovedRowsShareAFileOnlyIfTheyShareADialect(t *testing.T) {
	f := folderFixture(t, local.Table{}, tree{
		"d/n=1/a.csv":   "id,price\n1,1.10\n2,2.20\n",
		"d/n=2/a.csv":   "price,id\n3.30,3\n",
		"d/n=3/a.csv":   "id,price\n4,4.40\n",
		"d/n=4/a.jsonl": `{"id":5,"price":5.50}` + "\n",
	})
	f.carryOut(updateFrom("n", connector.FromSlice([]idAndNew[int, int]{{1, 7}, {2, 8}, {3, 7}, {4, 7}, {5, 7}}), "id"))
	f.wantNames("n=7/part-00001.csv", "n=7/part-00001.jsonl", "n=7/part-00002.csv", "n=8/part-00001.csv")
	f.wantFile("d/n=7/part-00001.csv", "id,price\n1,1.10\n4,4.40\n")
	f.wantFile("d/n=7/part-00002.csv", "price,id\n3.30,3\n")
	f.wantFile("d/n=7/part-00001.jsonl", `{"id":5,"price":5.50}`+"\n")
	f.wantShown("id:int64 price:float64 n:int64 = 1 | 1.1 | 7; 4 | 4.4 | 7; 5 | 5.5 | 7; 3 | 3.3 | 7; 2 | 2.2 | 8")
}

func TestManyCompressedRowsMoveToManyPartitions(t *testing.T) {
	const count, partitions = 200_000, 7
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	text := []byte("id,price\n")
	rows := make([]idAndNew[int64, int64], count)
	for id := range int64(count) {
		text, rows[id] = fmt.Appendf(text, "%d,%[1]d.50\n", id), idAndNew[int64, int64]{id, id % partitions}
	}
	_, err := w.Write(text)
	f := folderFixture(t, local.Table{}, nil)
	f.must(errors.Join(err, w.Close()))
	f.write("d/n=0/a.csv.gz", compressed.String())
	f.carryOut(updateFrom("n", connector.FromSlice(rows), "id"))

	var seen int
	asText := connector.Scan{Path: "d", Options: []byte(`{"columns":{"price":"string"}}`)}
	for row, err := range connector.Rows[struct {
		ID, N int64
		Price string
	}](f.readSource(asText)) {
		if f.must(err); row.N != row.ID%partitions || row.Price != fmt.Sprint(row.ID, ".50") {
			t.Fatalf("got the row %+v", row)
		}
		seen++
	}
	if seen != count {
		t.Errorf("the table has %d rows", seen)
	}
}

// Each file has stored types, and another program has edited it since.
func TestAnEditedFileStillReportsWhatIsNotRead(t *testing.T) {
	const row = `{"id":1,"v":"a"}` + "\n"
	f := folderFixture(t, local.Table{Options: formats.Options{Sample: 10}}, tree{"d/n=1/a.jsonl": row})
	f.carryOut(updateID(1, effects.Assign("v", "b")))
	f.write("d/n=1/a.jsonl", strings.Repeat(row, 50)+`{"id":2,"v":"a","late":true}`+"\n")
	f.wantRefusal(updateID(2, effects.Assign("n", 2)), connector.ErrInvalid, "late")

	f = folderFixture(t, local.Table{Path: "t.csv"}, tree{"t.csv": "Report\n\nid,v\n1,a\n2,b\n"})
	f.carryOut(updateID(1, effects.Assign("v", "b")))
	f.write("t.csv", "Report on 2\n\nid,v\n1,a\n2,b\n")
	if item := f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)}).Items[0]; len(item.Unsearched) != 1 {
		t.Errorf("the delete lists %v as not searched; want the lines above the header", item.Unsearched)
	}
}

// A measuringAllocator records the size of the largest buffer.
type measuringAllocator struct {
	memory.Allocator
	mu      sync.Mutex
	largest int
}

func (a *measuringAllocator) Allocate(size int) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.largest = max(a.largest, size)
	return a.Allocator.Allocate(size)
}

func TestWideValuesInNarrowRowsAreSetInSmallBatches(t *testing.T) {
	const count, maxBuffer = 40_000, 16 << 20
	wide := strings.Repeat("x", 1000)
	for _, table := range tableLayouts[2:] {
		f := inMemory(t, local.Config{Tables: map[string]local.Table{"t": table}})
		f.storeRows("t", connector.FromSlice(slices.Repeat([]numbered{{1, "a"}}, count)))
		for _, update := range []effects.Effect{updateAll(effects.Assign("name", wide)), updateFrom("name", newForID(1, wide), "id")} {
			measured := &measuringAllocator{Allocator: pool.Allocator}
			pool.Allocator = measured
			plan, err := f.Preview(t.Context(), update)
			pool.Allocator = measured.Allocator
			if f.must(err); measured.largest > maxBuffer || plan.Items[0].Changes[0].Updated != count {
				t.Errorf("%s: the changes %v took a buffer of %d bytes", table.Path, plan.Items[0].Changes, measured.largest)
			}
		}
	}
}

func TestAMovedCellThatIsSetToItsOwnValueKeepsItsText(t *testing.T) {
	f := folderFixture(t, local.Table{}, tree{"d/n=1/a.csv": "id,price\n1,1.10\n2,9.50\n"})
	f.carryOut(updateAll(effects.Assign("n", 2), effects.Assign("price", 9.5)))
	f.wantFile("d/n=2/part-00001.csv", "id,price\n1,9.5\n2,9.50\n")
}

func TestAMoveGivesValuesToAPartitionColumnThatHadNone(t *testing.T) {
	f := folderFixture(t, local.Table{}, tree{"d/n=__HIVE_DEFAULT_PARTITION__/a.csv": "id\n1\n"})
	f.wantRefusal(updateAll(effects.Assign("n", "1")), connector.ErrInvalid, "read back as int64")
	f.carryOut(updateAll(effects.Assign("n", "a")))
	f.wantShown("id:int64 n:string = 1 | a")
}
