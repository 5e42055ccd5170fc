package column_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func roundTrip(t *testing.T, mem memory.Allocator, arr arrow.Array, via arrow.DataType) error {
	t.Helper()
	there, err := column.Convert(mem, arr, via)
	if err != nil {
		return err
	}
	defer there.Release()
	validate(t, there)
	back, err := column.Convert(mem, there, arr.DataType())
	if err != nil {
		t.Fatalf("back from %s: %v", via, err)
	}
	defer back.Release()
	validate(t, back)
	if !arrow.TypeEqual(there.DataType(), via) || !arrow.TypeEqual(back.DataType(), arr.DataType()) {
		t.Fatalf("got %s and then %s, by way of %s", there.DataType(), back.DataType(), via)
	}
	arrowtest.EqualRows(t, arrowtest.Cells(arr), arrowtest.Cells(back))
	return nil
}

func TestTheTypeTableLosesNothing(t *testing.T) {
	everyType(t, func(t *testing.T, _ *arrowtest.Random, mem memory.Allocator, arr arrow.Array) {
		mapped, err := connector.TypeOf(arr.DataType())
		if err == nil {
			err = roundTrip(t, mem, arr, mapped.Arrow())
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestListsSurviveJSON(t *testing.T) {
	everyType(t, func(t *testing.T, r *arrowtest.Random, mem memory.Allocator, arr arrow.Array) {
		if err := roundTrip(t, mem, r.Array(arrow.ListOf(arr.DataType()), 8), connector.JSON.Arrow()); err != nil {
			t.Fatal(err)
		}
	})
}

func TestExactValuesConvertOrFail(t *testing.T) {
	exact := arrowtest.ArrowTypes()
	for seed, from := range exact {
		r := arrowtest.New(t, seed)
		for _, to := range exact {
			sameFamily := column.KeepsOrder(from, to) && column.Convertible(from, to) == nil && column.Convertible(to, from) == nil
			for i := 0; sameFamily && !arrow.IsFloating(from.ID()) && to.ID() != arrow.FLOAT32 && i < 20; i++ {
				err := roundTrip(t, r.Mem, r.Array(from, 1), to)
				if _, misfit := errors.AsType[*column.ValueError](err); err != nil && !misfit {
					t.Fatalf("%s to %s: %v", from, to, err)
				}
			}
		}
	}
}

func TestConvert(t *testing.T) {
	var (
		i32, i64, u64 = arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint64
		f32, f64      = arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64
		text, json    = arrow.BinaryTypes.String, connector.JSON.Arrow()
		money, date   = connector.Decimal(6, 2).Arrow(), connector.Date.Arrow()
		micros, nanos = connector.Datetime.Arrow(), connector.Datetime.WithDigits(9).Arrow()
		pair          = arrow.StructOf(arrow.Field{Name: "a", Type: i32, Nullable: true}, arrow.Field{Name: "b", Type: i32})
	)
	for _, c := range []struct {
		from   arrow.DataType
		values string
		to     arrow.DataType
		want   string // the cells, or the error
	}{
		{i64, `[1, null, 2147483648]`, i32, `row 3: "2147483648": it does not fit int32`},
		{i64, `[-1]`, u64, `row 1: "-1": it does not fit uint64`},
		{u64, `["18446744073709551615"]`, connector.Decimal(20, 0).Arrow(), `18446744073709551615`},
		{i64, `["1152921504606846976"]`, f64, `1.152921504606847e+18`},
		{i64, `["9007199254740993"]`, f64, `row 1: "9007199254740993": it does not fit float64`},
		{f64, `[1152921504606846976, -3]`, i64, `1152921504606846976 -3`},
		{f64, `[1, 2.5]`, i64, `row 2: "2.5": it does not fit int64`},
		{f64, `["NaN"]`, i64, `row 1: "NaN": it does not fit int64`},
		{f64, `[19.99, 0.1, null]`, money, `19.99 0.10 NULL`},
		{f32, `[19.99]`, money, `19.99`},
		{f64, `[1.239]`, money, `row 1: "1.239": it does not fit decimal(6,2); round it first, as with round(x, 2) or a cast to DECIMAL(6,2) in SQL`},
		{f64, `[0.5, 0.1]`, f32, `row 2: "0.1": it does not fit float32; round it first: in Go with float32(x), or in SQL with CAST(x AS FLOAT)`},
		{money, `["1.50"]`, connector.Decimal(40, 1).Arrow(), `1.5`},
		{money, `["1000.00"]`, connector.Decimal(5, 2).Arrow(), `row 1: "1000.00": it does not fit decimal(5,2)`},
		{nanos, `[1000, 1001]`, micros, `row 2: "1970-01-01T00:00:00.000001001": it does not fit datetime(6); truncate it first: ` +
			"in Go with Truncate(time.Microsecond) or the struct tag `berth:\",datetime(6)\"`, or in SQL with date_trunc('microsecond', x)"},
		{micros, `["9999-01-01T00:00:00"]`, nanos, `row 1: "9999-01-01T00:00:00": it does not fit datetime(9)`},
		{micros, `["1969-12-31T00:00:00"]`, date, `1969-12-31`},
		{micros, `["1969-12-31T00:00:01"]`, date, `row 1: "1969-12-31T00:00:01": it does not fit date`},
		{connector.Timestamp.Arrow(), `[]`, micros, `timestamp(6) cannot be converted to datetime(6)`},
		{text, `["2024-02-10T09:45+05:30"]`, micros, `row 1: "2024-02-10T09:45+05:30": it does not fit datetime(6)`},
		{text, `["TRUE", null, "false"]`, arrow.FixedWidthTypes.Boolean, `true NULL false`},
		{text, `["{}", "{"]`, json, `row 2: "{": it does not fit json`},
		{text, `["00112233-4455-6677-8899-aabbccddeeff"]`, extensions.NewUUIDType(), `x'00112233445566778899aabbccddeeff'`},
		{arrow.BinaryTypes.Binary, `["YQ==", "6Q=="]`, text, `row 2: "6Q==": it does not fit string`},
		{i64, `[7]`, text, `"7"`},
		{i64, `[]`, date, `int64 cannot be converted to date`},
		{arrow.Null, `[null, null]`, pair, `NULL NULL`},
		{pair, `[{"a": null, "b": 2}, null]`, json, `"{\"a\":null,\"b\":2}" NULL`},
		{text, `["{\"b\": 1}", "null"]`, pair, `{NULL, 1} NULL`},
		{text, `["{\"b\": 1, \"c\": 2}"]`, pair, `row 1: "{\"b\": 1, \"c\": 2}": it does not fit struct<a: int32 nullable, b: int32>`},
		{text, `["{\"b\": 1}", "{\"a\": 1}", "{\"a\": 0.5, \"b\": 1}"]`, pair, `row 2: "NULL": a value is required`},
		{text, `[" { \"\\u0062\" : 1 , \"a\" : 2 } "]`, pair, `{2, 1}`},
		{text, `["[\"\\ud800\"]"]`, arrow.ListOf(text), `row 1: "\"\\ud800\"": it does not fit string`},
		{arrow.ListOf(i64), `[[], [1, 2], null, [3000000000]]`, arrow.ListOf(i32), `row 4: "3000000000": it does not fit int32`},
	} {
		t.Run(fmt.Sprint(c.from, c.values, c.to), func(t *testing.T) {
			arr, err := column.Convert(arrowtest.Allocator(t), arrowtest.FromJSON(t, c.from, c.values), c.to)
			got := fmt.Sprint(err)
			if err == nil {
				defer arr.Release()
				got = strings.Join(arrowtest.Cells(arr), " ")
			} else if !errors.Is(err, connector.ErrInvalid) {
				t.Errorf("%v is not ErrInvalid", err)
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestWhatASliceHidesCannotFail(t *testing.T) {
	for _, c := range []struct {
		from, to arrow.DataType
		values   string
	}{
		{arrow.ListOf(arrow.PrimitiveTypes.Int64), arrow.ListOf(arrow.PrimitiveTypes.Int8), `[[999], [1]]`},
		{arrow.ListOf(arrow.FixedWidthTypes.Time32s), connector.JSON.Arrow(), `[[999999], [1]]`},
	} {
		slice := array.NewSlice(arrowtest.FromJSON(t, c.from, c.values), 1, 2)
		defer slice.Release()
		if err := roundTrip(t, arrowtest.Allocator(t), slice, c.to); err != nil {
			t.Error(err)
		}
	}
}

func TestTheSameLayoutIsShared(t *testing.T) {
	arr := arrowtest.FromJSON(t, arrow.BinaryTypes.String, `["1"]`)
	for _, to := range []connector.Type{connector.Bytes, connector.JSON} {
		got, err := column.Convert(arrowtest.Allocator(t), arr, to.Arrow())
		if err != nil || got.Data().Buffers()[2] != arr.Data().Buffers()[2] {
			t.Fatalf("%s was copied: %v", to, err)
		}
		got.Release()
	}
}
