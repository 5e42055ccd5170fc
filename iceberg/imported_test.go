package iceberg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// overwriteDataFile replaces the content of the table's only data file with rows that have no field IDs.
func (m *fixture) overwriteDataFile(columns *arrow.Schema, objects string) {
	var content bytes.Buffer
	must(parquet.Format{}.Write(m.Context(), formats.Output{Writer: &content}, m.rows(columns, objects)))
	m.files[m.names("t/data/*")[0]] = content.Bytes()
}

func (m *fixture) setNameMapping(mapping string) {
	m.editMetadata(func(d jsonObject) {
		d["properties"] = toJSON(map[string]string{"schema.name-mapping.default": mapping})
	})
}

// relocateDataFile commits the table's only data file under another location.
func (m *fixture) relocateDataFile(location string) {
	tx := must(newTransaction(m.Context(), m.table(), m.target()))
	p := must(tx.reader.planner.planAll())
	moved := addedCopy(p.tasks[0].manifestEntry, func(f *editedFile) { f.location = location })
	must(tx.commit(snapshotUpdate{operation: "replace", parentManifests: p.manifests, added: []*manifestEntry{moved}, removed: []*manifestEntry{p.tasks[0].manifestEntry}}))
}

func TestADataFileIsFoundByARelativePath(t *testing.T) {
	for _, location := range []string{"imports/a.parquet", "./imports/a.parquet", "file:imports/a.parquet", "t/../imports//a.parquet"} {
		t.Run(location, func(t *testing.T) {
			m := newFixture(t)
			m.createNumbers(2)
			m.files["imports/a.parquet"] = m.files[m.names("t/data/*")[0]]
			m.relocateDataFile(location)
			m.want("", "0", "1")
			m.deleteIDs("0")
			m.want("", "1")
		})
	}
	for _, location := range []string{"../imports/a.parquet", "imports/../../a.parquet", "hdfs:/imports/a.parquet", `C:\imports\a.parquet`} {
		m := newFixture(t)
		m.createNumbers(1)
		m.relocateDataFile(location)
		if _, _, err := m.scan(formats.TimeTravel{}, ""); !errors.Is(err, connector.ErrOutsideRoot) {
			t.Errorf("%s: got %v", location, err)
		}
	}
}

