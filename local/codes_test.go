package local_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// tableT returns a fixture with one table, t, whose key is the column id.
func tableT(t *testing.T, path string, declared connector.Columns, files localtest.Files) *localtest.Fixture {
	table := local.Table{Path: path, Key: []string{"id"}, Options: formats.Options{Columns: declared}}
	if strings.HasSuffix(path, "/") {
		table.Format = "csv"
	}
	return localtest.New(t, local.Config{Tables: map[string]local.Table{"t": table}}, files)
}

func wantFailure(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		t.Errorf("got %v; want %v with %q", err, kind, words)
	}
}

func hasNoteWith(notes []string, text string) bool {
	return slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, text) })
}

type measuredRow struct {
	ID     int64
	Count  int64
	Weight float64
}

func TestAStoredTypeTakesNoCodeForANumber(t *testing.T) {
	for _, path := range []string{"t.csv", "t/"} {
		for _, cells := range []string{"00501,1", "+7,1", "12E3,1", "$5,1", "(4),1", "1,007", "1,12E3", "1,$5", "1,0.12345678901234567890123"} {
			t.Run(path+" "+cells, func(t *testing.T) {
				f := tableT(t, path, nil, nil)
				localtest.Store(f, "t", []measuredRow{{1, 5, 2.5}})
				for file := range f.Files("") {
					editByHand(f, file, "2.5\n", "2.5\n2,"+cells+"\n")
				}
				_, err := collectRows[measuredRow](scanRows(t, f, connector.Scan{Path: path}))
				wantFailure(t, err, connector.ErrParse, "line 3", "ignore_stored_types")
			})
		}
	}
}

func TestAnAppendDoesNotMakeAnEditedCodeANumber(t *testing.T) {
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}}, nil) // With no key, an append reads no cell.
	localtest.Store(f, "t", []measuredRow{{1, 5, 2.5}})
	editByHand(f, "t.csv", "1,5,", "1,007,")
	previewAndApply(t, f, effects.AppendRows{Table: "t", Rows: connector.FromSlice([]measuredRow{{2, 6, 1}})})
	_, err := collectRows[measuredRow](scanRows(t, f, connector.Scan{Path: "t.csv"}))
	wantFailure(t, err, connector.ErrParse, "007", "declare")
	declaring := connector.Scan{Path: "t.csv", Options: []byte(`{"columns": {"count": "int64"}}`)}
	wantCollected(t, scanRows(t, f, declaring), measuredRow{1, 7, 2.5}, measuredRow{2, 6, 1})
}

func TestEveryStoredNumberReadsBackAfterAnEdit(t *testing.T) {
	rows := []measuredRow{{0, math.MinInt64, 1e21}, {1, math.MaxInt64, 12}, {2, 0, math.Inf(-1)}, {3, 0, 5e-324}, {4, 0, math.MaxFloat64}, {5, 0, 1 << 60}, {6, 0, 1.0 / 3}}
	f := tableT(t, "t.csv", nil, nil)
	localtest.Store(f, "t", rows)
	editByHand(f, "t.csv", "weight\n", "weight\n9,12.0,1e+21\n")
	wantCollected(t, scanRows(t, f, connector.Scan{Path: "t.csv"}), append([]measuredRow{{9, 12, 1e21}}, rows...)...)
}

func TestADestinationsTypeTakesNoCodeForANumber(t *testing.T) {
	for name, effect := range map[string]func(*connector.Reader) effects.Effect{
		"append": func(rows *connector.Reader) effects.Effect { return effects.AppendRows{Table: "t", Rows: rows} },
		"upsert": func(rows *connector.Reader) effects.Effect { return effects.UpsertRows{Table: "t", Rows: rows} },
		"delete": func(rows *connector.Reader) effects.Effect { return effects.DeleteRows{Table: "t", Keys: rows} },
	} {
		for _, code := range []string{"008", "+8", "8E1"} {
			t.Run(name+" "+code, func(t *testing.T) {
				files := localtest.Files{"t.csv": "id\n7\n", "codes.csv": "id\n" + code + "\n"}
				f := tableT(t, "t.csv", nil, files)
				_, err := f.Preview(t.Context(), effect(scanRows(t, f, connector.Scan{Path: "codes.csv"})))
				wantFailure(t, err, connector.ErrInvalid, code, "columns.id=int64")
				previewAndApply(t, f, effect(scanRows(t, f, connector.Scan{Path: "codes.csv", Options: []byte(`{"columns": {"id": "int64"}}`)})))

				f = tableT(t, "t.csv", connector.Columns{{Name: "id", Type: connector.Int64}}, files)
				rows := scanRows(t, f, connector.Scan{Path: "codes.csv"})
				if previewAndApply(t, f, effect(rows)); hasNoteWith(rows.Notes(), "read as text") {
					t.Errorf("the notes on a declared column are %q", rows.Notes())
				}
			})
		}
	}
}

