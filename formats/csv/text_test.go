package csv

import (
	"bytes"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, cases []texttest.Case) {
	texttest.Check(t, cases, Format{}, Format{blockSize: 7})
}

const (
	clean        = "id,signed_up,name\n1,2024-03-25,Zoë\n2,2024-03-26,\n"
	cleanRows    = `1,"2024-03-25","Zoë" / 2,"2024-03-26",null`
	cleanColumns = "id int64, signed_up date, name string"
	declared     = `"columns": {"id": "int64", "signed_up": "date", "name": "string"}`
)

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, s string) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(s)
	return encoded
}

func gzipped(s string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = w.Write([]byte(s))
	_ = w.Close()
	return buf.String()
}

func TestFilesAsPeopleSaveThemReadAsTheCleanOne(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	var cases []texttest.Case
	for _, c := range []texttest.Case{
		{Name: "clean", Text: clean, Note: "-"},
		{Name: "CRLF", Text: with("\n", "\r\n"), Note: "-"},
		{Name: "CR", Text: with("\n", "\r"), Note: "-"},
		{Name: "mixed line ends", Text: with("name\n", "name\r\n", "ë\n", "ë\r")},
		{Name: "no last line end", Text: strings.TrimSuffix(clean, "\n")},
		{Name: "UTF-8 mark before a quoted name", Text: "\uFEFF" + with("id", `"id"`)},
		{Name: "UTF-16LE mark", Text: utf16(unicode.LittleEndian, unicode.UseBOM, clean)},
		{Name: "UTF-16BE mark", Text: utf16(unicode.BigEndian, unicode.UseBOM, clean)},
		{Name: "UTF-16 named", Text: utf16(unicode.LittleEndian, unicode.IgnoreBOM, clean), Options: `"encoding": "utf-16le"`},
		{Name: "Windows-1252 named", Text: with("ë", "\xeb"), Options: `"encoding": "windows-1252"`},
		{Name: "gzip", Text: gzipped(clean[:20]) + gzipped(clean[20:]), Options: `"compression": "gzip"`},
		{Name: "semicolons", Text: with(",", ";"), Note: "the separator is ';'"},
		{Name: "tabs", Text: with(",", "\t")},
		{Name: "bars", Text: with(",", "|")},
		{Name: "sep line", Text: "sep=;\r\n" + with(",", ";")},
		{Name: "named separator", Text: with(",", "~"), Options: `"separator": "~"`},
		{Name: "all quoted", Text: `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`), Note: "is NULL"},
		{Name: "single quotes", Text: with("Zoë", "'Zoë'"), Options: `"quote": "'"`},
		{Name: "space after separators", Text: with(",", ", ", "Zoë", `"Zoë"`), Note: "space"},
		{Name: "title", Text: "Customers\n" + clean, Note: "title"},
		{Name: "title and details", Text: "Customers, by date\nExported:,2024-04-01\n\n" + clean, Note: "above line 4"},
		{Name: "padded title", Text: "Customers,,\n,,\n" + clean, Note: "title"},
		{Name: "title over semicolons", Text: "Customers, by date\n" + with(",", ";"), Note: "title"},
		{Name: "header_row", Text: "a,b,c\n\"\n" + clean, Options: `"header_row": 3`},
		{Name: "blank rows", Text: "\n" + with("ë\n", "ë\n\n  \n,,\n") + "\n\n", Note: "empty rows skipped: 5"},
		{Name: "unnamed empty last column", Text: with("\n", ",\n"), Note: "left out"},
		{Name: "rows end in a separator", Text: with("ë\n", "ë,\n", ",\n", ",,\n"), Note: "left out"},
		{Name: "header ends in a separator", Text: with("name", "name,"), Note: "left out"},
		{Name: "footer", Text: clean + "\nTotal,2\n\n", Options: `"skip_footer": 1`},
		{Name: "code fence", Text: "```csv\n" + clean + "```\n", Options: `"skip_footer": 1`},
		{Name: "spaces around values", Text: with("1,", " 1 , ", "-26,", "-26 ,")},
		{Name: "day first", Text: with("2024-03-25", "25/03/2024", "2024-03-26", "26/3/2024"), Note: "%d/%m/%Y"},
	} {
		c.Columns, c.Rows = cleanColumns, cleanRows
		cases = append(cases, c)
	}
	check(t, andDeclared(declared, cases))
}

