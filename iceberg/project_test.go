package iceberg

import (
	"bytes"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestColumnsFollowTheirIDs(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("a", "int", "b", "string", "f", "float", "d", "decimal(4,2)"), `{"a":-1,"b":"old","f":1.5,"d":"-1.25"}`), "truncate(10, a)")
	first := m.table().snapshot.ID
	m.evolve(`{"id":5,"name":"b","type":"string"},{"id":1,"name":"c","type":"long"},{"id":3,"name":"f","type":"double"},{"id":4,"name":"d","type":"decimal(20, 2)"}`)
	m.append(`{"b":"new","c":5000000000,"f":2.5,"d":"3.00"}`)
	old, recent := `NULL | -1 | 1.5 | -1.25`, `"new" | 5000000000 | 2.5 | 3.00`
	for where, want := range map[string]string{
		"c = -1": old, "c > 0": recent, "f < 2": old, "d < 0": old, "b IS NULL": old, "b = 'new'": recent, "b IS NULL AND c < 0": old,
	} {
		m.want(where, want)
	}
	m.want("b = 'old'")
	if stats := m.want("f = 2.5", recent); stats.FilesSkipped != 1 {
		t.Errorf("bounds from before the widening skip nothing: %+v", stats)
	}
	rows, _, err := m.scan(formats.TimeTravel{Snapshot: first}, "", "a", "b")
	arrowtest.EqualRows(t, []string{`-1 | "old"`}, must(rows, err))
	must(m.table().Compact(t.Context(), m.target()))
	m.deleteIDs(`"new"`)
	m.want("", old)
}

func TestNestedFieldsFollowTheirIDs(t *testing.T) {
	m := newFixture(t)
	point := arrow.StructOf(fields("x", "int", "y", "int").Fields()...)
	m.create(m.rows(fields("l", arrow.ListOf(point), "m", arrow.MapOf(arrow.BinaryTypes.String, point)),
		`{"l":[{"x":1,"y":2},null],"m":[{"key":"k","value":{"x":3,"y":4}}]},{}`))
	m.evolve(`{"id":1,"name":"l","type":{"type":"list","element-id":3,"element":{"type":"struct","fields":[
			{"id":5,"name":"x","type":"long"},{"id":20,"name":"y","type":"int","initial-default":9}]}}},
		{"id":2,"name":"m","type":{"type":"map","key-id":6,"key":"string","value-id":7,"value":{"type":"struct","fields":[{"id":8,"name":"z","type":"long"}]}}}`)
	want := m.rows(m.table().Layout().Schema, `{"l":[{"x":2,"y":9},null],"m":[{"key":"k","value":{"z":3}}]},{}`)
	want.Retain()
	m.want("", must(arrowtest.Rows(want))...)
}

// pyiceberg writes no table of version 3, so this one is made by hand.
func TestTypesAndDefaultsOfVersion3(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("day", "date"), `{"day":"2024-02-29"}`))
	m.evolve(`{"id":1,"name":"day","type":"timestamp_ns"},{"id":2,"name":"nothing","type":"unknown"},
		{"id":3,"name":"at","type":"timestamptz_ns","initial-default":"2017-11-16T22:31:08.123456789+00:00"},
		{"id":4,"name":"p","type":{"type":"struct","fields":[{"id":5,"name":"x","type":"int","required":true,"initial-default":4}]},"initial-default":{}},
		{"id":6,"name":"l","type":{"type":"list","element-id":7,"element":"int"},"initial-default":[1,2]},
		{"id":8,"name":"shape","type":"geometry(srid:4326)"},{"id":9,"name":"v","type":"variant"}`)
	m.editMetadata(func(d jsonObject) { d["format-version"] = toJSON(3) })
	known := arrow.NewSchema(m.table().Layout().Schema.Fields()[:6], nil)
	want := m.rows(known, `{"day":"2024-02-29T00:00:00","at":"2017-11-16T22:31:08.123456789Z","p":{"x":4},"l":[1,2]}`)
	want.Retain()
	rows, _, err := m.scan(formats.TimeTravel{}, "day > '2024-02-28 12:00:00'", "day", "nothing", "at", "p", "l", "shape")
	arrowtest.EqualRows(t, must(arrowtest.Rows(want)), must(rows, err))
	if _, _, err := m.scan(formats.TimeTravel{}, ""); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("reading a variant gives %v", err)
	}
}

func TestImportedFilesNeedANameMapping(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("part", "string", "n", "long"), `{"part":"p","n":1}`), "part")
	var imported bytes.Buffer
	must(parquet.Format{}.Write(t.Context(), formats.Output{Writer: &imported}, m.rows(fields("number", "int"), `{"number":1}`)))
	m.files[m.names("t/data/*")[0]] = imported.Bytes()
	if rows, _, err := m.scan(formats.TimeTravel{}, ""); !errors.Is(err, connector.ErrParse) {
		t.Fatalf("got %v, %v", rows, err)
	}
	m.editMetadata(func(d jsonObject) {
		d["properties"] = toJSON(map[string]string{"schema.name-mapping.default": `[{"field-id":2,"names":["n","number"]}]`})
	})
	m.want("", `"p" | 1`)
	m.want("part = 'p' AND n = 1", `"p" | 1`)
}

func TestANullPartitionOutranksADefault(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("part", "string", "n", "long"), `{"n":1}`), "part")
	var imported bytes.Buffer
	must(parquet.Format{}.Write(t.Context(), formats.Output{Writer: &imported}, m.rows(arrow.NewSchema(m.table().Layout().Schema.Fields()[1:], nil), `{"n":1}`)))
	m.files[m.names("t/data/*")[0]] = imported.Bytes()
	m.evolve(`{"id":1,"name":"part","type":"string","initial-default":"x"},{"id":2,"name":"n","type":"long"}`)
	m.want("", "NULL | 1")
	m.want("part IS NULL", "NULL | 1")
}
