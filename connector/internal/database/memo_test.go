package database_test

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/berthdata/berth/effects"
)

func TestACheckpointIsRecalledOnlyWhileItsFileIsUntouched(t *testing.T) {
	each(t, []string{duckDB}, func(f *fixture) {
		want := func(f *fixture, text string) {
			f.Helper()
			claim, err := f.Claim(f.Context(), "load")
			f.must(err)
			defer claim.Close()
			c, err := f.Checkpoint(f.Context(), "people")
			if f.must(err); c.Text != text {
				f.Fatalf("the checkpoint is %q, want %q", c.Text, text)
			}
		}
		// settled closes the database, and returns a connection once there is a memo,
		// which it marks to see that it is used.
		settled := func(f *fixture, text string) *fixture {
			f.must(f.Close())
			for f = f.through(f.server); ; time.Sleep(5 * time.Millisecond) {
				want(f, text)
				memos, _ := filepath.Glob(filepath.Join(filepath.Dir(f.server.Database), ".berth/*.memo"))
				if memo, err := os.ReadFile(memos[0]); err != nil || bytes.Contains(memo, []byte("State")) {
					f.must(os.WriteFile(memos[0], bytes.Replace(memo, []byte(base64.StdEncoding.EncodeToString([]byte(text))), []byte("bWVtbw=="), 1), 0o600))
					want(f, "memo")
					return f
				}
			}
		}
		f.do(effects.ReplaceRows{Table: "people", Rows: people(ada), Checkpoint: "first"})
		f = settled(f, "first")
		f.do(effects.ReplaceRows{Table: "people", Rows: people(bob), Checkpoint: "second"})
		want(f, "second")
		f = settled(f, "second")
		f.sql("DROP TABLE people") // That is only in DuckDB's log.
		want(f, "")
		f.sql("CHECKPOINT")
		want(f, "")
	})
}
