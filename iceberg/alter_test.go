package iceberg

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

func (m *fixture) commitAltered(changes ...formats.Alteration) formats.CommitResult {
	return must(must(m.table().Altered(changes)).Merge(m.Context(), m.target(), formats.Merge{Searches: func() []formats.Search { return nil }}))
}

func TestAConvertedColumnInTheNameMapping(t *testing.T) {
	for imported, want := range map[bool]string{
		false: `[{"field-id":1,"names":[]},{"field-id":2,"names":["n"]}]`,
		true:  `[{"field-id":1,"names":["n"]},{"field-id":2,"names":[]}]`, // Other engines need it to read the first snapshot.
	} {
		m, columns := newFixture(t), fields("n", "long")
		m.create(m.rows(columns, `{"n":7}`))
		if imported {
			m.overwriteDataFile(columns, `{"n":7}`)
		}
		m.setNameMapping(`[{"field-id":1,"names":["n"]}]`)
		first := m.table().snapshot.ID
		m.commitAltered(formats.Alteration{Column: "n", Type: connector.Decimal(20, 1).Arrow()})
		m.wantMapping(want)
		m.want("", "7.0")
		if rows, _, err := m.scan(formats.TimeTravel{Snapshot: first}, ""); err != nil || !slices.Equal(rows, []string{"7"}) {
			t.Errorf("the first snapshot has %v, %v", rows, err)
		}
	}
}

func TestAlterKeepsTheTablesDefinition(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long", "part", "long", "s", structOf(fields("x", "int"))), `{"id":1,"part":2,"s":{"x":3}}`), "bucket(2, part)")
	m.editMetadata(func(d jsonObject) {
		d["schemas"] = []byte(strings.NewReplacer(`"schema-id":0`, `"schema-id":0,"identifier-field-ids":[1]`, `"name":"x"`, `"name":"x","doc":"across"`).Replace(string(d["schemas"])))
	})
	for use, change := range map[string]formats.Alteration{"identifier fields": {Column: "id"}, "partition spec": {Column: "part"}} {
		for _, change.Type = range []arrow.DataType{nil, arrowType(parsePrimitiveType("double"))} {
			_, err := m.table().Altered([]formats.Alteration{change})
			wantError(t, err, connector.ErrInvalid, use)
		}
	}
	if result := m.commitAltered(formats.Alteration{Column: "s", Type: structOf(fields("x", "long", "y", "string"))}); result.Added != 0 {
		t.Errorf("a promotion writes %d files", result.Added)
	}
	m.commitAltered(formats.Alteration{Column: "id", Type: arrowType(parsePrimitiveType("string"))}, formats.Alteration{Column: "part", Type: arrowType(parsePrimitiveType("string"))})
	m.want("part = '2'", `"1" | "2" | {3, NULL}`)
	table := m.table()
	if x := childrenOf(table.schema.columns[2].Type)[0]; x.ID != 4 || x.Doc != "across" || !slices.Equal(table.IdentifierColumns(), []string{"id"}) {
		t.Errorf("the schema is %s", toJSON(table.schema))
	}
	if by := table.meta.defaultPartitionFields(); len(by) != 1 || by[0].SourceID() != table.schema.columns[1].ID || by[0].Name != "part_bucket" {
		t.Errorf("the table is partitioned by %s", toJSON(by))
	}
}

func TestConvertingAColumnLeavesDeletedRowsDeleted(t *testing.T) {
	m := newFixture(t)
	m.createNumbers(4)
	m.deletePositions(0, 1)
	m.deleteEqual(0, `{"id":2}`, 1)
	m.commitAltered(formats.Alteration{Column: "id", Type: arrowType(parsePrimitiveType("string"))})
	m.want("", `"0"`, `"3"`)
}

func TestClearingATableCountsOnlyItsLiveRows(t *testing.T) {
	m := newFixture(t)
	m.createNumbers(4)
	m.deletePositions(0, 1)
	result := must(m.table().Merge(t.Context(), m.target(), formats.Merge{Clears: true, Searches: func() []formats.Search { return nil }}))
	if len(result.Changed) != 1 || result.Changed[0].Deleted != 3 {
		t.Errorf("the changes are %v", result.Changed)
	}
	m.want("")
}

func TestAStructCannotLoseAFieldThatHasValues(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("s", structOf(fields("x", "long", "y", "long"))), `{"s":{"x":1,"y":2}}`))
	table, err := m.table().Altered([]formats.Alteration{{Column: "s", Type: structOf(fields("x", "long"))}})
	if err == nil {
		_, err = table.Merge(t.Context(), m.target(), formats.Merge{Searches: func() []formats.Search { return nil }})
	}
	wantError(t, err, connector.ErrInvalid, `"s"`)

	m.commitAltered(formats.Alteration{Column: "s", Type: structOf(fields("x", "double", "y", "long", "z", "date"))})
	m.want("", "{1, 2, NULL}")
}
