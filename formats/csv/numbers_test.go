package csv

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestAColumnOfOnlyNaNAndInfinityIsFloat(t *testing.T) {
	checkValues(t, []values{
		{cells: "NaN / -inf / Infinity", typ: "float64", rows: `"NaN" / "-Infinity" / "Infinity"`},
		{cells: "NaN / 9.5 / 10.25", typ: "float64", rows: `"NaN" / 9.5 / 10.25`},
		{cells: "NaN / Nan", typ: "string", rows: `"NaN" / "Nan"`},
	})
}

func TestThreePaddedDecimalsBesideIntegersAreAmbiguous(t *testing.T) {
	checkValues(t, []values{
		{cells: "-1.080 / -12 / -3.000", typ: "string", rows: `"-1.080" / "-12" / "-3.000"`, note: "decimal_mark"},
		{cells: "0 / 1.234 / 12.500", typ: "string", rows: `"0" / "1.234" / "12.500"`, note: "decimal_mark"},
		{cells: "-1.080 / -12", declared: "decimal(10,3)", err: "-1.080 … decimal_mark"},
		{cells: "3.000 / 12", declared: "int64", err: "3.000 … decimal_mark"},
		{cells: "3.000 / 12", options: `"decimal_mark": ","`, typ: "int64", rows: "3000 / 12"},
		{cells: "3.000 / 12", options: `"decimal_mark": "."`, typ: "float64", rows: "3.0 / 12.0"},
		{cells: "3.000 / 12 / 1.234.000", typ: "int64", rows: "3000 / 12 / 1234000"},
		{cells: "3.000 / 12 / 0.250", typ: "float64", rows: "3.0 / 12.0 / 0.25"},
		{cells: "1.080 / 12.000 / NaN", typ: "float64", rows: `1.08 / 12.0 / "NaN"`},
		{cells: "1.081 / 12", typ: "float64", rows: "1.081 / 12.0"},
	})
}

func TestAmbiguityThatShowsAfterTheSample(t *testing.T) {
	for _, c := range []struct{ early, late, declared, want string }{
		{"12", "3.000", "int64", ""},
		{"12", "3.000", "decimal(10,2)", ""},
		{"1.234\n12", "3.000", "", ""},
		{"3.000", "12", "", ""},
		{"12", "3.000\n2.5", "float64", "2.5"},
		{"3.000", "12\n2.5", "", "2.5"},
	} {
		options := `"sample": 300`
		if c.declared != "" {
			options += `, "columns": {"v": "` + c.declared + `"}`
		}
		content := "v\n" + strings.Repeat(c.early+"\n", 400) + c.late + "\n"
		got := texttest.File{Format: Format{}, Text: content, Options: texttest.Options(t, options)}.Read(t)
		if c.want == "" && (got.Err == nil || !strings.Contains(got.Err.Error(), "decimal_mark")) {
			t.Errorf("%+v: got %v, want an error that names decimal_mark", c, got.Err)
		}
		if c.want != "" && (got.Err != nil || got.Rows[len(got.Rows)-1] != c.want) {
			t.Errorf("%+v: got %d rows and %v", c, len(got.Rows), got.Err)
		}
	}
}

func TestDeclaredAmounts(t *testing.T) {
	const money = "decimal(10,2)"
	checkValues(t, []values{
		{cells: "$1,234.56 / (5.00) / 5.00-", declared: money, rows: "1234.56 / -5.00 / -5.00"},
		{cells: "-$5.10 / $-5.10 / ($5.10) /  $ (5.10)  / $5.10- / +$5.10 / −5.10", declared: money, rows: "-5.10 / -5.10 / -5.10 / -5.10 / -5.10 / 5.10 / -5.10"},
		{cells: "1.234,56 € / 5,00- € / (7\u00a0€) / €1.000", declared: money, rows: "1234.56 / -5.00 / -7.00 / 1000.00"},
		{cells: "CHF 1'234.50 / 2.00 CHF", declared: "float64", rows: "1234.5 / 2.0"},
		{cells: "R$ 1.234,50 / -R$ 2,00", declared: "decimal(50,2)", rows: "1234.50 / -2.00"},
		{cells: "1 234,50 zł / 3 zł", declared: money, rows: "1234.50 / 3.00"},
		{cells: "¥1,234,567 / (12) / 7+", declared: "int64", rows: "1234567 / -12 / 7"},
		{cells: "$5.00 /  $-   ", declared: money, rows: "5.00 / 0.00"},
		{cells: "$1,234", declared: money, err: "decimal_mark"},
		{cells: "3.000 € / 12 €", declared: money, err: "decimal_mark"},
		{cells: "$1.239 / $0.5", declared: money, err: "digits would be lost"},
		{cells: "$5.00 / 6.00 / €7.00", declared: money, err: "line 4 … €7.00 … one currency"},
		{cells: "US$5.00 / CA$7.00", declared: money, err: "one currency"},
		{cells: "5.00 / $6.00 / £7.00", declared: money, options: `"sample": 1`, err: "one currency"},
		{cells: "$1", declared: "bool", err: "bool"},
		{cells: `["$1"]`, declared: "array<int64>", err: "array"},
	})
}

func TestWhatIsNoAmountIsRefusedWithoutAdviceToEraseIt(t *testing.T) {
	for _, cell := range []string{"(-5.00)", "-5.00-", "(5.00", "5.00)", "$$5", "$5€", "5.00 CR", "45%", "50¢", "12 kg", "ABC 5", "$1e3"} {
		got := texttest.File{Format: Format{}, Text: "v\n1.50\n" + cell + "\n", Options: texttest.Options(t, `"columns": {"v": "decimal(10,2)"}`)}.Read(t)
		if got.Err == nil || strings.Contains(got.Err.Error(), "null_values") {
			t.Errorf("%s: got %v and the error %v", cell, got.Rows, got.Err)
		}
	}
}

func TestInferredAmountsStayTextWithATrueNote(t *testing.T) {
	for _, cells := range []string{"$5.00\n$6.00", "1.50\n2.50\n(5.00)", "5.00-\n1.50", "5.00-", "1.50\nUSD 5"} {
		got := texttest.File{Format: Format{}, Text: "v\n" + cells + "\n"}.Read(t)
		if got.Columns != "v string" || !strings.Contains(got.Notes, "declare it a decimal") || strings.Contains(got.Notes, "null_values") {
			t.Errorf("%q: got the columns %s and the notes %q", cells, got.Columns, got.Notes)
		}
	}
	late := texttest.File{Format: Format{}, Text: "v\n1.50\n(5.00)\n", Options: texttest.Options(t, `"sample": 1`)}.Read(t)
	if late.Err == nil || !strings.Contains(late.Err.Error(), "declare it a decimal") {
		t.Errorf("an amount after the sample: %v", late.Err)
	}
}
