package csv

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/texttest"
)

// fromLines returns the file whose lines are separated by " / " in text.
func fromLines(text string) string { return strings.ReplaceAll(text, " / ", "\n") + "\n" }

func TestTheTableIsFound(t *testing.T) {
	cases := append(texttest.HeaderCases(), []texttest.Case{
		{Name: "dates above numbers", Text: "Region,2024-01-31,2024-02-29 / North,10,12 / South,7,9",
			Columns: "Region string, 2024-01-31 int64, 2024-02-29 int64", Rows: `"North",10,12 / "South",7,9`, Note: "line 1 is the header"},
		{Name: "dates above words", Text: "Name,2024-01-31 / Ann,present", Rows: `"Ann","present"`, Note: "line 1 is the header"},
		{Name: "a null marker beside dates", Text: "1,Ann,NULL,2024-03-25 / 2,Bo,12.50,2024-03-26 / 3,Cy,7.00,2024-03-27",
			Rows: `1,"Ann","NULL","2024-03-25" / 2,"Bo","12.50","2024-03-26" / 3,"Cy","7.00","2024-03-27"`, Note: "looks like data"},
		{Name: "booleans and no header", Text: "Ann,true / Bo,false", Rows: `"Ann",true / "Bo",false`, Note: "looks like data"},
		{Name: "quoted numbers above bare ones", Text: `"5","3" / 1,2 / 7,4`, Columns: "5 int64, 3 int64", Rows: "1,2 / 7,4"},
		{Name: "a comment above one quoted column", Text: `#TYPE Selected.Item / "Name" / "a.txt" / "b.txt"`, Columns: "Name string", Rows: `"a.txt" / "b.txt"`, Note: "comments"},
		{Name: "a comment with commas above semicolons", Text: "# a, b, c / 1;2 / 3;4", Rows: "1,2 / 3,4", Note: "comments"},
		{Name: "comments above a header_row of 0", Text: "# Shop / 1,2", Options: `"header_row": 0`, Rows: "1,2", Note: "comments"},
		{Name: "a blank line above a header_row of 0", Text: " / 1,2", Options: `"header_row": 0`, Rows: "1,2"},
		{Name: "blank lines", Text: strings.Repeat(",, / ", 200) + "a,b,c / 1,2,3", Rows: "1,2,3", Note: "blank lines above line 201"},
		{Name: "row names", Text: `"site","depth" / "1","north",12 / "2","south",30`,
			Columns: "column1 int64, site string, depth int64", Rows: `1,"north",12 / 2,"south",30`, Note: "the name of the row"},
		{Name: "row names and one row", Text: `"site","depth" / "1","north",12`, Columns: "column1 int64, site string, depth int64", Rows: `1,"north",12`},
		{Name: "row names and one column", Text: `"x" / "1",12 / "2",30`, Columns: "column1 int64, x int64", Rows: "1,12 / 2,30"},
		{Name: "row names that are words", Text: "\"mpg\"\t\"cyl\" / \"Mazda\"\t21\t6 / \"Fiat\"\t32\t4", Columns: "column1 string, mpg int64, cyl int64", Rows: `"Mazda",21,6 / "Fiat",32,4`},
		{Name: "row names without quotes", Text: "s1\ts2 / geneA\t1\t2 / geneB\t3\t4", Columns: "column1 string, s1 int64, s2 int64", Rows: `"geneA",1,2 / "geneB",3,4`},
		{Name: "row names under header_row", Text: `"site","depth" / "1","north",12`, Options: `"header_row": 1, "columns": {"depth": "float64"}`, Rows: `1,"north",12.0`},
		{Name: "row names above an appended row", Text: `"a","b" / "1",10,20 / ,50,60`, Columns: "column1 int64, a int64, b int64", Rows: "1,10,20 / null,50,60"},
		{Name: "row names and spaces", Text: `"a" "b" / "1" 1.5 "x" / "2" 2.5 "y"`, Err: "set separator to space"},
		{Name: "row names under the separator space", Text: `"a" "b" / "1" 1.5 "x" / "2" 2.5 "y z"`, Options: `"separator": "space"`,
			Columns: "column1 int64, a float64, b string", Rows: `1,1.5,"x" / 2,2.5,"y z"`},
		{Name: "row names, spaces and one column", Text: `"a" / "1" 1.5 / "2" 2.5`, Err: "set separator to space"},
		{Name: "commas in the names and values of a semicolon file", Text: "Name, Vorname;Betrag, EUR / Müller, Hans;12,50 / Meier, Anna;3,75",
			Columns: "Name, Vorname string, Betrag, EUR float64", Rows: `"Müller, Hans",12.5 / "Meier, Anna",3.75`},
		{Name: "commas in a semicolon file without a header", Text: "Müller,Hans;12,50 / Meier,Anna;3,75", Rows: `"Müller,Hans",12.5 / "Meier,Anna",3.75`},
		{Name: "commas in a semicolon file of words", Text: "Name, Vorname;Ort, Land / Müller, Hans;Bern, CH", Rows: `"Müller, Hans","Bern, CH"`},
		{Name: "semicolons in a comma file without a header", Text: "1,a;b,x / 2,c;d,y", Rows: `1,"a;b","x" / 2,"c;d","y"`},
		{Name: "commas in one column", Text: "name / Smith, John / Doe, Jane", Columns: "name string", Rows: `"Smith, John" / "Doe, Jane"`, Note: "one value"},
		{Name: "commas in one column under header_row", Text: "name / Smith, John / Cher", Options: `"header_row": 1`, Rows: `"Smith, John" / "Cher"`},
		{Name: "bare commas in one column", Text: "name / Smith,John / Doe,Jane", Options: `"header_row": 1`, Err: "set separator to tab"},
		{Name: "a title above spaced names and numbers", Text: "People / name, age / Ann, 3", Columns: "name string, age int64", Rows: `"Ann",3`},
		{Name: "a quoted key is no row name", Text: `"id","name" / "1","Ann","x" / "2","Bo","y"`, Columns: "id int64, name string, column3 string", Rows: `1,"Ann","x" / 2,"Bo","y"`},
		{Name: "by_position names a short header's fields", Text: `"a","b" / "1",2,3 / "2",4,5`, Options: `"by_position": true, "columns": {"x": "int64", "y": "int64", "z": "int64"}`,
			Columns: "x int64, y int64, z int64", Rows: "1,2,3 / 2,4,5"},
		{Name: "rows that grow wider are not skipped", Text: "k,t / 1,a" + strings.Repeat(" / 2,b,c", 50), Err: "line 3 … this row has 3"},
		{Name: "rows of words that grow wider are not skipped", Text: "name,city / Ann,Paris / Bo,Rome,IT / Cy,Oslo,NO / Di,Bern,CH / Ed,Riga,LV", Err: "line 3"},
		{Name: "a wide footnote is no table", Text: "name,city / Ann,Paris /  / Source: one, two, three", Err: "line 4 … footer"},
		{Name: "a narrower second table", Text: "a,b,c / 1,2,3 / 4,5,6 /  / # Totals by day / day,n / 1,2", Err: "line 6 looks like the header of a second table"},
		{Name: "a second table past the first records", Text: "a,b" + strings.Repeat(" / 1,2", 150) + " /  / c,d / 3,4 / 5,6", Options: `"columns": {"a": "int64"}`, Err: "line 153 looks like the header of a second table"},
	}...)
	for i := range cases {
		cases[i].Text = fromLines(cases[i].Text)
	}
	check(t, cases)
}

