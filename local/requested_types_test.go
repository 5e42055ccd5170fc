package local_test

import (
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// scanRows starts a read that lasts until the end of the test.
func scanRows(t *testing.T, f *localtest.Fixture, scan connector.Scan) *connector.Reader {
	t.Helper()
	run, err := f.Begin(t.Context(), connector.RunOptions{Sources: []string{}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { run.Close() })
	rows, err := run.Read(t.Context(), scan)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func previewAndApply(t *testing.T, f *localtest.Fixture, effect effects.Effect) *effects.Plan {
	t.Helper()
	plan, err := f.Preview(t.Context(), effect)
	if err == nil {
		_, err = f.Apply(t.Context(), plan)
	}
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func collectRows[T any](rows array.RecordReader) (all []T, _ error) {
	for row, err := range connector.Rows[T](rows) {
		if err != nil {
			return all, err
		}
		all = append(all, row)
	}
	return all, nil
}

func wantCollected[T any](t *testing.T, rows array.RecordReader, want ...T) {
	t.Helper()
	if got, err := collectRows[T](rows); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

type unmarshaledText struct{ text string }

func (u *unmarshaledText) UnmarshalText(text []byte) error { u.text = string(text); return nil }

type scannedText struct{ text string }

func (s *scannedText) Scan(value any) error { s.text = fmt.Sprint(value); return nil }

func TestAGoStringGetsTheCellAsWritten(t *testing.T) {
	for path, test := range map[string]struct {
		files localtest.Files
		want  []string
	}{
		"floats.csv": {localtest.Files{"floats.csv": "v\n1.10\n2\n"}, []string{"1.10", "2"}},
		"bools.csv":  {localtest.Files{"bools.csv": "v\nTRUE\nFalse\n"}, []string{"TRUE", "False"}},
		"dates.csv":  {localtest.Files{"dates.csv": "v\n25/03/2024\n"}, []string{"25/03/2024"}},
		"groups.tsv": {localtest.Files{"groups.tsv": "v\tw\n1,234,567\tx\n"}, []string{"1,234,567"}},
		"a.jsonl":    {localtest.Files{"a.jsonl": `{"v":1.10}` + "\n" + `{"v":2}`}, []string{"1.10", "2"}},
		"zoned.json": {localtest.Files{"zoned.json": `[{"v":"2024-01-25T10:00:00+02:00"}]`}, []string{"2024-01-25T10:00:00+02:00"}},
		"folder": {
			localtest.Files{"folder/k=1/a.csv": "v,w\n1.10,x\n", "folder/k=1/b.csv": "v,w\n2,x\n", "folder/k=2/c.jsonl": `{"v":3.50,"w":"x"}`},
			[]string{"1.10", "2", "3.50"},
		},
	} {
		t.Run(path, func(t *testing.T) {
			f := localtest.New(t, local.Config{}, test.files)
			wantCollected(t, scanRows(t, f, connector.Scan{Path: path, Columns: []string{"v"}}), test.want...)
		})
	}
}

func TestEveryKindOfTextFieldGetsTheCell(t *testing.T) {
	type row struct {
		Number    connector.Number
		Pointer   *string
		Null      sql.NullString
		Unmarshal unmarshaledText
		Scan      scannedText
		Float     float64
	}
	f := localtest.New(t, local.Config{}, localtest.Files{
		"a.csv":       "number,pointer,null,unmarshal,scan,float\n1.10,TRUE,25/03/2024,2.50,3.10,4.10\n2,,,2,3,4\n",
		"german.csv":  "v;w\n1.234,50;x\n\"\";y\n1.000;z\n",
		"lists.jsonl": `{"v":[1.10,2]}`,
	})
	wantCollected(t, scanRows(t, f, connector.Scan{Path: "a.csv"}),
		row{"1.10", new("TRUE"), sql.NullString{String: "25/03/2024", Valid: true}, unmarshaledText{"2.50"}, scannedText{"3.10"}, 4.1},
		row{"2", nil, sql.NullString{}, unmarshaledText{"2"}, scannedText{"3"}, 4})
	wantCollected(t, scanRows(t, f, connector.Scan{Path: "german.csv", Columns: []string{"v"}}),
		new(connector.Number("1234.50")), nil, new(connector.Number("1000")))
	wantCollected(t, scanRows(t, f, connector.Scan{Path: "lists.jsonl"}), struct{ V []string }{[]string{"1.10", "2"}})
}

func TestAFilterKeepsTheInferredTypeOfAColumnThatIsReadAsText(t *testing.T) {
	const content = "v\n9.50\n10.10\n11.00\n12\n"
	f := localtest.New(t, local.Config{}, localtest.Files{"a.csv": content, "folder/a.csv": content})
	for _, path := range []string{"a.csv", "folder"} {
		wantCollected(t, scanRows(t, f, connector.Scan{Path: path, Where: connector.Gt("v", 10), Limit: 2}), "10.10", "11.00")
		type located struct {
			V    string
			Line int `berth:"_line"`
		}
		wantCollected(t, scanRows(t, f, connector.Scan{Path: path, Columns: []string{"_line", "v"}, Limit: 1}), located{"9.50", 2})
	}
}

func TestASheetGivesAWholeNumberAsTextWithoutAFraction(t *testing.T) {
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"book": {Path: "book.xlsx"}}}, nil)
	localtest.Store(f, "book", []struct{ V float64 }{{1.5}, {2}})
	f.Write(localtest.Files{"foreign.xlsx": f.Files("book.xlsx")["book.xlsx"]})
	wantCollected(t, scanRows(t, f, connector.Scan{Path: "foreign.xlsx"}), "1.5", "2")
}

func TestEffectsPassTheirTypesToTheParser(t *testing.T) {
	type row struct{ V, Flag, Day string }
	columns := connector.Columns{{Name: "v", Type: connector.String}, {Name: "flag", Type: connector.String}, {Name: "day", Type: connector.String}}
	old, added := row{"1.1", "x", "y"}, []row{{"1.10", "TRUE", "25/03/2024"}, {"2", "false", "26/03/2024"}}
	for _, table := range []local.Table{{Path: "t.csv"}, {Path: "t.jsonl"}, {Path: "t.parquet"}, {Path: "t/"}, {Path: "t", Format: "iceberg"}} {
		t.Run(table.Path+table.Format, func(t *testing.T) {
			table.Key = []string{"v"}
			declared := table
			declared.Columns = columns
			f := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": table, "declared": declared}},
				localtest.Files{"new.csv": "v,flag,day\n1.10,TRUE,25/03/2024\n2,false,26/03/2024\n"})
			source := func() *connector.Reader { return scanRows(t, f, connector.Scan{Path: "new.csv"}) }
			localtest.Store(f, "t", []row{old})

			previewAndApply(t, f, effects.AppendRows{Table: "t", Rows: source()})
			localtest.WantRows(f, "t", append([]row{old}, added...))
			previewAndApply(t, f, effects.DeleteRows{Table: "t", Keys: source()})
			localtest.WantRows(f, "t", []row{old})
			previewAndApply(t, f, effects.UpsertRows{Table: "t", Rows: source()})
			localtest.WantRows(f, "t", append([]row{old}, added...))
			previewAndApply(t, f, effects.CreateTable{Table: "declared", Rows: source(), Replace: true})
			localtest.WantRows(f, "t", added)
		})
	}
}

func TestAStoreKeepsAStringKeyAString(t *testing.T) {
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv", Key: []string{"v"}}}},
		localtest.Files{"t.csv": "v,w\nx,y\n", "new.csv": "v,w\n1.10,2.50\n"})
	previewAndApply(t, f, effects.StoreRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Path: "new.csv"})})
	f.WantFiles("t.csv", localtest.Files{"t.csv": "v,w\n1.10,2.5\n"})
}

