//go:build cgo

package ingest_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
)

func init() {
	destinations["duckdb"] = func(t *testing.T) effects.Checkpointer {
		conn, err := duckdb.Open(duckdb.Config{Path: filepath.Join(t.TempDir(), "warehouse.duckdb")})
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
}

// An export by way of CSV drops comments, and turns empty text into NULL.
func TestRestoredFromAnExport(t *testing.T) {
	f, path := lake(t, ingest.Load{Mode: ingest.Append}), filepath.Join(t.TempDir(), "warehouse.duckdb")
	connect := func() {
		conn, err := duckdb.Open(duckdb.Config{Path: path})
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		f.to = conn
	}
	edit := func(statements string) {
		must(t, f.to.Close())
		db, err := sql.Open("duckdb", path)
		must(t, err)
		_, err = db.ExecContext(t.Context(), statements)
		must(t, errors.Join(err, db.Close()))
		connect()
	}
	connect()
	f.write("a.csv", "k 1 ")
	f.run()
	f.remove("a.csv")
	f.write("b.csv", "k 2 ")
	edit(`COMMENT ON TABLE "in" IS NULL; COMMENT ON TABLE in__log IS NULL; UPDATE in__log SET error = NULL, archive = NULL`)
	f.fails(refresh, connector.ErrNotFound, "would drop 1 row")
	_, err := f.try()
	edit(`COMMENT ON TABLE "in" IS '` + regexp.MustCompile(`berth-checkpoint:\S+`).FindString(err.Error()) + `'`)
	f.run()
	f.want("k", "1 2")
}
