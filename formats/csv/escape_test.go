package csv

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

const (
	backslash = `"escape": "\\"`
	textDump  = backslash + `, "quote": "none"`
)

// tabbed turns the arrows of a test input into tabs, and its slashes into line ends.
func tabbed(text string) string {
	return strings.NewReplacer("⇥", "\t", " / ", "\n").Replace(text) + "\n"
}

func TestEscapesWorkOutsideQuotes(t *testing.T) {
	check(t, []texttest.Case{
		{Name: "PostgreSQL", Text: tabbed(`id⇥name⇥n / 1⇥a\tb\nc\rd⇥\N / 2⇥C:\\new⇥5 / 3⇥\N⇥6 / 4⇥⇥7 / 5⇥\\N⇥8 / 6⇥"hi"⇥9`), Options: textDump,
			Columns: "id int64, name string, n int64",
			Rows:    `1,"a\tb\nc\rd",null / 2,"C:\\new",5 / 3,null,6 / 4,"",7 / 5,"\\N",8 / 6,"\"hi\"",9`},
		{Name: "MySQL", Text: tabbed(`id⇥name⇥n / 1⇥a\⇥b⇥\N / 2⇥two\ / lines⇥5 / 3⇥ends in \\⇥6 / 4⇥nul\0⇥7 / 5⇥crlf` + "\r" + `\ / x⇥8`), Options: textDump,
			Rows: `1,"a\tb",null / 2,"two\nlines",5 / 3,"ends in \\",6 / 4,"nul\u0000",7 / 5,"crlf\r\nx",8`},
		{Name: "only escape is set", Text: tabbed(`id⇥name⇥n / 1⇥a\⇥b⇥\N / 2⇥c\\d\te⇥5`), Options: backslash,
			Rows: `1,"a\tb",null / 2,"c\\d\te",5`},
		{Name: "MySQL with commas and quotes", Text: tabbed(`id,name,n / 1,"say \"hi\", \\ and\ / go",\N / 2,"\\N",5 / 3,a\,b,6 / 4,"C:\temp",7`), Options: backslash,
			Rows: `1,"say \"hi\", \\ and\ngo",null / 2,"\\N",5 / 3,"a,b",6 / 4,"C:\\temp",7`},
		{Name: "a row of NULLs is a row", Text: tabbed(`a⇥b / x⇥1 / \N⇥\N / y⇥2`), Options: backslash, Rows: `"x",1 / null,null / "y",2`},
		{Name: "an unknown sequence", Text: tabbed(`a⇥b / x⇥\N / C:\Users⇥2`), Options: textDump, Err: `line 3 … set unquoted_escapes to false`},
		{Name: "Windows paths, escaped only within quotes", Text: tabbed(`a,b / C:\Users\tom\,"5\" nail"`), Options: backslash,
			Rows: `"C:\\Users\\tom\\","5\" nail"`, Note: "set unquoted_escapes to true"},
		{Name: "no header", Text: tabbed(`1⇥\N⇥a\tb / 2⇥5⇥c / 3⇥6⇥d`), Options: textDump, Rows: `1,null,"a\tb" / 2,5,"c" / 3,6,"d"`},
		{Name: "an escape in a name", Text: tabbed(`a\\b⇥c / 1⇥2`), Options: textDump, Columns: `a\b int64, c int64`, Rows: "1,2"},
		{Name: "the line that ends a dump", Text: tabbed(`1⇥ann / 2⇥\N / 3⇥bo / \.`), Options: textDump, Rows: `1,"ann" / 2,null / 3,"bo"`},
		{Name: "a drive before letters that could be escapes", Text: tabbed(`a,b / 1,C:\temp\new`), Options: backslash, Rows: `1,"C:\\temp\\new"`},
		{Name: "turned off", Text: tabbed(`a,b / C:\temp\,\N`), Options: backslash + `, "unquoted_escapes": false`, Rows: `"C:\\temp\\","\\N"`},
		{Name: "an escaped tab with no option", Text: tabbed(`a⇥b / x⇥1 / y⇥2 / y\⇥z⇥3 / z⇥4`), Err: `line 4 … set escape to \`},
	})
}

func TestATextDumpGetsANote(t *testing.T) {
	const advice = `set escape to \ and set quote to none`
	check(t, []texttest.Case{
		{Name: "NULLs", Text: tabbed(`a⇥b / x⇥\N`), Rows: `"x","\\N"`, Note: advice},
		{Name: "only a doubled backslash", Text: tabbed(`a⇥b / x⇥c\\d`), Rows: `"x","c\\\\d"`, Note: advice},
		{Name: "commas", Text: tabbed(`a,b / x,\N`), Rows: `"x","\\N"`, Note: advice},
		{Name: "null_values settles it", Text: tabbed(`a,b / x,\N`), Options: `"null_values": ["\\N"]`, Rows: `"x",null`, Note: "-"},
		{Name: "with the line that ends it", Text: tabbed(`a⇥b / x⇥\N / \.`), Options: `"skip_footer": 1`, Rows: `"x","\\N"`, Note: advice},
		{Name: "Windows paths are none", Text: tabbed(`a⇥b / C:\temp⇥D:\new`), Options: `"separator": "tab"`, Rows: `"C:\\temp","D:\\new"`, Note: "-"},
	})
}
