package arrowtest

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Reader returns a reader of batches. It retains them until it is released.
func Reader(t testing.TB, schema *arrow.Schema, batches ...arrow.RecordBatch) array.RecordReader {
	t.Helper()
	reader, err := array.NewRecordReader(schema, batches)
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

// FromJSON returns the values of a JSON array. They are released when the test ends.
func FromJSON(t testing.TB, dt arrow.DataType, values string) arrow.Array {
	t.Helper()
	arr, _, err := array.FromJSON(Allocator(t), dt, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(arr.Release)
	return arr
}

// Equal reads and releases both streams, and fails the test unless they have
// the same names, types and rows.
func Equal(t testing.TB, want, got array.RecordReader) {
	t.Helper()
	wantFields, gotFields := want.Schema().Fields(), got.Schema().Fields()
	wantRows, wantErr := Rows(want)
	gotRows, gotErr := Rows(got)
	if wantErr != nil || gotErr != nil {
		t.Fatalf("reading the wanted rows: %v; reading the actual rows: %v", wantErr, gotErr)
	}
	same := len(wantFields) == len(gotFields)
	for i, f := range wantFields {
		same = same && f.Name == gotFields[i].Name && arrow.TypeEqual(f.Type, gotFields[i].Type)
	}
	if !same {
		t.Fatalf("fields are %v, want %v", gotFields, wantFields)
	}
	EqualRows(t, wantRows, gotRows)
}

// EqualRows fails the test at the first difference.
func EqualRows(t testing.TB, want, got []string) {
	t.Helper()
	for i := range min(len(want), len(got)) {
		if want[i] != got[i] {
			t.Fatalf("row %d:\n got %s\nwant %s", i, got[i], want[i])
		}
	}
	if len(want) != len(got) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}

// Rows reads and releases reader. Each row is its cells, joined by " | ".
func Rows(reader array.RecordReader) (rows []string, err error) {
	defer reader.Release()
	for reader.Next() {
		batch := reader.RecordBatch()
		for row := range int(batch.NumRows()) {
			cells := make([]string, batch.NumCols())
			for i, arr := range batch.Columns() {
				cells[i] = Cell(arr, row)
			}
			rows = append(rows, strings.Join(cells, " | "))
		}
	}
	return rows, reader.Err()
}

// Cells returns the [Cell] of each row.
func Cells(arr arrow.Array) []string {
	cells := make([]string, arr.Len())
	for i := range cells {
		cells[i] = Cell(arr, i)
	}
	return cells
}

// Cell formats a value for comparison. Two values of one type have the same text only if they are
// equal. -0 differs from 0, and all NaNs are the same.
func Cell(arr arrow.Array, row int) string {
	if arr.DataType().ID() == arrow.NULL || arr.IsNull(row) {
		return "NULL"
	}
	var parts []string
	switch arr := arr.(type) {
	case array.ExtensionArray:
		return Cell(arr.Storage(), row)
	case *array.Dictionary:
		return Cell(arr.Dictionary(), arr.GetValueIndex(row))
	case array.ListLike:
		for i, end := arr.ValueOffsets(row); i < end; i++ {
			parts = append(parts, Cell(arr.ListValues(), int(i)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *array.Struct:
		for i := range arr.NumField() {
			parts = append(parts, Cell(arr.Field(i), row))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case interface{ Value(int) string }:
		return strconv.Quote(arr.Value(row))
	case interface{ Value(int) []byte }:
		return fmt.Sprintf("x'%x'", arr.Value(row))
	case *array.Timestamp:
		return arr.Value(row).ToTime(arr.DataType().(*arrow.TimestampType).Unit).Format("2006-01-02T15:04:05.999999999")
	case *array.Decimal32:
		return withDecimalPoint(fmt.Sprint(int32(arr.Value(row))), arr.DataType())
	case *array.Decimal64:
		return withDecimalPoint(fmt.Sprint(int64(arr.Value(row))), arr.DataType())
	case *array.Decimal128:
		return withDecimalPoint(arr.Value(row).BigInt().String(), arr.DataType())
	case *array.Decimal256:
		return withDecimalPoint(arr.Value(row).BigInt().String(), arr.DataType())
	}
	return arr.ValueStr(row)
}

// withDecimalPoint puts the decimal point into an unscaled integer. Arrow's own formatting would
// lose digits, because it goes through a float.
func withDecimalPoint(unscaled string, dt arrow.DataType) string {
	scale := int(dt.(arrow.DecimalType).GetScale())
	if scale <= 0 {
		return unscaled
	}
	digits := strings.TrimPrefix(unscaled, "-")
	padded := strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return unscaled[:len(unscaled)-len(digits)] + padded[:len(padded)-scale] + "." + padded[len(padded)-scale:]
}
