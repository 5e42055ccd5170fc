package csv

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestQuotesThatMayCutRowsWronglyGetANote(t *testing.T) {
	titles := tabbed(`id⇥title⇥year / t0⇥First⇥1900 / t1⇥"Open start⇥1990 / t2⇥Middle⇥1940 / t3⇥Single 12"⇥2001`)
	const first, merged = `"t0","First",1900`, `"t1","Open start\t1990\nt2\tMiddle\t1940\nt3\tSingle 12",2001`
	check(t, []texttest.Case{
		{Name: "merged rows", Text: titles, Rows: first + " / " + merged, Note: "line 3: a quote joins 3 lines into one row"},
		{Name: "merged rows with CRLF", Text: strings.ReplaceAll(titles, "\n", "\r\n"),
			Rows: first + " / " + strings.ReplaceAll(merged, `\n`, `\r\n`), Note: "set quote to none"},
		{Name: "following the advice", Text: titles, Options: `"quote": "none"`,
			Rows: first + ` / "t1","\"Open start",1990 / "t2","Middle",1940 / "t3","Single 12\"",2001`},
		{Name: "a declared quote is trusted", Text: titles, Options: `"quote": "\"", "separator": "tab"`, Rows: first + " / " + merged, Note: "-"},
		{Name: "merged in the last column", Text: tabbed(`a,b / 1,"x / 2,y" / 3,z`), Rows: `1,"x\n2,y" / 3,"z"`, Note: "line 2: a quote joins 2 lines"},
		{Name: "prose of several lines", Text: tabbed(`a,b,c / 1,"x, y, z / and more",2`), Rows: `1,"x, y, z\nand more",2`, Note: "-"},

		{Name: "a split field", Text: tabbed(`id,price,name / 1,$2,"Hat, Red" / 2,$3"Shirt, Plaid"`),
			Rows: `1,"$2","Hat, Red" / 2,"$3\"Shirt"," Plaid\""`, Note: `line 3: "$3\"Shirt, Plaid\"" is read as several fields`},
		{Name: "a split field that makes the row too wide", Text: tabbed(`id,name / 1,"Hat, Red" / 2,x / 3,$3"Shirt, Plaid" / 4,y`),
			Err: "line 4 … the option quote"},
		{Name: "inch marks", Text: tabbed(`item,width,height / 5" nail,5",6"`), Rows: `"5\" nail","5\"","6\""`, Note: "-"},
	})
}
