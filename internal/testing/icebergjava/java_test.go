// Package icebergjava_test has Iceberg's Java library, the reference implementation, load and
// scan the tables that Berth writes. Java is stricter than pyiceberg: it binds every partition
// spec, old ones too, to the current schema.
package icebergjava_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

func TestIcebergJava(t *testing.T) {
	s := startSession(t)
	t.Run("reads after each effect", s.readsAfterEachEffect)
	t.Run("reads every type and transform", s.readsEveryTransform)
	t.Run("reads merged manifests", s.readsMergedManifests)
	t.Run("rolls back a replace", s.rollsBackAReplace)
	t.Run("reads after a replace with other columns and partitions", s.readsAfterOtherColumns)
	t.Run("reads nested columns through a replace", s.readsNestedColumns)
	t.Run("takes turns with Berth", s.takesTurns)
	t.Run("reads a load that adds columns", s.readsALoad)
	t.Run("reads altered columns", s.readsAlteredColumns)
	t.Run("reads after an undo", s.readsAfterAnUndo)
	t.Run("reads a maintained table", s.readsAMaintainedTable)
	t.Run("reads a renumbered table after the next commit", s.readsARepairedTable)
}

var (
	long    = arrow.PrimitiveTypes.Int64
	integer = arrow.PrimitiveTypes.Int32
	double  = arrow.PrimitiveTypes.Float64
	text    = arrow.BinaryTypes.String
	instant = connector.Timestamp.Arrow()
)

func column(name string, dt arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: dt, Nullable: true}
}

// withID returns the column id, and then others.
func withID(others ...arrow.Field) *arrow.Schema {
	return arrow.NewSchema(append([]arrow.Field{column("id", long)}, others...), nil)
}

var eventColumns = withID(column("kind", text), column("at", instant))

// events returns a row for each ID. Every fourth has NULLs, and some are from before 1970.
func (t table) events(kind string, ids ...int64) array.RecordReader {
	var objects []string
	for _, id := range ids {
		object := fmt.Sprintf(`{"id":%d,"kind":"%s%d","at":%q}`, id, kind, id%2, time.Unix((id-3)*40*3600, 0).UTC().Format(time.RFC3339))
		if id%4 == 0 {
			object = fmt.Sprintf(`{"id":%d}`, id)
		}
		objects = append(objects, object)
	}
	return t.rows(eventColumns, strings.Join(objects, ","))
}

func expireAll() effects.ExpireSnapshots {
	return effects.ExpireSnapshots{Table: "t", Before: time.Now().Add(time.Hour)}
}

func (s session) readsAfterEachEffect(t *testing.T) {
	for _, partition := range [][]string{nil, {"kind"}, {"bucket(2, id)", "month(at)", "truncate(1, kind)"}} {
		t.Run(fmt.Sprint(partition), func(t *testing.T) {
			tab := s.newTable(t)
			tab.create(tab.events(""), partition...)
			tab.do(effects.AppendRows{Table: "t", Rows: tab.events("é", 1, 2, 3, 4)})
			tab.do(effects.StoreRows{Table: "t", Rows: tab.events("stored", 5, 6)})
			tab.do(effects.UpsertRows{Table: "t", Rows: tab.events("upserted", 6, 7, 9)})
			tab.do(effects.DeleteRows{Table: "t", Keys: tab.events("", 1)})
			tab.do(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 100)})
			tab.do(effects.ReplaceRows{Table: "t", Where: connector.Eq("id", 7), Rows: tab.events("replaced", 7, 8), Checkpoint: "first"})
			tab.do(effects.CompactTable{Table: "t"})
			tab.compareHistory()

			tab.rollBack(tab.snapshots()[2].ID)
			tab.inJava("rewrite manifests", 0)
			tab.do(effects.UpsertRows{Table: "t", Rows: tab.events("again", 2, 10)})
			tab.do(effects.ExpireSnapshots{Table: "t", Before: time.Now().Add(time.Hour), Keep: 3})
			tab.compareHistory()

			tab.do(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 3), Purge: true})
			tab.compareHistory()

			tab.do(effects.DeleteRows{Table: "t", Where: connector.Ne("id", 2)})
			tab.do(expireAll())
			tab.want(0, "{2, 'again0', -144000000000}")
			tab.do(effects.ReplaceRows{Table: "t", All: true, Checkpoint: "second"})
			tab.want(0)
			tab.compareHistory()
		})
	}
}

