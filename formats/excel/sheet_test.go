package excel

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestShape(t *testing.T) {
	const kv, rows = "k int64, v string", `1,"a" / 2,"b"`
	merged := strings.Replace(rowsXML("k|v\n1|a\n|b"), "</worksheet>", `<mergeCells><mergeCell ref="A2:A3"/></mergeCells></worksheet>`, 1)
	texttest.Check(t, []texttest.Case{
		{Name: "clean", Text: oneSheet("k|v\n1|a\n2|b"), Columns: kv, Rows: rows, Note: "-"},
		{Name: "title", Text: oneSheet("Report\n\nk|v\n1|a\n2|b"), Columns: kv, Rows: rows, Note: "above line 3"},
		{Name: "title and margin", Text: oneSheet("Report\n|||k|v\n|||1|a\n|||2|b"), Columns: kv, Rows: rows, Note: "above line 2"},
		{Name: "details", Text: oneSheet("Exported:|d:45376\n\nk|v\n1|a\n2|b"), Columns: kv, Rows: rows},
		{Name: "header_row", Text: oneSheet("x|y|z\nk|v\n1|a\n2|b"), Options: `"header_row": 2`, Columns: kv, Rows: rows},
		{Name: "empty header_row", Text: oneSheet("x\n\nk"), Options: `"header_row": 2`, Err: "row 2 … empty"},
		{Name: "no header", Text: oneSheet("1|a\n2|b"), Columns: "column1 int64, column2 string", Rows: rows, Note: "looks like data"},
		{Name: "by position", Text: oneSheet("|a\n|b"), Options: `"header_row": 0, "columns": {"k": "int64", "v": "string"}`, Rows: `null,"a" / null,"b"`},
		{Name: "header alone", Text: oneSheet("k|v"), Columns: "k string, v string"},
		{Name: "empty rows", Text: oneSheet("k|v\n\n1|a\n|\n' |'\n2|b\n|"), Columns: kv, Rows: rows, Note: "empty rows skipped: 3"},
		{Name: "kept", Text: oneSheet("k|v\n\n1|a\n|"), Options: `"keep_empty_rows": true`, Rows: `null,null / 1,"a" / null,null`},
		{Name: "one column", Text: oneSheet("k\n1\n\n|\n2\n|"), Rows: "1 / null / null / 2"},
		{Name: "footer", Text: oneSheet("k|v\n1|a\n2|b\n\nTotal|3|x\n#REF!\n|"), Options: `"skip_footer": 2`, Columns: kv, Rows: rows},
		{Name: "totals", Text: oneSheet("k|v\na|1\nb|2\nTotal|3"), Rows: `"a",1 / "b",2 / "Total",3`, Note: "line 4 looks like a row of totals"},
		{Name: "units", Text: oneSheet("k|v\nkg|a\n2|b"), Options: `"columns": {"k": "int64"}`, Err: "line 2 … header_row"},
		{Name: "names", Text: oneSheet("a||a\n1|2|3"), Columns: "a int64, column2 int64, a_2 int64", Rows: "1,2,3", Note: "repeats"},
		{Name: "loose", Text: oneSheet("Signed Up |v\n1|a\n2|b"), Options: `"columns": {"signed_up": "int64"}`, Columns: "signed_up int64, v string", Rows: rows},
		{Name: "missing", Text: oneSheet("k|v\n1|a"), Options: `"columns": {"z": "int64"}`, Err: `["k" "v"]`},
		{Name: "stray", Text: oneSheet("k|v\n" + strings.Repeat("1|a\n", 200) + "2|b||x"), Err: "line 202 … column D"},
		{Name: "merged", Text: book{tabs: []tab{{name: "S", xml: merged}}}.String(), Rows: `1,"a" / null,"b"`, Note: "merged cells"},
	}, variants...)
}

