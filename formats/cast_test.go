package formats_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestCast(t *testing.T) {
	table := tableOf(t, int32Type, `[1, 2]`, `[3, null, 300]`)
	for want, fields := range map[string][]arrow.Field{
		`[1 2 3 NULL 300] <nil>`:                                                      {{Name: "x", Type: arrow.PrimitiveTypes.Int16, Nullable: true}},
		`[1 2] row 5: column "x": "300": it does not fit int8`:                        {{Name: "x", Type: arrow.PrimitiveTypes.Int8, Nullable: true}},
		`[1 2] row 4: column "x": "NULL": a value is required`:                        {{Name: "x", Type: arrow.PrimitiveTypes.Int8}},
		`[] column "x": int32 cannot be converted to date`:                            {{Name: "x", Type: connector.Date.Arrow()}},
		`[] the rows do not fit the table: no column is named "X"; did you mean "x"?`: {{Name: "X", Type: int32Type}},
		`[] the rows have a column "x", which the table lacks`:                        {},
	} {
		source := arrowtest.Reader(t, table.layout.Schema, table.batches...)
		var rows []string
		cast, err := formats.Cast(source, arrow.NewSchema(fields, nil))
		if err == nil {
			rows, err = arrowtest.Rows(cast)
		}
		source.Release()
		if got := fmt.Sprint(rows, err); got != want || err != nil && !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestConformPutsDeclaredColumnsFirst(t *testing.T) {
	type row struct {
		Note string
		ID   int
	}
	rows := connector.FromSlice([]row{{"a", 7}})
	defer rows.Release()
	schema, err := formats.SchemaForWrite(rows.Schema(), connector.Columns{{Name: "id", Type: connector.Decimal(3, 1)}})
	if err != nil {
		t.Fatal(err)
	}
	cast, err := formats.Cast(rows, schema)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(arrowtest.Rows(cast)); got != `[7.0 | "a"] <nil>` {
		t.Error(got)
	}
}

func TestCastReportsWhyAStreamFailed(t *testing.T) {
	rows := connector.FromSlice([]struct{ Price connector.Number }{{"1"}})
	defer rows.Release()
	schema, err := formats.SchemaForWrite(rows.Schema(), connector.Columns{{Name: "price", Type: connector.Int64}})
	if err == nil {
		_, err = formats.Cast(rows, schema)
	}
	if err == nil || !errors.Is(err, rows.Err()) {
		t.Errorf("got %v, want %v", err, rows.Err())
	}
}
