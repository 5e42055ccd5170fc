package filescan

import (
	"reflect"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

func TestDeclaredOptionsOverlayStoredOnes(t *testing.T) {
	a, b := connector.Column{Name: "a", Type: connector.String}, connector.Column{Name: "b", Type: connector.Int64}
	wider := connector.Column{Name: "b", Type: connector.Float64}
	stored := formats.Options{}.ForReadBack(connector.Columns{a, b})
	got, err := overlayOptions(stored, formats.Options{Columns: connector.Columns{wider}, HeaderRow: new(0)})
	want := formats.Options{HeaderRow: new(0)}.ForReadBack(connector.Columns{a, wider})
	if err != nil || !reflect.DeepEqual(got, want) || *stored.HeaderRow != 1 {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestADeclaredOptionForAllColumnsWins(t *testing.T) {
	stored := formats.ByColumn{"*": ".", "a": ","}
	for _, c := range []struct{ declared, want formats.ByColumn }{
		{nil, stored},
		{formats.ByColumn{"*": "."}, formats.ByColumn{"*": "."}},
		{formats.ByColumn{"b": ","}, formats.ByColumn{"*": ".", "a": ",", "b": ","}},
	} {
		got, err := overlayOptions(formats.Options{DecimalMark: stored}, formats.Options{DecimalMark: c.declared})
		if err != nil || !reflect.DeepEqual(got.DecimalMark, c.want) {
			t.Errorf("%v: got %v, %v", c.declared, got.DecimalMark, err)
		}
	}
}
