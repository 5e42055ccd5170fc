package local_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

// jsonRows takes columns such as "id int64; note string", and JSON objects that are separated by commas.
func (l lake) jsonRows(columns, objects string) array.RecordReader {
	l.t.Helper()
	var fields []arrow.Field
	for definition := range strings.SplitSeq(columns, "; ") {
		name, typeName, _ := strings.Cut(definition, " ")
		t, err := connector.ParseType(typeName)
		l.must(err)
		fields = append(fields, arrow.Field{Name: name, Type: t.Arrow(), Nullable: true})
	}
	schema := arrow.NewSchema(fields, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+objects+"]"))
	l.must(err)
	return arrowtest.Reader(l.t, schema, batch)
}

// replace applies an effect to the table "loaded", and checks how many rows its plan deletes, updates and appends.
func (l lake) replace(e effects.ReplaceRows, deleted, updated, appended int64) effects.Item {
	l.t.Helper()
	e.Table = "loaded"
	item := l.do(e).Items[0]
	var sum effects.RowChanges
	for _, c := range item.Changes {
		sum.Deleted, sum.Updated, sum.Appended = sum.Deleted+c.Deleted, sum.Updated+c.Updated, sum.Appended+c.Appended
	}
	if want := (effects.RowChanges{Deleted: deleted, Updated: updated, Appended: appended}); sum != want {
		l.t.Errorf("the plan counts %+v, want %+v", sum, want)
	}
	return item
}

func (l lake) refuse(e effects.ReplaceRows, reason string) {
	l.t.Helper()
	e.Table = "loaded"
	if _, err := l.Preview(l.t.Context(), e); !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), reason) {
		l.t.Errorf("got %v, want a refusal with %q", err, reason)
	}
}

func (l lake) wantLoaded(rows ...string) {
	l.t.Helper()
	arrowtest.EqualRows(l.t, rows, l.cells(local.Table{Path: "loaded"}, "true"))
}

func (l lake) wantLosses(item effects.Item, want ...string) {
	l.t.Helper()
	var got []string
	for _, loss := range item.Losses {
		got = append(got, loss.String())
	}
	if !slices.Equal(got, want) {
		l.t.Errorf("the losses are %q, want %q", got, want)
	}
}

// loadedLake has the table "loaded", with one snapshot.
func loadedLake(t *testing.T, columns, objects string) lake {
	l := newLake(t, t.TempDir())
	l.do(effects.ReplaceRows{Table: "loaded", Rows: l.jsonRows(columns, objects)})
	return l
}

// editMetadata changes the newest metadata file of "loaded" by pairs of old and new text.
func (l lake) editMetadata(pairs ...string) {
	l.t.Helper()
	text := l.metadata()
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			l.t.Fatalf("the metadata lacks %s: %s", pair[0], text)
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	l.must(os.WriteFile(l.Root()+"/"+l.metadataPath(), []byte(text), 0o666))
}

func (l lake) metadataPath() string {
	version, err := os.ReadFile(l.Root() + "/loaded/metadata/version-hint.text")
	l.must(err)
	return fmt.Sprintf("loaded/metadata/v%s.metadata.json", version)
}

func (l lake) metadata() string {
	text, err := os.ReadFile(l.Root() + "/" + l.metadataPath())
	l.must(err)
	return string(text)
}

