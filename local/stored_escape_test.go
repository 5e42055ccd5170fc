package local_test

import (
	"os"
	"testing"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// Version 1 of the format wrote a backslash bare, even where it was the table's
// escape. The archive holds such a table as it was stored.
func TestATableStoredWithBareBackslashesKeepsThem(t *testing.T) {
	type row struct{ Path string }
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"paths": {Path: "paths.csv", Options: formats.Options{Escape: `\`}}}}, nil)
	if err := os.CopyFS(f.Root(), os.DirFS(testenv.Untar(t, "testdata/stored/v1-escape.tar.gz"))); err != nil {
		t.Fatal(err)
	}
	f.Reopen()
	rows := []row{{`C:\temp\new`}, {`\N`}}
	localtest.WantRows(f, "paths", rows)

	localtest.Store(f, "paths", rows)
	localtest.WantRows(f, "paths", rows)
}
