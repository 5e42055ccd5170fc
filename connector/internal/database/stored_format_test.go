package database_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// TestStoredFormatV1Opens opens a ledger, an applied plan and a waiting plan that
// version 1 of the format wrote; testdata/stored/write.sh shows how. Every later
// version must pass on these same bytes. Plans expire, so the clock is a fake.
func TestStoredFormatV1Opens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := testenv.Untar(t, "testdata/stored/v1/root.tar.gz")
		f := &fixture{T: t, kind: duckDB, server: database.Server{Database: filepath.Join(root, "people.duckdb")}}
		f.relocatePlans("/tmp/people", root)
		applied, waiting := f.loadPlan(filepath.Join(root, "applied.json")), f.loadPlan(filepath.Join(root, "waiting.json"))
		time.Sleep(time.Until(waiting.Expires) - time.Hour)
		f.Conn = f.open(f.server)

		log, err := f.Conn.Log(t.Context())
		f.must(err)
		if len(log) != 2 || log[0].Status != effects.Applied || log[1].Status != effects.Applied {
			t.Errorf("the log is %q, want two applied items", log)
		}
		_, err = f.Apply(t.Context(), applied)
		f.must(err)
		f.wantRows("people", people(ada, person{2, "bo"}))

		// This plan is conditioned on a version of the table that comes from the ledger.
		_, err = f.Apply(t.Context(), waiting)
		f.must(err)
		f.wantRows("people", people(ada, bob, eve))

		f.do(effects.DeleteRows{Table: "people", Where: connector.Eq("id", 1)})
		f.wantRows("people", people(bob, eve))
	})
}

// relocatePlans edits the one thing that cannot be the same as when the plans were
// written: each of their records names the absolute path of the database.
func (f *fixture) relocatePlans(oldRoot, newRoot string) {
	records, err := filepath.Glob(filepath.Join(newRoot, ".berth/outbox-v1/plans/*/*"))
	f.must(err)
	for _, path := range records {
		content, err := os.ReadFile(path)
		f.must(err)
		f.must(os.WriteFile(path, bytes.ReplaceAll(content, []byte(oldRoot), []byte(newRoot)), 0o666))
	}
}

func (f *fixture) loadPlan(path string) *effects.Plan {
	content, err := os.ReadFile(path)
	f.must(err)
	plan := new(effects.Plan)
	f.must(json.Unmarshal(content, plan))
	return plan
}
