package csv

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/texttest"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestADeleteKeepsTheColumnsOrIsRefused(t *testing.T) {
	for _, c := range []struct {
		name, text string
		rows       []int32
		refused    bool
	}{
		{name: "all rows with names", text: `"a","b" / "1",10,20 / "2",30,40`, rows: []int32{0, 1}},
		{name: "the row that showed the row names", text: `"a","b" / "1",10,20 / ,30,40`, rows: []int32{0}},
		{name: "the row that showed that there are no row names", text: "s1,s2 / a,1,2 / a,3,4 / b,5,6", rows: []int32{0}},
		{name: "the only value without a name", text: "id,name / 1,Ann,x / 2,Bo,", rows: []int32{0}},
		{name: "the only value under an empty name", text: "id,name, / 1,Ann,x / 2,Bo,", rows: []int32{0}},
		{name: "the row that showed the spaces", text: "1, a, x / 2,b, y", rows: []int32{0}, refused: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := texttest.File{Format: Format{}, Text: fromLines(c.text)}
			table, err := file.Open(t)
			if err != nil {
				t.Fatal(err)
			}
			var edited strings.Builder
			err = table.(formats.Editor).Rewrite(t.Context(), &edited, formats.Edit{
				Request: formats.Request{Allocator: arrowtest.Allocator(t)},
				Match:   func(arrow.RecordBatch) (formats.Change, error) { return formats.Change{Rows: c.rows}, nil },
			})
			if c.refused {
				if !errors.Is(err, connector.ErrInvalid) {
					t.Fatalf("got the error %v, want a refusal", err)
				}
				return
			}
			after := texttest.File{Format: Format{}, Text: edited.String(), Options: table.Layout().Options}.Read(t)
			if want := file.Read(t).Columns; err != nil || after.Err != nil || after.Columns != want {
				t.Errorf("got the columns %q (%v, %v), want %q", after.Columns, err, after.Err, want)
			}
		})
	}
}