func TestDeclaredColumnsMatchByName(t *testing.T) {
	check(t, []texttest.Case{
		{Name: "loosely", Text: "ID,Signed Up ,NAME\n1,2024-03-25,a\n", Options: declared, Columns: cleanColumns, Rows: `1,"2024-03-25","a"`},
		{Name: "in another order, with an extra one", Text: "name,age,signed_up,id\na,30,2024-03-25,1\n", Options: declared,
			Columns: "id int64, age int64, signed_up date, name string", Rows: `1,30,"2024-03-25","a"`},
		{Name: "exact first", Text: "ID,id\n1,2\n", Options: `"columns": {"id": "string"}`, Columns: "ID int64, id string", Rows: `1,"2"`},
		{Name: "two candidates", Text: "ID,Id\n1,2\n", Options: `"columns": {"id": "string"}`, Err: `could be "ID" or "Id"`},
		{Name: "twice", Text: "id,id\n1,2\n", Options: `"columns": {"id": "string"}`, Err: "twice"},
		{Name: "missing", Text: "id,nome\n1,a\n", Options: declared, Err: `"signed_up" … ["id" "nome"]`},
		{Name: "by position", Text: "a,b,c\n1,2024-03-25,x\n", Options: declared + `, "by_position": true`, Columns: cleanColumns, Rows: `1,"2024-03-25","x"`},
		{Name: "no header", Text: "1,2024-03-25,x\n", Options: declared + `, "header_row": 0`, Columns: cleanColumns, Rows: `1,"2024-03-25","x"`},
	})
}

func TestHeaders(t *testing.T) {
	check(t, []texttest.Case{
		{Name: "repeated and empty", Text: "a,,a,a_2\n1,2,3,4\n", Columns: "a int64, column2 int64, a_2_ int64, a_2 int64", Rows: "1,2,3,4", Note: "repeats"},
		{Name: "alone", Text: "a,b\n", Columns: "a string, b string"},
		{Name: "none", Text: "1,Ann\n2,Bob\n", Columns: "column1 int64, column2 string", Rows: `1,"Ann" / 2,"Bob"`, Note: "header_row"},
		{Name: "of years", Text: "country,2020,2021\nFR,1.5,2\n", Columns: "country string, 2020 float64, 2021 int64", Rows: `"FR",1.5,2`, Note: "header_row"},
		{Name: "under details", Text: "Exported,2024-01-01\n\nk,t\n1,a\n", Columns: "k int64, t string", Rows: `1,"a"`, Note: "title"},
		{Name: "narrower than some rows", Text: "name,city\nAnn,Paris,FR\nBob,Rome\n", Err: "line 2 … row has 3"},
		{Name: "none, over decimal commas", Text: "1,5;2,5\n3,5;4,5\n", Rows: "1.5,2.5 / 3.5,4.5", Note: "';'"},
		{Name: "none, over names and decimal commas", Text: "a\t1,5\t2,5\nb\t3,5\t4,5\n", Rows: `"a",1.5,2.5 / "b",3.5,4.5`},
		{Name: "two separators fit", Text: "a;b,c\n1;2,3\n", Err: "set separator"},
		{Name: "units row", Text: "w,h\nkg,cm\n1,2\n3,4\n", Rows: `"kg","cm" / "1","2" / "3","4"`, Note: `"kg" on line 2`},
		{Name: "units row declared", Text: "w\nkg\n1\n", Options: `"columns": {"w": "int64"}`, Err: "line 2 … header_row"},
		{Name: "totals row", Text: "k,n\na,1\nTotal,1\n", Rows: `"a",1 / "Total",1`, Note: "skip_footer"},
		{Name: "totals row declared", Text: "k,n\n1,1\nTotal,1\n", Options: `"columns": {"k": "int64"}`, Err: "line 3 … skip_footer"},
		{Name: "two header rows", Text: "k,n\nKey,Count\n1,2\n", Rows: `"Key","Count" / "1","2"`, Note: "header_row"},
		{Name: "two header rows declared", Text: "k,n\nKey,Count\n1,2\n", Options: declaredKey, Err: "line 2 … header_row"},
	})
}

