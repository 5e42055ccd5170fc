package texttest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// HeaderCases returns files whose header is hard to find. The cases apply to both CSV files
// and sheets. In their Text, " / " separates lines and a comma separates cells.
func HeaderCases() []Case {
	const (
		people       = "1,Ann,NULL,x / 2,Bo,12.5,y / 3,Cy,7,z"
		bank         = "Account,Holder,Currency / 1234,Ann,EUR / Opening,Jan,10 / Closing,Feb,20 / Interest,Feb,1 /  / "
		entries      = "Entry,Payee,Amount,Balance / 1,Shop,-5,95 / 2,Cafe,-3,92 / 3,Pay,100,192"
		entryColumns = "Entry int64, Payee string, Amount int64, Balance int64"
		entryRows    = `1,"Shop",-5,95 / 2,"Cafe",-3,92 / 3,"Pay",100,192`
		isData       = "line 1 looks like data"
		isHeader     = "line 1 is the header"
	)
	cases := []Case{
		{Name: "an odd word in the first row", Text: "1,Ann,unknown / 2,Bo,5 / 3,Cy,7", Rows: `1,"Ann","unknown" / 2,"Bo","5" / 3,"Cy","7"`, Note: isData},
		{Name: "a null marker as the only evidence", Text: "Ann,NULL / Bo,5", Rows: `"Ann","NULL" / "Bo","5"`, Note: isData},
		{Name: "null markers below the first row", Text: "Ann,5 / Bo,NA / Cy,NA / Di,7", Rows: `"Ann","5" / "Bo","NA" / "Cy","NA" / "Di","7"`, Note: isData},
		{Name: "a declared null marker", Text: "Ann,void / Bo,5", Options: `"null_values": ["void"]`, Rows: `"Ann",null / "Bo",5`, Note: isData},
		{Name: "a name like a null marker", Text: "year,NA,EU / 2020,1,2", Columns: "year int64, NA int64, EU int64", Rows: "2020,1,2"},
		{Name: "one row and no header", Text: "1,Ann,5", Rows: `1,"Ann",5`, Note: isData},
		{Name: "codes and no header", Text: "A001,Ann / A002,Bo / A003,Cy", Rows: `"A001","Ann" / "A002","Bo" / "A003","Cy"`, Note: isData},
		{Name: "recurring words and no header", Text: "red,small / blue,small / red,large", Rows: `"red","small" / "blue","small" / "red","large"`, Note: isData},
		{Name: "an amount like a year", Text: "Ann,2000 / Bo,1500", Rows: `"Ann",2000 / "Bo",1500`, Note: isData},
		{Name: "rows that count", Text: "1,2,3 / 4,5,6", Rows: "1,2,3 / 4,5,6", Note: isData},
		{Name: "only words", Text: "name,city / Ann,Paris", Columns: "name string, city string", Rows: `"Ann","Paris"`, Note: "-"},

		{Name: "indexes above floats", Text: ",0,1,2 / 0,0.5,1.5,2.5 / 1,3.5,4.5,5.5", Columns: "column1 int64, 0 float64, 1 float64, 2 float64", Rows: "0,0.5,1.5,2.5 / 1,3.5,4.5,5.5", Note: isHeader},
		{Name: "indexes above integers", Text: ",0,1 / 0,7,3 / 1,4,9", Columns: "column1 int64, 0 int64, 1 int64", Rows: "0,7,3 / 1,4,9", Note: isHeader},
		{Name: "one index", Text: ",0 / a,0.5 / b,1.5", Columns: "column1 string, 0 float64", Rows: `"a",0.5 / "b",1.5`, Note: isHeader},
		{Name: "years above amounts like years", Text: "Region,2020,2021 / North,1950,3100", Columns: "Region string, 2020 int64, 2021 int64", Rows: `"North",1950,3100`, Note: isHeader},
		{Name: "wavelengths", Text: "sample,400,410,420 / a,0.5,0.25,0.75", Rows: `"a",0.5,0.25,0.75`, Note: isHeader},
		{Name: "a name beside numbers", Text: "id,10,25,30 / 1,5,6,7", Columns: "id int64, 10 int64, 25 int64, 30 int64", Rows: "1,5,6,7", Note: isHeader},

		{Name: "comments", Text: "# Shop / # Start: 20240301 / # End: 20240328 / Channel,Users / Direct,120", Columns: "Channel string, Users int64", Rows: `"Direct",120`, Note: "comments above line 4"},
		{Name: "comments as wide as the table", Text: "# from: 1,to: 2 / # by: Ann,Bo / name,city / Ann,Paris", Rows: `"Ann","Paris"`, Note: "comments above line 3"},
		{Name: "comments with separators", Text: "# a,b / # c,d / name,city / Ann,Paris", Rows: `"Ann","Paris"`, Note: "comments above line 3"},
		{Name: "a title with a comma", Text: "Report, March / name,n / Ann,2", Columns: "name string, n int64", Rows: `"Ann",2`, Note: "above line 2"},
		{Name: "many comments", Text: strings.Repeat("# a line of a long licence, with a comma in it / ", 600) + entries, Columns: entryColumns, Rows: entryRows, Note: "comments above line 601"},
		{Name: "comments and no header", Text: "# Shop / # Day: 1 / 1,Ann / 2,Bo", Rows: `1,"Ann" / 2,"Bo"`, Note: "comments above line 3"},
		{Name: "a comment above one column", Text: "#TYPE Selected.Item / Name / a.txt / b.txt", Columns: "Name string", Rows: `"a.txt" / "b.txt"`, Note: "comments above line 2"},
		{Name: "a one-word comment above one column", Text: "#export / amount / 1 / 2", Columns: "amount int64", Rows: "1 / 2", Note: "comments above line 2"},
		{Name: "a column called #", Text: "#,name / a,Ann / b,Bo", Columns: "# string, name string", Rows: `"a","Ann" / "b","Bo"`, Note: "-"},
		{Name: "a header with a comment mark", Text: "## format 4 / #chrom,pos / a,1", Columns: "#chrom string, pos int64", Rows: `"a",1`, Note: "comments above line 2"},
		{Name: "a name with a comment mark", Text: "# of items / 1 / 2", Columns: "# of items int64", Rows: "1 / 2", Note: "starts like a comment"},
		{Name: "rows with a comment mark", Text: "code,name / #ff0000,red / #00ff00,green", Rows: `"#ff0000","red" / "#00ff00","green"`, Note: "-"},

		{Name: "a summary", Text: bank + entries, Columns: entryColumns, Rows: entryRows, Note: "lines 1 to 5 look like another table"},
		{Name: "a long summary", Text: "Item,Month,Amount / " + strings.Repeat("Fee,Jan,1 / ", 9) + " / " + entries, Columns: entryColumns, Rows: entryRows, Note: "lines 1 to 10 look like another table"},
		{Name: "a summary above one row", Text: bank + "Entry,Payee,Amount,Balance / 1,Shop,-5,95", Columns: entryColumns, Rows: `1,"Shop",-5,95`, Note: "another table"},
		{Name: "a summary as wide as the table", Text: "Account,1234,Currency,EUR / Opening,10,Closing,none /  / " + entries, Columns: entryColumns, Rows: entryRows, Note: "lines 1 to 2"},
		{Name: "a title above rows without a header", Text: "People /  / 1,Ann / 2,Bo", Rows: `1,"Ann" / 2,"Bo"`, Note: "above line 3"},
		{Name: "a blank line below the header", Text: "name,city /  / Ann,Paris / Bo,Rome", Columns: "name string, city string", Rows: `"Ann","Paris" / "Bo","Rome"`},
		{Name: "a word among numbers below a blank line", Text: "name,age / Ann,30 /  / Bo,old / Cy,5 / Di,7", Rows: `"Ann","30" / "Bo","old" / "Cy","5" / "Di","7"`},
		{Name: "a summary wider than the table", Text: "Account,Type,Currency,Opening,Closing / 1,Giro,EUR,5,6 /  / " + entries, Columns: entryColumns, Rows: entryRows, Note: "lines 1 to 2"},
		{Name: "a short table above a longer one as wide", Text: "id,name / 1,Ann /  / item,n / pen,2 / ink,3", Rows: `"1","Ann" / "item","n" / "pen","2" / "ink","3"`, Note: "set header_row to 4"},
		{Name: "a second table as wide", Text: "a,b / 1,2 /  / c,d / 3,4", Rows: `"1","2" / "c","d" / "3","4"`, Note: "line 4 looks like the header of a second table"},

		{Name: "many blank lines", Text: strings.Repeat(" / ", 100) + entries, Columns: entryColumns, Rows: entryRows},
		{Name: "very many blank lines", Text: strings.Repeat(" / ", 20_000) + entries, Columns: entryColumns, Rows: entryRows},
		{Name: "many blank lines below a title", Text: "Entries" + strings.Repeat(" / ", 150) + entries, Columns: entryColumns, Rows: entryRows, Note: "above line 151"},

		{Name: "the last name is missing", Text: "id,name / 1,Ann,x / 2,Bo,y", Columns: "id int64, name string, column3 string", Rows: `1,"Ann","x" / 2,"Bo","y"`, Note: "column 3 has no name"},
		{Name: "the last name is missing above words", Text: "name,city / Ann,Paris,FR / Bo,Rome,IT", Rows: `"Ann","Paris","FR" / "Bo","Rome","IT"`, Note: "column 3 has no name"},

		{Name: "a field declared by its place", Text: "1,10,100 / 2,20,200", Options: `"header_row": 0, "columns": {"column3": "string"}`,
			Columns: "column1 int64, column2 int64, column3 string", Rows: `1,10,"100" / 2,20,"200"`},
		{Name: "a field declared by its place in a file found to have no header", Text: "1,10,100 / 2,20,200", Options: `"columns": {"column2": "string"}`, Rows: `1,"10",100 / 2,"20",200`},
		{Name: "all fields declared by place in another order", Text: "1,10", Options: `"header_row": 0, "columns": {"column2": "string", "column1": "int64"}`, Columns: "column1 int64, column2 string", Rows: `1,"10"`},
		{Name: "a name beside a place", Text: "1,10,100", Options: `"header_row": 0, "columns": {"id": "int64", "column3": "string"}`, Columns: "id int64, column2 int64, column3 string", Rows: `1,10,"100"`},
		{Name: "a place that the file lacks", Text: "1,10", Options: `"header_row": 0, "columns": {"column3": "string"}`, Err: "column3 … has only the columns"},
		{Name: "a name and a place for one field", Text: "1,10", Options: `"header_row": 0, "columns": {"id": "int64", "column1": "string"}`, Err: "field 1 … by_position"},
		{Name: "by_position outranks a place", Text: "1,10", Options: `"header_row": 0, "by_position": true, "columns": {"column3": "string"}`, Columns: "column3 string, column2 int64", Rows: `"1",10`},
	}
	for _, text := range []string{
		"A001,x / A002,y", "SKU-1001,Widget,red / SKU-1002,Gadget,blue", "AB123 / CD456 / EF789 / GH012",
		"f47ac10b-58cc-4372-a567-0e02b2c3d479 / c9858901-8a57-4791-81fe-4c455b099bc9",
		"https://example.com/a / http://example.org / https://example.net/b?c=1", "ann@example.com / bo@example.org",
		"d41d8cd98f00b204e9800998ecf8427e,empty / a00150983cd24fb0d6963f7d28e17f72,short",
		"DE89370400440532013000,Ann / GB29NWBK60161331926819,Bo", "/usr/bin/env,tool / /etc/hosts,names", `C:\a\b,x / D:\c,y`,
		"src/main.go,code / docs/index.md,text", "#ff0000,red / #00ff00,green / #0000ff,blue", "#ffffff,white / #000000,black",
	} {
		rows := `"` + strings.NewReplacer(",", `","`, " / ", `" / "`, `\`, `\\`).Replace(text) + `"`
		cases = append(cases, Case{Name: "no header above " + text, Text: text, Rows: rows, Note: isData})
	}
	for _, text := range []string{
		"col1,col2 / val1,val2", "col1,col2 / col3,col4", "Q1,Q2 / A1,B2", "h1,h2 / a,b", "url,path / https://example.com,/etc/hosts", "md5,sha1 / d41d8cd98f00b204e9800998ecf8427e,x",
		"address1,address2 / High St 12,Flat 3", "km/h,and/or / a/b.c,/d", "FY2023,FY2024 / good,bad",
	} {
		_, row, _ := strings.Cut(text, " / ")
		cases = append(cases, Case{Name: "a header in " + text, Text: text, Rows: `"` + strings.ReplaceAll(row, ",", `","`) + `"`, Note: "-"})
	}
	const byPosition = `"by_position": true, "columns": {"name": "string", "city": "string"}`
	cases = append(cases, []Case{
		{Name: "a header that has no declared name", Text: "Alice,London / Bob,Paris", Options: byPosition, Rows: `"Bob","Paris"`, Note: "none of the declared names"},
		{Name: "a header that has one declared name", Text: "Name,Town / Bob,Paris", Options: byPosition, Rows: `"Bob","Paris"`, Note: "-"},
		{Name: "a proven header that has no declared name", Text: "who,n / Bob,1", Options: byPosition, Rows: `"Bob","1"`, Note: "-"},
		{Name: "skip_rows above rows without a header", Text: "a,b / c,d /  / e,f / 1,2", Options: `"skip_rows": 4, "header_row": 0`, Rows: "1,2", Note: "-"},
		{Name: "skip_rows above a header", Text: "1,2 / k,n / 3,4", Options: `"skip_rows": 1`, Columns: "k int64, n int64", Rows: "3,4", Note: "-"},

		{Name: "skip_footer leaves out a row", Text: "item,n / a,5 / b,6", Options: `"skip_footer": 1`, Rows: `"a",5`, Note: "looks like a row of data"},
		{Name: "skip_footer leaves out a row and a total", Text: "item,n / a,5 / b,6 / Total,11", Options: `"skip_footer": 2`, Rows: `"a",5`, Note: "looks like a row of data"},
		{Name: "skip_footer leaves out the only row", Text: "item,n / a,5", Options: `"skip_footer": 1`, Note: "looks like a row of data"},
		{Name: "skip_footer leaves out a total", Text: "item,n / a,5 / Total,5", Options: `"skip_footer": 1`, Rows: `"a",5`, Note: "-"},
		{Name: "skip_footer leaves out a total without a label", Text: "item,n / a,5 / b,6 / ,11", Options: `"skip_footer": 1`, Rows: `"a",5 / "b",6`, Note: "-"},
		{Name: "skip_footer leaves out a total by its sum", Text: "item,n / a,5 / b,6 / All,11", Options: `"skip_footer": 1`, Rows: `"a",5 / "b",6`, Note: "-"},
		{Name: "numbers that count are no total", Text: "n / 1 / 2 / 3", Rows: "1 / 2 / 3", Note: "-"},
		{Name: "small sums are no total", Text: "k,m,n / a,1,10 / b,2,20 / c,3,30", Rows: `"a",1,10 / "b",2,20 / "c",3,30`, Note: "-"},
		{Name: "a row without a label is no total", Text: "k,n / a,1 / b,2 / ,4", Rows: `"a",1 / "b",2 / null,4`, Note: "-"},
		{Name: "a repeated header", Text: "name,city / ann,oslo / name,city / bo,rome", Rows: `"ann","oslo" / "name","city" / "bo","rome"`, Note: "line 3 repeats the header"},
	}...)
	for _, marker := range []string{"NULL", `\N`, "NA", "n/a", "None"} {
		cases = append(cases, Case{
			Name: "no header and the null marker " + marker, Text: strings.Replace(people, "NULL", marker, 1),
			Rows: fmt.Sprintf(`1,"Ann",%q,"x" / 2,"Bo","12.5","y" / 3,"Cy","7","z"`, marker), Note: isData,
		})
	}
	return cases
}

// An AdviceCase is a file that has other text besides its table, together with the rows of
// that table. Its Text is written as in [HeaderCases].
type AdviceCase struct {
	Name, Text, Options string
	Says                string // a part of the error, or else of the notes
	// Rows are the rows that are read after following the first advice. If Rows is empty,
	// the advice must not suggest header_row or skip_footer.
	Rows string
}

// AdviceCases returns cases that apply to both CSV files and sheets.
func AdviceCases() []AdviceCase {
	const (
		sales, salesRows = "item,n / a,1 / b,2", `"a",1 / "b",2`
		typed            = `"columns": {"k": "int64", "n": "int64"}`
	)
	long, longRows := "k,n"+strings.Repeat(" / 1,2", 300), strings.TrimPrefix(strings.Repeat(" / 1,2", 300), " / ")
	return []AdviceCase{
		{Name: "a total above a footnote", Text: sales + " / Total,3 /  / Source: the ledger", Says: "line 4 looks like a row of totals", Rows: salesRows},
		{Name: "a total above several footnotes", Text: sales + " /  / TOTAL,3 / , / Unaudited / Printed by:,Ann", Says: "line 5 looks like a row of totals", Rows: salesRows},
		{Name: "a total with an extra field", Text: sales + " / Grand total,,3", Says: "line 4 looks like a row of totals", Rows: salesRows},
		{Name: "a total in the second column", Text: "k,item,n / 1,a,1 / ,Total,1", Says: "line 3 looks like a row of totals", Rows: `1,"a",1`},
		{Name: "a total that skip_footer does not reach", Text: sales + " / Total,3 /  / Unaudited", Options: `"skip_footer": 1`, Says: "line 4 looks like a row of totals", Rows: salesRows},
		{Name: "a total far down", Text: long + " / Total,600,x /  / Unaudited", Options: typed, Says: "line 302 looks like a row of totals", Rows: longRows},
		{Name: "a footnote", Text: "k,n / 1,2 /  / Made by the ledger", Options: typed, Says: "from line 4 on looks like a footer", Rows: "1,2"},
		{Name: "a second header", Text: "k,n / Key,Count / 1,2", Options: typed, Says: "line 2", Rows: "1,2"},
		{Name: "units and a total", Text: "k,n / kg,cm / 1,2 / 3,4 / Total,6", Options: typed, Says: "units", Rows: "1,2 / 3,4"},
		{Name: "a header that header_row denies", Text: "k,n / 1,2", Options: typed + `, "header_row": 0`, Says: "line 1", Rows: "1,2"},
		{Name: "a second table", Text: "k,n / 1,2 / 3,4 /  / By region / region,sum / north,6", Options: typed, Says: "line 6 looks like the header of a second table", Rows: "1,2 / 3,4"},
		{Name: "a second table far down", Text: long + " /  / a,b,c / 1,2,3", Options: typed, Says: "line 303 looks like the header of a second table", Rows: longRows},
		{Name: "a total without a label", Text: "item,qty,amount / apple,1,3.5 / pear,2,4.25 / ,3,7.75", Says: "line 4 looks like a row of totals", Rows: `"apple",1,3.5 / "pear",2,4.25`},
		{Name: "a total without a label far down", Text: long + " / ,600", Says: "line 302 looks like a row of totals", Rows: longRows},
		{Name: "a total called All", Text: sales + " / All,3", Says: "line 4 looks like a row of totals", Rows: salesRows},
		{Name: "a total in Japanese", Text: sales + " / 合計,3", Says: "line 4 looks like a row of totals", Rows: salesRows},
		{Name: "a total with an unknown label", Text: "item,n / a,120 / b,31 / c,7 / Yhteensä,158", Says: "line 5 looks like a row of totals", Rows: `"a",120 / "b",31 / "c",7`},
		{Name: "a footnote below text", Text: "name,city / Ann,Oslo / , / Source: ONS,", Says: "line 4 looks like a footnote", Rows: `"Ann","Oslo"`},

		{Name: "a bad value in the first row", Text: "k,n / 1,x / 3,4", Options: typed, Says: "line 2"},
		{Name: "a bad key in the first row", Text: "k,name / x,Ann / 3,Bo", Options: `"columns": {"k": "int64"}`, Says: "line 2"},
		{Name: "null markers in the first row", Text: "k,n / NA,NA / 3,4", Options: typed, Says: "line 2"},
		{Name: "a bad value in the last row", Text: "k,n / 1,2 / 3,x", Options: typed, Says: "line 3"},
		{Name: "a bad value above a total", Text: "k,n / 1,2 / x,4 / Total,6", Options: typed, Says: "line 3"},
		{Name: "a subtotal above more rows", Text: "k,n / 1,2 / Subtotal,2 / 3,4", Options: typed, Says: "looks like a row of totals"},
	}
}

var advisedOption = regexp.MustCompile(`set (header_row|skip_footer|by_position) to (\d+|true)`)

// FollowAdvice reads a file, sets the options that the first advice of its error
// or its notes gives, and checks that the read then gives the right rows.
func FollowAdvice(t *testing.T, file File, a AdviceCase) {
	t.Helper()
	file.Options = Options(t, a.Options)
	got := file.Read(t)
	message := got.Notes
	if got.Err != nil {
		message = got.Err.Error()
	}
	_, rest, found := strings.Cut(message, a.Says)
	if !found {
		t.Fatalf("got %q, want %q in it", message, a.Says)
	}
	if a.Rows == "" {
		if got.Err == nil || strings.Contains(message, "header_row") || strings.Contains(message, "skip_footer") {
			t.Fatalf("want an error without advice on header_row or skip_footer, got %q (%v)", message, got.Err)
		}
		return
	}
	var advised []string
	for clause := range strings.SplitSeq(rest, "; ") {
		for _, option := range advisedOption.FindAllStringSubmatch(clause, -1) {
			advised = append(advised, fmt.Sprintf(`%q: %s`, option[1], option[2]))
		}
		if advised != nil {
			break
		}
	}
	file.Options = Options(t, strings.Trim(a.Options+","+strings.Join(advised, ","), ","))
	if got = file.Read(t); got.Err != nil || strings.Join(got.Rows, " / ") != a.Rows {
		t.Fatalf("following %q gave %.200q (%v), want %.200s", message, got.Rows, got.Err, a.Rows)
	}
}
