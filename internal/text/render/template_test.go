package render_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/text/render"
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
			if got := render.NewRecordTemplate(gaps, null).Append(fenced[:5:room], columns, rows); !bytes.Equal(got, want) {
				t.Fatalf("seed %d, room %d:\ngot  %q\nwant %q", seed, room, got, want)
			}
			if len(bytes.Trim(fenced[room:], "#")) > 0 {
				t.Fatalf("seed %d: wrote past the room of %d", seed, room)
			}
		}
	}
}

func TestListsInBulk(t *testing.T) {
	long := strings.Repeat("1,", 150) + "-1"
	for _, c := range []struct {
		element arrow.DataType
		lists   []string
	}{
		{arrow.PrimitiveTypes.Int64, []string{"[]", "[7]", "null", "[" + long + "]", "[]", "[-9007199254740991,0]"}},
		{arrow.PrimitiveTypes.Float64, []string{`[0.5,"NaN",1e-07,2.0,3.0,4.0,5.0,6.0]`, "[]"}},
		{arrow.BinaryTypes.String, []string{`[""]`, `["a","longer than sixteen bytes",""]`, "[]"}},
		{arrow.FixedWidthTypes.Date32, []string{`["2024-02-29","1969-12-31"]`}},
		{arrow.ListOf(arrow.FixedWidthTypes.Boolean), []string{"[[]]", "[[true],[],[false,true]]", "[]"}},
	} {
		lists := slices.Repeat(c.lists, 70)
		arr := array.NewSlice(arrowtest.FromJSON(t, arrow.ListOf(c.element), "["+strings.Join(lists, ",")+"]"), 1, int64(len(lists)))
		column, err := render.JSONColumn(arr)
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Join(lists[1:], "\n") + "\n"
		for _, room := range []int{0, 2 * len(want)} {
			if got := render.NewRecordTemplate([]string{"", "\n"}, "null").Append(make([]byte, 0, room), []render.Column{column}, arr.Len()); string(got) != want {
				t.Errorf("%s, room %d:\ngot  %q\nwant %q", c.element, room, got, want)
			}
		}
		arr.Release()
	}
}
