package database_test

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// TestStoredColumnChangesV1Apply applies a replace and an Evolve that version 1 of the format
// previewed; testdata/stored/write_columns shows how. Plans expire, so the clock is a fake.
func TestStoredColumnChangesV1Apply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := testenv.Untar(t, "testdata/stored/v1/columns.tar.gz")
		f := &fixture{T: t, kind: duckDB, server: database.Server{Database: filepath.Join(root, "columns.duckdb")}}
		f.relocatePlans("/tmp/columns", root)
		waiting := f.loadPlan(filepath.Join(root, "waiting.json"))
		time.Sleep(time.Until(waiting.Expires) - time.Hour)
		f.Conn = f.open(f.server)

		_, err := f.Apply(t.Context(), waiting)
		f.must(err)
		f.wantRows("replaced", f.rows("id int64; name string; rank int64", `2, "bob", 7`))
		f.wantRows("evolved", f.rows("id int64; rank int64; name string", "1, null, null", `2, 7, "bob"`))
	})
}
