package ingest_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/ingest"
)

// writeNested writes a Parquet file with the columns id and s, given the type of s and the rows as JSON.
func (f *fixture) writeNested(name, typeName, rows string) {
	f.Helper()
	s, err := connector.ParseType(typeName)
	must(f.T, err)
	schema := connector.Columns{{Name: "id", Type: connector.Int64}, {Name: "s", Type: s}}.Schema()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, bytes.NewReader([]byte(rows)))
	must(f.T, err)
	reader, err := array.NewRecordReader(schema, []arrow.RecordBatch{batch})
	must(f.T, err)
	var content bytes.Buffer
	_, err = parquet.Format{}.Write(f.Context(), formats.Output{Writer: &content}, reader)
	must(f.T, err)
	must(f.T, os.WriteFile(f.path(name), content.Bytes(), 0o666))
}

// wantNestedType checks the type that the column s has in a scan that keeps structs.
func (f *fixture) wantNestedType(want string) {
	f.Helper()
	run, err := f.to.Begin(f.Context(), connector.RunOptions{Sources: []string{}})
	must(f.T, err)
	defer run.Close()
	description, err := run.Describe(f.Context(), connector.Scan{Source: "in", Columns: []string{"s"}, Nested: true})
	must(f.T, err)
	columns, err := connector.NestedColumnsOf(description.Schema)
	must(f.T, err)
	f.equal(columns[0].Type.String(), want)
}

// whereStructsAreKept runs a test on each kind of destination that has struct columns.
func whereStructsAreKept(t *testing.T, load ingest.Load, test func(*fixture)) {
	t.Parallel()
	for kind := range destinations {
		if kind == "iceberg" || kind == "duckdb" {
			t.Run(kind, func(t *testing.T) { test(newFixture(t, kind, load)) })
		}
	}
}

func TestLoadGivesAServerTheJSONOfStructs(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"postgres", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			f := newFixture(t, kind, ingest.Load{Mode: ingest.Append})
			f.writeNested("a.parquet", "struct<n: int64>", `[{"id":1,"s":{"n":99}}]`)
			f.write("b.jsonl", `{"id":2,"s":{"m":1.50}}`)
			f.run()
			f.wantNestedType("json")
			f.want("id,s", `1,{"n":99} 2,{"m":1.50}`)
		})
	}
}

func TestLoadKeepsTheStructsOfParquet(t *testing.T) {
	for _, load := range []ingest.Load{{Mode: ingest.Append}, {Mode: ingest.Upsert, Key: []string{"id"}}, {Mode: ingest.History, Key: []string{"id"}}} {
		t.Run(string(load.Mode), func(t *testing.T) {
			whereStructsAreKept(t, load, func(f *fixture) {
				const first = "struct<n: int64, m: map<string, int64>, l: array<struct<x: string>>>"
				f.writeNested("a.parquet", first, `[{"id":1,"s":{"n":99,"m":[{"key":"k","value":1}],"l":[{"x":"a"},null]}},{"id":2,"s":null}]`)
				f.run()
				f.wantNestedType(first)

				f.writeNested("b.parquet", "struct<l: array<struct<y: bool>>, day: date>", `[{"id":3,"s":{"l":[{"y":true}],"day":"2024-03-25"}}]`)
				f.run()
				f.wantNestedType("struct<n: int64, m: map<string, int64>, l: array<struct<x: string, y: bool>>, day: date>")
				const rows = `1,{"n":99,"m":{"k":1},"l":[{"x":"a","y":null},null],"day":null} 2, 3,{"n":null,"m":null,"l":[{"x":null,"y":true}],"day":"2024-03-25"}`
				f.want("id,s", rows)

				f.writeNested("c.parquet", "struct<n: string>", `[{"id":4,"s":{"n":"007"}}]`)
				f.fails(plain, connector.ErrParse, "c.parquet", "struct<n: string>")
				f.want("id,s", rows)
			})
		})
	}
}

func TestLoadMakesStructsOfJSONObjects(t *testing.T) {
	whereStructsAreKept(t, ingest.Load{Mode: ingest.Upsert, Key: []string{"id"}}, func(f *fixture) {
		f.write("a.jsonl", `{"id":1,"s":{"n":99,"f":null}} {"id":2,"s":{"n":853}}`)
		f.write("b.jsonl", `{"id":3,"s":{"n":0.5,"f":true}}`)
		f.run()
		f.wantNestedType("struct<n: float64, f: bool>")

		f.write("c.jsonl", `{"id":2,"s":{"n":1,"tags":["x"]}}`)
		f.run()
		const rows = `1,{"n":99.0,"f":null,"tags":null} 2,{"n":1.0,"f":null,"tags":["x"]} 3,{"n":0.5,"f":true,"tags":null}`
		f.want("id,s", rows)

		f.write("d.jsonl", `{"id":4,"s":[1]}`)
		f.fails(plain, connector.ErrParse, "d.jsonl", "json")
		f.want("id,s", rows)
	})
}

func TestLoadFindsANestedKeyPastTheSample(t *testing.T) {
	whereStructsAreKept(t, ingest.Load{Mode: ingest.Append, Options: formats.Options{Sample: 1}}, func(f *fixture) {
		f.write("a.jsonl", `{"id":1,"s":{"n":1}} {"id":2,"s":{"late":2}}`)
		f.run()
		f.want("id,s", `1,{"n":1,"late":null} 2,{"n":null,"late":2}`)
	})
}

func TestALoadedJSONColumnStaysJSON(t *testing.T) {
	everywhere(t, ingest.Load{Mode: ingest.Append}, func(f *fixture) {
		f.write("a.jsonl", `{"id":1,"s":{"n":1}} {"id":2,"s":[2]}`)
		f.run()
		f.write("b.jsonl", `{"id":3,"s":{"n":1.50}} {"id":4,"s":{"m":2}}`)
		f.writeNested("c.parquet", "struct<n: int64>", `[{"id":5,"s":{"n":7}}]`)
		f.run()
		f.want("id,s", `1,{"n":1} 2,[2] 3,{"n":1.50} 4,{"m":2} 5,{"n":7}`)
	})
}
