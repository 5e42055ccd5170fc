package iceberg

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func (m *fixture) replace(columns *arrow.Schema, objects string, partition ...string) {
	m.Helper()
	if _, err := m.table().Replace(m.Context(), m.target(), m.rows(columns, objects), partition); err != nil {
		m.Fatal(err)
	}
}

// rollBack makes a snapshot the current one, as another engine would. That leaves the schema as it is.
func (m *fixture) rollBack(id int64) {
	m.editMetadata(func(d jsonObject) {
		d["current-snapshot-id"], d["refs"] = toJSON(id), []byte(fmt.Sprintf(`{"main":{"type":"branch","snapshot-id":%d}}`, id))
	})
}

// wantAt checks the rows of an old snapshot.
func (m *fixture) wantAt(snapshot int64, where string, want ...string) {
	m.Helper()
	rows, _, err := m.scan(formats.TimeTravel{Snapshot: snapshot}, where)
	if err != nil {
		m.Fatal(err)
	}
	arrowtest.EqualRows(m, want, rows)
}

// wantSpecs checks each spec, written as "NAME:ID=TRANSFORM(SOURCE) ...".
func (m *fixture) wantSpecs(want ...string) {
	m.Helper()
	var specs []string
	for _, s := range m.table().meta.specs {
		var terms []string
		for _, f := range s.Fields {
			terms = append(terms, fmt.Sprintf("%s:%d=%s(%d)", f.Name, f.FieldID, f.Transform, f.SourceID()))
		}
		specs = append(specs, strings.Join(terms, " "))
	}
	arrowtest.EqualRows(m, want, specs)
}

func (m *fixture) wantMapping(want string) {
	m.Helper()
	if got := m.table().meta.properties["schema.name-mapping.default"]; got != string(toJSON(must(parseNameMapping(want)))) {
		m.Errorf("the name mapping is\n%s, want\n%s", got, want)
	}
}

