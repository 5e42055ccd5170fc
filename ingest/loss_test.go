package ingest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

func TestFullRefreshKeepsRowsWithoutFiles(t *testing.T) {
	f := lake(t, ingest.Load{ArchiveTo: "done"})
	f.write("a.csv", "k 1 ")
	f.touch("a.csv", noon)
	first := f.run().Files[0].Archive
	f.write("a.csv", "k 2 ")
	f.run()
	must(t, os.Remove(filepath.Join(f.root, first)))
	f.write("a.csv", "k 3 ")
	f.fails(refresh, connector.ErrNotFound, "drop 1 row", "in/a.csv")
	f.want("k", "1 2")
	f.run(lossyRefresh)
	f.want("k", "2 3")
}
