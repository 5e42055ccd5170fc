package connector_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func collect[T any](reader array.RecordReader) (rows []T, _ error) {
	for row, err := range connector.Rows[T](reader) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func streamOf(t *testing.T, arr arrow.Array, names ...string) array.RecordReader {
	var fields []arrow.Field
	var columns []arrow.Array
	for _, name := range names {
		fields, columns = append(fields, arrow.Field{Name: name, Type: arr.DataType(), Nullable: true}), append(columns, arr)
	}
	batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(arr.Len()))
	defer batch.Release()
	return arrowtest.Reader(t, batch.Schema(), batch)
}

// reads checks the values that a column gives, and then its error or "<nil>".
func reads[T any](t *testing.T, dt arrow.DataType, values, want, wantErr string) {
	t.Helper()
	rows, err := collect[T](streamOf(t, arrowtest.FromJSON(t, dt, values), "x"))
	if fmt.Sprint(rows) != want || !strings.Contains(fmt.Sprint(err), wantErr) || err != nil && !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("%s as %T: got %v, %v; want %s, %s", values, rows, rows, err, want, wantErr)
	}
}

func TestRowsAreExact(t *testing.T) {
	const fine = "<nil>"
	ints, floats, text := connector.Int64.Arrow(), connector.Float64.Arrow(), connector.String.Arrow()
	money, documents := connector.Decimal(30, 2).Arrow(), connector.JSON.Arrow()
	reads[int8](t, ints, `[-128, 128]`, "[-128]", `row 2: column "x", field int8: 128 does not fit int8`)
	reads[uint64](t, ints, `[1, -1]`, "[1]", "does not fit")
	reads[int](t, ints, `[1, null]`, "[1]", "the value is NULL")
	reads[int8](t, ints, `[1, 999, null]`, "[1]", "row 2")
	reads[sql.Null[int]](t, ints, `[1, null]`, "[{1 true} {0 false}]", fine)
	reads[sql.NullString](t, arrow.Null, `[null]`, "[{ false}]", fine)
	reads[string](t, arrow.Null, `[null]`, "[]", "NULL")
	reads[int64](t, arrow.PrimitiveTypes.Uint64, `[1, "9223372036854775808"]`, "[1]", "does not fit")
	reads[int64](t, floats, `[1152921504606846976, 0.5]`, "[1152921504606846976]", "0.5 does not fit")
	reads[int](t, money, `["-12.00", "12.01"]`, "[-12]", "12.01 does not fit")
	reads[float64](t, ints, `[0, -1000, "9007199254740993"]`, "[0 -1000]", "does not fit")
	reads[float64](t, money, `["19.90", "1234567890123456.78"]`, "[19.9]", "does not fit")
	reads[float64](t, connector.Decimal(9, 2).Arrow(), `["-19.99"]`, "[-19.99]", fine)
	reads[float32](t, floats, `[0.1, 0.123456789012]`, "[0.1]", "does not fit")
	reads[connector.Number](t, money, `["1234567890123456.70"]`, "[1234567890123456.70]", fine)
	reads[connector.Number](t, text, `["a"]`, "[]", "cannot hold")
	reads[int](t, text, `["1"]`, "[]", `column "x" is string, which field int (int) cannot hold`)
	reads[time.Time](t, connector.Date.Arrow(), `["1500-01-02"]`, "[1500-01-02 00:00:00 +0000 UTC]", fine)
	reads[[]netip.Addr](t, arrow.ListOf(text), `[["::1"], ["x"]]`, "[[::1]]", "row 2")
	reads[[]int](t, arrow.FixedSizeListOf(2, ints), `[[1, 2], null, [3, 4], [5, null]]`, "[[1 2] [] [3 4]]", "row 4")
	reads[map[string]any](t, documents, `["{\"n\": 70000000000000000001}"]`, "[map[n:70000000000000000001]]", fine)
	reads[int](t, documents, `["1", "null"]`, "[1]", "null")
	reads[map[string]int](t, arrow.MapOf(text, ints), `[[{"key": "a", "value": 1}]]`, "[map[a:1]]", fine)
}

func TestEveryTypeReadsAsJSON(t *testing.T) {
	for seed, dt := range arrowtest.ArrowTypes() {
		arr := arrowtest.New(t, seed).Array(arrow.ListOf(dt), 700)
		rows, err := collect[json.RawMessage](streamOf(t, arr, "x"))
		if err != nil || len(rows) != arr.Len() {
			t.Fatalf("%s: %d rows, %v", dt, len(rows), err)
		}
		lists, err := collect[[]*string](streamOf(t, arr, "x"))
		if err != nil {
			t.Fatalf("%s: %v", dt, err)
		}
		for i, row := range rows {
			var elements []json.RawMessage
			if arr.IsNull(i) != (row == nil) || row != nil && json.Unmarshal(row, &elements) != nil || len(elements) != len(lists[i]) {
				t.Fatalf("%s: row %d is %s and %v, from %s", dt, i, row, lists[i], arrowtest.Cell(arr, i))
			}
		}
	}
}

func TestFieldsFindTheirColumns(t *testing.T) {
	type row struct {
		SignedUp int
		Exact    int `berth:"x"`
		Ignored  int `berth:"-"`
	}
	for names, want := range map[string]string{
		"other,Signed Up,x":    "[{7 7 0}] <nil>",
		"SIGNEDUP,signed_up,x": "[{7 7 0}] <nil>",
		"signed_up,X":          `[] field Exact has no column "x"; did you mean "X"?`,
		"SignedUp,signedup,x":  `[] field SignedUp matches both column "SignedUp" and column "signedup": give it a tag`,
	} {
		reader := streamOf(t, arrowtest.FromJSON(t, connector.Int64.Arrow(), `[7]`), strings.Split(names, ",")...)
		if got := fmt.Sprint(collect[row](reader)); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestRowsOutliveTheirBatch(t *testing.T) {
	arr := arrowtest.FromJSON(t, connector.String.Arrow(), `["ab", "cd"]`)
	rows, err := collect[struct {
		A string
		B []byte
	}](streamOf(t, arr, "a", "b"))
	clear(arr.Data().Buffers()[2].Bytes())
	_ = append(rows[0].B, '!')
	if got := fmt.Sprintf("%s %v", rows, err); got != "[{ab ab} {cd cd}] <nil>" {
		t.Error(got)
	}
}

func TestRowsReleasesOnceAfterABreak(t *testing.T) {
	rows := connector.Rows[int](streamOf(t, arrowtest.FromJSON(t, connector.Int64.Arrow(), `[1, 2]`), "x"))
	for n, err := range rows {
		if n != 1 || err != nil {
			t.Errorf("got %d, %v", n, err)
		}
		break
	}
	for _, err := range rows {
		if !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("a second loop gave %v", err)
		}
	}
}
