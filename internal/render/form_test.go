package render_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/arrowtest"
	"github.com/berthdata/berth/internal/render"
)

// With no room in dst the portable code joins the records, and with plenty the vector code.
func TestAFormAgreesWithItsCells(t *testing.T) {
	types := arrowtest.ArrowTypes()
	for seed := range 300 {
		r := arrowtest.New(t, seed)
		fields, gaps := make([]arrow.Field, arrowtest.Pick(r, 0, 1, 3, 9, 64, 65, 130)), []string{"<"}
		for i := range fields {
			fields[i] = arrow.Field{Name: fmt.Sprint(i), Type: arrowtest.Pick(r, types...), Nullable: true}
			gaps = append(gaps, strings.Repeat("|", arrowtest.Pick(r, 0, 1, 1, 32, 33)))
		}
		rows, null, prepare := r.IntN(10+1000/(1+len(fields)))+arrowtest.Pick(r, 0, 64), "", render.TextColumn
		if seed%2 == 0 {
			null, prepare = "null", render.JSONColumn
		}
		columns, err := render.Columns(r.Batch(arrow.NewSchema(fields, nil), rows), prepare)
		if err != nil {
			t.Fatal(err)
		}
		want := []byte("start")
		for row := range rows {
			for i, c := range columns {
				want = c.Cell(append(want, gaps[i]...), row)
			}
			want = append(want, gaps[len(columns)]...)
		}
		for _, room := range []int{5, 5 + r.IntN(len(want)), len(want), 2*len(want) + 100} {
			fenced := append([]byte("start"), bytes.Repeat([]byte{'#'}, room+100)...)
			if got := render.NewForm(gaps, null).Append(fenced[:5:room], columns, rows); !bytes.Equal(got, want) {
				t.Fatalf("seed %d, room %d:\ngot  %q\nwant %q", seed, room, got, want)
			}
			if len(bytes.Trim(fenced[room:], "#")) > 0 {
				t.Fatalf("seed %d: wrote past the room of %d", seed, room)
			}
		}
	}
}
