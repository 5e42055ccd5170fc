package csv

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestANoteAdvisesHeaderRowOnlyForARowOfUnits(t *testing.T) {
	const units = "w,h\nkg,cm\n1,2\n3,4\n"
	check(t, []texttest.Case{
		{Name: "units", Text: units, Rows: `"kg","cm" / "1","2" / "3","4"`, Note: "set header_row to 2"},
		{Name: "following the advice", Text: units, Options: `"header_row": 2`, Rows: "1,2 / 3,4"},
	})
	for _, text := range []string{"w,h\nn/a,n/a\n1,2\n3,4\n", "w,h\nheavy,1\n1,2\n3,4\n", "w,h\n1,2\nheavy,tall\n3,4\n"} {
		notes := texttest.File{Format: Format{}, Text: text}.Read(t).Notes
		if !strings.Contains(notes, "null_values") || strings.Contains(notes, "header_row") || strings.Contains(notes, "skip_footer") {
			t.Errorf("%q has the notes %q, want advice on null_values alone", text, notes)
		}
	}
}
