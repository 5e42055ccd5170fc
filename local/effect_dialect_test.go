package local_test

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

type saleRow struct {
	Name  string
	Price float64
	Day   time.Time `berth:",date"`
}

var newSales = []saleRow{{"Jörg", 2.5, time.Date(2024, 4, 3, 0, 0, 0, 0, time.UTC)}}

func inUTF16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestReplacingATextFileKeepsItsDialect(t *testing.T) {
	for name, test := range map[string]struct{ extension, old, want, note string }{
		"German":      {".csv", "name;price;day\nAnn;1,5;25.03.2024\n", "name;price;day\nJörg;2,5;03.04.2024\n", ""},
		"new columns": {".csv", "who;cost;on\nAnn;1,5;25.03.2024\n", "name;price;day\nJörg;2,5;03.04.2024\n", ""},
		"Excel":       {".csv", "\uFEFFname,price,day\r\nAnn,1.5,2024-03-25\r\n", "\uFEFFname,price,day\r\nJörg,2.5,2024-04-03\r\n", ""},
		"UTF-16":      {".csv", inUTF16("name\tprice\tday\r\nAnn\t1.5\t2024-03-25\r\n"), inUTF16("name\tprice\tday\r\nJörg\t2.5\t2024-04-03\r\n"), ""},
		"all quoted":  {".csv", `"name"|"price"` + "\n" + `"Ann"|"1.5"` + "\n", `"name"|"price"|"day"` + "\n" + `"Jörg"|"2.5"|"2024-04-03"` + "\n", ""},
		"JSON lines":  {".json", `{"name":"Ann"}` + "\r\n", `{"name":"Jörg","price":2.5,"day":"2024-04-03"}` + "\r\n", ""},
		"title":       {".csv", "Sales\n\nname;price\nAnn;1,5\nBo;2\n", "name;price;day\nJörg;2,5;2024-04-03\n", "above the header"},
		"some quoted": {".csv", `"name","price"` + "\n" + `"Ann",1.5` + "\n", "name,price,day\nJörg,2.5,2024-04-03\n", "quoted only where"},
		"no header":   {".csv", "1;1,5\n2;2,5\n", "name;price;day\nJörg;2,5;2024-04-03\n", "gains a header"},
		"Latin-1":     {".csv", "name;price\nJ\xf6rg;1,5\n", "name;price;day\nJörg;2,5;2024-04-03\n", "becomes UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			file, member := "t"+test.extension, "folder/part-00001"+test.extension
			f := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": {Path: file}, "folder": {Path: "folder"}}}, nil)
			for _, replace := range []struct {
				path   string
				effect effects.Effect
			}{
				{file, effects.StoreRows{Table: "t", Rows: connector.FromSlice(newSales)}},
				{member, effects.StoreRows{Table: "folder", Rows: connector.FromSlice(newSales)}},
				{"w" + file, effects.WriteFile{Path: "w" + file, Rows: connector.FromSlice(newSales), Overwrite: true}},
			} {
				f.Write(localtest.Files{replace.path: test.old})
				plan := previewAndApply(t, f, replace.effect)
				f.WantFiles(replace.path, localtest.Files{replace.path: test.want})
				if shown := plan.String(); !strings.Contains(shown, test.note) || test.note == "" && strings.Contains(shown, "dialect") {
					t.Errorf("want the note %q in\n%s", test.note, shown)
				}
			}
			f.Reopen()
			localtest.WantRows(f, "t", newSales)
			localtest.WantRows(f, "folder", newSales)

			localtest.Store(f, "t", []saleRow{})
			localtest.Store(f, "t", newSales)
			f.WantFiles(file, localtest.Files{file: test.want})
		})
	}
}

func TestAFileWithNoHeaderKeepsNoneWhileItHasRows(t *testing.T) {
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}}, localtest.Files{"t.csv": "1;1,5\n2;2,5\n"})
	previewAndApply(t, f, effects.StoreRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Source: "t", Limit: 1})})
	f.WantFiles("", localtest.Files{"t.csv": "1;1,5\n"})
	previewAndApply(t, f, effects.StoreRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Source: "t", Where: connector.Gt("column1", 5)})})
	f.WantFiles("", localtest.Files{"t.csv": "column1;column2\n"})
}

func TestAppendedRowsTakeTheDialectOfTheOthers(t *testing.T) {
	const old = "\uFEFFname;price;day\r\nAnn;1,5;25.03.2024\r\n"
	declared := local.Table{Path: "t.csv"}
	declared.Columns = connector.Columns{{Name: "price", Type: connector.Float64}}
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"folder": {Path: "folder"}, "t": declared}},
		localtest.Files{"folder/a.csv": old, "t.csv": "name;price;day;tax\nAnn;1;25.03.2024;0,5\n"})
	previewAndApply(t, f, effects.AppendRows{Table: "folder", Rows: connector.FromSlice(newSales)})
	previewAndApply(t, f, effects.AppendRows{Table: "t", Rows: connector.FromSlice(newSales)})
	f.WantFiles("", localtest.Files{
		"folder/a.csv": old, "folder/part-00001.csv": "\uFEFFname;price;day\r\nJörg;2,5;03.04.2024\r\n",
		"t.csv": "name;price;day;tax\nAnn;1;25.03.2024;0,5\nJörg;2,5;03.04.2024;\n",
	})
}

func TestAPlanSaysHowGivenBytesChangeADialect(t *testing.T) {
	const commas = "name,price\nBo,2.5\n"
	f := localtest.New(t, local.Config{}, localtest.Files{"t.csv": "name;price\r\nAnn;1,5\r\n", "commas.csv": commas})
	for _, effect := range []effects.Effect{
		effects.WriteFile{Path: "t.csv", Content: strings.NewReader(commas), Overwrite: true},
		effects.Move{Path: "commas.csv", Destination: "t.csv", Overwrite: true},
	} {
		plan, err := f.Preview(t.Context(), effect)
		if err != nil {
			t.Fatal(err)
		}
		notes := strings.Join(plan.Items[0].Notes, "\n")
		for _, want := range []string{`separator goes from ";" to ","`, `decimal mark goes from "," to "."`, `line end goes from "\r\n" to "\n"`} {
			if !strings.Contains(notes, want) {
				t.Errorf("%s: want %s in\n%s", effect.Kind(), want, notes)
			}
		}
	}
}
