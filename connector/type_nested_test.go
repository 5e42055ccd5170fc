package connector_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

func TestNestedTypesSurviveTheirNameAndArrow(t *testing.T) {
	for written, want := range map[string]string{
		"STRUCT< Id :INT64 , at: timestamp( 9 ) >":       "struct<Id: int64, at: timestamp(9)>",
		`array<struct<"a, \"b\">": decimal(5, 2)>>`:      `array<struct<"a, \"b\">": decimal(5,2)>>`,
		"map<date, array<map<string, struct<é: json>>>>": "map<date, array<map<string, struct<é: json>>>>",
	} {
		typ, err := connector.ParseType(written)
		if err != nil || typ.String() != want {
			t.Fatalf("%s: got %s, %v", written, typ, err)
		}
		if back, err := connector.NestedTypeOf(typ.Arrow()); err != nil || back != typ {
			t.Errorf("%s comes back from Arrow as %s, %v", typ, back, err)
		}
		if flat, err := connector.TypeOf(typ.Arrow()); err != nil || flat != typ.Flat() {
			t.Errorf("%s is flattened to %s, %v", typ, flat, err)
		}
		columns, decoded := connector.Columns{{Name: "c", Type: typ}}, connector.Columns{}
		text, err := json.Marshal(columns)
		if err = errors.Join(err, json.Unmarshal(text, &decoded)); err != nil || !slices.Equal(columns, decoded) {
			t.Errorf("%s comes back from JSON as %v, %v", typ, decoded, err)
		}
	}
}

func TestMalformedNestedTypesAreRefused(t *testing.T) {
	for _, name := range []string{
		"struct", "struct<>", "struct<a>", "struct<a: int64", "struct<a: int64>>", "struct<a: int>", "struct<a: int64, A: bool>", `struct<"": bool>`,
		`struct<"a: bool>`, "map<string>", "map<string, bool, bool>", "struct<a: decimal(50,0)>", strings.Repeat("struct<a: ", 300) + "bool" + strings.Repeat(">", 300),
	} {
		if typ, err := connector.ParseType(name); !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("%.40s: got %.40s, %v", name, typ, err)
		}
	}
}

func TestOnlyTheStructThatSQLCannotHoldIsJSON(t *testing.T) {
	inner := arrow.StructOf(arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8}, arrow.Field{Name: "A", Type: arrow.PrimitiveTypes.Int8})
	outer := arrow.StructOf(arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Uint64}, arrow.Field{Name: "inner", Type: inner})
	if typ, err := connector.NestedTypeOf(outer); err != nil || typ.String() != "struct<n: decimal(20,0), inner: json>" {
		t.Errorf("got %s, %v", typ, err)
	}
}
