package predicate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func selected(t *testing.T, f connector.Filter, batch arrow.RecordBatch) []int32 {
	t.Helper()
	p, err := predicate.Bind(f, batch.Schema())
	if err != nil {
		t.Fatalf("%s: %v", f, err)
	}
	rows, err := p.Select(arrowtest.Allocator(t), batch)
	if err != nil {
		t.Fatalf("%s: %v", f, err)
	}
	return rows
}

func parse(t *testing.T, text string) connector.Filter {
	t.Helper()
	f, err := connector.ParseFilter(text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func schemaOf(column connector.Type) *arrow.Schema {
	return connector.Columns{{Name: "x", Type: column}}.Schema()
}

func TestSelect(t *testing.T) {
	for _, c := range []struct {
		column connector.Type
		values string
		want   map[string]string
	}{
		{connector.Int64, `[2, 3, null, "9223372036854775807", "-9223372036854775808"]`, map[string]string{
			"x > 2.5": "[1 3]", "x = 2.0": "[0]", "x <> 2.5": "[0 1 3 4]", "x < 1e30": "[0 1 3 4]", "x <= -1e30": "[]",
			"x = 9223372036854775808": "[]", "x > 1e-99999999999999999999": "[0 1 3]", "x < DOUBLE 'NaN'": "[0 1 3 4]",
			"x IN (2, NULL)": "[0]", "x NOT IN (2, NULL)": "[]", "NOT x = NULL": "[]", "NOT (x = 2 AND FALSE)": "[0 1 2 3 4]",
		}},
		{connector.Float64, `[8, "NaN", -0.0, 0.1, 9007199254740992, "+Inf"]`, map[string]string{
			"x = 0": "[2]", "x = 0.1": "[3]", "x > 9": "[1 4 5]", "x = DOUBLE 'NaN'": "[1]", "x > DOUBLE 'Infinity'": "[1]",
			"x = 9007199254740993": "[]", "x = 1e999": "[]", "x > 1e999": "[1 5]", "x < 1e-999": "[2]",
		}},
		{connector.Date, `["1969-12-31", "2024-03-25"]`, map[string]string{
			"x = '2024-03-25'": "[1]", "x >= '1969-12-31 00:00:01'": "[1]", "x = TIMESTAMP '2024-03-25T00:00:00+05:30'": "[1]",
		}},
		{connector.Timestamp.WithDigits(3), `["2024-03-25T04:15:00Z"]`, map[string]string{
			"x = '2024-03-25 09:45+05:30'": "[0]", "x = '2024-03-25 04:15'": "[0]", "x > DATE '2024-03-25'": "[0]",
			"x >= '2024-03-25 04:15:00.0001'": "[]",
		}},
		{connector.Time, `["09:45:00"]`, map[string]string{"x = '09:45'": "[0]", "x < TIME '09:45:00.000000001'": "[0]"}},
		{connector.String, `["50%", "É\n", "aba"]`, map[string]string{
			"x LIKE '%!%' ESCAPE '!'": "[0]", "x ILIKE 'é_'": "[1]", "x LIKE 'ab%ba'": "[]",
		}},
	} {
		arr := arrowtest.FromJSON(t, c.column.Arrow(), c.values)
		batch := array.NewRecordBatch(schemaOf(c.column), []arrow.Array{arr}, int64(arr.Len()))
		defer batch.Release()
		for text, want := range c.want {
			if got := fmt.Sprint(selected(t, parse(t, text), batch)); got != want {
				t.Errorf("%s on %s: got rows %s, want %s", text, c.values, got, want)
			}
		}
	}
}

func TestAMismatchIsInvalid(t *testing.T) {
	for text, column := range map[string]connector.Type{
		"x = '1'": connector.Int64, "x = 1": connector.String, "x": connector.Int64, "x = 20240325": connector.Date,
		"x = '2024-02-30'": connector.Date, "x LIKE 'a'": connector.Bytes, "x = '{}'": connector.JSON, "x NOT IN (NULL, 'a')": connector.Float64,
		"x = DECIMAL '1/2'": connector.Int64, "x LIKE 'a!' ESCAPE '!'": connector.String, "x = '25:00'": connector.Time,
	} {
		_, err := predicate.Bind(parse(t, text), schemaOf(column))
		if !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), `column "x" is `+column.String()) {
			t.Errorf("%s on %s: %v", text, column, err)
		}
	}
}

func TestMayMatch(t *testing.T) {
	floats := func(values string) arrow.Array { return arrowtest.FromJSON(t, arrow.PrimitiveTypes.Float32, values) }
	// The parts: all 8; min above max; no max; a NaN for a bound; no null count.
	bounds := predicate.Bounds{
		Min: floats(`[8, 5, 8, "NaN", 1]`), Max: floats(`[8, 1, null, 2, 2]`), NoNulls: []bool{true, true, true, true, false},
	}
	for text, want := range map[string]string{
		"x <> 8": "[true true true true true]", "x > 9": "[true true true true true]",
		"x = 3": "[false true false false false]", "x < 1": "[false true false true false]",
		"x IN (0, 100)": "[false true true true false]", "x IS NULL": "[false false false false true]",
	} {
		p, err := predicate.Bind(parse(t, text), schemaOf(connector.Float64))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(p.MayMatch(arrowtest.Allocator(t), 5, func(int) predicate.Bounds { return bounds })); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
