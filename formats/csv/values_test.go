package csv

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

// A values is a column of cells, joined by " / ", and what it must read as.
type values struct {
	cells, declared, options string
	typ, rows, note, err     string
}

func checkValues(t *testing.T, list []values) {
	var cases []texttest.Case
	for _, v := range list {
		c := texttest.Case{Name: v.cells + " as " + v.declared, Text: "v\n", Options: v.options, Rows: v.rows, Note: v.note, Err: v.err}
		for cell := range strings.SplitSeq(v.cells, " / ") {
			if strings.Contains(cell, ",") {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			c.Text += cell + "\n"
		}
		if v.declared != "" {
			c.Options = strings.TrimPrefix(c.Options+`,"columns": {"v": "`+v.declared+`"}`, ",")
		}
		if v.typ != "" {
			c.Columns = "v " + v.typ
		}
		cases = append(cases, c)
		if v.typ != "" && v.declared == "" { // Declaring what is inferred changes no value.
			c.Note = ""
			cases = append(cases, andDeclared(`"columns": {"v": "`+v.typ+`"}`, []texttest.Case{c})[1])
		}
	}
	check(t, cases)
}

func TestNumbers(t *testing.T) {
	checkValues(t, []values{
		{cells: "0042 / 7", typ: "string", rows: `"0042" / "7"`, note: "0042"},
		{cells: "12E3 / 4", typ: "string", rows: `"12E3" / "4"`, note: "code"},
		{cells: "1E+05 / 1.2E3", typ: "float64", rows: "100000.0 / 1200.0"},
		{cells: "+4415550100", typ: "string", rows: `"+4415550100"`},
		{cells: "45% / 5%", typ: "string", rows: `"45%" / "5%"`, note: "unit"},
		{cells: "12 kg", typ: "string", rows: `"12 kg"`, note: "unit"},
		{cells: "19.99 / 3 / .5 / 1e3", typ: "float64", rows: "19.99 / 3.0 / 0.5 / 1000.0", note: "-"},
		{cells: "1.5 / NaN / -inf", typ: "float64", rows: `1.5 / "NaN" / "-Infinity"`},
		{cells: "Nan / Inf", typ: "string", rows: `"Nan" / "Inf"`},
		{cells: "70000000000000000001", typ: "decimal(38,0)", rows: "70000000000000000001"},
		{cells: "9007199254740993 / ", typ: "int64", rows: "9007199254740993 / null"},
		{cells: "9007199254740993 / 0.5", typ: "decimal(38,1)", rows: "9007199254740993.0 / 0.5"},
		{cells: "1e999 / 1", typ: "string", rows: `"1e999" / "1"`, note: "exactly"},
		{cells: "9007199254740993", declared: "float64", err: "digits would be lost"},
		{cells: "3.14159265358979323846", declared: "float64", rows: "3.141592653589793"},
		{cells: "1 / n/a / 2", typ: "string", rows: `"1" / "n/a" / "2"`, note: `"n/a" on line 3`},
		{cells: "1 / #N/A", declared: "int64", err: `line 3 … column "v" … #N/A … null_values`},
		{cells: "1 / n/a", options: `"null_values": ["n/a"]`, typ: "int64", rows: "1 / null"},
		{cells: "12.0 / 1.2e3 /  12  / 007", declared: "int64", rows: "12 / 1200 / 12 / 7"},
		{cells: "1.234", declared: "int64", err: "digits would be lost"},
		{cells: "9223372036854775808", declared: "int64", err: "int64"},
		{cells: "1.239", declared: "decimal(10,2)", err: "1.239 … decimal(10,2)"},
		{cells: "1.2300 / -4", declared: "decimal(10,2)", rows: "1.23 / -4.00"},
		{cells: "TRUE / false", typ: "bool", rows: "true / false"},
		{cells: "Yes / 0", declared: "bool", rows: "true / false"},
		{cells: "12,5", typ: "float64", rows: "12.5", note: "decimal commas"},
		{cells: "1.234,5 / 1.234", typ: "float64", rows: "1234.5 / 1234.0"},
		{cells: "1,234.5 / 1,234 / 12,34,567", typ: "float64", rows: "1234.5 / 1234.0 / 1234567.0"},
		{cells: "1 234,5 / 1\u00a0234,5", declared: "decimal(8,2)", rows: "1234.50 / 1234.50"},
		{cells: "1,234,567", typ: "int64", rows: "1234567"},
		{cells: "555 123 456", typ: "string", rows: `"555 123 456"`, note: "declare"},
		{cells: "192.168.100.200 / 10.100.200.255", typ: "string", rows: `"192.168.100.200" / "10.100.200.255"`, note: "declare"},
		{cells: "192.168.100.200 / 1.000", typ: "int64", rows: "192168100200 / 1000"},
		{cells: "192.168.100.200", declared: "int64", rows: "192168100200"},
		{cells: "1 234", declared: "int64", rows: "1234"},
		{cells: "1,234", typ: "string", rows: `"1,234"`, note: "decimal_mark"},
		{cells: "1,234", declared: "float64", err: "decimal_mark"},
		{cells: "1,234", options: `"decimal_mark": ","`, rows: "1.234"},
		{cells: "1,234", options: `"decimal_mark": "."`, rows: "1234"},
		{cells: "1,5 / 2.5", typ: "string", rows: `"1,5" / "2.5"`, note: "decimal_mark"},
		{cells: "1,5 / 2.5", declared: "float64", err: "decimal_mark"},
	})
	check(t, []texttest.Case{
		{Name: "thousands beside decimal commas", Text: "a;b\n1.500;2,5\n", Rows: `"1.500",2.5`, Note: "decimal_mark"},
		{Name: "thousands beside what may be a version", Text: "a;b\n1.500;1.10\n", Rows: `"1.500",1.1`, Note: "decimal_mark"},
		{Name: "three decimals beside three decimals", Text: "a;b\n1.500;0.125\n", Rows: "1.5,0.125"},
		{Name: "three decimals beside grouped digits", Text: "a;b\n1.500;1,234.5\n", Rows: "1.5,1234.5"},
		{
			Name: "three decimals beside a declared column that has them late", Text: "a;b\n" + strings.Repeat("1.500;2.5\n", 40) + "1.500;0.125\n",
			Options: `"columns": {"a": "float64", "b": "float64"}`, Rows: strings.Repeat("1.5,2.5 / ", 40) + "1.5,0.125",
		},
		{Name: "three decimals between commas", Text: "a,b\n1.500,1.10\n", Rows: "1.5,1.1"},
	})
}

func TestDates(t *testing.T) {
	const march25 = `"2024-03-25"`
	var list []values
	for _, cell := range []string{"25/03/2024", "3/25/2024", "25.03.2024", "2024/03/25", "25 Mar 2024", "March 25, 2024", "25-MAR-2024", "2024-3-25"} {
		list = append(list, values{cells: cell, typ: "date", rows: march25}, values{cells: cell, declared: "date", rows: march25})
	}
	checkValues(t, append(list, []values{
		{cells: "03/04/2024 / 25/03/2024", typ: "date", rows: `"2024-04-03" / ` + march25},
		{cells: "03/04/2024", typ: "string", rows: `"03/04/2024"`, note: "date_format"},
		{cells: "03/04/2024", declared: "date", err: "03/04/2024 … date_format"},
		{cells: "03/04/2024 / 25/03/2024", declared: "date", options: `"sample": 1`, rows: `"2024-04-03" / ` + march25},
		{cells: "25/03/24", typ: "string", rows: `"25/03/24"`, note: "two digits"},
		{cells: "25/03/24", declared: "date", err: "date_format"},
		{cells: "25/03/24", options: `"date_format": "%d/%m/%y"`, typ: "date", rows: march25},
		{cells: "20240325", options: `"date_format": {"v": "%Y%m%d"}`, typ: "date", rows: march25},
		{cells: "25/03/2024 / 03/25/2024", declared: "date", err: "line 3 … date_format"},
		{cells: "2023-02-29", declared: "date", err: "2023-02-29"},
		{cells: "2024-03-25 00:00:00", declared: "date", rows: march25},
		{cells: "2024-03-25 10:00", declared: "date", err: "time of day"},
		{cells: "2024-03-25 / 2024-03-25 10:00", typ: "datetime(6)", rows: `"2024-03-25T00:00:00" / "2024-03-25T10:00:00"`},
		{cells: "3/25/2024 9:05 PM", typ: "datetime(6)", rows: `"2024-03-25T21:05:00"`},
		{cells: "2024-02-10T09:45Z / 2024-02-10T09:45+05:30", typ: "timestamp(6)", rows: `"2024-02-10T09:45:00Z" / "2024-02-10T04:15:00Z"`},
		{cells: "2024-02-10T09:45:00.123456789Z", declared: "timestamp", typ: "timestamp(9)", rows: `"2024-02-10T09:45:00.123456789Z"`},
		{cells: "2024-02-10T09:45:00.1234Z", declared: "timestamp(3)", err: "timestamp(9)"},
		{cells: "2024-02-10T09:45Z / 2024-02-10T09:45", typ: "string", rows: `"2024-02-10T09:45Z" / "2024-02-10T09:45"`, note: "timezone"},
		{cells: "2024-02-10T09:45", declared: "timestamp", rows: `"2024-02-10T09:45:00Z"`},
		{cells: "2024-07-10T09:45", declared: "timestamp", options: `"timezone": "Europe/Paris"`, rows: `"2024-07-10T07:45:00Z"`},
		{cells: "2024-10-27T02:30", declared: "timestamp", options: `"timezone": "Europe/Paris"`, err: "twice"},
		{cells: "2024-03-31T02:30", declared: "timestamp", options: `"timezone": "Europe/Paris"`, err: "skip"},
		{cells: "2024-02-10T09:45Z", declared: "datetime", err: "offset"},
		{cells: "09:45:00.5", typ: "time(6)", rows: `"09:45:00.500"`},
		{cells: "9:45 pm / 09:45", declared: "time", rows: `"21:45:00" / "09:45:00"`},
	}...))
}

func TestNestedValues(t *testing.T) {
	checkValues(t, []values{
		{cells: `[1, null] / [] / `, declared: "array<int64>", rows: "[1,null] / [] / null"},
		{cells: `[1] / [1.5]`, declared: "array<int64>", err: "line 3"},
		{cells: `["2024-03-04", null]`, declared: "array<date>", options: `"date_format": "%Y-%d-%m"`, rows: `["2024-03-04",null]`},
		{cells: `[1,]`, declared: "array<int64>", err: "line 2"},
		{cells: `{"a":1,"b":2}`, declared: "json", rows: `{"a":1,"b":2}`},
		{cells: `{a}`, declared: "json", err: "JSON"},
		{cells: `AQI= / !`, declared: "bytes", err: "line 3 … base64"},
	})
}

func TestALateValueNeverChangesToFitTheInferredType(t *testing.T) {
	for early, lates := range map[string][]string{
		"3":                    {"3.6", "003", "+3", "9223372036854775808", `"3,000"`},
		"0.5":                  {"9007199254740993", "007"},
		"2024-03-25":           {"2024-03-25T10:00:00", "25/03/2024"},
		"2024-03-25T10:00:00Z": {"2024-03-25T10:00:00", "2024-03-25T10:00:00.123456789Z"},
		"true":                 {"1"},
	} {
		for _, late := range lates {
			file := texttest.File{Format: Format{}, Text: "v\n" + strings.Repeat(early+"\n", 200) + late + "\n"}
			file.Options.Sample = 200
			if got := file.Read(t); got.Err == nil || !strings.Contains(got.Err.Error(), "line 202") || !strings.Contains(got.Err.Error(), "sample") {
				t.Errorf("%s after %s: %v", late, early, got.Err)
			}
			if file.Options.Sample = -1; file.Read(t).Err != nil {
				t.Errorf("%s after %s, with every row sampled: %v", late, early, file.Read(t).Err)
			}
		}
	}
}
