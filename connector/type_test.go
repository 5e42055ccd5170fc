package connector_test

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestATypeSurvivesItsNameAndArrow(t *testing.T) {
	for _, want := range arrowtest.Types {
		if got, err := connector.ParseType(want.String()); got != want || err != nil {
			t.Errorf("%s is parsed as %s, %v", want, got, err)
		}
		if got, err := connector.TypeOf(want.Arrow()); got != want || err != nil {
			t.Errorf("%s comes back from Arrow as %s, %v", want, got, err)
		}
	}
}

func TestParseType(t *testing.T) {
	if got, err := connector.ParseType(" Array< DECIMAL(10, 2) >"); got != connector.Array(connector.Decimal(10, 2)) || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	for _, name := range []string{"", "int", "array", "array<string", "decimal", "decimal(77,0)", "decimal(2,3)", "time(4)", "timestamp(3,1)", "string(5)"} {
		if _, err := connector.ParseType(name); !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestTypeOf(t *testing.T) {
	for dt, want := range map[arrow.DataType]string{
		arrow.PrimitiveTypes.Int32: "int64", arrow.PrimitiveTypes.Uint64: "decimal(20,0)", arrow.PrimitiveTypes.Float32: "float64",
		arrow.FixedWidthTypes.Timestamp_ns: "timestamp(9)", &arrow.TimestampType{Unit: arrow.Second}: "datetime(3)",
		extensions.NewUUIDType(): "string", &arrow.FixedSizeBinaryType{ByteWidth: 2}: "bytes",
		arrow.MapOf(arrow.BinaryTypes.String, arrow.Null): "json", arrow.LargeListOf(arrow.StructOf()): "array<json>",
	} {
		if got, err := connector.TypeOf(dt); got.String() != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", dt, got, err, want)
		}
	}
	if _, err := connector.TypeOf(arrow.ListOf(arrow.FixedWidthTypes.MonthInterval)); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("an interval: %v", err)
	}
}

func TestColumnsKeepTheirOrderInJSON(t *testing.T) {
	want := connector.Columns{{Name: "z", Type: connector.Array(connector.Date)}, {Name: `a"`, Type: connector.Decimal(5, 1)}}
	var got connector.Columns
	text, err := json.Marshal(want)
	if err = errors.Join(err, json.Unmarshal(text, &got)); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s reads as %v, %v", text, got, err)
	}
	for _, text := range []string{`["a"]`, `{"a": "int"}`, `{"a": 1}`, `{"a": "bool", "a": "bool"}`} {
		if err := json.Unmarshal([]byte(text), &got); !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
