package local_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

func TestParquetAndIcebergMapTheirTypesAlike(t *testing.T) {
	types, fixed := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	for _, c := range []struct {
		of          arrow.DataType
		value, want string
		notIceberg  bool
	}{
		{of: types.Int32, value: "-7", want: "int64 = -7"},
		{of: types.Int64, value: `"9007199254740993"`, want: "int64 = 9007199254740993"},
		{of: types.Float32, value: "0.5", want: "float64 = 0.5"},
		{of: types.Float64, value: "0.1", want: "float64 = 0.1"},
		{of: &arrow.Decimal128Type{Precision: 9, Scale: 2}, value: `"-1.25"`, want: "decimal(9,2) = -1.25"},
		{of: arrow.BinaryTypes.String, value: `"é"`, want: "string = é"},
		{of: fixed.Date32, value: `"2024-02-29"`, want: "date = 2024-02-29"},
		{of: fixed.Timestamp_us, value: "1", want: "timestamp(6) = 1970-01-01T00:00:00.000001"},
		{of: &arrow.TimestampType{Unit: arrow.Microsecond}, value: "1", want: "datetime(6) = 1970-01-01T00:00:00.000001"},
		{of: fixed.Timestamp_ns, value: "1", want: "timestamp(9) = 1970-01-01T00:00:00.000000001", notIceberg: true},
		{of: &arrow.TimestampType{Unit: arrow.Nanosecond}, value: "1", want: "datetime(9) = 1970-01-01T00:00:00.000000001", notIceberg: true},
		{of: arrow.ListOf(types.Int32), value: "[1, null]", want: "array<int64> = [1, NULL]"},
		{of: arrow.StructOf(arrow.Field{Name: "x", Type: types.Int32}), value: `{"x": 1}`, want: `json = {\x\:1}`},
		{of: arrow.MapOf(arrow.BinaryTypes.String, types.Int32), value: `[{"key": "k", "value": 1}]`, want: `json = {\k\:1}`},
		{of: extensions.NewUUIDType(), value: `"f47ac10b-58cc-4372-a567-0e02b2c3d479"`, want: "string = f47ac10b-58cc-4372-a567-0e02b2c3d479"},
		{of: &arrow.FixedSizeBinaryType{ByteWidth: 2}, value: `"AP8="`, want: "bytes = x'00ff'"},
		{of: arrow.BinaryTypes.Binary, value: `"AP8="`, want: "bytes = x'00ff'"},
	} {
		for _, table := range []local.Table{{Path: "t.parquet"}, {Path: "t", Format: "iceberg"}} {
			if c.notIceberg && table.Format == "iceberg" {
				continue
			}
			f := inMemory(t, local.Config{Tables: map[string]local.Table{"t": table}})
			schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: c.of, Nullable: true}}, nil)
			batch := array.NewRecordBatch(schema, []arrow.Array{arrowtest.FromJSON(t, c.of, "["+c.value+"]")}, 1)
			f.storeRows("t", arrowtest.Reader(t, schema, batch))
			batch.Release()
			f.wantShown("v:" + c.want)

			stored := f.readSource(connector.Scan{Source: "t", Native: true})
			if stored.Release(); stored.Schema().Field(0).Type.ID() != c.of.ID() {
				t.Errorf("%s has %v, so that %s was not put to the test", table.Path, stored.Schema(), c.of)
			}
		}
	}
}

func TestABadCellOfAnyDeclaredTypeFailsTheRead(t *testing.T) {
	for name, good := range map[string]string{
		"int64": "1", "float64": "1.5", "decimal(5,2)": "1.25", "bool": "true", "date": "2024-02-29", "timestamp": "2024-02-29T10:00:00Z",
	} {
		table := local.Table{}
		table.Columns = connector.Columns{{Name: "v", Type: must(connector.ParseType(name))}}
		table.Sample = 1
		for path, content := range (tree{
			"t.csv":   "id,v\n1," + good + "\n2,oops\n",
			"t.jsonl": `{"id":1,"v":"` + good + `"}` + "\n" + `{"id":2,"v":"oops"}` + "\n",
		}) {
			table.Path = path
			f := folderFixture(t, table, tree{path: content})
			for _, columns := range [][]string{nil, {"id"}} { // Text is checked whole.
				_, err := f.shown(connector.Scan{Columns: columns})
				f.wantKind(err, connector.ErrParse, "oops")
			}
		}
	}
}

func TestColumnsOfTheListings(t *testing.T) {
	f := newFixture(t, local.Config{}, nil)
	for source, want := range map[string]string{
		"files":    `{"resource":"string","version":"string","path":"string","size":"int64","modified_time":"timestamp(9)"}`,
		"contents": `{"resource":"string","version":"string","path":"string","media_type":"string","content":"content_ref"}`,
	} {
		found, err := f.begin(connector.RunOptions{}).Describe(t.Context(), connector.Scan{Source: source})
		f.must(err)
		if got := must(must(connector.ColumnsOf(found.Schema)).MarshalJSON()); string(got) != want {
			t.Errorf("%s has %s, want %s", source, got, want)
		}
	}
}

func TestAStatVersionFollowsTheSize(t *testing.T) {
	f := newFixture(t, local.Config{}, tree{"a": "1"})
	before := f.list(f.begin(connector.RunOptions{}), "a")[0]
	forge(t, f.path("a"), []byte("12"), true)
	if after := f.list(f.begin(connector.RunOptions{}), "a")[0]; after.Version == before.Version || !after.Modified.Equal(before.Modified) {
		t.Errorf("%+v has become %+v", before, after)
	}
}

func TestACreatedTableHasTheDefaultFormat(t *testing.T) {
	for format, path := range map[string]string{"": "t.parquet", "parquet": "t.parquet", "csv": "t.csv", "jsonl": "t.jsonl"} {
		f := newFixture(t, local.Config{DefaultFormat: format}, nil)
		f.carryOut(effects.CreateTable{Table: "t", Rows: numberedRows(1)})
		f.wantFile(path, encoded(t, path, numberedRows(1)))
	}
}
