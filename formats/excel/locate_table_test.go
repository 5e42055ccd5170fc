package excel

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

// sheetOf returns a workbook with the cells of text, in which " / " separates rows
// and a comma separates cells, unless a space follows it.
func sheetOf(text string) string {
	return oneSheet(strings.NewReplacer(", ", ", ", ",", "|", "#", "'#").Replace(strings.ReplaceAll(text, " / ", "\n")))
}

func TestTheTableIsFound(t *testing.T) {
	cases := append(texttest.HeaderCases(), []texttest.Case{
		{Name: "dates above numbers", Text: "Region,d:45322,d:45351 / North,10,12 / South,7,9",
			Columns: "Region string, 2024-01-31 int64, 2024-02-29 int64", Rows: `"North",10,12 / "South",7,9`, Note: "line 1 is the header"},
		{Name: "numbers as text above numbers", Text: "'5,'3 / 1,2 / 7,4", Columns: "5 int64, 3 int64", Rows: "1,2 / 7,4"},
		{Name: "a wider second table far down", Text: "a,b" + strings.Repeat(" / 1,2", 150) + " /  / c,d,e / 3,4,5", Err: "line 153 looks like the header of a second table"},
		{Name: "a narrower second table", Text: "a,b,c / 1,2,3 / 4,5,6 /  / day,n / 1,2", Rows: `"1","2",3 / "4","5",6 / "day","n",null / "1","2",null`, Note: "line 5 looks like the header of a second table"},
		{Name: "a place counts from the first column in use", Text: ",1,10", Options: `"header_row": 0, "columns": {"column2": "string"}`, Rows: `1,"10"`},
	}...)
	for i := range cases {
		cases[i].Text = sheetOf(cases[i].Text)
	}
	texttest.Check(t, cases, Format{})
}

func TestFollowingAdviceGivesTheRightRows(t *testing.T) {
	for _, a := range texttest.AdviceCases() {
		t.Run(a.Name, func(t *testing.T) {
			texttest.FollowAdvice(t, texttest.File{Format: Format{}, Text: sheetOf(a.Text)}, a)
		})
	}
}
