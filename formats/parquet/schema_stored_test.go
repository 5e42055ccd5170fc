package parquet

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// withStoredSchema adds an Arrow schema to the footer of a file, as Arrow-based writers do.
func withStoredSchema(file []byte, fields ...arrow.Field) []byte {
	return withStoredMessage(file, schemaMessage(fields...))
}

func withStoredMessage(file, message []byte) []byte {
	return editFooter(file, func(f *meta.FileMetaData) {
		f.KeyValueMetadata = []meta.KeyValue{{Key: "ARROW:schema", Value: new(base64.StdEncoding.EncodeToString(message))}}
	})
}

func schemaMessage(fields ...arrow.Field) []byte {
	var stream bytes.Buffer
	must(0, ipc.NewWriter(&stream, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close())
	return stream.Bytes()
}

func fieldX(dt arrow.DataType) arrow.Field { return arrow.Field{Name: "x", Type: dt, Nullable: true} }

func periodField(frequency string) arrow.Field {
	field := fieldX(int64Type)
	field.Metadata = arrow.MetadataFrom(map[string]string{"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": `{"freq": "` + frequency + `"}`})
	return field
}

// readAsText reads the column x with a declared type.
func readAsText(t *testing.T, file []byte, declared connector.Type) ([]string, error) {
	options := formats.Options{Columns: connector.Columns{{Name: "x", Type: declared}}}
	table := must(Format{}.Open(t.Context(), formats.Input{File: bytes.NewReader(file), Options: options}))
	reader, err := formats.Read(t.Context(), table, connector.Scan{}, connector.RunOptions{}, connector.Origin{})
	if err != nil {
		return nil, err
	}
	return arrowtest.Rows(reader)
}

func TestUnitsComeFromTheStoredArrowSchema(t *testing.T) {
	types, int32Type := arrow.FixedWidthTypes, arrow.PrimitiveTypes.Int32
	for _, c := range []struct {
		written arrow.DataType
		values  string
		stored  arrow.Field
		want    string
	}{
		{int64Type, `[90, null, -93601]`, fieldX(types.Duration_s), `["00:01:30" NULL "-26:00:01"]`},
		{int64Type, `[90000, 1]`, fieldX(types.Duration_ms), `["00:01:30" "00:00:00.001"]`},
		{int64Type, `[90000000]`, fieldX(types.Duration_us), `["00:01:30"]`},
		{int64Type, `[90000000000, "-9223372036854775808"]`, fieldX(types.Duration_ns), `["00:01:30" "-2562047:47:16.854775808"]`},
		{int64Type, `[90]`, fieldX(&arrow.DictionaryType{IndexType: int32Type, ValueType: types.Duration_s}), `["00:01:30"]`},
		{int64Type, `[90]`, fieldX(&arrow.TimestampType{Unit: arrow.Second}), `["1970-01-01T00:01:30"]`},
		{int64Type, `[90]`, fieldX(&arrow.TimestampType{Unit: arrow.Second, TimeZone: "Europe/Oslo"}), `["1970-01-01T00:01:30Z"]`},
		{int64Type, `[86400000]`, fieldX(types.Date64), `["1970-01-02"]`},
		{int32Type, `[90]`, fieldX(types.Time32s), `["00:01:30"]`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["AD4="]`, fieldX(types.Float16), `["1.5"]`},
		{int64Type, `[648]`, periodField("M"), `["648 period[M]"]`},
		{arrow.StructOf(fieldX(int64Type)), `[{"x": 90}]`, fieldX(arrow.StructOf(fieldX(types.Duration_s))), `["{\"x\":\"00:01:30\"}"]`},
		{
			arrow.MapOf(stringType, arrow.ListOf(int64Type)), `[[{"key": "a", "value": [90]}]]`,
			fieldX(arrow.MapOf(stringType, arrow.LargeListOf(types.Duration_s))), `["{\"a\":[\"00:01:30\"]}"]`,
		},

		// An annotation wins, and a stored type that does not fit is ignored.
		{&arrow.TimestampType{Unit: arrow.Millisecond}, `[90000]`, fieldX(&arrow.TimestampType{Unit: arrow.Second}), `["1970-01-01T00:01:30"]`},
		{int32Type, `[90]`, fieldX(types.Duration_s), `["90"]`},
		{int64Type, `[90]`, arrow.Field{Name: "other", Type: types.Duration_s}, `["90"]`},
	} {
		file := withStoredSchema(write(t, batchFromJSON(t, c.written, c.values)), c.stored)
		if got, err := readAsText(t, file, connector.String); fmt.Sprint(got) != c.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", c.stored, got, err, c.want)
		}
	}
}

func TestNumbersWithAStoredUnitAreNeverBareIntegers(t *testing.T) {
	ninety := write(t, batchFromJSON(t, int64Type, `[90]`))
	for _, file := range [][]byte{
		withStoredSchema(ninety, fieldX(arrow.FixedWidthTypes.Duration_s)),
		withStoredSchema(ninety, arrow.Field{Name: "dropped", Type: stringType}, fieldX(arrow.FixedWidthTypes.Duration_s)),
		withStoredSchema(ninety, periodField("D")),
		withStoredSchema(write(t, batchFromJSON(t, arrow.ListOf(int64Type), `[[90]]`)), fieldX(arrow.ListOf(arrow.FixedWidthTypes.Duration_s))),
	} {
		table := must(open(t, file, connector.Limits{}))
		if _, err := formats.Describe(table, connector.Scan{}, connector.Origin{}); !errors.Is(err, connector.ErrUnsupported) {
			t.Errorf("%s: %v", table.Layout().Schema, err)
		}
		if rows, err := readAsText(t, file, connector.Int64); !errors.Is(err, connector.ErrParse) {
			t.Errorf("%s as int64: %v, %v", table.Layout().Schema, rows, err)
		}
	}
}

func TestAppendedRowsTakeTheStoredUnit(t *testing.T) {
	types := arrow.FixedWidthTypes
	for _, c := range []struct {
		stored, appended arrow.DataType
		value, want      string // want is empty for a refusal
	}{
		{types.Duration_s, types.Duration_ms, `[120000]`, `["00:01:30" "00:02:00"]`},
		{types.Duration_s, types.Duration_ms, `[1]`, ""},
		{types.Duration_s, int64Type, `[120]`, ""},
		{&arrow.TimestampType{Unit: arrow.Second}, &arrow.TimestampType{Unit: arrow.Millisecond}, `[120000]`, `["1970-01-01T00:01:30" "1970-01-01T00:02:00"]`},
	} {
		table := must(open(t, withStoredSchema(write(t, batchFromJSON(t, int64Type, `[90]`)), fieldX(c.stored)), connector.Limits{}))
		batch := batchFromJSON(t, c.appended, c.value)
		rows := arrowtest.Reader(t, batch.Schema(), batch)
		var file bytes.Buffer
		err := table.(formats.Editor).Rewrite(t.Context(), &file, formats.Edit{Append: func() (array.RecordReader, error) {
			return formats.Cast(rows, table.Layout().Schema)
		}})
		rows.Release()
		if c.want == "" {
			if !errors.Is(err, connector.ErrInvalid) {
				t.Errorf("%s %s into %s: %v", c.appended, c.value, c.stored, err)
			}
			continue
		}
		if got, err := readAsText(t, must(file.Bytes(), err), connector.String); fmt.Sprint(got) != c.want {
			t.Errorf("%s into %s: got %s, %v", c.appended, c.stored, got, err)
		}
	}
}

func TestADamagedStoredSchemaLeavesTheFileReadable(t *testing.T) {
	file := write(t, batchFromJSON(t, arrow.MapOf(stringType, int64Type), `[[{"key": "a", "value": 90}]]`))
	message, r := schemaMessage(fieldX(arrow.MapOf(stringType, arrow.FixedWidthTypes.Duration_s)), periodField("M")), rand.New(rand.NewPCG(4, 4))
	for range 1000 {
		damaged, at := corrupt(r, message)
		if rows, err := decodeAll(t, withStoredMessage(file, damaged[:len(damaged)-r.IntN(2)*r.IntN(len(damaged))])); rows != 1 || err != nil {
			t.Fatalf("damage at byte %d: %d rows, %v", at, rows, err)
		}
	}
}
