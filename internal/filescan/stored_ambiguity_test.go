package filescan_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/filescan"
)

func TestAnEditedFileHasAmbiguityNotes(t *testing.T) {
	const content = "id,day\n1,01/02/2024\n"
	columns := connector.Columns{{Name: "id", Type: connector.Int64}, {Name: "day", Type: connector.Date}}
	options := formats.Options{DateFormat: formats.ByColumn{"day": "%d/%m/%Y"}}.ForReadBack(columns)
	for _, edited := range []bool{false, true} {
		connectorRun, _ := begin(t, nil)
		run := connectorRun.(*filescan.Run)
		stored := &filescan.StoredOptions{Options: options, Edited: edited}
		check := func(layout formats.Layout, prefix string) {
			t.Helper()
			notes := layout.AmbiguityNotes
			if !edited && len(notes) > 0 {
				t.Errorf("a file that was not edited has the notes %q", notes)
			}
			if edited && (len(notes) != 1 || !strings.HasPrefix(notes[0], prefix) || !slices.Contains(layout.Notes, notes[0])) {
				t.Errorf("got %q among %q; want one note that starts with %q", notes, layout.Notes, prefix)
			}
		}

		file, err := run.OpenFile(t.Context(), "", filescan.TableConfig{Path: "a.csv"}, filescan.PinnedFile{Content: strings.NewReader(content), Stored: stored})
		if err != nil {
			t.Fatal(err)
		}
		check(file.Table.Layout(), `column "day"`)

		folder, err := run.OpenFolder(t.Context(), "", filescan.TableConfig{Path: "t"}, filescan.FolderFiles{
			Base:            "t/",
			Files:           []union.Member{{Path: "t/a.csv", File: strings.NewReader(content)}, {Path: "t/b.csv", File: strings.NewReader(content)}},
			Notes:           []string{"another note"},
			StoredOptionsOf: func(context.Context, int) (*filescan.StoredOptions, error) { return stored, nil },
		})
		if err != nil {
			t.Fatal(err)
		}
		check(folder.Layout(), `t/a.csv and 1 more: column "day"`)
	}
}
