package excel

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

// A valueCase is a column v, read as inferred and as declared.
type valueCase struct {
	name, cells, typ, rows string
	options, settings, err string
}

func (c valueCase) build(options ...string) texttest.Case {
	if c.options != "" {
		options = append(options, c.options)
	}
	content := book{tabs: []tab{{name: "S", rows: "v\n" + strings.ReplaceAll(c.cells, "|", "\n")}}, settings: c.settings}
	return texttest.Case{Name: c.name, Text: content.String(), Options: strings.Join(options, ","), Rows: c.rows, Err: c.err}
}

func (c valueCase) declared() texttest.Case {
	c.name += " declared"
	return c.build(`"columns": {"v": "` + c.typ + `"}`)
}

func TestValuesInferredAndDeclared(t *testing.T) {
	const from1904, recomputes = `<workbookPr date1904="1"/>`, `<calcPr fullCalcOnLoad="1"/>`
	var cases []texttest.Case
	for _, c := range []valueCase{
		{name: "whole", cells: "1|72.0|1E+3|9007199254740993", typ: "int64", rows: "1 / 72 / 1000 / 9007199254740993"},
		{name: "17 digits", cells: "5.0999999999999996|0.30000000000000004|1E-9|1.5E+300", typ: "float64", rows: "5.1 / 0.30000000000000004 / 1e-09 / 1.5e+300"},
		{name: "truth", cells: `TRUE| t="b"><v>0</v>`, typ: "bool", rows: "true / false"},
		{name: "digits as text", cells: "'007|'12", typ: "string", rows: `"007" / "12"`},
		{name: "a date as text", cells: "'2024-03-25|'true", typ: "string", rows: `"2024-03-25" / "true"`},
		{name: "mixed", cells: "1.5|a|d:45376|TRUE", typ: "string", rows: `"1.5" / "a" / "2024-03-25" / "true"`},
		{name: "1900", cells: "d:1|d:59|d:61|d:45376|d:2958465", typ: "date", rows: `"1900-01-01" / "1900-02-28" / "1900-03-01" / "2024-03-25" / "9999-12-31"`},
		{name: "1904", cells: "d:0|d:60|d:43914", settings: from1904, typ: "date", rows: `"1904-01-01" / "1904-03-01" / "2024-03-25"`},
		{name: "milliseconds", cells: "dt:45376.406251423614|dt:45376.99999999999", typ: "datetime", rows: `"2024-03-25T09:45:00.123" / "2024-03-26T00:00:00"`},
		{name: "an unshown time", cells: "d:45376|d:45376.5", typ: "datetime", rows: `"2024-03-25T00:00:00" / "2024-03-25T12:00:00"`},
		{name: "times", cells: "t:0|t:0.40625142361111111|e:0.5", typ: "time", rows: `"00:00:00" / "09:45:00.123" / "12:00:00"`},
		{name: "elapsed", cells: "e:10.6320601851852|e:-0.0625", typ: "string", rows: `"255:10:10" / "-01:30:00"`},
		{name: "ISO", cells: ` t="d"><v>2024-03-25</v>| t="d" s="1"><v>2024-03-26T00:00:00.000</v>`, typ: "date", rows: `"2024-03-25" / "2024-03-26"`},
		{name: "cached", cells: `><f>1+1</f><v>2</v>|><f t="shared" si="0"/><v>0</v>| t="str"><f>""</f><v></v>`, typ: "int64", rows: "2 / 0 / null"},
		{name: "cached text", cells: ` t="str"><f>A1&amp;"x"</f><v>a&amp;x</v>`, typ: "string", rows: `"a&x"`},
		{name: "no mark for numbers", cells: "1.234|2.5", options: `"decimal_mark": ","`, typ: "float64", rows: "1.234 / 2.5"},
		{name: "no format for dates", cells: "d:45355", options: `"date_format": "%Y-%d-%m"`, typ: "date", rows: `"2024-03-04"`},
		{name: "null_values", cells: "1|#N/A|n/a|d:60|-99", options: `"null_values": ["#N/A", "n/a", "1900-02-29", "-99"]`, typ: "int64", rows: "1 / null / null / null / null"},
		{name: "null_values in text", cells: "a|NA", options: `"null_values": ["NA"]`, typ: "string", rows: `"a" / null`},

		{name: "error", cells: "1|#DIV/0!", typ: "int64", err: "line 3 … #DIV/0! … error cell … null_values"},
		{name: "error in text", cells: "a|#N/A", typ: "string", err: "line 3 … error cell"},
		{name: "no result", cells: "1|><f>A2+1</f>", typ: "int64", err: "line 3 … =A2+1 … no stored result"},
		{name: "empty result", cells: "a|><f>A2</f><v/>", typ: "string", err: "no stored result"},
		{name: "placeholder result", cells: "1|><f>A2+1</f><v>0</v>", settings: recomputes, typ: "int64", err: "no stored result"},
		{name: "leap day", cells: "d:59|d:60", typ: "date", err: "line 3 … 1900-02-29 … only in spreadsheets"},
		{name: "day zero", cells: "d:0", typ: "date", err: "1900-01-00"},
		{name: "negative date", cells: "d:-1", typ: "date", err: "negative"},
		{name: "huge date", cells: "d:1E+300", typ: "date", err: "9999"},
	} {
		inferred := c.build()
		inferred.Columns = "v " + c.typ
		if c.typ == "time" || c.typ == "datetime" {
			inferred.Columns += "(6)"
		}
		cases = append(cases, inferred, c.declared())
	}
	texttest.Check(t, cases, variants...)
}

