package plans

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func TestWideningNotesShowWhatTheChangesCannot(t *testing.T) {
	stored := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "a", Type: arrow.PrimitiveTypes.Int32}}, nil)
	for _, c := range []struct {
		widen connector.Column
		want  []string
	}{
		{connector.Column{Name: "a", Type: connector.Int64}, []string{`the column "a" is widened from int32 to int64`}},
		{connector.Column{Name: "id", Type: connector.Int64}, []string{NothingAlteredNote}},
		{connector.Column{Name: "a", Type: connector.Float64}, nil},
	} {
		a, err := AlterColumns(columnsToAlter[:2], nil, effects.AlterTable{Widen: connector.Columns{c.widen}})
		if err != nil {
			t.Fatal(err)
		}
		if got := a.WideningNotes(stored); !slices.Equal(got, c.want) {
			t.Errorf("widening %v has the notes %q, want %q", c.widen, got, c.want)
		}
	}
}