func TestAWholeFloatStillGoesIntoAnIntegerColumn(t *testing.T) {
	f := tableT(t, "t.csv", nil, localtest.Files{"t.csv": "id\n7\n", "more.csv": "id\n12.0\n"})
	previewAndApply(t, f, effects.AppendRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Path: "more.csv"})})
	wantCollected[int64](t, scanRows(t, f, connector.Scan{Path: "t.csv"}), 7, 12)
}

func TestAnEffectNeverMixesCurrencies(t *testing.T) {
	declared := connector.Columns{{Name: "amt", Type: connector.Decimal(10, 2)}}
	for path, file := range map[string]string{"t.csv": "t.csv", "t/": "t/a.csv"} {
		for _, unmarked := range []int{0, 500} {
			for _, options := range []string{`{}`, `{"columns": {"amt": "decimal(10,2)"}}`} {
				f := tableT(t, path, declared, localtest.Files{
					file:          "id,amt\n" + strings.Repeat("0,1.25\n", unmarked) + "1,$5.00\n",
					"euros.csv":   "id,amt\n3,€7.00\n",
					"dollars.csv": "id,amt\n3,$7.00\n",
				})
				_, err := f.Preview(t.Context(), effects.AppendRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Path: "euros.csv", Options: []byte(options)})})
				wantFailure(t, err, connector.ErrInvalid, "€", "$", "one currency")
				previewAndApply(t, f, effects.AppendRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Path: "dollars.csv", Options: []byte(options)})})
			}
		}
	}
}

func TestAKeyIsNeverAFloatByInference(t *testing.T) {
	const versions = "id,n\n1.10,a\n1.20,b\n"
	files := localtest.Files{"t.csv": versions, "folder/a.csv": versions, "new.csv": "id,n\n1.1,c\n1.20,d\n"}
	for path, want := range map[string][]string{"t.csv": {"1.10", "1.20", "1.1"}, "absent.csv": {"1.1", "1.20"}, "absent.parquet": {"1.1", "1.20"}} {
		f := tableT(t, path, nil, files)
		previewAndApply(t, f, effects.UpsertRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Path: "new.csv"})})
		wantCollected(t, scanRows(t, f, connector.Scan{Path: path, Columns: []string{"id"}}), want...)
	}
	f := tableT(t, "folder/", nil, files)
	_, err := f.Preview(t.Context(), effects.UpsertRows{Table: "t", Rows: scanRows(t, f, connector.Scan{Path: "new.csv"})})
	wantFailure(t, err, connector.ErrInvalid, `"id"`, "declare")
}

func TestTwoSpellingsOfOneNumberGetANote(t *testing.T) {
	for content, want := range map[string]bool{
		"v\n1.10\n1.2\n1.1\n": true, "v\n2\n2.0\n": true, "v;w\n1,5;a\n1,50;b\n": true,
		"v,w\n1.1,a\n" + strings.Repeat("1.2,"+strings.Repeat("x", 100)+"\n", 900) + "1.10,b\n": true,
		"v\n1.10\n1.10\n1.2\n": false, "v\n10\n1.0\n100\n": false, "v\n1.10\n1.1\nx\n": false,
	} {
		f := localtest.New(t, local.Config{}, localtest.Files{"a.csv": content})
		if notes := scanRows(t, f, connector.Scan{Path: "a.csv"}).Notes(); hasNoteWith(notes, "are the same value") != want {
			t.Errorf("%.40q has the notes %q", content, notes)
		}
	}
}

func TestStoredOptionsDecideNoEditedValueInSilence(t *testing.T) {
	for edited, want := range map[string]string{
		"id;v;day\n1;1.500;25/03/2024\n2;12;\n":   "stored decimal_mark",
		"id;v;day;w\n1;1.234;25/03/2024;2,5\n":    "stored decimal_mark",
		"id;v;day\n1;1.5;03/04/2024\n":            "stored date_format",
		"id;v;day\n1;1.500;25/03/2024\n2;2.25;\n": "",
	} {
		f := tableT(t, "t.csv", nil, localtest.Files{"t.csv": "id;v;day\n1;1.5;25/03/2024\n2;2.5;26/03/2024\n"})
		previewAndApply(t, f, effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)})
		f.Write(localtest.Files{"t.csv": edited})
		f.Reopen()
		notes := scanRows(t, f, connector.Scan{Path: "t.csv"}).Notes()
		if want == "" && hasNoteWith(notes, "two readings") || want != "" && !hasNoteWith(notes, want) {
			t.Errorf("%q has the notes %q; want %q", edited, notes, want)
		}
	}
}