func (s session) readsEveryTransform(t *testing.T) {
	const identity, bucket, truncate = "%s", "bucket(5, %s)", "truncate(3, %s)"
	const year, month, day, hour = "year(%s)", "month(%s)", "day(%s)", "hour(%s)"
	for seed, c := range []struct {
		typ        arrow.DataType
		transforms []string
	}{
		{arrow.FixedWidthTypes.Boolean, []string{identity}},
		{arrow.PrimitiveTypes.Int16, []string{identity, bucket, truncate}},
		{long, []string{identity, bucket, "truncate(4, %s)"}},
		{arrow.PrimitiveTypes.Float32, []string{identity}},
		{double, []string{identity}},
		{connector.Decimal(9, 2).Arrow(), []string{identity, bucket, truncate}},
		{connector.Decimal(18, 0).Arrow(), []string{identity, bucket, truncate}},
		{connector.Decimal(38, 10).Arrow(), []string{identity, bucket, truncate}},
		{connector.Date.Arrow(), []string{identity, bucket, year, month, day}},
		{connector.Time.Arrow(), []string{identity, bucket}},
		{connector.Datetime.Arrow(), []string{identity, bucket, year, month, day, hour}},
		{instant, []string{identity, bucket, year, month, day, hour}},
		{text, []string{identity, bucket, truncate}},
		{extensions.NewUUIDType(), []string{identity, bucket}},
		{&arrow.FixedSizeBinaryType{ByteWidth: 3}, []string{identity, bucket}},
		{arrow.BinaryTypes.Binary, []string{identity, bucket, truncate}},
	} {
		t.Run(c.typ.String(), func(t *testing.T) {
			// Each transform has a column of its own, with a name that Avro does not allow. The last is no source.
			var columns []arrow.Field
			var partition []string
			for i, transform := range c.transforms {
				name := fmt.Sprint(i, " é.x")
				columns, partition = append(columns, column(name, c.typ)), append(partition, fmt.Sprintf(transform, name))
			}
			schema := arrow.NewSchema(append(columns, column("plain", c.typ)), nil)
			batch := arrowtest.New(t, seed).Batch(schema, 12)
			for _, terms := range [][]string{partition, nil} {
				tab := s.newTable(t)
				tab.do(effects.CreateTable{Table: "t", Format: "iceberg", Rows: arrowtest.Reader(t, schema, batch), Partition: terms})
				tab.inJava("inspect", 0)
			}
		})
	}
}

func (s session) readsMergedManifests(t *testing.T) {
	tab := s.newTable(t)
	tab.create(tab.events("a", 0), "kind")
	for id := range int64(34) {
		plan, err := tab.conn.Preview(t.Context(), effects.AppendRows{Table: "t", Rows: tab.events("a", id+1)})
		tab.must(err)
		_, err = tab.conn.Apply(t.Context(), plan)
		tab.must(err)
	}
	tab.compare(0)
}

func (s session) rollsBackAReplace(t *testing.T) {
	for _, partition := range [][]string{nil, {"kind"}, {"day(at)", "bucket(2, id)"}} {
		t.Run(fmt.Sprint(partition), func(t *testing.T) {
			tab := s.newTable(t)
			tab.create(tab.events("old", 3), partition...)
			tab.create(tab.events("new", 5, 6), partition...)
			tab.compareHistory()
			tab.rollBack(tab.snapshots()[0].ID)
			tab.want(0, "{3, 'old1', 0}")
			tab.do(effects.UpsertRows{Table: "t", Rows: tab.events("newer", 3, 4)})
		})
	}
}

