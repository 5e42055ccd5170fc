package connector_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestDynamicRowsHaveExactValues(t *testing.T) {
	type row struct {
		Text     *string
		Int      *int64
		Float    *float64
		Decimal  *connector.Number `berth:",decimal(40,2)"`
		Bool     *bool
		Date     *time.Time `berth:",date"`
		Time     *time.Duration
		Instant  *time.Time
		Datetime *time.Time `berth:",datetime"`
		Bytes    []byte
		Document json.RawMessage
		Lists    [][]*int64
		Content  *connector.ContentRef
	}
	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	rows := []row{{}, {
		new("a"), new(int64(1<<63 - 1)), new(0.1), new(connector.Number("12345678901234567890123456789012345678.10")), new(true),
		&day, new(90 * time.Minute), new(day.Add(1)), new(day.Add(time.Second)), []byte{0xff}, json.RawMessage(`{"b":1.10,"a":2}`),
		[][]*int64{{new(int64(1)), nil}, {}, nil}, &connector.ContentRef{Resource: "r"},
	}}
	slices, err := collect[[]any](connector.FromSlice(rows))
	if err != nil {
		t.Fatal(err)
	}
	var types []string
	for _, value := range slices[1] {
		types = append(types, fmt.Sprintf("%T", value))
	}
	const wantTypes = "string int64 float64 json.Number bool string string time.Time string []uint8 json.RawMessage []interface {} connector.ContentRef"
	if got := strings.Join(types, " "); got != wantTypes {
		t.Errorf("the types are %s", got)
	}
	want := `[[` + strings.Repeat("null,", 12) + `null],["a",9223372036854775807,0.1,12345678901234567890123456789012345678.10,true,"2024-02-29","01:30:00",` +
		`"2024-02-29T00:00:00.000000001Z","2024-02-29T00:00:01","/w==",{"b":1.10,"a":2},[[1,null],[],null],{"connection":"","resource":"r","version":""}]]`
	if got, err := json.Marshal(slices); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}

	maps, err := collect[map[string]any](connector.FromSlice(rows))
	if value, has := maps[0]["lists"]; err != nil || !has || value != nil || len(maps[1]) != 13 || maps[1]["int"] != int64(1<<63-1) {
		t.Errorf("got %v, %v", maps, err)
	}
}

func TestDynamicRowsMayBeKept(t *testing.T) {
	numbers := make([]int64, 10_000)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	rows, err := collect[[]any](connector.FromSlice(numbers))
	if err != nil || len(rows) != len(numbers) {
		t.Fatal(len(rows), err)
	}
	for i, row := range rows {
		if row = append(row, "must not reach the next row"); row[0] != numbers[i] {
			t.Fatalf("row %d is %v", i, row)
		}
	}
}

func TestDynamicRowsOfOneColumn(t *testing.T) {
	const fine = "<nil>"
	documents := connector.JSON.Arrow()
	reads[map[string]any](t, documents, `["{\"a\": 1}", null]`, "[map[a:1] map[]]", fine)
	reads[[]any](t, documents, `["[1, 2]"]`, "[[1 2]]", fine)
	reads[[]any](t, arrow.ListOf(documents), `[["1", "2"]]`, "[[1 2]]", fine)
	reads[map[string]any](t, connector.String.Arrow(), `["ann"]`, "[map[x:ann]]", fine)
	reads[[]any](t, arrow.ListOf(arrow.PrimitiveTypes.Int32), `[[1, 2]]`, "[[[1 2]]]", fine)
	reads[[]any](t, arrow.PrimitiveTypes.Uint64, `[7]`, "[[7]]", fine)
	reads[[]any](t, arrow.Null, `[null]`, "[[<nil>]]", fine)
	reads[[]any](t, arrow.FixedWidthTypes.Duration_s, `[1]`, "[]", "cannot hold")

	ones := arrowtest.FromJSON(t, connector.Int64.Arrow(), `[1]`)
	if _, err := collect[map[string]any](streamOf(t, ones, "x", "x")); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("a repeated name gave %v", err)
	}
	if rows, err := collect[[]any](streamOf(t, ones)); fmt.Sprint(rows, err) != "[[]] <nil>" {
		t.Errorf("no columns gave %v, %v", rows, err)
	}
}

func TestNameValuesRenamesOnlyPlainValues(t *testing.T) {
	plain, named := connector.FromSlice([]int64{1}), connector.FromSlice([]struct{ Value int64 }{{1}})
	connector.NameValues(plain, []string{"a", "b"})
	connector.NameValues(named, []string{"id"})
	if plain.Schema().Field(0).Name != "value" || named.Schema().Field(0).Name != "value" {
		t.Errorf("the schemas are %v and %v", plain.Schema(), named.Schema())
	}
	connector.NameValues(plain, []string{"id"})
	if rows, err := collect[struct{ ID int64 }](plain); fmt.Sprint(rows, err) != "[{1}] <nil>" {
		t.Errorf("got %v, %v", rows, err)
	}
}
