package database_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// recordItems fills the ledger of people from its second item to the 1,099th. The first so many are old.
func (f *fixture) recordItems(old int) {
	var rows []string
	for n := 2; n < 1100; n++ {
		rows = append(rows, fmt.Sprintf("('people', %d, 'item %[1]d', CURRENT_TIMESTAMP)", n))
	}
	f.sql("INSERT INTO "+database.Ledger+" VALUES "+strings.Join(rows, ", "),
		fmt.Sprintf(`UPDATE %s SET committed_at = '2001-01-01' WHERE "number" <= %d`, database.Ledger, old))
}

func TestTheLedgerKeepsWhatIsLatestOrYoung(t *testing.T) {
	for old, first := range map[int]int{50: 51, 500: 101} {
		t.Run(fmt.Sprint(old), func(t *testing.T) {
			each(t, everyKind, func(f *fixture) {
				f.createPeople()
				f.recordItems(old)
				f.do(effects.AppendRows{Table: "people", Rows: people(eve)})
				rows, err := f.read(connector.Scan{Source: database.Ledger, Where: connector.Gt("number", 1)})
				if f.must(err); len(rows) != 1101-first {
					f.Errorf("%d rows are left, want those from %d", len(rows), first)
				}
				f.wantRows("people", people(ada, bob, eve))
			})
		})
	}
}

func TestAFirstItemThatWasPrunedStaysUnknown(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f, proxy := f.proxied()
		proxy.Follow(at("COMMIT", func() testenv.Action { return testenv.LoseReply }))
		if _, err := f.try(effects.CreateTable{Table: "people", Rows: people(ada)}); err == nil {
			f.Fatal("no error")
		}
		proxy.Follow(nil)
		_, err := f.Checkpoint(f.Context(), "people") // It waits for the commit.
		f.must(err)
		f.recordItems(500)
		other := f.server
		other.Plans = f.TempDir()
		f.through(other).do(effects.AppendRows{Table: "people", Rows: people(eve)})
		outcomes, err := f.Reconcile(f.Context())
		f.must(err)
		f.wantStatus(outcomes, effects.Unknown)
	})
}