func TestAnEffectParsesCellsAsItsTableWould(t *testing.T) {
	type row struct {
		Amount float64
		Paid   bool
	}
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.parquet"}}},
		localtest.Files{"plain.csv": "amount,paid\n7,1\n", "ambiguous.csv": "amount;paid\n1.234;true\n"})
	localtest.Store(f, "t", []row{})
	previewAndApply(t, f, effects.AppendRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Path: "plain.csv"})})
	localtest.WantRows(f, "t", []row{{7, true}})
	_, err := f.Preview(t.Context(), effects.AppendRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Path: "ambiguous.csv"})})
	if !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), "decimal_mark") {
		t.Errorf("got %v, want a refusal that names decimal_mark", err)
	}
}

func TestTextIsRefusedWhereTheParserIsOutOfReach(t *testing.T) {
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}},
		localtest.Files{"t.csv": "v\nx\n", "floats.csv": "v\n1.10\n", "integers.csv": "v\n7\n"})
	wrapped := func(path string) array.RecordReader {
		return struct{ array.RecordReader }{scanRows(t, f, connector.Scan{Path: path})}
	}
	if _, err := f.Preview(t.Context(), effects.AppendRows{Table: "t", Rows: wrapped("floats.csv")}); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("append: got %v, want ErrInvalid", err)
	}
	if got, err := collectRows[string](wrapped("floats.csv")); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("got %q, %v; want ErrInvalid", got, err)
	}
	wantCollected(t, wrapped("integers.csv"), "7")
}

func TestAKeyFirstSeenAfterTheSampleStillFailsAReadAsText(t *testing.T) {
	f := localtest.New(t, local.Config{}, localtest.Files{"a.jsonl": `{"v":1.10}` + "\n" + `{"v":2,"late":1}`})
	got, err := collectRows[string](scanRows(t, f, connector.Scan{Path: "a.jsonl", Options: []byte(`{"sample":1}`)}))
	if !errors.Is(err, connector.ErrParse) || !reflect.DeepEqual(got, []string{"1.10"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