func TestASecondTableFarDownIsNamed(t *testing.T) {
	got := texttest.File{Format: Format{}, Text: fromLines("a,b" + strings.Repeat(" / 1,2", 150) + " /  / c,d / 3,4")}.Read(t)
	if want := "line 153 looks like the header of a second table"; got.Err != nil || !strings.Contains(got.Notes, want) {
		t.Errorf("got the notes %q (%v), want %q", got.Notes, got.Err, want)
	}
}

func TestFollowingAdviceGivesTheRightRows(t *testing.T) {
	for _, a := range append(texttest.AdviceCases(), []texttest.AdviceCase{
		{Name: "a balance in a column of dates", Text: "day,payee,n / 2024-03-01,a,5 / 2024-03-02,b,-2 / Kontostand,,96", Says: "line 4 looks like a row of totals",
			Rows: `"2024-03-01","a",5 / "2024-03-02","b",-2`},
		{Name: "a count of rows", Text: "k,n / 1,2 / (1 row)", Says: "footer", Rows: "1,2"},
		{Name: "a code fence", Text: "```csv / k,n / 1,2 / ```", Says: "code fence", Rows: "1,2"},
		{Name: "a title and no header", Text: "People / 1,Ann / 2,Bo", Says: "title", Rows: `1,"Ann" / 2,"Bo"`},
		{Name: "a header_row that is the title", Text: "People / k,name,n / 1,Ann,2", Options: `"header_row": 1`, Says: "line 2", Rows: `1,"Ann",2`},
		{Name: "the second of two tables", Text: "a,b,c / 1,2,3 / 4,5,6 /  / day,n / 1,2 / Total,2", Says: "to read the second", Rows: "1,2"},
		{Name: "a first row that is too wide", Text: "k,t / 1,a,b / 2,c", Says: "line 2"},
		{Name: "a last row that is too wide", Text: "k,t / 1,a / 2,b,c", Says: "line 3"},
		{Name: "a last row that is cut off", Text: "name,n / Ann,1 / Bo", Says: "line 3"},
		{Name: "a short row below a blank line", Text: "k,t,n / 1,a,2 /  / 2,b", Says: "line 4"},
	}...) {
		t.Run(a.Name, func(t *testing.T) {
			for _, blockSize := range []int{0, 7, 100} {
				texttest.FollowAdvice(t, texttest.File{Format: Format{blockSize: blockSize}, Text: fromLines(a.Text)}, a)
			}
		})
	}
}