func TestChoiceOfSheet(t *testing.T) {
	a, b, empty := tab{name: "A&amp;B", rows: "v\n1"}, tab{name: "Two", rows: "v\n2"}, tab{name: "Empty", rows: "|"}
	chart, hidden := tab{name: "Chart", kind: "chartsheet", xml: "<chartsheet/>"}, tab{name: "Lists", rows: "v\n3", state: "hidden"}
	of := func(tabs ...tab) string { return book{tabs: tabs}.String() }
	texttest.Check(t, []texttest.Case{
		{Name: "several", Text: of(a, empty, b, hidden), Err: `"A&B", "Two", "Lists" (hidden) … set sheet`},
		{Name: "several, declared", Text: of(a, b), Options: `"columns": {"v": "int64"}`, Err: "set sheet"},
		{Name: "named", Text: of(a, b), Options: `"sheet": "two", "columns": {"v": "int64"}`, Rows: "2", Note: "-"},
		{Name: "the only one", Text: of(chart, empty, b), Rows: "2", Note: `"Two"`},
		{Name: "the visible one", Text: of(hidden, b), Rows: "2", Note: `"Lists" (hidden)`},
		{Name: "hidden", Text: of(hidden, b), Options: `"sheet": "Lists"`, Rows: "3"},
		{Name: "unknown", Text: of(a, b), Options: `"sheet": "x"`, Err: `no sheet "x" … "Two"`},
		{Name: "chart", Text: of(chart, b), Options: `"sheet": "Chart"`, Err: "is a chart"},
		{Name: "empty sheet", Text: of(empty, b), Options: `"sheet": "Empty"`, Err: "is empty"},
		{Name: "empty workbook", Text: of(empty), Err: "is empty"},
	}, variants...)
}

func TestMarkup(t *testing.T) {
	var cases []texttest.Case
	for item, want := range map[string]string{
		`<t> é  </t>`: `" é  "`,
		`<t/>`:        `""`,
		`<t>a</t><r><rPr><b/></rPr><t>b</t></r> <r><t xml:space="preserve"> c</t></r>`: `"ab c"`,
		`<t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh><phoneticPr fontId="1"/>`:       `"東京"`,
		"<t>a_x000D_\r\nb\rc&#13;</t>":                    `"a\r\nb\nc\r"`,
		`<t>_x005F_x000D_ _xD83D__xDE00_ _xD83D_ _x1</t>`: `"_x000D_ 😀 _xD83D_ _x1"`,
		`<t>&lt;&amp;amp;&#x41;&quot;&apos;&gt;</t>`:      `"<&amp;A\"'>"`,
		`<t>a<![CDATA[<&amp;]]><!-- > --><?p ?>b</t>`:     `"a<&amp;b"`,
	} {
		shared := book{tabs: []tab{{name: "S", rows: "v\n" + ` t="s"><v>1</v>`}}, shared: "<si/><si>" + item + "</si>"}
		inline := rawSheet(`<row><c t="str"><v>v</v></c></row><row><c t="inlineStr"><is>` + item + "</is></c></row>")
		cases = append(cases,
			texttest.Case{Name: "shared", Text: shared.String(), Rows: want},
			texttest.Case{Name: "inline", Text: inline, Rows: want})
	}
	prefixed := "\uFEFF" + xmlDeclaration + `<x:worksheet xmlns:x="a>b"><x:sheetData> <x:row xmlns:r="u" r = '2'><x:c><x:v>1</x:v></x:c>
		<x:c r='C2' ><x:v> 3 </x:v></x:c ><x:c><x:v>4</x:v><x:extLst><x:v>9</x:v></x:extLst></x:c></x:row>
		<x:row><x:c/><x:c><x:v>2</x:v></x:c></x:row></x:sheetData></x:worksheet>`
	cases = append(cases, texttest.Case{
		Name: "prefixes and missing references", Text: book{tabs: []tab{{name: "S", xml: prefixed}}}.String(),
		Options: `"header_row": 0`, Rows: "1,null,3,4 / null,2,null,null",
	})
	texttest.Check(t, cases, variants...)
}

func TestLinesAndBadRows(t *testing.T) {
	const rows = 30_000 // several blocks
	sheet, want, wantBad := []string{"Title", "", "k|v"}, []string(nil), []string(nil)
	for len(sheet) < rows {
		switch line := len(sheet) + 1; {
		case line%7 == 0:
			sheet = append(sheet, "")
		case line%1000 == 1:
			sheet, wantBad = append(sheet, "#N/A|a&#10;b"), append(wantBad, fmt.Sprint(line, " k #N/A\ta\nb"))
		default:
			sheet, want = append(sheet, fmt.Sprint(line, "|some&#10;text")), append(want, fmt.Sprint(line, ",", line))
		}
	}
	f := file(t, oneSheet(strings.Join(sheet, "\n")), "")
	var bad []string
	f.Scan.Columns = []string{"k", connector.LineColumn}
	f.Scan.OnBadRow = func(r connector.BadRow) error {
		bad = append(bad, fmt.Sprint(r.Line, " ", r.Column, " ", r.Text))
		return nil
	}
	if got := f.Read(t); got.Err != nil || !slices.Equal(got.Rows, want) || !slices.Equal(bad, wantBad) {
		t.Errorf("got %d rows and the bad ones %q (%v); want %d and %q", len(got.Rows), bad, got.Err, len(want), wantBad)
	}
}