// describeIDs writes fields as "NAME:ID", with their own fields in braces.
func describeIDs(fields []field) string {
	var parts []string
	for _, f := range fields {
		part := fmt.Sprint(f.Name, ":", f.ID)
		if isNested(f.Type) {
			part += "{" + describeIDs(childrenOf(f.Type)) + "}"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func structOf(columns *arrow.Schema) arrow.DataType { return arrow.StructOf(columns.Fields()...) }

func TestAReplaceWithTheSameColumnsKeepsSchemaAndSpec(t *testing.T) {
	m, columns := newFixture(t), fields("id", "long", "kind", "string")
	m.create(m.rows(columns, `{"id":1,"kind":"a"}`), "kind")
	first := m.table().snapshot.ID
	m.replace(columns, `{"id":2,"kind":"b"}`, "kind")
	m.want("", `2 | "b"`)
	if meta := m.table().meta; len(meta.schemas) != 1 || meta.lastColumnID != 2 || meta.lastPartitionID != 1000 {
		t.Errorf("the metadata is %s", meta.raw.encode())
	}
	m.wantSpecs("kind:1000=identity(2)")
	m.rollBack(first)
	m.want("", `1 | "a"`)
}

func TestAReplaceKeepsFieldIDsByName(t *testing.T) {
	long, text := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	for _, c := range []struct {
		before, after *arrow.Schema
		want          string
	}{
		{fields("a", "long", "b", "long", "c", "long"), fields("c", "long", "new", "long", "a", "long"), "c:3 new:4 a:1"},
		{fields("a", "int", "b", "float", "c", "decimal(4,2)"), fields("a", "long", "b", "double", "c", "decimal(9,2)"), "a:1 b:2 c:3"},
		{fields("a", "long", "b", "string", "c", "decimal(4,2)"), fields("a", "int", "b", "long", "c", "decimal(9,3)"), "a:4 b:5 c:6"},
		{fields("a", "long", "t", "timestamp"), fields("A", "long", "t", "timestamptz"), "A:3 t:4"},
		{fields("s", structOf(fields("x", "int", "y", "int"))), fields("s", structOf(fields("z", "int", "x", "long"))), "s:1{z:4 x:2}"},
		{fields("s", structOf(fields("x", "int"))), fields("s", structOf(fields("y", "int"))), "s:3{y:4}"},
		{fields("l", arrow.ListOf(long), "k", arrow.ListOf(long)), fields("l", arrow.ListOf(long), "k", arrow.ListOf(text)), "l:1{element:3} k:5{element:6}"},
		{fields("m", arrow.MapOf(text, long)), fields("m", arrow.MapOf(text, long)), "m:1{key:2 value:3}"},
		{fields("m", arrow.MapOf(text, long)), fields("m", arrow.MapOf(long, long)), "m:4{key:5 value:6}"},
		{fields("a", arrow.ListOf(long), "b", "long"), fields("a", "long", "b", arrow.ListOf(long)), "a:4 b:5{element:6}"},
	} {
		m := newFixture(t)
		m.create(m.rows(c.before, `{}`))
		first := m.table().snapshot.ID
		m.replace(c.after, `{}`)
		if got := describeIDs(m.table().schema.columns); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
		m.rollBack(first)
		m.want("", "NULL"+strings.Repeat(" | NULL", c.after.NumFields()-1))
	}
}

func TestAReplaceReusesOlderSchemasAndPartitionFields(t *testing.T) {
	m, columns := newFixture(t), fields("id", "long", "kind", "string")
	m.create(m.rows(columns, `{}`), "kind", "bucket(2, id)")
	m.replace(fields("kind", "string", "id", "long"), `{}`, "truncate(2, id)", "kind")
	m.replace(columns, `{}`, "kind", "bucket(2, id)")
	if meta := m.table().meta; len(meta.schemas) != 2 || meta.currentSchemaID != 0 || meta.defaultSpecID != 0 {
		t.Errorf("the metadata is %s", meta.raw.encode())
	}
	m.wantSpecs("kind:1000=identity(2) id_bucket:1001=bucket[2](1)", "id_truncate:1002=truncate[2](1) kind:1000=identity(2)")
}

func TestAReusedSpecFollowsAWidenedSource(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("f", "float", "d", "decimal(2,1)"), `{"f":0.5,"d":"-1.5"}`), "f", "d")
	first := m.table().snapshot.ID
	m.replace(fields("f", "double", "d", "decimal(20,1)"), `{"f":0.1,"d":"123456789012.5"}`, "f", "d")
	m.wantSpecs("f:1000=identity(1) d:1001=identity(2)")
	m.want("f = 0.1 AND d > 100", "0.1 | 123456789012.5")
	m.wantAt(first, "f = 0.5 AND d < 0", "0.5 | -1.5")
}

func TestAnOldPartitionFieldThatLosesItsSourceBecomesVoid(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long", "kind", "string"), `{"id":1,"kind":"a"},{"id":2}`), "kind", "id")
	first := m.table().snapshot.ID
	m.replace(fields("id", "long"), `{"id":3}`)
	m.wantSpecs("kind_1002:1002=void(1) id:1001=identity(1)", "")
	m.wantAt(first, "kind = 'a'", `1 | "a"`)
	m.wantAt(first, "id = 2", "2 | NULL")
	m.rollBack(first)
	m.deleteIDs("1")
	m.want("", "2")
}

func TestAnOldPartitionFieldStaysWhileRowsDependOnIt(t *testing.T) {
	columns := fields("id", "long", "kind", "string")
	t.Run("equality deletes", func(t *testing.T) {
		m := newFixture(t)
		m.create(m.rows(columns, `{"id":1,"kind":"a"},{"id":1,"kind":"b"}`), "kind")
		m.deleteEqual(0, `{"id":1}`, 1)
		before := m.table().snapshot.ID
		m.replace(fields("id", "long"), `{"id":3}`)
		m.wantSpecs("kind:1000=identity(2)", "")
		m.wantAt(before, "", `1 | "b"`)
		must(m.table().Expire(t.Context(), m.target(), time.Now().Add(time.Hour), 1))
		m.wantSpecs("kind_1001:1001=void(1)", "")
	})
	t.Run("a file that lacks the column", func(t *testing.T) {
		m := newFixture(t)
		m.create(m.rows(columns, `{"id":1,"kind":"a"}`), "kind")
		m.overwriteDataFile(fields("id", "long"), `{"id":1}`)
		m.setNameMapping(`[{"field-id":1,"names":["id"]}]`)
		m.commit(func(_ *transaction, data []*scanTask) []*manifestEntry {
			return []*manifestEntry{addedCopy(data[0].manifestEntry, withoutMetrics)}
		})
		before := m.table().snapshot.ID
		m.replace(fields("id", "long", "kind", "long"), `{"id":3}`)
		m.wantSpecs("kind_1000:1000=identity(2)", "")
		m.wantAt(before, "", `1 | "a"`, `1 | "a"`)
	})
}

func TestAReplaceUpdatesTheNameMapping(t *testing.T) {
	m, columns := newFixture(t), fields("id", "long", "code", "long")
	m.create(m.rows(columns, `{"id":1,"code":7}`))
	m.overwriteDataFile(columns, `{"id":1,"code":7}`)
	m.setNameMapping(`[{"field-id":1,"names":["id","key"]},{"field-id":2,"names":["code"]}]`)
	first := m.table().snapshot.ID
	m.replace(fields("id", "long", "code", "string", "tags", arrow.ListOf(arrow.BinaryTypes.String)), `{"id":2}`)
	m.wantMapping(`[{"field-id":1,"names":["id","key"]},{"field-id":2,"names":[]},{"field-id":3,"names":["code"]},` +
		`{"field-id":4,"names":["tags"],"fields":[{"field-id":5,"names":["element"]}]}]`)
	m.wantAt(first, "", "1 | 7")
}

// renumberedTable is one that an earlier version replaced: see testdata/README.md.
func renumberedTable(t *testing.T) *fixture {
	m, stored := newFixture(t), os.DirFS("testdata/renumbered/events")
	for _, name := range must(fs.Glob(stored, "*/*")) {
		m.files["t/"+name] = must(fs.ReadFile(stored, name))
	}
	return m
}

func TestTheNextCommitRepairsARenumberedTable(t *testing.T) {
	m := renumberedTable(t)
	m.setNameMapping(`[{"field-id":1,"names":["id"]},{"field-id":2,"names":["kind"]}]`)
	for range 2 { // The second commit finds nothing to repair.
		must(m.table().Edit(t.Context(), m.target(), formats.Edit{}))
		m.wantSpecs("kind_1002:1002=void(4)", "kind:1001=identity(4)")
		m.wantMapping(`[{"field-id":1,"names":[]},{"field-id":2,"names":[]},{"field-id":3,"names":["id"]},{"field-id":4,"names":["kind"]}]`)
	}
	m.want("", `3 | "a"`, `4 | "c"`)
	m.wantAt(m.table().Snapshots()[0].ID, "kind = 'b'", `2 | "b"`)
}

func TestNamesThatJavaRefusesAreRefused(t *testing.T) {
	long := arrow.PrimitiveTypes.Int64
	b := structOf(fields("b", "long"))
	for name, columns := range map[string]*arrow.Schema{
		"a.b":         fields("a.b", "long", "a", b),
		"s.a.b":       fields("s", structOf(fields("a", b, "a.b", "long"))),
		"x.y.b":       fields("x.y", b, "x", structOf(fields("y.b", "long"))),
		"l.element":   fields("l", arrow.ListOf(long), "l.element", "long"),
		"l.element.b": fields("l", arrow.ListOf(b), "l.element.b", "long"),
		"m.key":       fields("m", arrow.MapOf(long, long), "m.key", "long"),
	} {
		m := newFixture(t)
		_, err := newTable(m.folder()).Replace(t.Context(), m.target(), m.rows(columns, `{}`), nil)
		wantError(t, err, connector.ErrInvalid, fmt.Sprintf("%q", name))
	}
	m := newFixture(t)
	_, err := newTable(m.folder()).Replace(t.Context(), m.target(), m.rows(fields("a.b", "date", "a", structOf(fields("b_day", "long"))), `{}`), []string{"day(a.b)"})
	wantError(t, err, connector.ErrInvalid, `"a.b_day"`)

	m.create(m.rows(fields("a.c", "long", "a", b, "l", arrow.ListOf(b), "l.b", "long"), `{"l.b":1}`), "l.b")
	m.want("", "NULL | NULL | NULL | 1")
}

func TestTheNextCommitRepairsConflictingNames(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("at", "date"), `{"at":"2024-02-29"}`), "day(at)")
	const at = `{"id":1,"name":"at","type":"date"},`
	m.evolve(at + `{"id":3,"name":"a.b","type":"int"},{"id":4,"name":"a","type":{"type":"struct","fields":[{"id":5,"name":"b","type":"int"}]}}`)
	m.evolve(at + `{"id":2,"name":"at_day","type":"string"}`)
	m.append(`{"at":"2024-03-01","at_day":"Friday"}`)
	m.wantSpecs("at_day_1000:1000=day(1)")
	if schemas := m.table().meta.schemas; len(schemas) != 2 {
		t.Errorf("the table has %d schemas", len(schemas))
	}
	if stats := m.want("at > '2024-02-29'", `2024-03-01 | "Friday"`); stats.FilesSkipped != 1 {
		t.Errorf("got %+v", stats)
	}
}