func TestIcebergKeyKeepsTheColumnsThatRowsLack(t *testing.T) {
	l := loadedLake(t, "id int64; note string; v int64", `{"id":1,"note":"a","v":1},{"id":2,"note":"b","v":2},{"id":3,"v":3},{"id":4,"note":"d","v":4}`)
	item := l.replace(effects.ReplaceRows{
		Key: []string{"id"}, Where: connector.Le("id", 2), Rows: l.jsonRows("v int64; id int64", `{"id":5,"v":50},{"id":4,"v":40},{"id":3,"v":30},{"id":1,"v":10}`),
	}, 1, 3, 1)
	l.wantLosses(item, `1 value in the column "note" of loaded`)
	l.wantLoaded(`1 | "a" | 10`, `3 | NULL | 30`, `4 | "d" | 40`, `5 | NULL | 50`)

	item = l.replace(effects.ReplaceRows{All: true, KeepColumns: true, Key: []string{"id"}, Rows: l.jsonRows("id int64; v int64", `{"id":4,"v":7},{"id":6,"v":8}`)}, 3, 1, 1)
	l.wantLosses(item, `1 value in the column "note" of loaded`)
	l.wantLoaded(`4 | "d" | 7`, `6 | NULL | 8`)
	if n := len(l.glob("loaded/metadata/*.json")); n != 3 {
		t.Errorf("three effects made %d commits", n)
	}
}

func TestIcebergRefusesAKeyThatIsNotUnique(t *testing.T) {
	l, key := newLake(t, t.TempDir()), []string{"id"}
	l.refuse(effects.ReplaceRows{Key: key, Rows: l.jsonRows("id int64", `{"id":1},{"id":1}`)}, "same key")
	l.do(effects.ReplaceRows{Table: "loaded", Rows: l.jsonRows("id int64", `{"id":1},{"id":1}`)})
	l.refuse(effects.ReplaceRows{Key: key, Rows: l.jsonRows("id int64", `{"id":2},{"id":2}`)}, "same key")
	l.refuse(effects.ReplaceRows{Key: key, Rows: l.jsonRows("id int64", `{}`)}, "NULL")
	l.refuse(effects.ReplaceRows{Key: key, Rows: l.jsonRows("id int64", `{"id":1}`)}, "several rows")
}

func TestIcebergMatchPairsEqualRows(t *testing.T) {
	const columns = "file string; n float64; tags array<string>"
	l := loadedLake(t, columns+"; note string", `
		{"file":"a","n":1},{"file":"a","n":1,"note":"twin"},{"file":"a","note":"nulls"},{"file":"a","tags":[],"note":"empty"},
		{"file":"a","tags":["x",null],"note":"list"},{"file":"a","n":2,"note":"gone"},{"file":"b","n":3,"note":"other"}`)
	item := l.replace(effects.ReplaceRows{
		Where: connector.Eq("file", "a"), Match: []string{"n", "tags"},
		Rows: l.jsonRows(columns, `{"file":"c","tags":["x",null]},{"file":"c"},{"file":"c"},{"file":"c","n":1},{"file":"c","n":3}`),
	}, 3, 3, 2)
	l.wantLosses(item, `2 values in the column "note" of loaded`)
	l.wantLoaded(`"b" | 3 | NULL | "other"`, `"c" | 1 | NULL | "twin"`, `"c" | 3 | NULL | NULL`,
		`"c" | NULL | NULL | "nulls"`, `"c" | NULL | NULL | NULL`, `"c" | NULL | ["x", NULL] | "list"`)
}

func TestIcebergMatchPairsByIdentifierFields(t *testing.T) {
	l := loadedLake(t, "id int64; v int64; note string", `{"id":1,"v":1,"note":"a"}`)
	l.editMetadata(`"schema-id":0,"fields"`, `"schema-id":0,"identifier-field-ids":[1],"fields"`)
	item := l.replace(effects.ReplaceRows{All: true, KeepColumns: true, Match: []string{"id", "v"}, Rows: l.jsonRows("id int64; v int64", `{"id":1,"v":2}`)}, 0, 1, 0)
	l.wantLosses(item)
	l.wantLoaded(`1 | 2 | "a"`)
}