func (s session) readsAfterOtherColumns(t *testing.T) {
	type version struct {
		columns   *arrow.Schema
		objects   string
		partition []string
	}
	const event = `{"id":1,"kind":"a","at":"2024-02-29T12:00:00Z"},{"id":2}`
	onlyID := version{withID(), `{"id":3}`, nil}
	for name, versions := range map[string][]version{
		"other partitions": {
			{eventColumns, event, []string{"kind", "bucket(2, id)"}}, {eventColumns, event, []string{"bucket(3, id)", "kind"}},
			{eventColumns, event, nil}, {eventColumns, event, []string{"kind", "bucket(2, id)"}},
		},
		"added and moved columns": {
			{eventColumns, event, []string{"kind"}}, {withID(column("n", long), column("kind", text)), `{"id":3,"n":4,"kind":"b"}`, []string{"kind"}},
		},
		"the source of an identity is dropped, and comes back": {
			{eventColumns, event, []string{"kind", "bucket(2, id)"}}, onlyID, {eventColumns, event, []string{"kind"}},
		},
		"the sources of other transforms are dropped": {
			{eventColumns, event, []string{"truncate(1, kind)", "bucket(2, kind)", "day(at)", "year(at)", "month(at)", "hour(at)"}}, onlyID,
		},
		"every column changes, twice": {
			{eventColumns, event, []string{"kind", "at"}},
			{arrow.NewSchema([]arrow.Field{column("id", arrow.BinaryTypes.Binary)}, nil), `{"id":"AQ=="}`, []string{"id"}},
			{arrow.NewSchema([]arrow.Field{column("id", text)}, nil), `{"id":"x"}`, []string{"id"}},
			onlyID,
		},
		"a source gets another type": {
			{eventColumns, event, []string{"kind"}}, {withID(column("kind", long)), `{"id":3,"kind":7}`, []string{"kind"}},
		},
		"sources are widened": {
			{withID(column("n", integer), column("f", arrow.PrimitiveTypes.Float32), column("d", connector.Decimal(4, 2).Arrow())),
				`{"id":1,"n":-5,"f":0.5,"d":"-1.25"}`, []string{"n", "f", "d"}},
			{withID(column("n", long), column("f", double), column("d", connector.Decimal(20, 2).Arrow())),
				`{"id":2,"n":5000000000,"f":0.1,"d":"123456789012.25"}`, []string{"n", "f", "d"}},
		},
		"a column takes the name of an old partition field": {
			{eventColumns, event, []string{"day(at)"}}, {withID(column("at", instant), column("at_day", text)), `{"id":3,"at_day":"x"}`, []string{"at_day"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tab := s.newTable(t)
			var rows []result
			for _, v := range versions {
				tab.create(tab.rows(v.columns, v.objects), v.partition...)
				rows = append(rows, tab.inBerth(0))
			}
			tab.compareHistory()
			for i, snapshot := range tab.snapshots() {
				tab.want(snapshot.ID, rows[i].Rows...)
			}
			tab.rollBack(tab.snapshots()[0].ID)
			tab.do(effects.CompactTable{Table: "t"})
			tab.inJava("rewrite manifests", 0)
			tab.do(expireAll())
			tab.compareHistory()
		})
	}
}

func (s session) readsNestedColumns(t *testing.T) {
	nestedColumns := func(fields ...arrow.Field) *arrow.Schema {
		point := arrow.StructOf(fields...)
		return withID(column("s", point), column("l", arrow.ListOf(point)), column("m", arrow.MapOf(text, point)), column("ll", arrow.ListOf(arrow.ListOf(long))))
	}
	tab, before := s.newTable(t), nestedColumns(column("x", integer), column("y", text))
	tab.create(tab.rows(before, `{"id":1,"s":{"x":1,"y":"a"},"l":[{"x":2},null],"m":[{"key":"k","value":{"x":3}}],"ll":[[1,null],[],null]},{"id":2}`))
	tab.do(effects.UpsertRows{Table: "t", Rows: tab.rows(before, `{"id":2,"s":{},"l":[],"m":[],"ll":[]}`)})
	tab.create(tab.rows(nestedColumns(column("z", double), column("x", long)), `{"id":3,"s":{"z":0.5},"l":[{"x":5000000000}]}`))
	tab.compareHistory()
	tab.rollBack(tab.snapshots()[0].ID)
	tab.want(0, "{1, {NULL, 1}, [{NULL, 2}, NULL], [{'k', {NULL, 3}}], [[1, NULL], [], NULL]}", "{2, NULL, NULL, NULL, NULL}")

	wider := nestedColumns(column("z", double), column("x", long), column("added", text))
	tab.do(effects.ReplaceRows{Table: "t", Evolve: true, Rows: tab.rows(wider, `{"id":4,"s":{"added":"b"},"l":[{"added":"c"}]}`)})
	tab.compareHistory()
}

func (s session) takesTurns(t *testing.T) {
	tab := s.newTable(t)
	tab.create(tab.events("first", 3), "kind")
	tab.inJava("tag", tab.snapshots()[0].ID)
	tab.inJava("sort by kind", 0)
	tab.do(effects.AppendRows{Table: "t", Rows: tab.events("second", 5, 6)})
	tab.do(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 5), Purge: true})
	tab.compareHistory()
	tab.create(tab.rows(withID(column("n", long)), `{"id":7,"n":8}`), "n")
	tab.compareHistory()
	tab.inJava("expire", 0)
	tab.compareHistory()
	tab.want(tab.snapshots()[0].ID, "{3, 'first1', 0}")
	tab.do(effects.AppendRows{Table: "t", Rows: tab.rows(withID(), `{"id":9}`)})
	tab.want(0, "{7, 8}", "{9, NULL}")
}

