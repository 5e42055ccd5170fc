package local_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

func TestATextDumpAmongManyFilesGetsItsNote(t *testing.T) {
	files := localtest.Files{}
	for i := range 50 {
		files[fmt.Sprintf("in/%02d.tsv", i)] = "id\tname\n1\tann\n"
	}
	files["in/41.tsv"] = "id\tname\n1\t\\N\n"
	f := localtest.New(t, local.Config{}, files)
	run := must(f.Begin(t.Context(), connector.RunOptions{}))
	defer run.Close()
	rows := must(run.Read(t.Context(), connector.Scan{Path: "in"}))
	defer rows.Release()
	for rows.Next() {
		continue
	}
	if notes := strings.Join(rows.Notes(), "\n"); rows.Err() != nil || !strings.Contains(notes, "in/41.tsv: the file looks like a text dump") {
		t.Errorf("got the notes %q and the error %v", notes, rows.Err())
	}
}