func TestIcebergEditsSetAndDelete(t *testing.T) {
	l := loadedLake(t, "id int64; file string; open bool; note string", `
		{"id":1,"file":"a"},{"id":2,"file":"b","note":"x"},{"id":3,"file":"a","note":"y"},{"id":4,"file":"c","note":"z"},{"id":5,"file":"d"}`)
	item := l.replace(effects.ReplaceRows{
		Edits: []effects.RowEdit{
			{Match: []string{"file"}, Rows: l.jsonRows("file string; open bool", `{"file":"a","open":true},{"file":"none","open":true}`)},
			{Match: []string{"id", "file"}, Rows: l.jsonRows("id int64; file string", `{"id":2,"file":"b"},{"id":5,"file":"b"}`), Delete: true},
			{Match: []string{"id"}, Rows: l.jsonRows("id int64; file string", `{"id":4,"file":"moved"}`)},
		},
		Rows: l.jsonRows("id int64; file string; open bool", `{"id":6}`),
	}, 1, 3, 1)
	l.wantLosses(item, `1 value in the column "note" of loaded`)
	l.wantLoaded(`1 | "a" | true | NULL`, `3 | "a" | true | "y"`, `4 | "moved" | NULL | "z"`, `5 | "d" | NULL | NULL`, `6 | NULL | NULL | NULL`)

	l.refuse(effects.ReplaceRows{Where: connector.Eq("id", 1), Edits: []effects.RowEdit{
		{Match: []string{"id"}, Rows: l.jsonRows("id int64; open bool", `{"id":1}`)},
	}}, "changed twice")
}

func TestIcebergKeysOpenOnlyTheFilesThatMayHaveThem(t *testing.T) {
	type row struct{ ID, V int64 }
	from := func(first, count int64) array.RecordReader {
		rows := make([]row, count)
		for i := range rows {
			rows[i].ID = first + int64(i)
		}
		return connector.FromSlice(rows)
	}
	l := newLake(t, t.TempDir())
	l.do(effects.ReplaceRows{Table: "loaded", Rows: from(0, 10)})
	l.do(effects.ReplaceRows{Table: "loaded", Rows: from(1_000_000, 10), Alter: []effects.ColumnChange{{Name: "note", To: connector.String}}})
	for _, name := range l.glob("loaded/data/*") {
		l.must(os.WriteFile(name, nil, 0o666))
	}
	l.replace(effects.ReplaceRows{Key: []string{"id"}, Rows: from(100, 10)}, 0, 0, 10)
	l.replace(effects.ReplaceRows{Key: []string{"id"}, Rows: from(105, 50_000)}, 0, 5, 49_995)
	l.replace(effects.ReplaceRows{Edits: []effects.RowEdit{{Match: []string{"id"}, Rows: from(20_000, 40_000)}}}, 0, 30_105, 0)
	l.replace(effects.ReplaceRows{All: true}, 50_025, 0, 0)
}

// The notes are larger than what is held at once, and the new rows come in the opposite order.
func TestIcebergCarriesMoreValuesThanFitInMemory(t *testing.T) {
	type noted struct {
		ID   int64
		Note string
	}
	const count = 30_000
	old, ids := make([]noted, count), make([]struct{ ID int64 }, count)
	for i := range old {
		old[i], ids[i].ID = noted{int64(i), fmt.Sprintf("%-1000d", i)}, int64(count-1-i)
	}
	l := newLake(t, t.TempDir())
	l.do(effects.ReplaceRows{Table: "loaded", Rows: connector.FromSlice(old)})
	l.replace(effects.ReplaceRows{Key: []string{"id"}, Rows: connector.FromSlice(ids)}, 0, count, 0)
	reader, err := l.begin().Read(t.Context(), connector.Scan{Source: "loaded"})
	l.must(err)
	defer reader.Release()
	seen := 0
	for row, err := range connector.Rows[noted](reader) {
		if l.must(err); row != old[row.ID] {
			t.Fatalf("the row %d has the note %.10q", row.ID, row.Note)
		}
		seen++
	}
	if seen != count {
		t.Errorf("the table has %d rows", seen)
	}
}