func (s session) readsALoad(t *testing.T) {
	tab := s.newTable(t)
	load := ingest.Load{Path: "inbox/*.csv", Table: "t", Mode: ingest.Upsert, Key: []string{"id"}, Settle: new(ingest.Duration)}
	inbox := filepath.Join(tab.conn.Root(), "inbox")
	tab.must(os.Mkdir(inbox, 0o777))
	for i, content := range []string{"id,blank\n1,\n2,\n", "id,blank,note\n2,,added\n", "id,blank,note,day\n3,7,x,2024-02-29\n"} {
		tab.must(os.WriteFile(filepath.Join(inbox, fmt.Sprint(i, ".csv")), []byte(content), 0o666))
		_, err := ingest.Options{AllowSchemaChanges: true}.Run(t.Context(), tab.conn, tab.conn, load)
		tab.must(err)
		tab.compare(0)
	}
	if got := tab.inJava("scan", 0); len(got.Rows) != 3 || !strings.Contains(fmt.Sprint(got.Columns), "day") {
		t.Errorf("Java reads %v", got)
	}
	tab.compareHistory()
}

func (s session) readsARepairedTable(t *testing.T) {
	newRow := connector.FromSlice([]struct{ ID int64 }{{5}})
	for _, effect := range []effects.Effect{
		effects.AppendRows{Table: "t", Rows: newRow}, effects.CompactTable{Table: "t"}, effects.ExpireSnapshots{Table: "t", Keep: 2},
	} {
		t.Run(effect.Kind(), func(t *testing.T) {
			tab := s.open(t, local.Config{Root: s.root, Tables: map[string]local.Table{"t": {Path: "events"}}}, "events")
			tab.must(os.RemoveAll(tab.folder()))
			tab.must(os.CopyFS(tab.folder(), os.DirFS("../../../iceberg/testdata/renumbered/events")))
			if _, err := s.ask(request{Command: "scan", Table: tab.folder()}); err == nil || !strings.Contains(err.Error(), "sourced from different field") {
				t.Fatalf("before the commit, got %v", err)
			}
			tab.do(effect)
			tab.compareHistory()
			tab.want(tab.snapshots()[0].ID, "{1, 'a'}", "{2, 'b'}")
			tab.want(tab.snapshots()[1].ID, "{3, 'a'}", "{4, 'c'}")
		})
	}
}

func (s session) readsAlteredColumns(t *testing.T) {
	columns := withID(column("kind", long), column("n", integer), column("day", connector.Date.Arrow()), column("old", text))
	for _, partition := range [][]string{nil, {"kind", "n", "month(day)"}} {
		t.Run(fmt.Sprint(partition), func(t *testing.T) {
			tab := s.newTable(t)
			tab.create(tab.rows(columns, `{"id":1,"kind":2,"n":3,"day":"1970-01-02","old":"x"},{"id":2}`), partition...)
			tab.inJava("sort by kind", 0)
			tab.do(effects.ReplaceRows{Table: "t", Alter: []effects.ColumnChange{{Name: "n", To: connector.Int64}, {Name: "old"}, {Name: "note", To: connector.String}}})
			tab.do(effects.ReplaceRows{
				Table: "t", Alter: []effects.ColumnChange{{Name: "kind", To: connector.Decimal(20, 1)}, {Name: "day", To: connector.Datetime}},
				Key: []string{"id"}, Rows: tab.rows(withID(column("note", text)), `{"id":1,"note":"paired"},{"id":3}`),
				Edits: []effects.RowEdit{{Match: []string{"id"}, Rows: tab.rows(withID(column("n", long)), `{"id":2,"n":5000000000}`)}},
			})
			tab.want(0, "{1, 2.0, 3, 86400000000, 'paired'}", "{2, NULL, 5000000000, NULL, NULL}", "{3, NULL, NULL, NULL, NULL}")
			tab.want(tab.snapshots()[0].ID, "{1, 2, 3, 1, 'x'}", "{2, NULL, NULL, NULL, NULL}")
			tab.compareHistory()
		})
	}
}

func (s session) readsAMaintainedTable(t *testing.T) {
	tab := s.newTable(t)
	tab.create(tab.events("first", 3), "bucket(1, id)")
	tab.inJava("tag", tab.snapshots()[0].ID)
	for id := range int64(5) {
		tab.do(effects.AppendRows{Table: "t", Rows: tab.events("later", 10+id)})
	}
	tab.do(effects.MaintainTable{Table: "t", Keep: 2})
	if snapshots := tab.snapshots(); len(snapshots) != 4 || snapshots[3].Summary["total-data-files"] != "1" {
		t.Errorf("the snapshots are %v", snapshots)
	}
	tab.compareHistory()
	tab.want(tab.snapshots()[0].ID, "{3, 'first1', 0}")
}