// andDeclared adds to each case one that has the columns declared.
func andDeclared(columns string, cases []texttest.Case) []texttest.Case {
	for _, c := range cases {
		c.Name, c.Options = c.Name+" declared", strings.TrimPrefix(c.Options+","+columns, ",")
		cases = append(cases, c)
	}
	return cases
}

const declaredKey = `"columns": {"k": "int64"}`

func TestRecords(t *testing.T) {
	check(t, andDeclared(declaredKey, []texttest.Case{
		{Name: "header alone", Text: "k,t\n"},
		{Name: "repeated and empty names", Text: "k,,t,t\n1,2,3,4\n", Columns: "k int64, column2 int64, t int64, t_2 int64", Rows: "1,2,3,4", Note: "repeats"},
		{Name: "code fence", Text: "```csv\nk,n\n1,1\n2,2\n```\n", Err: "line 5 … code fence … skip_footer"},
		{Name: "too many fields", Text: "k,t\n1,a\n2,b,c\n", Err: "line 3 … 2 fields and this row has 3"},
		{Name: "one empty field too many", Text: "k,t\n1,a\n2,b,\n", Err: "line 3"},
		{Name: "too few fields", Text: "k,t\r\n1,\"a\r\nb\"\r\n2\r\n", Err: "line 4"},
		{Name: "open quote", Text: "k,t\n1,\"open\n2,b\n", Err: "line 2 … never closed"},
		{Name: "open quote before another", Text: "k,t\n1,\"open\n2,\"b\"\n", Err: "line 2 … quote"},
		{Name: "inches", Text: "k,t\n1,5\" nail\n2,\"a,b\" \n", Rows: `1,"5\" nail" / 2,"a,b"`},
		{Name: "backslash", Text: `k,t` + "\n" + `1,"a\"b\\"` + "\n", Options: `"escape": "\\"`, Rows: `1,"a\"b\\"`},
		{Name: "no quoting", Text: "k,t\n1,\"a\n", Options: `"quote": "none"`, Rows: `1,"\"a"`},
		{Name: "text is kept", Text: "k,t\n1, e\u0301 \n2,\"\"\n", Rows: "1,\" e\u0301 \" / 2,\"\""},
		{Name: "empty rows kept", Text: "k,t\n1,a\n,\n\n", Options: `"keep_empty_rows": true`, Rows: `1,"a" / null,null`},
		{Name: "one column", Text: "k\n1\n\n2\n", Rows: "1 / null / 2"},
	}))
	check(t, andDeclared(`"columns": {"k": "float64"}`, []texttest.Case{
		{Name: "one column of decimal commas", Text: "k\n1,5\n2\n", Rows: "1.5 / 2.0"},
	}))
}

func TestRefusals(t *testing.T) {
	long := gzipped("k,t\n" + strings.Repeat("3,x\n", 1000))
	check(t, andDeclared(declaredKey, []texttest.Case{
		{Name: "empty", Text: "", Err: "empty"},
		{Name: "blank", Text: "\uFEFF\n \n", Err: "empty"},
		{Name: "not UTF-8", Text: "k,t\n1,a\n2,caf\xe9\n", Err: `line 3 … caf\xe9 … encoding`},
		{Name: "not UTF-8 in the header", Text: "k,caf\xe9\n1,a\n", Err: "line 1 … encoding"},
		{Name: "UTF-16 without a mark", Text: utf16(unicode.LittleEndian, unicode.IgnoreBOM, clean), Err: "encoding"},
		{Name: "a byte that the encoding lacks", Text: "k,t\n1,\x81\n", Options: `"encoding": "windows-1252"`, Err: "line 2 … encoding"},
		{Name: "workbook", Text: "PK\x03\x04....", Err: "workbook"},
		{Name: "web page", Text: "\n<!DOCTYPE html>\n<html>", Err: "HTML"},
		{Name: "gzip by another name", Text: long, Err: ".gz"},
		{Name: "cut-off gzip", Text: long[:len(long)-9], Options: `"compression": "gzip"`, Err: "cut off"},
		{Name: "compressed Parquet", Text: gzipped("PAR1\x15\x00"), Options: `"compression": "gzip"`, Err: "Parquet"},
	}))
}
