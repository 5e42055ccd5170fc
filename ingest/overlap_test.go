package ingest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

func TestTableThatWouldShareAFolderWithItsFiles(t *testing.T) {
	for name, load := range map[string]ingest.Load{
		"named after the folder": {Path: "in/*.csv"},
		"named after a file":     {Path: "in/*.csv", TablePerFile: true},
		"under the path":         {Path: ".", Table: "sites"},
		"matched by the glob":    {Path: "**/*", Table: "sites"},
	} {
		t.Run(name, func(t *testing.T) {
			f := lake(t, load)
			f.to = openFolder(t, f.root)
			f.write("in.csv", "k 1 ")
			f.fails(dryRun, connector.ErrInvalid, "Iceberg table", "folder")
			f.fails(plain, connector.ErrInvalid, "Iceberg table", "folder")

			f.Path, f.Table, f.TablePerFile = "**/*.csv", "sites", false
			f.run()
			f.write("b.csv", "k 2 ")
			f.run()
			f.want("k", "1 2")
		})
	}
}