func TestDeclaredValues(t *testing.T) {
	var cases []texttest.Case
	for _, c := range []valueCase{
		{name: "binary noise", cells: "0.30000000000000004|19.989999999999998|1234.5599999999997", typ: "decimal(10,2)", rows: "0.30 / 19.99 / 1234.56"},
		{name: "every digit", cells: "0.30000000000000004", typ: "decimal(20,17)", rows: "0.30000000000000004"},
		{name: "a real digit", cells: "1.239", typ: "decimal(10,2)", err: "digits would be lost"},
		{name: "a shown digit", cells: "9.9999999999994316E-2", typ: "decimal(10,2)", err: "digits would be lost"},
		{name: "nearly whole", cells: "434.99999999999994|1234567890123456", typ: "int64", rows: "435 / 1234567890123456"},
		{name: "a fraction past 15 digits", cells: "123456789012345.6", typ: "int64", err: "digits would be lost"},
		{name: "text", cells: "'007|' 12 |3", typ: "int64", rows: "7 / 12 / 3"},
		{name: "commas in text only", cells: "'12,5|1.234|'1.234,5", typ: "float64", rows: "12.5 / 1.234 / 1234.5"},
		{name: "no thousands", cells: "1.234", options: `"decimal_mark": ","`, typ: "int64", err: "does not fit"},
		{name: "dates in text too", cells: "'25/03/2024|d:45355", typ: "date", rows: `"2024-03-25" / "2024-03-04"`},
		{name: "a bare serial", cells: "45376", typ: "date", err: "holds a number"},
		{name: "digits as a date", cells: "20240325|d:45355", options: `"date_format": "%Y%m%d"`, typ: "date", rows: `"2024-03-25" / "2024-03-04"`},
		{name: "a date is no number", cells: "d:45376", typ: "float64", err: "2024-03-25 … does not fit"},
		{name: "a time is not lost", cells: "d:45376.5", typ: "date", err: "time of day would be lost"},
		{name: "timezone", cells: "dt:45376.5", options: `"timezone": "Europe/Paris"`, typ: "timestamp", rows: `"2024-03-25T11:00:00Z"`},
	} {
		cases = append(cases, c.declared())
	}
	texttest.Check(t, cases, variants...)
}

func TestLateValues(t *testing.T) {
	late := func(rows int, last string) string {
		return oneSheet("k|v\n" + strings.Repeat("1\n", rows) + "2|" + last)
	}
	nulls := func(rows int) string { return strings.Repeat("1,null / ", rows) }
	texttest.Check(t, []texttest.Case{
		{Name: "empty for 3,000 rows", Text: late(3000, "d:45376"), Columns: "k int64, v date", Rows: nulls(3000) + `2,"2024-03-25"`},
		{Name: "declared", Text: late(3000, "2.5"), Options: `"columns": {"v": "float64"}`, Rows: nulls(3000) + "2,2.5"},
		{Name: "fraction", Text: oneSheet("v\n3\n3\n3.6"), Options: `"sample": 2`, Err: "line 4 … 3.6 … inferred"},
		{Name: "text", Text: oneSheet("v\n3\n3\n'12"), Options: `"sample": 2`, Err: "line 4 … inferred … holds text"},
		{Name: "time", Text: oneSheet("v\nd:100\nd:100\nd:100.5"), Options: `"sample": 2`, Err: "time of day would be lost"},
		{Name: "mixed", Text: oneSheet("v\n3\n3\nn/a"), Rows: `"3" / "3" / "n/a"`, Note: `"n/a" on line 4 stands among numbers`},
	}, Format{})
	beyond := oneSheet("k|v\n" + strings.Repeat(strings.Repeat("x", 1000)+"\n", 3000) + "y|2.5")
	if got := file(t, beyond, "").Read(t); got.Err != nil || got.Columns != "k string, v float64" || got.Rows[3000] != `"y",2.5` {
		t.Errorf("empty beyond the sample: got %s, %v", got.Columns, got.Err)
	}
}

func TestStyles(t *testing.T) {
	for want, formats := range map[formatKind][]string{
		formatNumber:    {"General", "0.00E+00", `#,##0 "days"`, `[Red]0;[Blue]d`, `0\d`, `_-* #,##0_-`, "@", `"y"General`, `[$USD] General`, `0 m`, `[Magenta]General`},
		formatDate:      {"yyyy-mm-dd", "MMM", `[$-409]d\-mmm;@`, `yyyy"年"m"月"d"日"`, `[Red]dd/mm/yy`, `d "hs"`},
		formatDatetime:  {"m/d/yy h:mm AM/PM", "yyyy-mm-dd hh:mm:ss.000"},
		formatTimestamp: {`yyyy-mm-dd hh:mm:ss" UTC"`},
		formatTime:      {"h:mm", "mm:ss.0", "[$-F400]h:mm:ss AM/PM"},
		formatElapsed:   {"[h]:mm", "[MM]:SS"},
	} {
		for _, format := range formats {
			if got := formatKindOf(format); got != want {
				t.Errorf("%s has the style %d, want %d", format, got, want)
			}
		}
	}
}
