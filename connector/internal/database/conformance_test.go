package database_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func TestConformance(t *testing.T) {
	each(t, append([]string{pgBouncerTLS, generatedKeys, requiredKeys}, everyKind...), func(outer *fixture) {
		isThorough := testenv.Effort(false, outer.deployment == outer.kind)
		claims := connectortest.Capabilities{
			Tables: true, Transactions: true,
			TableEffects: []effects.Effect{
				effects.StoreRows{}, effects.CreateTable{}, effects.AppendRows{}, effects.UpsertRows{}, effects.DeleteRows{}, effects.ReplaceRows{},
				effects.UpdateRows{}, effects.AlterTable{}, effects.DropTable{},
			},
			UnsupportedTypes: unsupportedTypes[outer.kind],
		}
		claims.Run(outer.T, func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
			if !isThorough && isOfPlans(t.Name()) && !strings.HasSuffix(t.Name(), "/ReplaceRows") {
				t.Skip("one effect stands for all, except on the first server of each kind when BERTH_NO_SKIP is set")
			}
			f := newFixture(t, outer.deployment)
			var tables []effects.Effect
			for _, table := range setup.Tables {
				tables = append(tables, effects.CreateTable{Table: table.Name, Key: table.Key, Rows: arrowtest.Reader(t, table.Columns.Schema())})
			}
			plan, refusal := f.Preview(t.Context(), tables...)
			if refusal == nil {
				_, err := f.Apply(t.Context(), plan)
				f.must(err)
			}
			return func() (connector.Connector, error) {
				if refusal != nil {
					return nil, refusal
				}
				return open(f.kind, f.server)
			}
		})
	})
}

// unsupportedTypes lists, for each kind of database, the types that it has no column for.
var unsupportedTypes = map[string][]connector.Type{
	postgreSQL: {connector.Timestamp.WithDigits(9), connector.Content},
	mySQL:      {connector.Timestamp.WithDigits(9), connector.Content, connector.Array(connector.Int64)},
}

// isOfPlans matches the tests that take each effect through the same steps of a plan.
var isOfPlans = regexp.MustCompile(`/(JSON|Discard|Twice|Reconcile|AfterPreview|IfVersion)/`).MatchString
