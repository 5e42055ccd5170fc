package arrowlog

import (
	"io"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

func TestConformance(t *testing.T) {
	claims := connectortest.Capabilities{Tables: true, TableEffects: []effects.Effect{effects.AppendRows{}}}
	claims.Run(t, func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
		config := Config{Dir: t.TempDir(), Tables: map[string]Table{}}
		for _, table := range setup.Tables {
			config.Tables[table.Name] = Table{Columns: table.Columns, Key: table.Key}
		}
		return func() (connector.Connector, error) { return Open("log", config), nil }
	})
}

// The conformance suite interrupts no commit, so it never calls Inspect.
func TestInspectFindsOnlyTheJobThatCommitted(t *testing.T) {
	log := logs{Config: Config{Dir: t.TempDir()}}
	job := func(key string) outbox.Job[int] {
		return outbox.Job[int]{IdempotencyKey: key, Item: effects.Item{Table: "t"}, Staged: io.NewSectionReader(strings.NewReader("rows"), 0, 4)}
	}
	if first, second := log.Commit(t.Context(), job("first")), log.Commit(t.Context(), job("second")); first != nil || second == nil {
		t.Fatalf("two commits of the same file give %v and %v", first, second)
	}
	for key, want := range map[string]effects.Status{"first": effects.Applied, "second": effects.Failed, "never started": effects.Failed} {
		if got, _, err := log.Inspect(t.Context(), job(key)); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", key, got, err, want)
		}
	}
}
