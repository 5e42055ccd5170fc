package spark_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// sparkType returns what Spark calls a type, or "" if it has none like it.
func sparkType(dt arrow.DataType) string {
	switch dt := dt.(type) {
	case arrow.DecimalType:
		if dt.GetPrecision() > 38 {
			return ""
		}
		return fmt.Sprintf("decimal(%d,%d)", dt.GetPrecision(), dt.GetScale())
	case *arrow.TimestampType:
		if dt.Unit == arrow.Nanosecond {
			return ""
		} else if dt.TimeZone == "" {
			return "timestamp_ntz"
		}
		return "timestamp"
	case *arrow.MapType:
		return "map<" + sparkType(dt.KeyType()) + "," + sparkType(dt.ItemType()) + ">"
	case arrow.ListLikeType:
		return "array<" + sparkType(dt.Elem()) + ">"
	case *arrow.StructType:
		var fields []string
		for _, f := range dt.Fields() {
			fields = append(fields, f.Name+":"+sparkType(f.Type))
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	case arrow.ExtensionType:
		return map[string]string{"arrow.json": "string"}[dt.ExtensionName()]
	}
	return map[arrow.Type]string{
		arrow.NULL: "int", arrow.BOOL: "boolean", arrow.FLOAT32: "float", arrow.FLOAT64: "double", arrow.DATE32: "date", arrow.DATE64: "date",
		arrow.INT8: "tinyint", arrow.INT16: "smallint", arrow.INT32: "int", arrow.INT64: "bigint",
		arrow.UINT8: "smallint", arrow.UINT16: "int", arrow.UINT32: "bigint", arrow.UINT64: "decimal(20,0)",
		arrow.STRING: "string", arrow.LARGE_STRING: "string", arrow.STRING_VIEW: "string", arrow.DICTIONARY: "string",
		arrow.BINARY: "binary", arrow.LARGE_BINARY: "binary", arrow.BINARY_VIEW: "binary", arrow.FIXED_SIZE_BINARY: "binary",
	}[dt.ID()]
}

func isLacking(dt arrow.DataType) bool { return sparkType(dt) == "" }

func columnName(i int) string { return fmt.Sprint("c", i) }

// numbered returns columns as rows, after ids that count from 0.
func numbered(t *testing.T, columns ...arrow.Array) array.RecordReader {
	ids := make([]string, columns[0].Len())
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	id := arrowtest.FromJSON(t, arrow.PrimitiveTypes.Int64, "["+strings.Join(ids, ",")+"]")
	fields := []arrow.Field{{Name: "id", Type: id.DataType()}}
	for i, c := range columns {
		fields = append(fields, arrow.Field{Name: columnName(i), Type: c.DataType(), Nullable: true})
	}
	batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), append([]arrow.Array{id}, columns...), int64(len(ids)))
	defer batch.Release()
	return arrowtest.Reader(t, batch.Schema(), batch)
}

func (s session) readsEveryType(t *testing.T) {
	f, r, types := s.newFolder(t), arrowtest.New(t, 1), []string{"bigint"}
	var columns []arrow.Array
	for _, dt := range slices.DeleteFunc(arrowtest.ArrowTypes(), isLacking) {
		column := r.Array(dt, 400)
		for column.NullN() == column.Len() && dt.ID() != arrow.NULL {
			column = r.Array(dt, 400)
		}
		columns, types = append(columns, column), append(types, sparkType(dt))
	}
	rows, err := arrowtest.Rows(numbered(t, columns...))
	f.must(err)
	f.do(effects.StoreRows{Table: "t", Rows: numbered(t, columns...)})
	f.wantInSpark("", types, rows)
	f.do(effects.DeleteRows{Table: "t", Where: connector.Lt("id", 150)})
	f.wantInSpark("", types, rows[150:])
}

func (s session) refusesOtherTypes(t *testing.T) {
	for _, dt := range arrowtest.ArrowTypes() {
		if !isLacking(dt) {
			continue
		}
		f := s.newFolder(t)
		f.do(effects.StoreRows{Table: "t", Rows: numbered(t, arrowtest.New(t, 1).Array(dt, 3))})
		if types, rows, err := f.inSpark(""); err == nil || !strings.Contains(err.Error(), "SQLSTATE") {
			t.Errorf("%s is read as %q, with %q, %v", dt, types, rows, err)
		}
	}
}

func (s session) readsOtherTypesAnotherWay(t *testing.T) {
	var columns []arrow.Array
	var declared connector.Columns
	types, row := []string{"bigint"}, "0"
	for i, c := range []struct {
		of          arrow.DataType
		as          connector.Type
		value, cell string
	}{
		{arrow.FixedWidthTypes.Timestamp_ns, connector.String, "1", `"1970-01-01T00:00:00.000000001Z"`},
		{arrow.FixedWidthTypes.Time64us, connector.String, "1", `"00:00:00.000001"`},
		{arrow.FixedWidthTypes.Timestamp_ns, connector.Timestamp.WithDigits(6), "1000", "1970-01-01T00:00:00.000001"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, connector.Datetime.WithDigits(6), "1000", "1970-01-01T00:00:00.000001"},
		{connector.Decimal(40, 1).Arrow(), connector.String, `"-1.5"`, `"-1.5"`},
		{connector.Decimal(40, 1).Arrow(), connector.Decimal(38, 1), `"-1.5"`, "-1.5"},
		{extensions.NewUUIDType(), connector.String, `"f47ac10b-58cc-4372-a567-0e02b2c3d479"`, `"f47ac10b-58cc-4372-a567-0e02b2c3d479"`},
		{arrow.FixedWidthTypes.Float16, connector.Float64, "1.5", "1.5"},
	} {
		columns, declared = append(columns, arrowtest.FromJSON(t, c.of, "["+c.value+"]")), append(declared, connector.Column{Name: columnName(i), Type: c.as})
		types, row = append(types, sparkType(c.as.Arrow())), row+" | "+c.cell
	}
	f := s.newFolder(t, append(connector.Columns{{Name: "id", Type: connector.Int64}}, declared...)...)
	f.do(effects.StoreRows{Table: "t", Rows: numbered(t, columns...)})
	f.wantInSpark("", types, []string{row})

	f = s.newFolder(t)
	f.do(effects.StoreRows{Table: "t", Rows: numbered(t, columns...)})
	f.wantInSpark("id bigint, c0 bigint, c1 bigint", []string{"bigint", "bigint", "bigint"}, []string{"0 | 1 | 1"})
}
