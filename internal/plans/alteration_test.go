package plans

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

var columnsToAlter = connector.Columns{{Name: "id", Type: connector.Int64}, {Name: "a", Type: connector.Int64}, {Name: "b", Type: connector.String}, {Name: "c", Type: connector.Date}}

func TestAlterColumnsChangesAllAtOnce(t *testing.T) {
	a, err := AlterColumns(columnsToAlter, []string{"id"}, effects.AlterTable{
		Rename: map[string]string{"a": "b", "b": "a", "id": "key"},
		Widen:  connector.Columns{{Name: "a", Type: connector.Float64}},
		Drop:   []string{"c"},
		Add:    connector.Columns{{Name: "c", Type: connector.Bool}},
	})
	if err != nil {
		t.Fatal(err)
	}
	want := []effects.ColumnChange{
		{Name: "key", From: connector.Int64, To: connector.Int64, RenamedFrom: "id"},
		{Name: "b", From: connector.Int64, To: connector.Float64, RenamedFrom: "a"},
		{Name: "a", From: connector.String, To: connector.String, RenamedFrom: "b"},
		{Name: "c", To: connector.Bool},
		{Name: "c", From: connector.Date},
	}
	if got := a.Changes(); !reflect.DeepEqual(got, want) {
		t.Errorf("changes are %v, want %v", got, want)
	}
	if !slices.Equal(a.Key, []string{"key"}) || !slices.Equal(a.After().Names(), []string{"key", "b", "a", "c"}) {
		t.Errorf("the key is %v and the columns are %v", a.Key, a.After())
	}
	if _, ok := a.Successor("c"); ok {
		t.Error("the added column c counts as the dropped one")
	}
}

func TestAlterColumnsRefusals(t *testing.T) {
	for want, e := range map[string]effects.AlterTable{
		`no column "x" to drop`:   {Drop: []string{"x"}},
		`no column "x" to rename`: {Rename: map[string]string{"x": "y"}},
		`no column "x" to widen`:  {Widen: connector.Columns{{Name: "x", Type: connector.String}}},
		"listed twice":            {Drop: []string{"a", "a"}},
		"the table's key":         {Drop: []string{"id"}},
		`two columns named "b"`:   {Rename: map[string]string{"a": "b"}},
		`two columns named "a"`:   {Add: connector.Columns{{Name: "a", Type: connector.Bool}}},
		"letter case":             {Add: connector.Columns{{Name: "A", Type: connector.Bool}}},
		"needs p from":            {Add: connector.Columns{{Name: "d", Type: connector.Decimal(0, 0)}}},
	} {
		_, err := AlterColumns(columnsToAlter, []string{"id"}, e)
		if !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := AlterColumns(columnsToAlter, nil, effects.AlterTable{Drop: columnsToAlter.Names()}); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("dropping every column: %v", err)
	}
}

func TestWhatCountsAsWidening(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     fit
	}{
		{"int64", "int64", holdsAll},
		{"int64", "decimal(21,2)", holdsAll},
		{"int64", "decimal(20,2)", holdsSome},
		{"int64", "float64", holdsSome},
		{"int64", "string", holdsAll},
		{"float64", "int64", notWider},
		{"string", "int64", notWider},
		{"bytes", "string", notWider},
		{"decimal(10,2)", "decimal(12,4)", holdsAll},
		{"decimal(10,2)", "decimal(10,4)", notWider},
		{"decimal(10,2)", "decimal(20,1)", notWider},
		{"decimal(10,2)", "float64", notWider},
		{"date", "timestamp", holdsSome},
		{"datetime(6)", "timestamp(6)", notWider},
		{"timestamp(3)", "timestamp(6)", holdsAll},
		{"timestamp(6)", "timestamp(9)", holdsSome},
		{"timestamp(6)", "timestamp(3)", notWider},
		{"timestamp(9)", "timestamp", holdsAll},
		{"array<int64>", "array<float64>", holdsSome},
		{"array<int64>", "string", notWider},
		{"struct<a: int64>", "struct<a: string, b: bool>", holdsAll},
		{"struct<a: int64, b: bool>", "struct<a: int64>", notWider},
		{"map<string, int64>", "map<string, decimal(30,0)>", holdsAll},
		{"map<int64, int64>", "map<string, int64>", notWider},
	} {
		from, fromErr := connector.ParseType(c.from)
		to, toErr := connector.ParseType(c.to)
		if err := errors.Join(fromErr, toErr); err != nil {
			t.Fatal(err)
		}
		a, err := AlterColumns(connector.Columns{{Name: "v", Type: from}}, nil, effects.AlterTable{Widen: connector.Columns{{Name: "v", Type: to}}})
		got := holdsAll
		if err != nil {
			got = notWider
		} else if a.Columns[0].CheckValues {
			got = holdsSome
		}
		if got != c.want {
			t.Errorf("%s to %s: the fit is %d, want %d (%v)", c.from, c.to, got, c.want, err)
		}
	}
}