func TestRelativePathsStartWhereTheWriterRan(t *testing.T) {
	for _, c := range []struct{ recorded, folder, location, want string }{
		{"wh/t", "wh/t", "imports/a", "imports/a"},
		{"wh/t", "project/wh/t", "imports/a", "project/imports/a"},
		{"project/wh/t", "wh/t", "project/imports/a", "imports/a"},
		{"../wh/t", "t", "../wh/imports/a", "imports/a"},
		{"wh/t", "archive/t", "wh/imports/a", "wh/imports/a"},
	} {
		paths := newPathResolver(formats.Directory{Path: c.folder, Root: "/root"}, c.recorded)
		if got, err := paths.resolve(c.location); got != c.want || err != nil {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

// int96File has one INT96 column, at, whose values are days since 1970 and nanoseconds of the day.
func int96File(fieldID int32, times ...[2]int64) []byte {
	column := must(parquetschema.NewPrimitiveNode("at", arrowparquet.Repetitions.Required, arrowparquet.Types.Int96, fieldID, -1))
	root := must(parquetschema.NewGroupNode("schema", arrowparquet.Repetitions.Required, parquetschema.FieldList{column}, -1))
	values := make([]arrowparquet.Int96, len(times))
	for i, at := range times {
		const julianDayOf1970 = 2_440_588
		binary.LittleEndian.PutUint64(values[i][:], uint64(at[1]))
		binary.LittleEndian.PutUint32(values[i][8:], uint32(at[0]+julianDayOf1970))
	}
	var content bytes.Buffer
	writer := file.NewParquetWriter(&content, root)
	group := must(writer.AppendRowGroupChecked())
	chunk := must(group.NextColumn())
	must(chunk.(*file.Int96ColumnChunkWriter).WriteBatch(values, nil, nil))
	return must(&content, errors.Join(chunk.Close(), group.Close(), writer.Close())).Bytes()
}

func TestInt96IsReadAtThePrecisionOfTheTable(t *testing.T) {
	const lastNanosecond = 86_400_000_000_000 - 1
	for _, typ := range []string{"timestamp", "timestamptz"} {
		for _, fieldID := range []int32{1, -1} {
			m := newFixture(t)
			m.create(m.rows(fields("at", typ), `{},{},{}`))
			m.setNameMapping(`[{"field-id":1,"names":["at"]}]`)
			m.files[m.names("t/data/*")[0]] = int96File(fieldID, [2]int64{0, 123_456_789}, [2]int64{-1, lastNanosecond}, [2]int64{2_932_896, lastNanosecond})
			m.want("", "1970-01-01T00:00:00.123456", "1969-12-31T23:59:59.999999", "9999-12-31T23:59:59.999999")
		}
	}
	m := newFixture(t)
	m.create(m.rows(fields("at", "timestamp"), `{}`))
	m.files[m.names("t/data/*")[0]] = int96File(1, [2]int64{0, 123_456_789})
	m.evolve(`{"id":1,"name":"at","type":"timestamp_ns"}`)
	m.want("", "1970-01-01T00:00:00.123456789")
}

func TestNestedDefaults(t *testing.T) {
	const counts = `{"type":"map","key-id":3,"key":"string","value-id":4,"value":"int"}`
	for _, c := range []struct{ typ, initial, want string }{
		{counts, `{"keys":["a","b"],"values":[1,null]}`, `[{"a", 1}, {"b", NULL}]`},
		{counts, `{"keys":[],"values":[]}`, `[]`},
		{counts, `{"keys":["a"],"values":[]}`, ""},
		{counts, `{"keys":[null],"values":[1]}`, ""},
		{counts, `{"a":1}`, ""},
		{`{"type":"map","key-id":3,"key":"date","value-id":4,"value":"decimal(4,2)"}`, `{"keys":["2024-02-29"],"values":["1.50"]}`, `[{2024-02-29, 1.50}]`},
		{`{"type":"list","element-id":5,"element":` + counts + `}`, `[{"keys":["a"],"values":[1]},null]`, `[[{"a", 1}], NULL]`},
		{`{"type":"list","element-id":5,"element":"binary"}`, `["00FF",""]`, `[x'00ff', x'']`},
		{`{"type":"list","element-id":5,"element":"float"}`, `[0.1]`, `[0.1]`},
		{`{"type":"list","element-id":5,"element":"string"}`, `["null",null]`, `["null", NULL]`},
		{`{"type":"map","key-id":3,"key":"long","value-id":4,"value":{"type":"struct","fields":[
			{"id":6,"name":"x","type":"int"},{"id":7,"name":"y","type":"int","initial-default":9}]}}`, `{"keys":[9007199254740993],"values":[{"6":1}]}`, `[{9007199254740993, {1, 9}}]`},
	} {
		t.Run(c.initial, func(t *testing.T) {
			m := newFixture(t)
			m.createNumbers(2)
			m.evolve(`{"id":1,"name":"id","type":"long"},{"id":2,"name":"added","type":` + c.typ + `,"initial-default":` + c.initial + `}`)
			m.editMetadata(func(d jsonObject) { d["format-version"] = toJSON(3) })
			rows, _, err := m.scan(formats.TimeTravel{}, "", "added")
			if c.want == "" {
				wantError(t, err, connector.ErrParse, `column "added"`)
			} else if err != nil {
				t.Error(err)
			} else {
				arrowtest.EqualRows(t, []string{c.want, c.want}, rows)
			}
		})
	}
}

func TestAnIdentityPartitionOutranksTheNameMapping(t *testing.T) {
	m := newFixture(t)
	columns := fields("part", "string", "n", "long")
	m.create(m.rows(columns, `{"part":"folder","n":1}`), "part")
	m.overwriteDataFile(columns, `{"part":"inside","n":1}`)
	m.setNameMapping(`[{"field-id":1,"names":["part"]},{"field-id":2,"names":["n"]}]`)
	m.want("", `"folder" | 1`)

	// An import takes the bounds in the manifest from the column of the file.
	tx := must(newTransaction(t.Context(), m.table(), m.target()))
	p := must(tx.reader.planner.planAll())
	imported := addedCopy(p.tasks[0].manifestEntry, func(f *editedFile) {
		f.lower, f.upper = map[int][]byte{1: []byte("inside")}, map[int][]byte{1: []byte("inside")}
	})
	must(tx.commit(snapshotUpdate{operation: "replace", parentManifests: p.manifests, added: []*manifestEntry{imported}, removed: []*manifestEntry{p.tasks[0].manifestEntry}}))
	m.want("part = 'folder'", `"folder" | 1`)
	m.want("part = 'inside'")
}
