//go:build cgo

package ingest_test

import (
	"database/sql"
	"errors"
	"path/filepath"

	"github.com/berthdata/berth/connector/duckdb"
)

func init() {
	ddlDatabases["duckdb"] = func(f *ddlFixture) {
		path := filepath.Join(f.TempDir(), "warehouse.duckdb")
		connect := func() {
			conn, err := duckdb.Open(duckdb.Config{Path: path})
			must(f.T, err)
			f.to = conn
		}
		f.exec = func(statements string) {
			must(f.T, f.to.Close())
			db, err := sql.Open("duckdb", path)
			must(f.T, err)
			_, err = db.ExecContext(f.Context(), statements)
			must(f.T, errors.Join(err, db.Close()))
			connect()
		}
		connect()
	}
}
