package json

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func readNested(t *testing.T, content string) *connector.Reader {
	t.Helper()
	table, err := formats.Open(t.Context(), Format{}, formats.Input{Name: "t.jsonl", File: strings.NewReader(content), Options: formats.Options{Nested: true}})
	if err != nil {
		t.Fatal(err)
	}
	rows, err := formats.Read(t.Context(), table, connector.Scan{Nested: true}, connector.RunOptions{Allocator: arrowtest.Allocator(t)}, connector.Origin{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rows.Release)
	return rows
}

// numberedKeys returns n members of an object, or n objects of one member, joined by a separator.
func numberedKeys(n int, format, separator string) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(members, separator)
}

func TestStructTypesAreInferredFromTheSample(t *testing.T) {
	for values, want := range map[string]string{
		`{"n":1}|null|{ "on" : "2024-03-25" , "n" : 2.5 }`: "struct<n: float64, on: date>",
		`[{"n":1},null]|[]`:                                   "array<struct<n: int64>>",
		`[[{"a":{"b":[true]}}]]`:                              "array<array<struct<a: struct<b: array<bool>>>>>",
		`{"\u00e9 \"":"007","big":70000000000000000001}`:      `struct<"é \"": string, big: decimal(38,0)>`,
		`{"at":"2024-03-25T10:00:00.000000001Z","none":null}`: "struct<at: string, none: string>",
		`{"v":{"n":1},"e":{},"l":[]}|{"v":[2]}`:               "struct<v: json, e: json, l: json>",
		`{"in":{"v":1},"n":1}|{"in":{"v":"a"}}`:               "struct<in: json, n: int64>",
		`{"v":1}|{"v":"a"}`:                                   "json",
		`{"v":1}|2`:                                           "json",
		`{"a":1,"A":2}`:                                       "json",
		`{"a":1,"a":2}`:                                       "json",
		`{"":1}`:                                              "json",
		numberedKeys(30, `{"k%d":1}`, "|"):                    "json",
		"{" + numberedKeys(1001, `"k%d":1`, ",") + "}":        "json",
	} {
		rows := readNested(t, `{"s":`+strings.ReplaceAll(values, "|", "}\n"+`{"s":`)+"}")
		columns, err := connector.NestedColumnsOf(rows.Schema())
		if err != nil || columns[0].Type.String() != want {
			t.Errorf("%.80s: got %.80s, %v; want %s", values, columns, err, want)
		}
		read := int64(0)
		for rows.Next() {
			read += rows.RecordBatch().NumRows()
		}
		if rows.Err() != nil || read != int64(strings.Count(values, "|")+1) {
			t.Errorf("%.80s: read %d rows, %v", values, read, rows.Err())
		}
	}
}

func TestARareWideStructComesInBatchesOfBoundedSize(t *testing.T) {
	const fields = 500
	rows := readNested(t, `{"id":0,"s":{`+numberedKeys(fields, `"k%d":1`, ",")+"}}\n"+numberedKeys(20000, `{"id":%d}`, "\n"))
	for rows.Next() {
		if cells := rows.RecordBatch().NumRows() * fields; cells > 1<<20 {
			t.Fatalf("a batch has %d cells", cells)
		}
	}
	if err := rows.Err(); err != nil || rows.Stats().Rows != 20001 {
		t.Errorf("read %d rows, %v", rows.Stats().Rows, err)
	}
}