// Whatever stands above a table with a typed column, and whether or not it has a
// header, its rows are all read.
func TestNoRowIsTakenForAHeaderOrATitle(t *testing.T) {
	preambles := []string{"", "\n\n", "# Export\n# Day: 3\n", "Monthly report\n\n", "// made by a script\n\n"}
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 2))
		word := func() string { return []string{"Ann", "Bo", "Cy", "red", "north", "open"}[rng.IntN(6)] }
		cells := []func() string{
			word,
			func() string { return fmt.Sprint(3000 + rng.IntN(5000)) },
			func() string { return fmt.Sprintf("%.2f", 100*rng.Float64()) },
			func() string { return fmt.Sprintf("2024-03-%02d", 1+rng.IntN(28)) },
		}
		columns := []func() string{cells[1+rng.IntN(3)]}
		for range 1 + rng.IntN(4) {
			columns = append(columns, cells[rng.IntN(len(cells))])
		}
		text, rows := preambles[rng.IntN(len(preambles))], 2+rng.IntN(8)
		if rng.IntN(2) == 0 {
			text += strings.Join([]string{"alpha", "beta", "gamma", "delta", "omega"}[:len(columns)], ",") + "\n"
		}
		for range rows {
			text += columns[0]()
			for _, cell := range columns[1:] {
				text += "," + []string{cell(), cell(), cell(), "", "NULL", `\N`}[rng.IntN(6)]
			}
			text += "\n"
		}
		if got := (texttest.File{Format: Format{}, Text: text}).Read(t); got.Err != nil || len(got.Rows) != rows {
			t.Errorf("seed %d: got %d of %d rows (%v) from\n%s", seed, len(got.Rows), rows, got.Err, text)
		}
	}
}

func TestAFileWithoutAHeaderIsNoModelForOthers(t *testing.T) {
	table, err := Format{}.Open(t.Context(), formats.Input{Name: "a.csv", File: strings.NewReader("# Export\n1,2\n3,4\n")})
	if err != nil {
		t.Fatal(err)
	}
	if table.(formats.Template).OpenLike("b.csv", []byte("# Export\nx,y\n3,4\n")) != nil {
		t.Error("a file with the same comment was taken to have no header either")
	}
}
