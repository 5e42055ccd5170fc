package bucket_test

import (
	"context"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/storetest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/dotest"
)

func TestDoLosesNoUpdate(t *testing.T) {
	conn, err := newMemory().open(bucket.Options{Plans: t.TempDir()})
	storetest.Must(t, err)
	defer conn.Close()
	dotest.Race(t, conn, connector.Scan{Path: "s3://b/counter.csv"}, func(next []dotest.Counter) effects.Effect {
		return effects.WriteFile{Path: "counter.csv", Rows: connector.FromSlice(next), Overwrite: true}
	})
}

func TestDoChecksAnObjectThatWasListedByItsURL(t *testing.T) {
	m := newMemory()
	conn, err := m.open(bucket.Options{Plans: t.TempDir()})
	storetest.Must(t, err)
	defer conn.Close()
	storetest.Must(t, storetest.Put(t.Context(), m, "note", ""))
	_, err = effects.Do(t.Context(), conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
		files, err := connector.Collect[connector.Entry](ctx, run, connector.Scan{Source: connector.Files, Path: "s3://b/*"})
		if err != nil || files[0].Size > 0 {
			return nil, err
		}
		return effects.DeleteFile{Path: "note"}, storetest.Put(ctx, m, "note", "no longer empty")
	})
	if got := string(m.get("note").content); err != nil || got != "no longer empty" {
		t.Errorf("the object has %q after %v", got, err)
	}
}
