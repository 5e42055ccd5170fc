package iceberg

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
)

func (m *fixture) alterColumns(edit formats.ColumnEdit) error {
	_, err := m.table().AlterColumns(m.Context(), m.target(), edit)
	return err
}

func (m *fixture) wantAlterRefused(edit formats.ColumnEdit, text string) {
	m.Helper()
	if err := m.alterColumns(edit); err == nil || !strings.Contains(err.Error(), text) {
		m.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestAlterColumnsKeepsTheUsesOfARenamedColumn(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("p", "string", "s", "int", "k", "long", "x", "long"), `{"p":"a","s":1,"k":2,"x":3}`), "p")
	m.editMetadata(func(d jsonObject) {
		var schemas []jsonObject
		must(0, d.get("schemas", &schemas))
		schemas[0].set("identifier-field-ids", []int{3})
		d.set("schemas", schemas)
		d.set("sort-orders", []sortOrder{{ID: 1, Fields: []sortField{{SourceID: 2, Transform: "identity"}}}})
		d.set("default-sort-order-id", 1)
		d.set("properties", map[string]string{"write.metadata.metrics.column.s": "full", "write.metadata.metrics.column.x": "none"})
	})
	for name, use := range map[string]string{"p": "partition spec", "s": "sort order", "k": "identifier fields"} {
		m.wantAlterRefused(formats.ColumnEdit{Drop: []string{name}}, use)
	}
	m.wantAlterRefused(formats.ColumnEdit{Widen: connector.Columns{{Name: "x", Type: connector.Float64}}}, "promotes only")
	m.wantAlterRefused(formats.ColumnEdit{Rename: map[string]string{"p": "x", "x": "p"}}, "partition field has that name")

	must(0, m.alterColumns(formats.ColumnEdit{
		Rename: map[string]string{"p": "q", "s": "k", "k": "s"}, Drop: []string{"x"}, Widen: connector.Columns{{Name: "s", Type: connector.Int64}},
	}))
	m.append(`{"q":"b","k":5000000000,"s":6}`)
	if stats := m.want("q = 'a'", `"a" | 1 | 2`); stats.FilesSkipped != 1 {
		t.Errorf("%d files were skipped, want 1", stats.FilesSkipped)
	}
	altered := m.table()
	if want := map[string]string{"write.metadata.metrics.column.k": "full"}; !maps.Equal(altered.meta.properties, want) {
		t.Errorf("the properties are %v", altered.meta.properties)
	}
	if key := altered.IdentifierColumns(); !slices.Equal(key, []string{"s"}) || len(altered.Snapshots()) != 2 {
		t.Errorf("the identifier fields are %v, and there are %d snapshots", key, len(altered.Snapshots()))
	}
}

func TestAlterColumnsOfImportedFiles(t *testing.T) {
	m := newFixture(t)
	schema := fields("a", "long", "b", "long")
	m.create(m.rows(schema, `{"a":1,"b":2}`))
	var withoutIDs bytes.Buffer
	must(parquet.Format{}.Write(t.Context(), formats.Output{Writer: &withoutIDs}, m.rows(schema, `{"a":1,"b":2}`)))
	m.files[m.names("t/data/*")[0]] = withoutIDs.Bytes()
	m.setNameMapping(`[{"field-id":1,"names":["a"]},{"field-id":2,"names":["b"]}]`)

	m.wantAlterRefused(formats.ColumnEdit{Drop: []string{"b"}, Rename: map[string]string{"a": "b"}}, "name mapping")
	must(0, m.alterColumns(formats.ColumnEdit{
		Drop: []string{"b"}, Rename: map[string]string{"a": "c"}, Add: connector.Columns{{Name: "b", Type: connector.Int64}, {Name: "a", Type: connector.Int64}},
	}))
	m.want("", "1 | NULL | NULL")
	if names := mappedField(m.table().mapping, "c").Names; !slices.Equal(names, []string{"a", "c"}) {
		t.Errorf("the renamed field has the names %v", names)
	}
	must(0, m.alterColumns(formats.ColumnEdit{Drop: []string{"c"}}))
	m.append(`{"b":3,"a":4}`)
	m.want("", "NULL | NULL", "3 | 4")
}

func TestAlterColumnsUnderEqualityDeletes(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("id", "int", "v", "long"), `{"id":1,"v":10},{"id":2,"v":20}`))
	m.deleteEqual(0, `{"id":1}`, 1)
	m.wantAlterRefused(formats.ColumnEdit{Drop: []string{"id"}}, "compact the table first")
	must(0, m.alterColumns(formats.ColumnEdit{Rename: map[string]string{"id": "v", "v": "id"}, Widen: connector.Columns{{Name: "id", Type: connector.Int64}}}))
	m.want("", "2 | 20")
	if inventory := must(m.table().Inventory(t.Context())); inventory.Rows != -1 {
		t.Errorf("the inventory counts %d rows in spite of the deletes", inventory.Rows)
	}
	must(m.table().Compact(t.Context(), m.target()))
	must(0, m.alterColumns(formats.ColumnEdit{Drop: []string{"v"}}))
	m.want("", "20")
}

func TestInventoryHasOnlyTheTablesOwnFiles(t *testing.T) {
	m := newFixture(t)
	m.createNumbers(2)
	first := m.names("t/data/*")[0]
	m.files["imports/a.parquet"] = m.files[first]
	m.relocateDataFile("imports/a.parquet")
	m.files["t/metadata/.v1.metadata.json.crc"] = nil
	own := slices.Sorted(slices.Values(slices.Concat(m.names("t/data/*"), m.names("t/metadata/*"))))
	foreign := []string{"t/README", "t/data/mine.parquet", "t/inner/metadata/v1.metadata.json"}
	for _, name := range foreign {
		m.files[name] = nil
	}
	got := must(m.table().Inventory(t.Context()))
	if !slices.Equal(got.Files, own) || !slices.Equal(got.Foreign, foreign) || !slices.Equal(got.Outside, []string{"imports/a.parquet"}) || got.Rows != 2 {
		t.Errorf("the inventory is %+v, want the files %v", got, own)
	}
}
