package json

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestNaNAndInfinityAreFloatsWhereverTheyStand(t *testing.T) {
	var cases []texttest.Case
	for _, c := range []struct{ values, typ, rows string }{
		{`NaN 9.5 10.25`, "float64", `"NaN" / 9.5 / 10.25`},
		{`9.5 NaN 10.25`, "float64", `9.5 / "NaN" / 10.25`},
		{`null -Infinity Infinity 9.5`, "float64", `null / "-Infinity" / "Infinity" / 9.5`},
		{`NaN 7`, "float64", `"NaN" / 7.0`},
		{`NaN Infinity`, "float64", `"NaN" / "Infinity"`},
		{`"NaN" 9.5 "-Infinity"`, "float64", `"NaN" / 9.5 / "-Infinity"`},
		{`"NaN" "Infinity"`, "string", `"NaN" / "Infinity"`},
		{`"NaN" "9.5"`, "string", `"NaN" / "9.5"`},
	} {
		content := ""
		for value := range strings.FieldsSeq(c.values) {
			content += `{"loss": ` + value + "}\n"
		}
		cases = append(cases, texttest.Case{Name: c.values, Text: content, Columns: "loss " + c.typ, Rows: c.rows, Note: "-"})
	}
	texttest.Check(t, cases, Format{}, Format{blockSize: 7})
}

func TestDeclaredAmountsInStrings(t *testing.T) {
	const declared = `"columns": {"v": "decimal(10,2)"}`
	texttest.Check(t, []texttest.Case{
		{Name: "point", Text: `{"v": "$1,234.56"} {"v": "(5.00)"} {"v": 2}`, Options: declared, Rows: "1234.56 / -5.00 / 2.00"},
		{Name: "comma", Text: `{"v": "1.234,56 €"}`, Options: declared, Err: "1.234,56"},
	}, Format{})
}