func TestIcebergAlter(t *testing.T) {
	l := loadedLake(t, "id int64; n int64; price decimal(5,2); day date; blank string; old bool; code string",
		`{"id":9007199254740993,"n":1,"price":"1.25","day":"2024-02-29","old":true,"code":"007"}`)
	l.editMetadata(`"name":"n","required":false`, `"name":"n","doc":"a count","required":true`)
	first := l.cells(local.Table{Path: "loaded"}, "true")
	retype := func(name string, to connector.Type) effects.ReplaceRows {
		return effects.ReplaceRows{Alter: []effects.ColumnChange{{Name: name, To: to}}}
	}
	l.refuse(retype("id", connector.Float64), "9007199254740993")
	l.refuse(retype("price", connector.Decimal(5, 1)), "1.25")
	l.refuse(retype("code", connector.Int64), "007")
	l.refuse(retype("day", connector.Bool), "would be lost")
	l.refuse(retype("missing", connector.Type{}), "no column")

	item := l.replace(effects.ReplaceRows{Alter: []effects.ColumnChange{
		{Name: "price", To: connector.Decimal(9, 2)}, {Name: "blank", To: connector.Date}, {Name: "old"}, {Name: "added", To: connector.Int64},
	}}, 0, 0, 0)
	if files := l.glob("loaded/data/*"); len(files) != 1 || len(item.ColumnChanges) != 4 {
		t.Errorf("a change of metadata leaves the files %q, and lists %v", files, item.ColumnChanges)
	}
	l.replace(effects.ReplaceRows{
		Alter: []effects.ColumnChange{{Name: "n", To: connector.Float64}, {Name: "price", To: connector.Decimal(9, 3)}, {Name: "day", To: connector.Datetime}},
		Key:   []string{"id"}, Rows: l.jsonRows("id int64; n float64", `{"id":2,"n":0.5}`),
	}, 0, 0, 1)
	want := []string{`2 | 0.5 | NULL | NULL | NULL | NULL | NULL`, `9007199254740993 | 1 | 1.250 | 2024-02-29T00:00:00 | NULL | "007" | NULL`}
	l.wantLoaded(want...)
	if text := l.metadata(); !strings.Contains(text, `"name":"n","required":true,"type":"double","doc":"a count"`) {
		t.Errorf("the column has lost its definition: %s", text)
	}
	snapshots, err := l.Snapshots(t.Context(), "loaded")
	l.must(err)
	oldest := local.Table{Path: "loaded"}
	oldest.Snapshot = snapshots[0].ID
	arrowtest.EqualRows(t, first, l.cells(oldest, "true"))
	t.Run("pyiceberg", func(t *testing.T) {
		checkWithPyiceberg(t, l.Root(), []icebergCheck{{l.metadataPath(), "true", want}})
	})
}

func TestIcebergAlterWithAllTakesAnyType(t *testing.T) {
	l := loadedLake(t, "id string; day date; note string", `{"id":"1","day":"2024-02-29","note":"kept"},{"id":"x","note":"lost"}`)
	item := l.replace(effects.ReplaceRows{
		All: true, KeepColumns: true, Key: []string{"id"}, Rows: l.jsonRows("id int64; day bool", `{"id":1,"day":true}`),
		Alter: []effects.ColumnChange{{Name: "id", To: connector.Int64}, {Name: "day", To: connector.Bool}},
	}, 1, 1, 0)
	l.wantLosses(item, `1 value in the column "note" of loaded`)
	l.wantLoaded(`1 | true | "kept"`)
}

func TestAnIcebergCheckpointNamesNarrowTypes(t *testing.T) {
	l := newLake(t, t.TempDir())
	l.do(effects.ReplaceRows{Table: "loaded", Rows: l.jsonRows("a int64; b float64; c string; d string", "")})
	l.editMetadata(`"long"`, `"int"`, `"double"`, `"float"`, `"string"`, `"uuid"`)
	state, err := l.Checkpoint(t.Context(), "loaded")
	if want := map[string]string{"a": "int", "b": "float", "c": "uuid"}; err != nil || !maps.Equal(state.NarrowTypes, want) {
		t.Errorf("got %v, %v, want %v", state.NarrowTypes, err, want)
	}
}
