package iceberg

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// evolved returns the table with some more columns, none of its own being blank.
func (m *fixture) evolved(columns *arrow.Schema) (formats.Merger, error) {
	t := m.table()
	return t.Altered(must(t.Evolution(columns, func(string) (bool, error) { return false, nil })))
}

func TestAnAddedColumnMayNotTakeAName(t *testing.T) {
	m := newFixture(t)
	columns := fields("at", "date", "id", "long", "kind", "string", "a", structOf(fields("b", "long")), "x.y", "long")
	m.create(m.rows(columns, `{}`), "day(at)", "bucket(2, id)", "truncate(1, kind)")
	for name, added := range map[string]*arrow.Schema{
		"at_day": fields("at_day", "date"), "id_bucket": fields("id_bucket", "string"), "kind_truncate": fields("kind_truncate", structOf(fields("n", "int"))),
		"a.b": fields("a.b", "long"), "x.y": fields("x", structOf(fields("y", "long"))),
	} {
		_, err := m.evolved(added)
		wantError(t, err, connector.ErrInvalid, `"`+name+`"`)
	}
}

func TestAnAddedColumnTakesTheNameOfAnOldPartitionField(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("at", "date"), `{}`), "day(at)")
	m.replace(fields("at", "date"), `{}`)
	must(must(m.evolved(fields("at_day", "string"))).Edit(t.Context(), m.target(), formats.Edit{}))
	m.wantSpecs("at_day_1000:1000=day(1)", "")
}

func TestAnAddedColumnJoinsTheNameMapping(t *testing.T) {
	m, columns := newFixture(t), fields("id", "long", "unmapped", "long")
	m.create(m.rows(columns, `{}`))
	m.overwriteDataFile(fields("id", "long", "unmapped", "long", "dropped", "long"), `{"id":1,"unmapped":2,"dropped":3}`)
	m.setNameMapping(`[{"field-id":1,"names":["id"]},{"field-id":50,"names":["dropped"]}]`)
	m.editMetadata(func(d jsonObject) { d["last-column-id"] = toJSON(50) })
	to := m.target()
	to.Checkpoint = "It is a property too."
	must(must(m.evolved(fields("note", "string", "dropped", "long"))).Edit(t.Context(), to, formats.Edit{}))
	m.wantMapping(`[{"field-id":1,"names":["id"]},{"field-id":50,"names":["dropped"]},{"field-id":51,"names":["note"]},{"field-id":52,"names":[]}]`)
	m.want("", "1 | NULL | NULL | NULL")
}
