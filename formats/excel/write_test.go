package excel

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/texttest"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestRoundTrip(t *testing.T) {
	const keep = `"keep_empty_rows": true`
	texttest.RoundTrip(t, func(size int) formats.Format { return Format{size} }, "", keep, keep+`, "header_row": 3, "sheet": "<a> & \"b\""`,
		keep+`, "decimal_mark": ",", "date_format": "%Y-%d-%m", "timezone": "Asia/Kolkata"`, keep+`, "null_values": ["NA", "1"]`)
}

func writeColumn(t *testing.T, format formats.Format, dt arrow.DataType, values, options string) (string, error) {
	arr, schema := arrowtest.FromJSON(t, dt, values), arrow.NewSchema([]arrow.Field{{Name: "v", Type: dt, Nullable: true}}, nil)
	batch := array.NewRecordBatch(schema, []arrow.Array{arr}, int64(arr.Len()))
	defer batch.Release()
	return texttest.Write(t, format, texttest.Options(t, options), arrowtest.Reader(t, schema, batch))
}

// storedCells returns the type and the value of each cell below the header, as
// encoding/xml finds them. It also checks that every part is well-formed.
func storedCells(t *testing.T, content string) string {
	z, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	var sheet struct {
		Cells []struct {
			Type  string `xml:"t,attr"`
			Value string `xml:"v"`
			Text  string `xml:"is>t"`
		} `xml:"sheetData>row>c"`
	}
	for _, part := range z.File {
		r, _ := part.Open()
		data, err := io.ReadAll(r)
		if err := errors.Join(err, xml.Unmarshal(data, &sheet)); err != nil || strings.Contains(string(data), "<f>") {
			t.Fatalf("%s: %v\n%s", part.Name, err, data)
		}
	}
	var cells []string
	for _, c := range sheet.Cells[1:] {
		cells = append(cells, strings.Replace(c.Type, "inlineStr", "'", 1)+c.Value+c.Text)
	}
	return strings.Join(cells, "|")
}

func TestWrittenCells(t *testing.T) {
	for _, c := range []struct {
		typ                  connector.Type
		values, stored, read string // read with nothing declared
	}{
		{connector.String, `["", null, "NULL", "NA", " x ", "=1+1", "007"]`, "'|'NULL|'NA|' x |'=1+1|'007", `"" / null / "NULL" / "NA" / " x " / "=1+1" / "007"`},
		{connector.String, `["_x0041_\r\n", "_x0041\u0001"]`, "'_x005F_x0041_\r\n|'_x005F_x0041_x0001_", `"_x0041_\r\n" / "_x0041\u0001"`},
		{connector.Int64, `[999999999999999, "9007199254740993"]`, "999999999999999|'9007199254740993", `"999999999999999" / "9007199254740993"`},
		{connector.Float64, `[0.30000000000000004, 1e300]`, "0.30000000000000004|1e+300", "0.30000000000000004 / 1e+300"},
		{connector.Float64, `["NaN", "-Inf", 5e-324]`, "'NaN|'-Infinity|'5e-324", `"NaN" / "-Infinity" / "5e-324"`},
		{connector.Decimal(20, 2), `["19.90", "12345678901234.56"]`, "19.90|'12345678901234.56", `"19.9" / "12345678901234.56"`},
		{connector.Bool, `[true, false]`, "b1|b0", "true / false"},
		{connector.Date, `["1900-03-01", "2024-03-25"]`, "61|45376", `"1900-03-01" / "2024-03-25"`},
		{connector.Date, `["1900-02-28", "1815-12-10"]`, "'1900-02-28|'1815-12-10", `"1900-02-28" / "1815-12-10"`},
		{connector.Timestamp, `["2024-03-25T12:00:00Z"]`, "45376.5", `"2024-03-25T12:00:00Z"`},
		{connector.Time, `["06:00:00", "06:00:00.000001"]`, "0.25|'06:00:00.000001", `"06:00:00" / "06:00:00.000001"`},
	} {
		content, err := writeColumn(t, Format{}, c.typ.Arrow(), c.values, "")
		if err != nil {
			t.Fatal(err)
		}
		got := file(t, content, "").Read(t)
		if stored, read := storedCells(t, content), strings.Join(got.Rows, " / "); stored != c.stored || read != c.read {
			t.Errorf("%s is stored as %q, and read as %s (%v)", c.values, stored, read, got.Err)
		}
	}
}

func TestWriteRefusals(t *testing.T) {
	for _, c := range []struct{ values, options, says string }{
		{`["` + strings.Repeat("😀", maxCellLength/2+1) + `"]`, "", "32767"},
		{`["a", "b"]`, `"header_row": 1048575`, "1048576 rows"},
		{`["a", null]`, "", "keep_empty_rows"},
		{`["NA"]`, `"null_values": ["NA"]`, "null_values"},
		{`["a"]`, `"skip_footer": 1`, "skip_footer"},
		{`["a"]`, `"sheet": "a/b"`, "cannot be called"},
	} {
		_, err := writeColumn(t, Format{}, arrow.BinaryTypes.String, c.values, c.options)
		if !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
	if _, err := writeColumn(t, Format{}, arrow.BinaryTypes.String, `["`+strings.Repeat("é", maxCellLength)+`"]`, `"header_row": 1048575`); err != nil {
		t.Errorf("the longest text in the last row: %v", err)
	}
	if _, err := writeColumn(t, Legacy{}, arrow.BinaryTypes.String, `["a"]`, ""); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("writing .xls gave %v", err)
	}
}
