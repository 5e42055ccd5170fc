package local_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// Each store gives all its partitions one number, so a mixture would show two.
func TestReadersSeeOneStateOfAFolderThatAnotherProcessStores(t *testing.T) {
	type row struct{ P, N int64 }
	const stores, partitions = 12, 6
	store := func(f fixture, n int64) {
		var rows []row
		for p := range int64(partitions) {
			rows = append(rows, row{p + n%3, n})
		}
		f.storeRows("t", connector.FromSlice(rows))
	}
	if os.Getenv(proofRole) != "" {
		writer := fixture{must(local.Open(local.Config{Root: ".", Tables: map[string]local.Table{"t": {Path: "d"}}})), t}
		defer writer.Close()
		for n := range int64(stores) {
			store(writer, n+1)
		}
		return
	}
	f := folderFixture(t, local.Table{}, tree{"d/p=0/a.csv": "n\n0\n"})
	store(f, 0)
	child, ended := startChild(t, f.Root(), "writer"), make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for last := false; !last; {
		last = len(ended) > 0
		run := f.begin(connector.RunOptions{})
		got, err := f.rows(run, connector.Scan{Source: "t", Columns: []string{"n"}})
		first, _, _ := strings.Cut(got, "\n")
		if run.Close(); err != nil || got+"\n" != strings.Repeat(first+"\n", partitions) || last && first != fmt.Sprint(stores) {
			t.Errorf("got %q, %v", got, err)
			break
		}
	}
	f.must(<-ended)
}

func TestAStaleVersionOfAGarbledFolderIsAConflict(t *testing.T) {
	for _, garbled := range []string{"id,name\n1,\"a\n", "other\n1\n", "", "\xff\x00"} {
		f := folderFixture(t, local.Table{Key: []string{"id"}}, tree{"d/a.csv": "id,name\n1,a\n", "d/b.csv": "id,name\n2,b\n"})
		read := f.readSource(connector.Scan{Source: "t"})
		version := read.Origin().Version
		f.write("d/b.csv", garbled)
		for _, effect := range []effects.Effect{
			effects.StoreRows{Table: "t", Rows: numberedRows(1), IfVersion: version},
			effects.AppendRows{Table: "t", Rows: numberedRows(1), IfVersion: version},
			effects.UpsertRows{Table: "t", Rows: numberedRows(1), IfVersion: version},
			effects.UpsertRows{Table: "t", Rows: read},
			effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2), IfVersion: version},
		} {
			f.wantRefusal(effect, connector.ErrConflict, "changed since")
		}
	}
}
